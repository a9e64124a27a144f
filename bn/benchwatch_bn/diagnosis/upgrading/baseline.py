"""A baseline of format 1 as `Maps` that give the same departures."""

from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.upgrading.format_1 import OLD_LAGS, Baseline, Gauge
from benchwatch_bn.features.basis import Basis, choose_basis
from benchwatch_bn.features.history import LAGS, follow, no_past
from benchwatch_bn.features.maps import Maps

_CURVED_LAGS, _SLOW_LAGS, _MOST_POINTS_FOR_PRODUCTS = [0, 1, 3], [4, 5], 6
_BEYOND, _UNSEEN_PAST = 0.15, 0.7  # format 1's shares of a slope that it doubted
# Two gentle ridges that face each other add up to a square, since
# tanh(εz − b) + tanh(−εz − b) = _CURVATURE·z² − 2·tanh b, to within (εz)⁴.
_GENTLE, _OFFSET = 1e-3, 0.6
_CURVATURE = 2 * _GENTLE**2 * np.tanh(_OFFSET) / np.cosh(_OFFSET) ** 2


def maps_of(gauge: Gauge) -> Maps:
    old, points, sensors = gauge.baseline, len(gauge.baseline.low), len(gauge.known)
    basis, weights = _functions(old)
    slopes = old.weights[1 : 1 + len(OLD_LAGS) * points].reshape(len(OLD_LAGS), points, sensors)
    reach = np.maximum(np.abs(basis.centre) / basis.scale, 1)  # to a standstill
    return Maps(
        basis=basis,
        knees=np.zeros(sensors),
        weights=weights,
        draws=np.zeros((len(weights), 1, sensors)),
        swings=slopes.sum(axis=0) / np.sqrt(3),
        slopes=_BEYOND * np.abs(slopes.sum(axis=0)),
        lagging=_UNSEEN_PAST * reach @ np.abs(slopes[_SLOW_LAGS]).sum(axis=0),
        units=old.noise,
        floor=gauge.floor,
        known=gauge.known,
    )


def _functions(old: Baseline) -> tuple[Basis, Floats]:
    """A basis and its weights. A product is a·b = ((a + b)² − (a − b)²) / 4."""
    points, sums, used = len(old.low), _old_lags(), (old.low != 0) | (old.high != 0)
    constant, linear, products = np.split(old.weights, [1, 1 + len(OLD_LAGS) * points])
    left, right = np.triu_indices(points)
    if points > _MOST_POINTS_FOR_PRODUCTS:
        left = right = np.arange(points)
    a, b, products = np.diag(used * 1.0)[left], np.diag(used * 1.0)[right], products / 4
    ridges = np.einsum("lk,sqp->lpskq", sums[:, _CURVED_LAGS], [a + b, -a - b, a - b, b - a])
    directions = _GENTLE * ridges.reshape(len(LAGS) * points, 4 * len(products))
    blank = choose_basis(follow(np.array([old.low]), np.ones(1, bool), no_past(points)), 0)
    basis = replace(
        blank,
        centre=(old.low + old.high) / 2,
        scale=np.maximum(old.high - old.low, 1e-3 * np.abs(old.high) + 1e-9) / 2,
        low=-np.ones_like(blank.low),
        high=np.ones_like(blank.high),
        directions=directions,
        offsets=np.full(directions.shape[1], _OFFSET),
        groups=np.zeros(blank.first_lag + sum(directions.shape), np.int64),
    )
    starting = np.zeros((blank.first_lag - 1, len(old.noise)))
    curved = np.vstack([products, products, -products, -products]) / _CURVATURE
    return basis, np.vstack([constant, starting, np.kron(sums, np.diag(used)) @ linear, curved])


def _old_lags() -> Floats:
    """[lag, old lag]: each old average as the sum of present ones that follows a step best."""
    steps = np.arange(1, 3000)[:, None]
    present, old = (np.exp(-steps / lags) for lags in (LAGS[1:], OLD_LAGS))
    sums = np.linalg.lstsq(present, old)[0]
    return np.vstack([1 - sums.sum(axis=0), sums])
