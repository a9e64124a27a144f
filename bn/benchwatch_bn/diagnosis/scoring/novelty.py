"""`unexplained`: how badly even the believed hypothesis fits, against its held-out cases.

There are two signs. The inputs lie far from what the hypothesis expects, or the forms keep
disagreeing with it, as on a fault that resembles one in level and another in spread.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, kernel
from benchwatch_bn.diagnosis.baseline import moving_average
from benchwatch_bn.diagnosis.inputs import AVERAGE, SLOPE, SPREAD
from benchwatch_bn.diagnosis.scoring.cells import Scores
from benchwatch_bn.diagnosis.scoring.forms import MODES, SHARED, Form

_CALM, _ALARMED = -6.0, 4.0  # the bounds of the log-odds of `unexplained`
# A limit lies this many times as far above the held-out median as the ninth decile does.
_HEALTHY_REACH, _FAULTY_REACH = 3.2, 2.0
_DISCORD_RATE = 0.04
_LEAST_DISCORD, _MOST_DISCORD = 0.5, 2.0  # nats
_RESTLESS = 1.0  # nats a step, by which the spread alone tells a fault from health
_LEAST_CASES = 30
_SHARPNESS = 10.0


class Limits(NamedTuple):
    misfit: Floats  # [form, hypothesis, 2]
    discord: Floats  # [hypothesis]


class Novelty:
    def __init__(self, forms: Sequence[Form] = (), previous: Self | None = None) -> None:
        self._voting = [form.kind != SHARED for form in forms]
        self._prompt = [form.kind == MODES and form.layer <= AVERAGE for form in forms]
        self._log_odds: float = previous._log_odds if previous else _CALM
        self._discord: Floats = previous._discord.copy() if previous else np.array([[0.0], [1.0]])

    def judge(
        self, measures: Floats, evidence: Floats, beliefs: Floats, limits: Limits, starts: Flags
    ) -> tuple[Floats, Floats]:
        """Each step's `unexplained`, and the doubt that its probabilities deserve.

        Doubt comes at once, or an unknown fault would raise a known one's alarm first.
        """
        excess = np.fmax(measures - limits.misfit[:, None], -9)
        excess = np.maximum(excess[..., 0], excess[..., 1])
        discord = self.discord(evidence, beliefs)[:, None] - limits.discord
        strange = _past(np.maximum(excess.max(axis=0), 2 * discord), beliefs)
        unexplained = self.persisting(strange, starts)
        prompt = _past(excess[self._prompt].max(axis=0), beliefs)
        return unexplained, np.maximum(prompt, unexplained) ** 2

    def discord(self, evidence: Floats, beliefs: Floats) -> Floats:
        """[step]: how far the belief has lagged each form's own favourite, on average."""
        lag = -(evidence[self._voting].mean(axis=0) * beliefs).sum(axis=1, keepdims=True)
        lag, never = np.minimum(lag, _MOST_DISCORD) * (1 - beliefs[:, :1]), np.zeros(len(lag), bool)
        return moving_average(lag, never, _DISCORD_RATE, self._discord)[0][:, 0]

    def persisting(self, strange: Floats, starts: Flags) -> Floats:
        """High once steps have been strange for a while: a known fault is too, as it sets in."""
        log_odds = _accumulate(strange, starts, self._log_odds)
        self._log_odds = log_odds[-1] if len(log_odds) else self._log_odds
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def misfits(scores: Scores, values: Floats) -> Floats:
    """[step, hypothesis, 2]: of all sensors together and of the worst one, as logarithms."""
    present = (~np.isnan(values)).sum(axis=1, keepdims=True)
    # A missing sensor counts as a typical one, so that the few left are not judged harshly.
    together = (scores.distance + 1 + values.shape[1] - present) / (values.shape[1] + 1)
    measures = np.stack([together, scores.worst + 1], axis=2)
    return np.where(present[:, :, None] > 0, np.log(measures), np.nan)


def fit_limits(
    forms: Sequence[Form],
    measures: Floats,
    evidence: Floats,
    beliefs: Floats,
    conditions: Ints,
) -> Limits:
    """By condition, from held-out cases; never below what Gaussian noise itself reaches."""
    sensors = forms[0].health.means.shape[1]
    least = np.log([(sensors + 4 * np.sqrt(2 * sensors) + 13) / (sensors + 1), 25])
    misfit = np.array([_limits(each, conditions, least) for each in measures])
    discord = Novelty(forms).discord(evidence, beliefs)[:, None]
    discords = _limits(discord, conditions, np.array([_LEAST_DISCORD]))[:, 0]
    # A restless fault is wide enough to swallow steady ones, so it must pass every test.
    against_health = -evidence[-1, :, 0] * (forms[-1].layer == SPREAD)
    medians = [np.median(against_health[conditions == each]) for each in range(len(discords))]
    steady = (np.array(medians) < _RESTLESS) | (np.arange(len(discords)) == 0)
    for form, limits in zip(forms, misfit, strict=True):
        if form.kind != MODES or form.layer == SLOPE:
            limits[steady] = np.inf
    return Limits(misfit, np.where(steady, np.inf, discords))


def _limits(measures: Floats, conditions: Ints, least: Floats) -> Floats:
    limits = np.tile(least + 0.5, (conditions.max() + 1, 1))
    for condition in range(len(limits)):
        own = measures[(conditions == condition) & ~np.isnan(measures[:, 0])]
        limits[condition] = limits[0]
        if len(own) >= _LEAST_CASES:
            median, decile = np.quantile(own, [0.5, 0.9], axis=0)
            reach = _FAULTY_REACH if condition else _HEALTHY_REACH
            limits[condition] = np.maximum(median + reach * (decile - median), least)
    return limits


def _past(excess: Floats, beliefs: Floats) -> Floats:
    """[step]: the belief in hypotheses that are past a limit."""
    return np.asarray((beliefs * (1 + np.tanh(_SHARPNESS * excess / 2)) / 2).sum(axis=1))


@kernel
def _accumulate(strange: Floats, starts: Flags, log_odds: float) -> Floats:
    result = np.empty_like(strange)
    for step in range(len(strange)):
        log_odds = (_CALM if starts[step] else log_odds) + 2 * strange[step] - 1
        result[step] = log_odds = min(max(log_odds, _CALM), _ALARMED)
    return result
