"""Exact inference through a compiled arithmetic circuit."""

from benchwatch_bn.inference.elimination import MAX_CIRCUIT_SIZE, TooLargeError, circuit_size
from benchwatch_bn.inference.engine import Answer, ImpossibleEvidenceError, Inference
from benchwatch_bn.inference.likelihood import log_likelihood

__all__ = [
    "MAX_CIRCUIT_SIZE",
    "Answer",
    "ImpossibleEvidenceError",
    "Inference",
    "TooLargeError",
    "circuit_size",
    "log_likelihood",
]
