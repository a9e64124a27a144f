"""Sums and squares of one layer's cases, kept by fold so that any fold can be left out."""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.folds import FOLDS, GAP
from benchwatch_bn.features.windows import WINDOW

_SETTLED = 0.6  # a direction with less variance than this share within a short lag is wandering


class Moments(NamedTuple):
    """Of groups of cases. A group is one condition (0 is health) in one mode."""

    condition: Ints  # [group]
    cases: Floats  # [group]
    mean: Floats  # [group, sensor]
    scatter: Floats  # [group, sensor, sensor]; summed, about the mean


class Groups:
    def __init__(self, values: Floats, conditions: Ints, modes: Ints, folds: Ints) -> None:
        keys, group = np.unique(conditions * 64 + modes, return_inverse=True)
        self._condition = keys // 64
        size = values.shape[1]
        self._centre = np.empty((len(keys), size))
        self._sums = np.zeros((FOLDS + 1, len(keys), size + 1, size + 1))
        self._cases = list[tuple[Floats, Ints]]()
        for index in range(len(keys)):
            own, fold = values[group == index], folds[group == index]
            self._centre[index] = own.mean(axis=0)
            table = np.column_stack([np.ones(len(own)), own - self._centre[index]])
            for part in np.unique(fold):
                rows = table[fold == part]
                self._sums[part, index] = rows.T @ rows
            self._cases.append((table[:, 1:], fold))

    def without(self, fold: int | None) -> Moments:
        sums = self._sums[np.arange(FOLDS + 1) != fold].sum(axis=0)
        kept = sums[:, 0, 0] > 0
        sums = sums[kept]
        count = sums[:, 0, 0]
        offset = sums[:, 0, 1:] / count[:, None]
        scatter = sums[:, 1:, 1:] - sums[:, 1:, :1] * offset[:, None]
        mean = self._centre[kept] + offset
        return Moments(self._condition[kept], count, mean, scatter)

    def wander(self, fold: int | None) -> Floats:
        """[group, sensor, sensor]: the variance that the cases have yet to show.

        Which way whole runs drift is structure, like the edges and the modes, and all cases
        show it. A block of a group's only run would give itself away, so it is left out.
        """
        cases = [
            values[folds != fold] if GAP in folds else values
            for values, folds in self._cases
            if (folds != fold).any()
        ]
        return np.array([_wander(each - each.mean(axis=0)) for each in cases])


def _wander(centred: Floats) -> Floats:
    """A quantity that has drifted across its range only once or twice will go further.

    Such directions are those that change little over a sixteenth of the cases (slow feature
    analysis). The slower one is, the more it is widened.
    """
    lag, size = max(len(centred) // 16, WINDOW), centred.shape[1]
    if len(centred) < 4 * lag:
        return np.zeros((size, size))
    changes = centred[lag:] - centred[:-lag]
    total, quick = centred.T @ centred / len(centred), changes.T @ changes / (2 * len(changes))
    # Without this, chance would make some of many directions look slow.
    ridge = np.diag(quick.diagonal() * 2 * size / len(centred) + 1e-9 * total.diagonal() + 1e-12)
    shares, directions = relative_spectrum(quick + ridge, total + ridge)
    widening = (_SETTLED / shares.clip(1e-3)).clip(1) ** 1.5 - 1
    return np.asarray((directions * widening) @ directions.T)


def relative_spectrum(matrix: Floats, base: Floats) -> tuple[Floats, Floats]:
    """λ and V, such that `base` = V·Vᵀ and `matrix` = V·diag(λ)·Vᵀ."""
    root = np.linalg.cholesky(base)
    whiten = np.linalg.inv(root)
    ratios, rotation = np.linalg.eigh(whiten @ matrix @ whiten.mT)
    return ratios, root @ rotation
