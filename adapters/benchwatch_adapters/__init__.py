"""The outside world: MQTT, payloads, logs, network files, SQLite, Prometheus and systemd."""

from typing import TYPE_CHECKING

from benchwatch_bn.exports import lazy_exports

if TYPE_CHECKING:
    from benchwatch_adapters.networks import from_pgmpy, read_network, to_pgmpy, write_network

__all__ = ["from_pgmpy", "read_network", "to_pgmpy", "write_network"]

__getattr__ = lazy_exports(__name__, dict.fromkeys(__all__, ".networks"))
