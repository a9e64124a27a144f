"""Network files of other tools, and pgmpy's objects."""

from benchwatch_adapters.networks.formats import read_network, write_network
from benchwatch_adapters.networks.pgmpy_models import from_pgmpy, to_pgmpy

__all__ = ["from_pgmpy", "read_network", "to_pgmpy", "write_network"]
