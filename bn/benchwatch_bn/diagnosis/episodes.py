"""Faults as labelled episodes show them: the shifts of each, at the size seen and at others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.causes import LABELLED_ODDS, Cause
from benchwatch_bn.diagnosis.layout import Hypothesis
from benchwatch_bn.diagnosis.noise import Noise
from benchwatch_bn.diagnosis.weighing import SEEN
from benchwatch_bn.features.mapping import LEAST_CASES
from benchwatch_bn.features.regression import block_means

_SLACK = 0.25  # by which a sensor may stray from a fault's pattern, as a share of its shift
_WEIGHT_SLACK = 0.15  # by which a child may follow a shift more or less than it follows noise
_SETTLED = 1.5  # times fewer sensors
_OTHER_SIZES, _RARER = (0.45, 2.0), 3.0  # and how much less likely they are
_AVERAGING = np.array([12, 100, 800, np.inf, 1])  # steps that average each part of the noise out


class Episodes(NamedTuple):
    """Of one condition. Residuals count from their run's own health, where that is labelled."""

    means: Floats  # [episode, sensor]
    errors: Floats  # [episode, sensor]; the variance that health would give the means
    cases: Floats  # [episode]
    scatter: Floats  # [sensor]; the variance of its estimated shifts, beyond that of health
    tilts: Floats  # [sensor]

    @property
    def mean(self) -> Floats:
        return np.asarray(np.average(self.means, axis=0, weights=self.cases))


def episodes_of(
    residuals: Floats, shifts: Floats, condition: Ints, runs: Ints, noise: Noise, tilts: Floats
) -> list[Episodes]:
    """By condition, health first, from the labelled steps. `shifts` are the filters' estimates."""
    residuals, paired = residuals.copy(), np.zeros(len(runs), bool)
    for run in np.unique(runs[condition > 0]):
        health = residuals[(runs == run) & (condition == 0)]
        if len(health) >= LEAST_CASES:
            paired[faulty := (runs == run) & (condition > 0)] = True
            residuals[faulty] -= block_means(health, np.zeros(1, int))[0][0]
    firsts = np.flatnonzero(np.r_[True, (np.diff(condition) != 0) | (np.diff(runs) != 0)])
    means, cases = (
        block_means(residuals, firsts)[0],
        np.diff(firsts, append=len(runs)).astype(float),
    )
    left = np.minimum(_AVERAGING / cases[:, None], 1)
    left[np.ix_(paired[firsts], np.isinf(_AVERAGING))] = 0
    errors, usual = left @ noise.variances.T, 2 * shifts[condition == 0].var(axis=0)
    return [
        Episodes(
            means[own],
            errors[own],
            cases[own],
            (_scatter(shifts[condition == index]) - usual).clip(0),
            tilts[index],
        )
        for index in range(condition.max() + 1)
        for own in [condition[firsts] == index]
    ]


def _scatter(shifts: Floats) -> Floats:
    """[sensor]: the variance that the fault's other sizes do not cover."""
    mean = shifts.mean(axis=0)
    sizes = (shifts @ mean / (mean @ mean + 1e-12)).clip(min(_OTHER_SIZES), max(_OTHER_SIZES))
    return np.asarray(((shifts - np.outer(sizes, mean)) ** 2).mean(axis=0))


def labelled_causes(
    conditions: Sequence[Hypothesis],
    episodes: Sequence[Episodes],
    reach: Flags,
    weights: Floats,
    wander: Floats,
) -> Iterator[Cause]:
    """`reach` is [state, sensor]: the faults' edges. `weights` is [child, parent]."""
    for condition, own in zip(conditions[1:], episodes[1:], strict=True):
        yield (whole := _cause(condition, own.mean, own, reach, weights, wander))
        # What swung about as the fault set in may have settled since.
        calm = own._replace(scatter=0 * own.scatter)
        settled = _cause(condition, own.mean, calm, reach, weights, wander)
        if 0 < _SETTLED * len(settled.columns) < len(whole.columns):
            yield replace(settled, odds=settled.odds / _RARER)
    members = np.array([np.isin(np.arange(len(reach)), each) for each in conditions], float)
    weighted = members.T * [own.cases.sum() for own in episodes]
    # The shifts of coinciding faults add, so a state is known even if it never came alone.
    gram = weighted @ members + 1e-3 * np.eye(len(reach))
    shifts = np.linalg.solve(gram, weighted @ [own.mean for own in episodes])
    for state in np.flatnonzero(members.any(axis=0)).tolist():
        own = episodes[int((members[:, state] / members.sum(axis=1).clip(1)).argmax())]
        for size in (*_OTHER_SIZES, *([] if (state,) in conditions else [1.0])):
            yield _cause((state,), shifts[state], own, reach, weights, wander, size)


def _cause(
    states: Hypothesis,
    shift: Floats,
    own: Episodes,
    reach: Flags,
    weights: Floats,
    wander: Floats,
    size: float = 1,
) -> Cause:
    """The more episodes there are, the less likely is a size that none had."""
    error, moved = own.errors.mean(axis=0) / len(own.errors), reach[list(states)].any(axis=0)
    shift = moved * shift**3 / (shift**2 + error)  # what chance could have made is mostly chance
    variances = moved * own.scatter + (_SLACK * shift) ** 2 + np.minimum(error, shift**2)
    variances += (_WEIGHT_SLACK * weights) ** 2 @ np.linalg.solve(
        np.eye(len(shift)) - weights, shift
    ) ** 2
    columns = np.flatnonzero(shift**2 + variances > wander**2).tolist()
    return Cause(
        odds=LABELLED_ODDS / (1 if size == 1 else _RARER * (1 + len(own.cases))),
        columns=columns,
        kinds=[SEEN] * len(columns),
        sizes=(size * shift[columns]).tolist(),
        variances=(size**2 * variances[columns]).tolist(),
        states=states,
        tilts=(size * moved * own.tilts).tolist(),
    )
