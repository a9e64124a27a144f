"""Mixtures of Student t distributions, and their likelihood with missing readings integrated out.

A Student t is a Gaussian whose noise has a hidden scale, shared by all sensors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from benchwatch_bn.arrays import Floats, Ints, kernel, summing_kernel

_PRODUCTS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Cells:
    """One mixture. Its cells are hidden modes, or hidden sizes of a fault."""

    shares: Floats  # [cell]
    means: Floats  # [cell, sensor]
    covariances: Floats  # [cell, sensor, sensor]

    def __add__(self, other: Self) -> Self:
        """The distribution of the sum of two independent draws."""
        count, size = len(self.shares) * len(other.shares), self.means.shape[1]
        return type(self)(
            np.outer(self.shares, other.shares).ravel(),
            (self.means[:, None] + other.means).reshape(count, size),
            (self.covariances[:, None] + other.covariances).reshape(count, size, size),
        )


def mix(parts: Sequence[Cells], shares: Sequence[float]) -> Cells:
    return Cells(
        np.concatenate([part.shares * share for part, share in zip(parts, shares, strict=True)]),
        np.concatenate([part.means for part in parts]),
        np.concatenate([part.covariances for part in parts]),
    )


class Scores(NamedTuple):
    """[step, hypothesis]. All but the likelihood are those of the likeliest cell."""

    log_likelihood: Floats
    distance: Floats  # Mahalanobis, squared
    worst: Floats  # the largest squared z-score of one sensor, given the others
    cell: Floats


class Scorer:
    """One mixture per hypothesis, compiled."""

    def __init__(self, mixtures: Sequence[Cells], freedom: float) -> None:
        self._freedom = freedom
        cells = mix(mixtures, [1.0] * len(mixtures))
        self._bounds = np.cumsum([0, *(len(mixture.shares) for mixture in mixtures)])
        self._means = cells.means
        self._precisions = np.ascontiguousarray(np.linalg.inv(cells.covariances).mT)
        self._constants = np.log(cells.shares) - np.linalg.slogdet(cells.covariances)[1] / 2
        self._pulls = np.ascontiguousarray((cells.means[:, None] @ self._precisions.mT)[:, 0])

    def score(self, values: Floats) -> Scores:
        """Up to a constant per step, which all hypotheses share."""
        cells, size = self._means.shape
        scores = np.zeros((4, len(values), len(self._bounds) - 1))
        values = np.ascontiguousarray(values)
        known, stacked = np.where(np.isnan(values), 0, values), self._precisions.reshape(-1, size)
        at_once = max(_PRODUCTS_AT_ONCE // (cells * size), 32)
        for first in range(0, len(values), at_once):
            products = known[first : first + at_once] @ stacked.T
            _score(
                values,
                first,
                products.reshape(-1, cells, size),
                self._means,
                self._precisions,
                self._pulls,
                self._constants,
                self._bounds,
                self._freedom,
                scores,
            )
        return Scores(*scores)


@summing_kernel
def _score(
    values: Floats,
    first: int,
    products: Floats,
    means: Floats,
    precisions: Floats,
    pulls: Floats,
    constants: Floats,
    bounds: Ints,
    freedom: float,
    scores: Floats,
) -> None:
    """With P a cell's precision, `products` holds P·x and `pulls` P·mean. It is overwritten."""
    size = values.shape[1]
    missing, factor = np.empty(size, np.int64), np.empty((size, size))
    known, diagonals, whole_diagonals = np.empty(size), np.empty(means.shape), np.empty(means.shape)
    for cell in range(len(means)):
        for sensor in range(size):
            whole_diagonals[cell, sensor] = precisions[cell, sensor, sensor]
    for offset in range(len(products)):
        row, absent = first + offset, 0
        for sensor in range(size):
            known[sensor] = values[row, sensor]
            if np.isnan(known[sensor]):
                known[sensor], missing[absent] = 0.0, sensor
                absent += 1
        for hypothesis in range(len(bounds) - 1 if absent < size else 0):
            best, total, likeliest = -np.inf, 0.0, bounds[hypothesis]
            for cell in range(bounds[hypothesis], bounds[hypothesis + 1]):
                density, distance = constants[cell], 0.0
                for sensor in range(size):
                    products[offset, cell, sensor] -= pulls[cell, sensor]
                if absent:
                    for sensor in range(size):
                        diagonals[cell, sensor] = whole_diagonals[cell, sensor]
                    gradient, diagonal = products[offset, cell], diagonals[cell]
                    density -= _integrate(
                        precisions[cell], missing, absent, gradient, diagonal, factor
                    )
                for sensor in range(size):
                    deviation = known[sensor] - means[cell, sensor]
                    distance += products[offset, cell, sensor] * deviation
                distance = max(distance, 0.0)
                density -= (freedom + size - absent) / 2 * np.log(1 + distance / freedom)
                if density <= best:
                    total += np.exp(density - best)
                    continue
                best, total, likeliest = density, total * np.exp(best - density) + 1, cell
                scores[1, row, hypothesis] = distance
            worst, left = 0.0, diagonals if absent else whole_diagonals
            for sensor in range(size):
                if products[offset, likeliest, sensor] ** 2 > worst * left[likeliest, sensor]:
                    worst = products[offset, likeliest, sensor] ** 2 / left[likeliest, sensor]
            scores[2, row, hypothesis] = worst
            scores[3, row, hypothesis] = likeliest - bounds[hypothesis]
            scores[0, row, hypothesis] = best + np.log(total)


@kernel
def _integrate(
    precision: Floats, missing: Ints, count: int, gradient: Floats, diagonal: Floats, factor: Floats
) -> float:
    """Eliminate the missing sensors from P·(x − mean) and from P's diagonal, in place.

    This is a partial Cholesky decomposition; it returns half the log determinant of their block.
    """
    half_log_determinant = 0.0
    for step in range(count):
        pivot = missing[step]
        for sensor in range(len(gradient)):
            factor[step, sensor] = precision[pivot, sensor]
        for earlier in range(step):
            weight = factor[earlier, pivot]
            for sensor in range(len(gradient)):
                factor[step, sensor] -= weight * factor[earlier, sensor]
        root = np.sqrt(max(factor[step, pivot], 1e-300))
        pull = gradient[pivot] / root
        for sensor in range(len(gradient)):
            factor[step, sensor] /= root
            gradient[sensor] -= pull * factor[step, sensor]
            diagonal[sensor] -= factor[step, sensor] ** 2
        half_log_determinant += np.log(root)
    for step in range(count):
        gradient[missing[step]], diagonal[missing[step]] = 0.0, 1.0
    return half_log_determinant
