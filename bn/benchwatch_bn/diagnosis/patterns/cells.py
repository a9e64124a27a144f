"""Mixtures of Student t distributions, and their likelihood with missing readings integrated out.

A Student t is a Gaussian whose noise has a hidden scale, shared by all sensors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats, Ints, kernel, summing_kernel

_PRODUCTS_AT_ONCE = 1 << 16


class Cells(NamedTuple):
    """Linear Gaussian networks: structure · x = intercepts + noise."""

    cases: Floats  # [cell]
    structure: Floats  # [cell, sensor, sensor]; the identity less the weights
    intercepts: Floats  # [cell, sensor]
    noise: Floats  # [cell, sensor]; variances


class Scorer:
    """One mixture per hypothesis, of the cells among its `members`."""

    def __init__(self, cells: Cells, members: Sequence[Ints], freedom: float) -> None:
        cases, structure, intercepts, noise = (part[np.concatenate(members)] for part in cells)
        totals = np.concatenate([np.full(len(own), cells.cases[own].sum()) for own in members])
        self._freedom, self._bounds = freedom, np.cumsum([0, *map(len, members)])
        self._means = np.linalg.solve(structure, intercepts[..., None])[..., 0].astype(float)
        self._precisions = (structure.mT @ (structure / noise[..., None])).astype(float)
        self._constants = np.log(cases / totals) - np.log(noise).sum(axis=1) / 2
        self._pulls = np.vecdot(self._precisions, self._means[:, None]).astype(float)

    def score(self, values: Floats) -> Floats:
        """[(log-likelihood, distance), step, hypothesis].

        The first is up to a constant per step; the second is the likeliest cell's, squared.
        """
        cells, size = self._means.shape
        scores = np.zeros((2, len(values), len(self._bounds) - 1))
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
        return scores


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
    known = np.empty(size)
    for offset in range(len(products)):
        row, absent = first + offset, 0
        for sensor in range(size):
            known[sensor] = values[row, sensor]
            if np.isnan(known[sensor]):
                known[sensor], missing[absent] = 0.0, sensor
                absent += 1
        for hypothesis in range(len(bounds) - 1 if absent < size else 0):
            best, total = -np.inf, 0.0
            for cell in range(bounds[hypothesis], bounds[hypothesis + 1]):
                density, distance = constants[cell], 0.0
                for sensor in range(size):
                    products[offset, cell, sensor] -= pulls[cell, sensor]
                if absent:
                    gradient = products[offset, cell]
                    density -= _integrate(precisions[cell], missing, absent, gradient, factor)
                for sensor in range(size):
                    deviation = known[sensor] - means[cell, sensor]
                    distance += products[offset, cell, sensor] * deviation
                distance = max(distance, 0.0)
                density -= (freedom + size - absent) / 2 * np.log(1 + distance / freedom)
                if density <= best:
                    total += np.exp(density - best)
                    continue
                best, total = density, total * np.exp(best - density) + 1
                scores[1, row, hypothesis] = distance
            scores[0, row, hypothesis] = best + np.log(total)


@kernel
def _integrate(
    precision: Floats, missing: Ints, count: int, gradient: Floats, factor: Floats
) -> float:
    """Eliminate the missing sensors from P·(x − mean), in place.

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
        half_log_determinant += np.log(root)
    for step in range(count):
        gradient[missing[step]] = 0.0
    return half_log_determinant
