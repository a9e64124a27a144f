"""What each sensor's residual does in health: noise, wander, and the level of a run."""

from dataclasses import dataclass

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.shifts import DOUBT, DRIFT, KEPT, SHIFT, SPANS, WHITE
from benchwatch_bn.features.basis import Basis, unseen
from benchwatch_bn.features.maps import Expectation, Maps
from benchwatch_bn.features.regression import block_means, block_starts

_WIDTHS = np.array([1, 4, 16, 64, 256, 1024])  # steps
_QUICK_TAILS, _SLOW_TAILS = 4.0, 20.0  # degrees of freedom, below a width of 16 and from it on
_LEVEL_SHARE = 0.01  # of a reading: how far runs differ, until several have been seen
_RATIOS = (-2.0, 5.0)  # the bounds of a log variance at one operating point, against the usual
_ZERO_COUNTS, _MOST_ZERO = 2.0, 0.3  # the variance of a zero, in counts² and at most in departures²
# Held-out health shows how wrong a map is at up to twice its usual doubt, given enough steps.
_TRIED_DOUBT, _STEPS_TO_TRY = 2.0, 5000
_WANDER_AS_DOUBT = 0.3  # the share of slow wander that may be a map's error
_RIDGE = 40.0  # steps' worth of belief that noise is the same everywhere
_IN_A_STEP = np.array([0.08, 0.3, 0.05, 0, 0.06])  # the share of each part that blurs a step
_DOUBT_SPAN = 8000.0  # steps for which a map's error lasts, at a steady point
_DRIFT = 1e-3  # of a shift's square, when the map moves by its usual swing


@dataclass(frozen=True)
class Noise:
    """In units of departure."""

    variances: Floats  # [sensor, part]; wander by span, the level, then white noise
    quick: Floats  # [condition, sensor]; the log variance of the quick parts, by operating point
    slow: Floats
    agility: Floats  # [sensor]; how fast its map's error changes, against the possible errors
    motion: Floats  # [sensor]; how far its map usually moves over a transient
    tried: Floats  # [sensor]; the squared doubt up to which its healthy jumps cover the map's error

    @property
    def wander(self) -> Floats:
        """[sensor]: the standard deviation of a shift that health makes for a while."""
        return np.asarray(np.sqrt(self.variances @ _IN_A_STEP))

    def scales(self, conditions: Floats, expected: Expectation) -> Floats:
        """[step, sensor, part], with the parts that `shifts` names.

        A map's error is slow wander, which changes as its possible errors do between steps.
        Under weather that was never seen, it is part of the run's level.
        """
        scales, variances = np.empty((*expected.doubt.shape, DOUBT + 1)), self.variances.T
        quick, slow = (_ratios(conditions, each) for each in (self.quick, self.slow))
        untried, remote = (expected.doubt**2 - self.tried).clip(0), expected.remote**2
        scales[..., DOUBT] = untried + _WANDER_AS_DOUBT * variances[2]
        doubt = (expected.doubt**2 - remote).clip(0)
        scales[..., 0], scales[..., WHITE] = variances[0] * quick, variances[WHITE] * quick
        scales[..., 1], scales[..., 2] = variances[1] * slow, variances[2] + doubt
        scales[..., 3] = variances[3] + remote
        turn = self.agility * expected.turn + expected.onward + doubt / _DOUBT_SPAN
        scales[..., KEPT] = 1 - (variances[2] / SPANS[2] + np.minimum(turn, doubt)) / scales[..., 2]
        moved = (expected.moved / self.motion) ** 2
        scales[..., DRIFT] = _DRIFT * moved.clip(0, 9)
        np.sqrt(scales[..., :KEPT], out=scales[..., :KEPT])
        return scales


def usual_jumps(scales: Floats) -> Floats:
    """[step, sensor]: the standard deviation of a residual's change in one step."""
    changing = np.r_[1 / SPANS[:2], 0, 0, 1] * scales[..., :KEPT] ** 2
    slow = (1 - scales[..., KEPT]) * scales[..., 2] ** 2
    return np.asarray(np.sqrt(2 * (changing.sum(axis=2) + slow)))


def conditions_of(basis: Basis, history: Floats) -> Floats:
    """[step, condition]: what noise may depend on. Where each point is, and how it moves."""
    if not len(basis.centre):
        return np.ones((len(history), 1))
    lags = basis.scaled(history).clip(basis.low, basis.high)
    now, moves = lags[:, 0], np.abs(lags[:, [0, 0, 3]] - lags[:, [1, 3, 5]])
    bends = [np.tanh(2 * (now - knot)) for knot in (-1, 0, 1)]
    moves = np.log(moves.reshape(len(lags), 3 * now.shape[1]) + 0.05) / 2
    return np.column_stack([np.ones(len(lags)), *bends, moves, unseen(history)[:, [3, 5]]])


def level_prior(maps: Maps, expected: Floats) -> Floats:
    """[sensor]: the variance between runs that is expected before any have been compared."""
    level = _LEVEL_SHARE * np.where(maps.knees > 0, 1, expected.mean(axis=0)) / maps.units
    return np.asarray(level**2 + np.minimum(_ZERO_COUNTS * 12 * maps.floor**2, _MOST_ZERO))


