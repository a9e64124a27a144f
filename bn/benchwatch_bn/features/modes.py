"""Hidden modes: lasting regimes that no sensor names."""

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.features.windows import WINDOW

HEALTHY_MODES, FAULTY_MODES = 8, 3
_LEAST_CASES, _CASES_PER_SENSOR = 250, 15
_LASTING = 0.5  # Cohen's κ between a step's mode and that of the step a window later


def find_modes(values: Floats, most: int, random: np.random.Generator) -> Ints:
    """Each step's mode. Clusters that come and go at random are noise, and are not kept."""
    count = min(most, len(values) // max(_LEAST_CASES, _CASES_PER_SENSOR * values.shape[1]))
    while count > 1:
        modes = _k_means(values, count, random)
        chance = ((np.bincount(modes) / len(modes)) ** 2).sum()
        if (modes[WINDOW:] == modes[:-WINDOW]).mean() - chance > _LASTING * (1 - chance):
            return modes
        count = (count + 1) // 2 if count > 2 else 1
    return np.zeros(len(values), np.int64)


def _k_means(values: Floats, count: int, random: np.random.Generator) -> Ints:
    """Clusters that are too small to learn from are given to their neighbours."""
    from scipy.cluster.vq import kmeans2, vq  # here, as diagnosing alone need not load SciPy

    centres = values.mean(axis=0, keepdims=True)  # as k-means++, but the bulk gets the first
    for _ in range(count - 1):
        squares = vq(values, centres)[1] ** 2 + 1e-12
        centres = np.vstack([centres, random.choice(values, p=squares / squares.sum())])
    for _ in range(15):
        centres, nearest = kmeans2(
            values, centres[_are_large(vq(values, centres)[0])], 1, minit="matrix"
        )
    return np.asarray(nearest, np.int64)


def _are_large(nearest: Ints) -> Ints:
    return np.flatnonzero(np.bincount(nearest) >= 2 * WINDOW)
