"""Everything fitted to the cases, as the tracker needs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.belief import Calibration
from benchwatch_bn.diagnosis.gauge import Gauge
from benchwatch_bn.diagnosis.inputs import AVERAGE, READING
from benchwatch_bn.diagnosis.layout import Hypothesis
from benchwatch_bn.diagnosis.scoring.cells import Cells
from benchwatch_bn.diagnosis.scoring.forms import MODES, Form
from benchwatch_bn.diagnosis.scoring.novelty import Limits


@dataclass(frozen=True)
class Parameters:
    gauge: Gauge
    silences: list[list[Cells]]  # [point][layer]: what is left unexplained while a point is silent
    states: list[int]  # the faulty states that have cases or effects
    strangers: Floats  # [state]; above 0 for those without effects and with few cases or none
    conditions: list[Hypothesis]  # those with cases; health first
    trust: Floats  # [condition]
    forms: list[Form]
    limits: Limits  # by condition
    settled: Calibration
    settling: Calibration  # for steps without derived inputs

    @cached_property
    def seen(self) -> dict[Hypothesis, tuple[int, float]]:
        return {each: (i, float(self.trust[i])) for i, each in enumerate(self.conditions)}

    @cached_property
    def richest(self) -> list[int]:
        """The places of the forms with modes; the first is on the readings."""
        return [place for place, form in enumerate(self.forms) if form.kind == MODES]

    def mixtures(
        self, form: Form, hypotheses: Sequence[Hypothesis], silent: Sequence[int]
    ) -> list[Cells]:
        """With the `silent` operating points integrated out."""
        silences = [self.silences[point][form.layer] for point in silent]
        return [reduce(add, silences, each) for each in form.mixtures(hypotheses, self.seen)]


def is_settled(layers: Floats) -> Flags:
    """[step]: whether most of the sensors present have their derived inputs."""
    present = (~np.isnan(layers[: AVERAGE + 1])).sum(axis=2)
    return np.asarray(2 * present[AVERAGE] > present[READING])


def prior_of(count: int, states: int) -> Floats:
    """What a switch leads to: health, which is first, as often as all single faults together."""
    return np.append(0.5, np.full(count - 1, 0.5 / max(states, 1)))
