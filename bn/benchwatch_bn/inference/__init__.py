"""Exact inference through a compiled arithmetic circuit."""

from benchwatch_bn.inference.elimination import circuit_size
from benchwatch_bn.inference.likelihood import log_likelihood

__all__ = ["circuit_size", "log_likelihood"]