def fit_noise(
    residuals: Floats,
    history: Floats,
    starts: Flags,
    runs: Ints,
    maps: Maps,
    expected: Expectation,
) -> Noise:
    """From held-out healthy residuals [step, sensor], by their Allan variances."""
    conditions = conditions_of(maps.basis, history)
    quick = _fit_ratios(*_contrasts(residuals, conditions, starts, 1), maps.floor)
    slow = _fit_ratios(*_contrasts(residuals, conditions, starts, 16), maps.floor / 4)
    observed, counts = np.zeros((2, len(_WIDTHS), residuals.shape[1]))
    for row, width in enumerate(_WIDTHS):
        squares, where = _contrasts(residuals, conditions, starts, width)
        if width < 256:
            squares /= _ratios(where, quick if width < 16 else slow)
        counts[row] = (~np.isnan(squares)).sum(axis=0)
        observed[row] = _scale(
            squares + (maps.floor**2 / width), _QUICK_TAILS if width < 16 else _SLOW_TAILS
        )
    parts = _split(observed, counts)
    levels = _levels(residuals, runs, level_prior(maps, expected.values) + parts[1] + parts[2])
    variances = np.column_stack([parts[:3].T + 1e-12, levels, np.maximum(parts[3], maps.floor**2)])
    allowed = np.median(expected.turn, axis=0)
    agility = np.minimum(observed[0] / (2 * allowed + 1e-30), 1)
    motion = np.linalg.norm(maps.swings, axis=0) + maps.units
    tried = _TRIED_DOUBT * np.median(expected.doubt**2, axis=0) / (1 + _STEPS_TO_TRY / len(runs))
    return Noise(variances, quick, slow, agility, motion, tried)


def _levels(residuals: Floats, runs: Ints, prior: Floats) -> Floats:
    """[sensor]: the variance between runs. The prior stands in for what the first cannot show."""
    firsts = np.flatnonzero(np.diff(runs, prepend=runs[0] - 1))
    means, counts = block_means(residuals, firsts)
    weights = np.minimum(counts / SPANS[2], 1)
    return np.asarray((prior + (weights * means**2).sum(axis=0)) / weights.sum(axis=0).clip(1))


def _contrasts(
    residuals: Floats, conditions: Floats, starts: Flags, width: int
) -> tuple[Floats, Floats]:
    """Half the squared difference of adjacent blocks' means, and the conditions between them."""
    firsts = block_starts(starts, width)
    means, counts = block_means(residuals, firsts)
    means[2 * counts < width] = np.nan
    where = block_means(conditions, firsts)[0]
    joined = ~starts[firsts[1:]]
    between = where[1:] if width == 1 else (where[1:] + where[:-1]) / 2
    return (np.diff(means, axis=0) ** 2 / 2)[joined], between[joined]


def _scale(squares: Floats, freedom: float) -> Floats:
    """[sensor]: the squared scale of Student's t. Spikes are for its tails to explain."""
    count, squares = (~np.isnan(squares)).sum(axis=0).clip(1), np.nan_to_num(squares)
    scale = squares.sum(axis=0) / count + 1e-30
    for _ in range(10):
        scale = (squares * (freedom + 1) / (freedom + squares / scale)).sum(axis=0) / count + 1e-30
    return np.asarray(scale)


def _ratios(conditions: Floats, weights: Floats) -> Floats:
    return np.asarray(np.exp((conditions @ weights).clip(*_RATIOS)))


def _fit_ratios(squares: Floats, conditions: Floats, floor: Floats) -> Floats:
    """[condition, sensor]: a ridge regression of the log scale of Student's t."""
    weights, present = np.zeros((conditions.shape[1], squares.shape[1])), ~np.isnan(squares)
    if conditions.shape[1] == 1 or not len(squares):
        return weights
    nu = _QUICK_TAILS
    squares = np.nan_to_num((squares + floor**2) / _scale(squares + floor**2, nu))
    ridge = np.diag(np.r_[1e-6, np.full(len(weights) - 1, _RIDGE)])
    step = np.linalg.inv(conditions.T @ conditions + ridge)
    for _ in range(12):
        relative = squares / _ratios(conditions, weights)
        errors = ((nu + 1) * relative / (nu + relative) - 1) * present
        weights += step @ (conditions.T @ errors - ridge @ weights)
    return weights


def _allan() -> Floats:
    """[width, part]: the Allan variance of each wander, and of white noise, at unit variance."""
    table = np.empty((len(_WIDTHS), SHIFT))
    for row, width in enumerate(_WIDTHS):
        signs = np.repeat([1.0, -1], width) / width
        overlap = np.correlate(signs, signs, "full")
        lags = np.abs(np.arange(1 - 2 * width, 2 * width))
        table[row] = [*(overlap @ (1 - 1 / span) ** lags / 2 for span in SPANS[:-1]), 1 / width]
    return table


_ALLAN = _allan()


def _split(observed: Floats, counts: Floats) -> Floats:
    """[part, sensor]: the variances that best give the Allan variances, by multiplicative steps."""
    parts, weights = np.ones((SHIFT, observed.shape[1])), np.sqrt(counts)
    parts *= observed.max(axis=0) / 8 + 1e-12
    for _ in range(200):
        fitted = _ALLAN @ parts + 1e-30
        parts *= (_ALLAN.T @ (weights * observed / fitted**2) + 1e-30) / (
            _ALLAN.T @ (weights / fitted) + 1e-30
        )
    return parts
