"""What a healthy sensor reads at an operating point, and how far that can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, kernel

LAGS = np.array([0.2, 1.5, 5, 15, 45, 135])  # time constants, in steps
_UNSEEN_PAST = 0.7  # the size of a typical unknown past, as a share of a standstill
_PARTS = 4
_CURVED_LAGS = (0, 1, 3)
_MOST_POINTS_FOR_PRODUCTS = 6
_EXTRAPOLATION_ERROR = 0.15  # as a share of the change expected beyond the range seen
_UNFAMILIAR_SHARE = 1 / 3  # of the sensors, whose expectation is in serious doubt


@kernel
def moving_average(
    values: Floats, starts: Flags, rate: float, state: Floats
) -> tuple[Floats, Floats]:
    """Each column's exponentially weighted mean since the last start, and the weight unseen.

    `state` is [2, column], zeros at first: the mean, and the sum of the weights.
    """
    averages, unseen = np.empty_like(values), np.empty_like(values)
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            state[1, column] *= 0.0 if starts[row] else 1.0 - rate
            if not np.isnan(values[row, column]):
                state[1, column] += rate
                change = values[row, column] - state[0, column]
                state[0, column] += change * rate / state[1, column]
            averages[row, column], unseen[row, column] = state[0, column], 1 - state[1, column]
    return averages, unseen


class History:
    """The operating points' recent past, since temperatures and levels lag behind them."""

    def __init__(self, points: int) -> None:
        self.state = np.zeros((len(LAGS), 2, points))
        self.none = np.empty((0, 2, len(LAGS), points))  # the history of no steps

    def follow(self, points: Floats, starts: Flags) -> Floats:
        """[step, (mean, weight unseen), lag, operating point]."""
        history = np.empty((len(points), 2, len(LAGS), points.shape[1]))
        for lag, rate in enumerate(-np.expm1(-1 / LAGS) if points.size else ()):
            history[:, 0, lag], history[:, 1, lag] = moving_average(
                np.ascontiguousarray(points), starts, rate, self.state[lag]
            )
        return history


class Expectation(NamedTuple):
    values: Floats  # [step, sensor]
    doubt: Floats  # [step, sensor]; the standard deviation of `values`
    unfamiliar: Flags  # [step]
    silent: Flags  # [step, point]; `values` are then those at the middle of its range


@dataclass(frozen=True)
class Baseline:
    """A sparse quadratic regression of each sensor on the operating points and their lags."""

    low: Floats  # [point]; the range seen
    high: Floats
    weights: Floats  # [feature, sensor]
    variants: Floats  # [part, feature, sensor]; the change when a part of the steps is left out
    leverage: Floats  # [linear feature, linear feature]
    noise: Floats  # [sensor]

    def expect(self, history: Floats) -> Expectation:
        if not len(self.low):
            never = np.zeros((len(history), 0), bool)
            values = np.repeat(self.weights, len(history), axis=0)
            return Expectation(values, np.zeros_like(values), np.zeros(len(history), bool), never)
        scaled = _scaled(history, self.low, self.high)
        silent = _silent(history) & ((self.low != 0) | (self.high != 0))
        features = _features(scaled)
        linear = features[:, : len(self.leverage)]
        slopes = self.weights[1 : len(self.leverage)].reshape(len(LAGS), len(self.low), -1)
        beyond = (np.abs(scaled[:, 0]) - 1).clip(0) @ np.abs(slopes.sum(axis=0))
        leverage = ((linear @ self.leverage) * linear).sum(axis=1, keepdims=True)
        leverage[silent.any(axis=1)] = 0
        region = (_EXTRAPOLATION_ERROR * beyond) ** 2 + leverage * self.noise**2
        # What was not seen may have been anything down to a standstill.
        reach = np.maximum(np.abs(self.high + self.low) / _width(self.low, self.high), 1)
        unseen = (
            np.tensordot(history[:, 1] * reach * ~silent[:, None], np.abs(slopes), 2) * _UNSEEN_PAST
        )
        unfamiliar = (
            (_EXTRAPOLATION_ERROR * beyond > self.noise) | (region > 4 * self.noise**2)
        ).mean(axis=1) > _UNFAMILIAR_SHARE
        jackknife = ((features @ self.variants) ** 2).sum(axis=0) * ~silent.any(
            axis=1, keepdims=True
        )
        doubt = np.sqrt(region + unseen**2 + jackknife)
        return Expectation(features @ self.weights, doubt, unfamiliar, silent)


