"""Everything fitted to the cases, as the tracker needs it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.belief import Calibration
from benchwatch_bn.diagnosis.forms import Form
from benchwatch_bn.diagnosis.gauge import Gauge
from benchwatch_bn.diagnosis.layout import Hypothesis


@dataclass(frozen=True)
class Parameters:
    gauge: Gauge
    states: list[int]  # the faulty states that have cases or effects
    conditions: list[Hypothesis]  # those with cases; health first
    trust: Floats  # [condition]
    forms: list[Form]
    judges: list[int]  # the forms that `unexplained` asks; the first is on the readings
    limits: Floats  # [judge, condition, 2]
    settled: Calibration
    settling: Calibration  # for steps without derived inputs

    @cached_property
    def seen(self) -> dict[Hypothesis, tuple[int, float]]:
        return {each: (i, float(self.trust[i])) for i, each in enumerate(self.conditions)}


def prior_of(count: int, states: int) -> Floats:
    """What a switch leads to: health, which is first, as often as all single faults together."""
    return np.r_[0.5, np.full(count - 1, 0.5 / max(states, 1))]
