"""Fitting the maps to healthy cases."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from knobs import K

from benchwatch_bn.arrays import Flags, Floats, Ints, distinct_rows
from benchwatch_bn.features.basis import Basis, choose_basis, unknown
from benchwatch_bn.features.history import LAGS
from benchwatch_bn.features.maps import Maps, compressed
from benchwatch_bn.features.regression import Regression, moments_of, regress

LEAST_CASES = 40  # of health, before a sensor is judged
_DRAWS = 12
_WIDE_RATIO, _KNEE = 1.5, 0.1  # the knee is a share of the largest usual reading
_BEND = 0.5  # the share of its slope by which a map may be wrong beyond the range seen
_ELASTICITY = 0.3  # a sensor's relative change for that of a point which has not been varied
_SWITCH_NOISE = 0.15  # so that a switch in a state never seen counts as about 7 σ


class Health(NamedTuple):
    """Healthy steps in time order."""

    readings: Floats  # [step, sensor]
    history: Floats
    runs: Ints
    folds: Ints
    earlier: Flags  # [step, sensor]; from before the sensor took a new level
    discrete: Flags  # [sensor]


class Candidate(NamedTuple):
    """What the cases say of one sensor's operating points, each set of them given as flags."""

    evidence: Callable[[Flags], float]  # nats
    apart: Callable[[Flags, Flags], float]  # the mean squared difference of two maps, over noise
    cases: int  # that are as good as independent


class Fitted(NamedTuple):
    maps: Maps
    held_out: Floats  # [step, sensor]; the healthy steps' expectations, each without its fold
    offsets: Floats  # [sensor]; the earlier level above the present one, on the maps' scale


def fit_maps(health: Health, choose: Callable[[int, Candidate], Flags], seed: int) -> Fitted:
    """`choose` gives a sensor's parents among the operating points."""
    basis, present = choose_basis(health.history, seed), ~np.isnan(health.readings)
    known = (present & ~health.earlier).sum(axis=0) >= LEAST_CASES
    readings = np.ma.masked_invalid(np.where(known, health.readings, np.nan))
    knees = np.array([_knee(each.compressed()) for each in readings.T]) * ~health.discrete
    knees *= len(basis.centre) > 0
    values = np.ma.masked_invalid(compressed(readings.filled(np.nan), knees))
    floor = np.where(health.discrete, _SWITCH_NOISE, [_rounding(c.compressed()) for c in values.T])
    centre, scale = values.mean(axis=0).filled(0), np.maximum(values.std(axis=0).filled(0), floor)

    functions, reads = basis.functions(health.history), basis.reads
    size, sensors, folds = functions.shape[1], len(known), int(health.folds.max()) + 1
    weights, draws = np.zeros((folds + 1, size + 1, sensors)), np.zeros((size, _DRAWS, sensors))
    noise = np.random.default_rng(seed).normal(size=(size + 1, _DRAWS))
    groups = np.r_[-1, basis.groups[1:], -1]  # the last function marks the earlier level
    # A point that is mostly unknown has been added lately, and cannot yet rule steps out.
    gaps = unknown(health.history)
    usable = present & ~gaps[:, gaps.mean(axis=0) < 0.2].any(axis=1, keepdims=True)
    usable = np.where(usable.sum(axis=0) < LEAST_CASES, present, usable)
    kinds = distinct_rows((usable * (1 + health.earlier)).T.astype(np.int8))[1]
    for kind in np.unique(kinds[known]):
        alike = np.flatnonzero(known & (kinds == kind))
        rows, targets = usable[:, alike[0]], ((values - centre) / scale).filled(0)[:, alike]
        table = np.column_stack([functions, health.earlier[:, alike[0]], targets])[rows]
        moments = moments_of(
            table, health.runs[rows], health.folds[rows], folds, np.ones(len(table))
        )
        gram = moments.grams.sum(axis=(0, 1)) / rows.sum()
        for column, sensor in enumerate(alike, size + 1):
            regression = regress(moments, groups, column, floor[sensor] / scale[sensor])
            for _ in range(int(K("irls", 1)) if len(basis.centre) else 0):
                errors = (
                    table[:, column] - table[:, : size + 1] @ regression.solve(groups < 99)
                ) ** 2
                w = int(K("irw", 9))
                errors = (
                    np.convolve(errors, np.ones(w) / w, "same")
                    + (floor[sensor] / scale[sensor]) ** 2
                )
                trust = 1 / (errors + K("irc", 1) * np.median(errors))
                own = moments_of(
                    table[:, [*range(size + 1), column]],
                    health.runs[rows],
                    health.folds[rows],
                    folds,
                    trust / trust.mean(),
                )
                regression = regress(own, groups, size + 1, floor[sensor] / scale[sensor])
            used = _used(reads, choose(sensor, _candidate(regression, reads, gram, column, rows)))
            weights[:, :, sensor] = [regression.solve(used, fold) for fold in range(folds + 1)]
            draws[:, :, sensor] = regression.draws(used, noise)[:-1]

    weights *= scale
    weights[:, 0] += centre
    held_out = np.empty(present.shape)
    for fold, own in enumerate(weights[:-1]):
        rows = health.folds == fold
        held_out[rows] = functions[rows] @ own[:-1] + health.earlier[rows] * own[-1]
        held_out[rows] += functions.mean(axis=0) @ (weights[-1] - own)[:-1]  # on a common level
    units = np.maximum(np.sqrt(((values - held_out) ** 2).mean(axis=0).filled(1)), floor)
    swings = _swings(basis, health.history, weights[-1, :-1])
    magnitude = np.where(knees > 0, 1, np.abs(centre) + scale)
    reach = np.abs(basis.centre) / basis.scale
    varied = (basis.high[0] - basis.low[0]) / (reach + 1)
    untried = np.outer(K("el", 0.4) / (reach + 1) / (1 + (2 * varied) ** 2), magnitude)
    slopes = np.hypot(_BEND * swings, untried)
    linear = weights[-1, basis.first_lag :][: len(LAGS) * len(reach)].reshape(
        len(LAGS), -1, sensors
    )
    lagging = np.linalg.norm(linear, axis=1) / len(set(health.runs))
    lagging[0] = 0
    lagging *= K("lagging", 0.2)
    maps = Maps(
        basis,
        knees,
        weights[-1, :-1].copy(),
        draws * scale,
        swings,
        slopes,
        lagging,
        units,
        floor / units,
        known,
    )
    return Fitted(maps, held_out, weights[-1, -1])