def fit_baseline(history: Floats, values: Floats, floor: Floats) -> Baseline:
    """From healthy steps; `floor` is the least noise that each sensor can show."""
    # Steps whose past is unknown teach little, but most of the steps always count.
    present = history[:, 1, 0] < 0.5
    unseen = history[:, 1, :-1][..., present.any(axis=0)].max(axis=(1, 2), initial=0)
    trust = (1 - unseen) ** 16 + 1e-12
    trust = np.minimum(trust / np.quantile(trust, 0.4), 1) * (unseen < 0.999) + 1e-9
    seen = np.where(present & (trust[:, None] > 0.05), history[:, 0, 0], np.nan)
    low, high = np.nan_to_num([np.fmin.reduce(seen), np.fmax.reduce(seen)])
    features = _features(_scaled(history, low, high))
    weights, noise = _sparse_fits(features, trust, values, floor)
    # Slow quantities that moved together, as in one warm-up, fool the usual error estimate.
    parts = np.array_split(np.arange(len(values)), _PARTS) if len(low) else []
    rests = [
        [np.delete(each, part, axis=0) for each in (features, trust, values)] for part in parts
    ]
    variants = [_sparse_fits(f, t, v, floor)[0] - weights for f, t, v in rests]
    linear = features[:, : 1 + len(LAGS) * len(low)]
    leverage = np.linalg.inv((linear.T * trust) @ linear + 0.1 * np.eye(linear.shape[1]))
    return Baseline(low, high, weights, np.reshape(variants, (-1, *weights.shape)), leverage, noise)


def _sparse_fits(
    features: Floats, trust: Floats, values: Floats, floor: Floats
) -> tuple[Floats, Floats]:
    weighted = features * trust[:, None]
    gram = weighted.T @ features
    fits = [
        _sparse_fit(gram, features, weighted, *each) for each in zip(values.T, floor, strict=True)
    ]
    return np.array([fit[0] for fit in fits]).T, np.array([fit[1] for fit in fits])


def _sparse_fit(
    gram: Floats, features: Floats, weighted: Floats, values: Floats, floor: float
) -> tuple[Floats, float]:
    """Ridge regression with a prior variance per feature (automatic relevance determination)."""
    missing = np.isnan(values)
    if missing.all():
        return np.zeros(len(gram)), floor
    gram = gram - weighted[missing].T @ features[missing]
    centre = np.nanmean(values)
    values = np.nan_to_num(values - centre)
    moments, count = weighted.T @ values, max(gram[0, 0], 1e-6)
    total = float(weighted[:, 0] @ values**2 / count + floor**2)
    prior, noise = np.full(len(gram), total), total
    for _ in range(12 if len(gram) > 1 else 1):
        prior[0] = 1e6 * total
        posterior = np.linalg.inv(gram / noise + np.diag(1 / prior))
        weights = posterior @ moments / noise
        used = (1 - posterior.diagonal() / prior).clip(1e-9)
        # A feature stays only at a z-score above 3: chance weights on slow lags breed doubt.
        prior = weights**2 / (9 * used) + 1e-12 * total
        unexplained = float(weights @ (gram @ weights - 2 * moments) / count + total)
        noise = max(unexplained, floor**2, 1e-10 * total)
    weights[0] += centre
    return weights, float(np.sqrt(noise))


def _width(low: Floats, high: Floats) -> Floats:
    return np.maximum(high - low, 1e-3 * np.abs(high) + 1e-9)


def _scaled(history: Floats, low: Floats, high: Floats) -> Floats:
    """[step, lag, point], from −1 to 1 over the range seen; 0 for a silent point."""
    scaled = (2 * history[:, 0] - low - high) / _width(low, high)
    return np.where(~_silent(history)[:, None] & ((low != 0) | (high != 0)), scaled, 0)


def _silent(history: Floats) -> Flags:
    """[step, point]: missing now, and for most of the last few steps."""
    return (history[:, 1, 0] > 0.5) & (history[:, 1, 2] > 0.5)


def _features(scaled: Floats) -> Floats:
    steps, _, points = scaled.shape
    left, right = np.triu_indices(points)
    if points > _MOST_POINTS_FOR_PRODUCTS:
        left = right = np.arange(points)
    curved = [scaled[:, lag, left] * scaled[:, lag, right] for lag in _CURVED_LAGS]
    return np.column_stack([np.ones(steps), scaled.reshape(steps, len(LAGS) * points), *curved])
