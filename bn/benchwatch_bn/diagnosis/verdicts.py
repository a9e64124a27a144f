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

    What is taken goes to a fault's states of which nothing is known, or else evenly to all.
    """

    def __init__(self, layout: Layout, known: list[int]) -> None:
        strangers = np.ones(len(layout.fault_of))
        strangers[layout.healthy] = strangers[known] = 0
        count = np.bincount(layout.fault_of, strangers)[layout.fault_of]
        sizes = layout.sizes[layout.fault_of]
        self._open, self._stretch = count > 0, sizes / np.maximum(sizes - 1, 1)
        self._towards = np.where(self._open, strangers / count.clip(1), 1 / sizes)

    def apply(self, probabilities: Floats, health: Floats, doubt: Floats) -> Floats:
        of_known = _DOUBT_OF_FAULT + (_DOUBT_OF_HEALTH - _DOUBT_OF_FAULT) * health[:, None]
        taken = np.where(
            self._open,
            _LEAST_FOR_STRANGERS + doubt[:, None] * _FOR_STRANGERS,
            _LEAST_DOUBT + doubt[:, None] * of_known * self._stretch,
        )
        return np.asarray((1 - taken) * probabilities + taken * self._towards)
