"""The timeline's lanes: one for each way to be faulty, and one for the unexplained."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from benchwatch.config.checks import RESERVED_FAULT
from benchwatch.pipeline.events import Steps
from benchwatch_bn.arrays import Floats

UNEXPLAINED = RESERVED_FAULT


class Lane(msgspec.Struct, frozen=True):
    name: str
    fault: str  # also the id of its alarm
    state: str | None


def lanes_of(faults: Mapping[str, Sequence[str]]) -> list[Lane]:
    faulty = [
        Lane(fault if len(states) == 2 else f"{fault}.{state}", fault, state)
        for fault, states in faults.items()
        for state in states[1:]
    ]
    return [*faulty, Lane(UNEXPLAINED, UNEXPLAINED, None)]


def lane_values(steps: Steps) -> Floats:
    """Probabilities [step, lane], NaN where there is no diagnosis."""
    faulty = [place > 0 for states in steps.faults.values() for place in range(len(states))]
    return np.column_stack([steps.probabilities[:, np.array(faulty, bool)], steps.unexplained])
