"""A baseline of format 1 as `Maps` that give the same departures."""

from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.upgrading.format_1 import OLD_LAGS, Gauge
from benchwatch_bn.features.basis import choose_basis
from benchwatch_bn.features.history import AGE, LAGS, SILENCE, follow, no_past
from benchwatch_bn.features.maps import Maps

_CURVED_LAGS, _MOST_POINTS_FOR_PRODUCTS = [0, 1, 3], 6
_BEYOND, _UNSEEN_PAST = 0.15, 0.7  # format 1's shares of a slope that it doubted
_STEPS, _HOLDS = 6000, [1, 1, 1, 3, 3, 10, 10, 30, 100]
_GENTLE = 0.05  # two ridges this gentle, facing each other, add up to a square


def held_at_random(count: int, random: np.random.Generator) -> Ints:
    """[step]: rising row numbers, each held for a moment or for long."""
    return np.repeat(np.arange(count), random.choice(_HOLDS, count))[:count]


def maps_of(gauge: Gauge) -> Maps:
    """Fitted to what the baseline expects along a made-up path through the range seen."""
    old, random = gauge.baseline, np.random.default_rng(0)
    points, sensors = len(old.low), len(old.noise)
    centre, used = (old.low + old.high) / 2, (old.low != 0) | (old.high != 0)
    scale = np.maximum(old.high - old.low, 1e-3 * np.abs(old.high) + 1e-9) / 2
    path = random.uniform(-1, 1, (_STEPS, points))[held_at_random(_STEPS, random)] * used
    history = follow(centre + scale * path, np.arange(_STEPS) == 0, no_past(points))
    history[:, AGE] = 1e9
    left, right = np.triu_indices(points)
    if points > _MOST_POINTS_FOR_PRODUCTS:
        left = right = np.arange(points)
    lags = _old_lags(path)
    products = (lags[..., left] * lags[..., right])[:, _CURVED_LAGS]
    features = np.c_[np.ones(_STEPS), lags.reshape(_STEPS, -1), products.reshape(_STEPS, -1)]

    # [lag, old lag]: each old average as a sum of the present ones.
    present = ((history[:, :SILENCE] - centre) / scale).swapaxes(1, 2).reshape(-1, len(LAGS))
    sums = np.linalg.lstsq(present, lags.swapaxes(1, 2).reshape(-1, len(OLD_LAGS)))[0]
    pairs = (np.eye(points)[left] + np.eye(points)[right]) * used
    ridges = np.einsum("lk,qp->lpkq", _GENTLE * sums[:, _CURVED_LAGS], pairs)
    ridges = ridges.reshape(len(LAGS) * points, len(_CURVED_LAGS) * len(left))
    directions, basis = np.c_[ridges, -ridges], choose_basis(history, 0)
    basis = replace(
        basis,
        centre=centre,
        scale=scale,
        low=-np.ones_like(basis.low),
        high=np.ones_like(basis.high),
        directions=directions,
        offsets=np.full(directions.shape[1], 0.6),
        groups=np.zeros(basis.first_lag + sum(directions.shape), np.int64),
    )
    weights = np.linalg.lstsq(basis.functions(history), features @ old.weights, rcond=1e-7)[0]

    slopes = old.weights[1 : 1 + len(OLD_LAGS) * points].reshape(len(OLD_LAGS), points, sensors)
    lagging, reach = np.zeros((len(LAGS), sensors)), np.maximum(np.abs(centre) / scale, 1)
    nearest = np.abs(LAGS - OLD_LAGS[1:, None]).argmin(axis=1)
    lagging[nearest] = _UNSEEN_PAST * reach @ np.abs(slopes[1:])
    return Maps(
        basis=basis,
        knees=np.zeros(sensors),
        weights=weights,
        draws=np.zeros((len(weights), 1, sensors)),
        swings=slopes.sum(axis=0) / np.sqrt(3),
        slopes=_BEYOND * np.abs(slopes.sum(axis=0)),
        lagging=lagging,
        units=old.noise,
        floor=gauge.floor,
        known=gauge.known,
    )


def _old_lags(path: Floats) -> Floats:
    """[step, old lag, point]"""
    lags, kept = path[:, None].repeat(len(OLD_LAGS), axis=1), np.exp(-1 / OLD_LAGS)[:, None]
    for step in range(1, len(path)):
        lags[step] += kept * (lags[step - 1] - path[step])
    return lags