def _used(reads: Flags, parents: Flags) -> Flags:
    return np.append(~reads[:, ~parents].any(axis=1), True)


def _candidate(
    regression: Regression, reads: Flags, gram: Floats, column: int, rows: Flags
) -> Candidate:
    size = len(reads) + 1

    def apart(old: Flags, new: Flags) -> float:
        before, after = (regression.solve(_used(reads, each)) for each in (old, new))
        inner, change = gram[:size, :size], after - before
        left = gram[column, column] - 2 * gram[column, :size] @ after + after @ inner @ after
        return float(change @ inner @ change / max(left, 1e-12))

    return Candidate(
        lambda parents: regression.evidence(_used(reads, parents)), apart, int(rows.sum()) // 32 + 1
    )


def _swings(basis: Basis, history: Floats, weights: Floats) -> Floats:
    """[point, sensor]: how far the maps move when a point is held at its centre."""
    sample = history[:: len(history) // 1024 + 1]
    whole, swings = (
        basis.functions(sample) @ weights,
        np.zeros((history.shape[2], weights.shape[1])),
    )
    for point, side in enumerate(basis.scaled(sample)[:, 0].T):
        held = sample.copy()
        held[:, 0, point] = np.nan
        change = whole - basis.functions(held) @ weights
        swings[point] = np.copysign(np.sqrt((change**2).mean(axis=0)), side @ change)
    return swings


def _knee(readings: Floats) -> float:
    if not len(readings):
        return 0.0
    low, high = np.quantile(readings, [0.01, 0.99])
    if low <= 0 or high <= _WIDE_RATIO * low:
        return 0.0
    # Are its moves more even as ratios? This is their Laplace likelihood, with the Jacobian.
    knee = float(K("kn", 0.5) * low)
    plain, bent = (np.abs(np.diff(each)).mean() for each in (readings, np.arcsinh(readings / knee)))
    gain = np.log(plain / bent) - np.log(np.hypot(readings, knee)).mean()
    if K("v", 0):
        print("knee", gain)
    return knee if gain > K("kg", 0.1) else 0.0


def _rounding(values: Floats) -> float:
    """The standard deviation of rounding to the finest step that the readings show."""
    levels = np.unique(values)
    if len(levels) > 1:
        step = max(np.diff(levels).min(), 1e-9 * np.abs(levels).max(), 1e-30)
    else:  # a constant shows its resolution only by its last decimal
        value = abs(float(levels.sum()))
        decimals = next((places for places in range(6) if round(value, places) == value), 6)
        step = max(min(10.0**-decimals, max(value / 100, 0.01)), 1e-6 * value)
    return float(step / np.sqrt(12))
