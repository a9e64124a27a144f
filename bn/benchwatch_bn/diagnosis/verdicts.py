"""What a tracker says of each step."""

from typing import NamedTuple, Protocol

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.layout import Layout

# What is taken from a certain verdict when nothing fits: no alarm is raised, and none cleared.
_DOUBT_OF_FAULT, _DOUBT_OF_HEALTH = 0.12, 0.35
_LEAST_DOUBT = 2e-4
_LEAST_FOR_STRANGERS, _FOR_STRANGERS = 0.008, 0.55


class Verdicts(NamedTuple):
    probabilities: Floats  # [step, state]; all states of all faults, in the order of the spec
    unexplained: Floats  # [step]
    unfamiliar: Flags  # [step]
    expected: Floats  # [step, sensor]; in health. NaN for operating points and discrete sensors
    spread: Floats  # [step, sensor]; the standard deviation around `expected`


class Tracker(Protocol):
    def track(self, readings: Floats, starts: Flags) -> Verdicts:
        """The next steps; the answers do not depend on how the stream is cut into blocks."""

    def explain(self, row: int, fault: int | None) -> Floats:
        """[sensor]: nats of evidence for a fault, or `unexplained`, at a row of the last block."""


class Doubts:
    """Where nothing known fits, neither a known fault nor health may look certain.

    The states of which little or nothing is known are then the likeliest.
    """

    def __init__(self, layout: Layout, strangers: Floats) -> None:
        """`strangers` weighs each state by how far it may be what has not been seen."""
        total = np.bincount(layout.fault_of, strangers)[layout.fault_of]
        self._open, self._strangers = total > 0, strangers / total.clip(1e-9)
        self._sizes = layout.sizes[layout.fault_of]

    def apply(self, probabilities: Floats, health: Floats, doubt: Floats) -> Floats:
        given = self._open * (_LEAST_FOR_STRANGERS + doubt[:, None] * _FOR_STRANGERS)
        probabilities = (1 - given) * probabilities + given * self._strangers
        taken = doubt * (_DOUBT_OF_FAULT + (_DOUBT_OF_HEALTH - _DOUBT_OF_FAULT) * health)
        evened = _LEAST_DOUBT + taken[:, None] * self._sizes / np.maximum(self._sizes - 1, 1)
        return np.asarray((1 - evened) * probabilities + evened / self._sizes)
