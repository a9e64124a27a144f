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
    centres = values.mean(axis=0, keepdims=True)
    distances = np.full(len(values), np.inf)
    for _ in range(count - 1):
        distances = np.minimum(distances, ((values - centres[-1]) ** 2).sum(axis=1) + 1e-12)
        centres = np.vstack([centres, random.choice(values, p=distances / distances.sum())])
    for _ in range(15):
        nearest = ((centres**2).sum(axis=1) - 2 * values @ centres.T).argmin(axis=1)
        members = np.eye(len(centres))[nearest]
        members = members[:, members.sum(axis=0) >= 2 * WINDOW]
        centres = members.T @ values / members.sum(axis=0)[:, None]
    return np.asarray(nearest)
