"""`unexplained`: how badly even the believed hypothesis fits, against its held-out cases.

There are two signs. The inputs lie far from what the hypothesis expects, or the forms disagree
about which hypothesis it is, as they do on a fault that resembles one in level and another in
spread.
"""

from typing import NamedTuple, Self

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, kernel
from benchwatch_bn.diagnosis.baseline import moving_average
from benchwatch_bn.diagnosis.cells import Scores
from benchwatch_bn.diagnosis.inputs import AVERAGE, READING, SPREAD

JUDGED_LAYERS = (READING, AVERAGE, SPREAD)
CALM, ALARMED = -6.0, 4.0  # the bounds of the log-odds of `unexplained`
# A limit lies this many times as far above the held-out median as the ninth decile does.
HEALTHY_REACH, FAULTY_REACH = 3.2, 1.75
_LEAST_DISAGREEMENT = np.array([0.7])
_LEAST_DISAGREEMENT_IN_HEALTH = 1.1  # above what a slight, known fault causes before it is named
_DISAGREEMENT_RATE = 0.15
_LEAST_CASES = 30
_SHARPNESS = 10.0


class Limits(NamedTuple):
    misfit: Floats  # [judge, hypothesis, 2]
    disagreement: Floats  # [hypothesis]


class Novelty:
    def __init__(self, previous: Self | None = None) -> None:
        self._log_odds: float = previous._log_odds if previous else CALM
        self._lag: Floats = previous._lag.copy() if previous else np.zeros((2, 1))

    def judge(
        self, measures: Floats, pooled: Floats, beliefs: Floats, limits: Limits, starts: Flags
    ) -> tuple[Floats, Floats]:
        """Each step's `unexplained`, and the doubt that its probabilities deserve.

        Doubt comes at once, or an unknown fault would raise a known one's alarm first.
        """
        excess = np.nan_to_num(measures - limits.misfit[:, None], nan=-9).max(axis=3)
        discord = self.disagreement(pooled, beliefs, starts)[:, None] - limits.disagreement
        unexplained = self.persisting(
            _past(np.maximum(excess.max(axis=0), discord), beliefs), starts
        )
        return unexplained, np.maximum(_past(excess[:2].max(axis=0), beliefs), unexplained) ** 2

    def disagreement(self, pooled: Floats, beliefs: Floats, starts: Flags) -> Floats:
        """[step]: how far the belief lags each form's own favourite, smoothed and logged."""
        lag = -(pooled * beliefs).sum(axis=1, keepdims=True)
        return np.log1p(moving_average(lag, starts, _DISAGREEMENT_RATE, self._lag)[0][:, 0])

    def persisting(self, strange: Floats, starts: Flags) -> Floats:
        """High once steps have been strange for a while: a known fault is too, as it sets in."""
        log_odds = _accumulate(strange, starts, self._log_odds)
        self._log_odds = log_odds[-1] if len(log_odds) else self._log_odds
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def misfits(scores: Scores, values: Floats) -> Floats:
    """[step, hypothesis, 2]: of all sensors together and of the worst one, as logarithms."""
    present = (~np.isnan(values)).sum(axis=1, keepdims=True)
    measures = np.stack([(scores.distance + 1) / (present + 1), scores.worst + 1], axis=2)
    return np.where(present[:, :, None] > 0, np.log(measures), np.nan)


def fit_limits(measures: Floats, disagreement: Floats, conditions: Ints, sensors: int) -> Limits:
    """By condition, from held-out cases; never below what Gaussian noise itself reaches."""
    least = np.log([(sensors + 4 * np.sqrt(2 * sensors) + 13) / (sensors + 1), 25])
    misfit = np.array([_limits(each, conditions, least) for each in measures])
    discord = _limits(disagreement[:, None].clip(0.5), conditions, _LEAST_DISAGREEMENT)[:, 0]
    discord[0] = max(discord[0], _LEAST_DISAGREEMENT_IN_HEALTH)
    return Limits(misfit, discord)


def _limits(measures: Floats, conditions: Ints, least: Floats) -> Floats:
    limits = np.tile(least + 0.5, (conditions.max() + 1, 1))
    for condition in range(len(limits)):
        own = measures[(conditions == condition) & ~np.isnan(measures[:, 0])]
        limits[condition] = limits[0]
        if len(own) >= _LEAST_CASES:
            median, decile = np.quantile(own, [0.5, 0.9], axis=0)
            reach = FAULTY_REACH if condition else HEALTHY_REACH
            limits[condition] = np.maximum(median + reach * (decile - median), least)
    return limits


def _past(excess: Floats, beliefs: Floats) -> Floats:
    """[step]: the belief in hypotheses that are past a limit."""
    return np.asarray((beliefs * (1 + np.tanh(_SHARPNESS * excess / 2)) / 2).sum(axis=1))


@kernel
def _accumulate(strange: Floats, starts: Flags, log_odds: float) -> Floats:
    result = np.empty_like(strange)
    for step in range(len(strange)):
        log_odds = (CALM if starts[step] else log_odds) + 2 * strange[step] - 1
        result[step] = log_odds = min(max(log_odds, CALM), ALARMED)
    return result
