"""What each sensor's residual does in health: noise, wander, and the level of a run."""

from dataclasses import dataclass

import numpy as np
from knobs import K

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.shifts import SHIFT, SPANS
from benchwatch_bn.features.basis import Basis, unseen
from benchwatch_bn.features.maps import Expectation, Maps
from benchwatch_bn.features.regression import block_starts

_WIDTHS = np.array([1, 4, 16, 64, 256, 1024])  # steps
_LEVEL_SHARE = K("level", 0.01)  # of a reading: how far runs differ, until several have been seen
_WIDEST_RATIO = K("most", 5.0)  # of a variance at one operating point to the usual, as a logarithm


@dataclass(frozen=True)
class Noise:
    """In units of departure."""

    variances: Floats  # [sensor, part]; wander by span, the level, then white noise
    quick: Floats  # [condition, sensor]; the log variance of the quick parts, by operating point
    slow: Floats
    agility: Floats  # [sensor]; how fast its map's error changes, against the possible errors
    motion: Floats  # [sensor]; how far its map usually moves over a transient

    @property
    def wander(self) -> Floats:
        """[sensor]: the standard deviation of a shift that health makes for a while."""
        return np.sqrt(
            self.variances
            @ np.array([K("w6", 0.08), K("w50", 0.3), K("w400", 0.05), 0, K("ww", 0.06)])
        )

    def scales(self, conditions: Floats, expected: Expectation, previous: Expectation) -> Floats:
        """[step, sensor, part]: the five standard deviations; how much of the wander over 50
        steps outlasts the step's move; and the share by which a shift's square may drift in it.

        A map's error is wander too. It changes as the map's possible errors do between steps.
        """
        scales = np.empty((*expected.doubt.shape, SHIFT + 3))
        quick, slow = (_ratios(conditions, each) for each in (self.quick, self.slow))
        doubt, variances = (
            K("doubt", 1) * (expected.doubt**2 - expected.remote**2).clip(0),
            self.variances.T,
        )
        scales[..., 0], scales[..., SHIFT] = variances[0] * quick, variances[SHIFT] * quick
        scales[..., 1], scales[..., 2] = variances[1] * slow, variances[2] + doubt
        scales[..., 3] = variances[3] + expected.remote**2
        turn = self.agility * _turn(expected.errors, previous.errors)
        scales[..., SHIFT + 1] = (
            1
            - (variances[2] / SPANS[2] + np.minimum(turn + doubt / K("ds", 8000), doubt))
            / scales[..., 2]
        )
        moved = ((expected.values - previous.values) / self.motion) ** 2
        scales[..., SHIFT + 2] = K("drift", 0.001) * moved.clip(0, 9)
        np.sqrt(scales[..., : SHIFT + 1], out=scales[..., : SHIFT + 1])
        return scales


def usual_jumps(scales: Floats) -> Floats:
    """[step, sensor]: the standard deviation of a residual's change in one step."""
    changing = np.r_[1 / SPANS[:2], 0, 0, 1] * scales[..., : SHIFT + 1] ** 2
    return np.sqrt(2 * (changing.sum(axis=2) + (1 - scales[..., SHIFT + 1]) * scales[..., 2] ** 2))


def _turn(now: Floats, before: Floats) -> Floats:
    """[step, sensor]: about 1 − the correlation of a map's errors at two steps."""
    change = now - before
    return np.asarray(np.einsum("tds,tds->ts", change, change) / (2 * change.shape[1]))


def conditions_of(basis: Basis, history: Floats) -> Floats:
    """[step, condition]: what noise may depend on. Where each point is, and how it moves."""
    if not len(basis.centre):
        return np.ones((len(history), 1))
    lags = basis.scaled(history).clip(basis.low, basis.high)
    now, moves = lags[:, 0], np.abs(lags[:, [0, 0, 3]] - lags[:, [1, 3, 5]])
    bends = [np.tanh(2 * (now - knot)) for knot in (-1, 0, 1)]
    moves = np.log(moves.reshape(len(lags), -1) + 0.05) / 2
    return np.column_stack([np.ones(len(lags)), *bends, moves, unseen(history)[:, [3, 5]]])


