"""`unexplained`: how badly even the believed hypothesis fits, against its held-out cases."""

from collections.abc import Sequence

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, kernel
from benchwatch_bn.diagnosis.cells import Scores
from benchwatch_bn.diagnosis.inputs import AVERAGE, READING, SPREAD

JUDGED_LAYERS = (READING, AVERAGE, SPREAD)
CALM = -6.0  # the log-odds of `unexplained` while everything fits
REACH = 3.2  # limits lie this many times as far above the median as the ninth decile does
_LEAST_CASES = 30
_SHARPNESS = 4.0


def misfits(scores: Scores, values: Floats) -> Floats:
    """[step, hypothesis, 2]: of all sensors together and of the worst one, as logarithms."""
    present = (~np.isnan(values)).sum(axis=1, keepdims=True)
    measures = np.stack([(scores.distance + 1) / (present + 1), scores.worst + 1], axis=2)
    return np.where(present[:, :, None] > 0, np.log(measures), np.nan)


def fit_limits(measures: Floats, conditions: Ints, count: int, sensors: int) -> Floats:
    """[condition, 2] from held-out `measures`; never below what Gaussian noise itself reaches."""
    least = np.log([(sensors + 4 * np.sqrt(2 * sensors) + 13) / (sensors + 1), 25])
    limits = np.tile(least + 0.5, (count, 1))
    for condition in range(count):
        own = measures[(conditions == condition) & ~np.isnan(measures[:, 0])]
        if len(own) >= _LEAST_CASES:
            median, decile = np.quantile(own, [0.5, 0.9], axis=0)
            limits[condition] = np.maximum(median + REACH * (decile - median), least)
        else:
            limits[condition] = limits[0]
    return limits


def strangeness(excesses: Sequence[Floats], belief: Floats) -> Floats:
    """[step], 0 to 1: the belief in hypotheses that are past a limit in any of the layers."""
    excess = np.fmax.reduce(np.concatenate(excesses, axis=2), axis=2, initial=-9)
    return np.asarray((belief / (1 + np.exp(-_SHARPNESS * excess))).sum(axis=1))


@kernel
def persist(strange: Floats, starts: Flags, log_odds: float) -> Floats:
    """Log-odds that rise by up to 1 a step: a known fault misfits too, while it sets in."""
    result = np.empty_like(strange)
    for step in range(len(strange)):
        log_odds = (CALM if starts[step] else log_odds) + 2 * strange[step] - 1
        result[step] = log_odds = min(max(log_odds, CALM), -CALM)
    return result
