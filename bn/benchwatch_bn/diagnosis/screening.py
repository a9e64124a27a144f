"""Finding the odd stretch in steps that were taken for health with nobody's word for it."""

import numpy as np

from benchwatch_bn.arrays import Ints
from benchwatch_bn.diagnosis.bench import BenchSpec, Cases
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.learner import DiagnosisLearner

_PARTS = 6  # two at a time are held out, so a fault as long as one lies wholly within a pair
_LEAST_STEPS, _MARGIN = 45, 24
_LEAST_SIZE = 4.0  # healthy standard deviations


def odd_steps(spec: BenchSpec, cases: Cases) -> Ints:
    """[step]: the place of the sensor that is furthest off, or -1 where all fit the rest.

    Maps bend to a fault that they are fitted to, so each stretch is judged by the others alone.
    """
    steps, odd = np.arange(len(cases.runs)), np.full(len(cases.runs), -1)
    starts, evidence = np.diff(cases.runs, prepend=cases.runs[:1] - 1) != 0, Layout(spec).evidence
    for first in range(_PARTS - 1):
        held, learner = (
            np.isin(steps * _PARTS // len(steps), [first, first + 1]),
            DiagnosisLearner(spec),
        )
        others = cases.readings.copy()
        others[np.ix_(held, evidence.sensor)] = np.nan
        learner.learn(cases._replace(readings=others))
        if (model := learner.model()) is None:
            continue
        verdicts = model.tracker().track(cases.readings, starts)
        sizes = np.nan_to_num(np.abs(verdicts.shifts / verdicts.spread))
        off = held & (verdicts.healthy < 0.1) & (sizes.max(axis=1) > _LEAST_SIZE)
        for rows in np.split(steps, np.flatnonzero(np.diff(off)) + 1):
            if off[rows[0]] and len(rows) >= _LEAST_STEPS:
                odd[max(rows[0] - _MARGIN, 0) : rows[-1] + _MARGIN] = (
                    sizes[rows].sum(axis=0).argmax()
                )
    return odd