def fit_noise(
    residuals: Floats,
    conditions: Floats,
    starts: Flags,
    runs: Ints,
    maps: Maps,
    expected: Expectation,
) -> Noise:
    """From held-out healthy residuals [step, sensor], by their Allan variances."""
    quick = _fit_ratios(*_contrasts(residuals, conditions, starts, 1), maps.floor)
    slow = _fit_ratios(*_contrasts(residuals, conditions, starts, 16), maps.floor / 4)
    observed, counts = np.zeros((2, len(_WIDTHS), residuals.shape[1]))
    for row, width in enumerate(_WIDTHS):
        squares, where = _contrasts(residuals, conditions, starts, width)
        if width < 256:
            squares /= _ratios(where, quick if width < 16 else slow)
        counts[row] = (~np.isnan(squares)).sum(axis=0)
        observed[row] = _scale(
            squares + (maps.floor**2 / width), K("nu1", 4) if width < 16 else K("nu2", 20)
        )
    parts = _split(observed, counts)
    size = np.where(maps.knees > 0, 1, np.abs(expected.values.mean(axis=0))) / maps.units
    levels = _levels(residuals, runs, (_LEVEL_SHARE * size) ** 2 + parts[1] + parts[2])
    variances = np.column_stack([parts[:3].T + 1e-12, levels, np.maximum(parts[3], maps.floor**2)])
    allowed = np.median(_turn(expected.errors[1:], expected.errors[:-1]), axis=0)
    agility = np.minimum(K("ag", 0.5) * observed[0] / (allowed + 1e-30), 1)
    return Noise(variances, quick, slow, agility, np.linalg.norm(maps.swings, axis=0) + maps.units)


def _levels(residuals: Floats, runs: Ints, prior: Floats) -> Floats:
    """[sensor]: the variance between runs. The prior stands in for what the first cannot show."""
    firsts = np.flatnonzero(np.diff(runs, prepend=runs[0] - 1))
    counts = np.add.reduceat((~np.isnan(residuals)).astype(float), firsts)
    means = np.add.reduceat(np.nan_to_num(residuals), firsts) / counts.clip(1)
    weights = np.minimum(counts / SPANS[2], 1)
    return np.asarray((prior + (weights * means**2).sum(axis=0)) / weights.sum(axis=0).clip(1))


def _contrasts(
    residuals: Floats, conditions: Floats, starts: Flags, width: int
) -> tuple[Floats, Floats]:
    """Half the squared difference of adjacent blocks' means, and the conditions between them."""
    firsts, present = block_starts(starts, width), ~np.isnan(residuals)
    counts = np.add.reduceat(present.astype(float), firsts)
    means = np.add.reduceat(np.where(present, residuals, 0), firsts) / counts.clip(1)
    means[2 * counts < width] = np.nan
    where = np.add.reduceat(conditions, firsts) / np.diff(firsts, append=len(starts))[:, None]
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
    return np.asarray(np.exp((conditions @ weights).clip(-K("least", 2), _WIDEST_RATIO)))


def _fit_ratios(squares: Floats, conditions: Floats, floor: Floats) -> Floats:
    """[condition, sensor]: a ridge Gamma regression of the squares, over their mean."""
    weights, present = np.zeros((conditions.shape[1], squares.shape[1])), ~np.isnan(squares)
    if conditions.shape[1] == 1 or not len(squares):
        return weights
    nu = K("nu1", 4)
    squares = np.nan_to_num((squares + floor**2) / _scale(squares + floor**2, nu))
    ridge = np.diag(np.r_[1e-6, np.full(len(weights) - 1, K("ridge", 40))])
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
        overlap, lags = (
            np.correlate(signs, signs, "full"),
            np.abs(np.arange(1 - 2 * width, 2 * width)),
        )
        table[row] = [*(overlap @ (1 - 1 / span) ** lags / 2 for span in SPANS[:-1]), 1 / width]
    return table


_ALLAN = _allan()


def _split(observed: Floats, counts: Ints | Floats) -> Floats:
    """[part, sensor]: the variances that best give the Allan variances, by multiplicative steps."""
    parts, weights = np.ones((SHIFT, observed.shape[1])), np.sqrt(counts)
    parts *= observed.max(axis=0) / 8 + 1e-12
    for _ in range(200):
        fitted = _ALLAN @ parts + 1e-30
        parts *= (_ALLAN.T @ (weights * observed / fitted**2) + 1e-30) / (
            _ALLAN.T @ (weights / fitted) + 1e-30
        )
    return parts
