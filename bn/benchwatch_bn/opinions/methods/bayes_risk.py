"""Fuzzy Bayes risk, and forward selection by it.

R(B) = Σ_i L_i·(1 − P_B(y_i|i)). P_B is a class's share of row i's neighbourhood, with similarity
exp(−MD / ln N) cut off below δ; L_i = exp(−MD to the mean of its class / ln n_k). MD is the
Mahalanobis distance over the features B.

Adding a feature adds one square to MD²: that of its residual on B. So a candidate costs one pass
over the pairs that are still neighbours, and these only get fewer.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from benchwatch_bn.arrays import Floats, Ints, kernel

LEAST_VARIANCE = 1e-12


class Selection(NamedTuple):
    single_risks: Floats  # [feature]: R of each feature alone
    order: Ints  # the chosen features, first choice first
    risks: Floats  # R after each choice
    weights: Floats  # [chosen]: ∝ 1 − single risk / N
    memberships: Floats  # [row, class]: P_B


def select_features(x: Floats, y: Ints, threshold: float = 0.7) -> Selection:
    """Add the feature with the least risk until the risk stops falling. x lies in [0, 1]."""
    subset = _Subset(x, y, threshold)
    candidates = single = subset.risks_with_each()
    order, risks = [], [np.inf]
    while risks[-1] - candidates.min() > 1e-9:
        order.append(int(np.flatnonzero(candidates <= candidates.min() + 1e-12)[0]))
        risks.append(candidates.min())
        subset.add(order[-1])
        candidates = subset.risks_with_each()
        candidates[order] = np.inf
    weights = 1 - single[order] / len(y)
    chosen = np.array(order), np.array(risks[1:]), weights / weights.sum()
    return Selection(single, *chosen, subset.memberships())


class _Subset:
    """The features chosen so far, and what is left of every feature beyond them."""

    def __init__(self, x: Floats, y: Ints, threshold: float) -> None:
        self.y, self.width = y, math.log(len(y))
        self.reach = (math.log(threshold) * self.width) ** 2
        self.pairs = np.array(np.triu_indices(len(y), 1), dtype=np.int64)
        self.pair_squares = np.zeros(self.pairs.shape[1])
        self.residuals = x - x.mean(axis=0)
        self.members = [np.flatnonzero(y == k) for k in range(y.max() + 1)]
        self.class_residuals = [x[rows] - x[rows].mean(axis=0) for rows in self.members]
        self.own_squares = np.zeros(len(y))

    def risks_with_each(self) -> Floats:
        losses = np.empty(self.residuals.shape)
        for rows, residuals in zip(self.members, self.class_residuals, strict=True):
            squares = self.own_squares[rows, None] + _whiten(residuals) ** 2
            losses[rows] = np.exp(-np.sqrt(squares) / math.log(max(len(rows), 2)))
        alike, unlike = np.ones_like(losses), np.zeros_like(losses)
        whitened = np.ascontiguousarray(_whiten(self.residuals))
        _add_similarities(
            whitened, self.y, self.pairs, self.pair_squares, self.reach, self.width, alike, unlike
        )
        risks: Floats = (losses * unlike / (alike + unlike)).sum(axis=0)
        return risks

    def add(self, feature: int) -> None:
        column = _remove(self.residuals, feature)
        squares = self.pair_squares + (column[self.pairs[0]] - column[self.pairs[1]]) ** 2
        near = squares <= self.reach
        self.pairs, self.pair_squares = np.compress(near, self.pairs, axis=1), squares[near]
        for rows, residuals in zip(self.members, self.class_residuals, strict=True):
            self.own_squares[rows] += _remove(residuals, feature) ** 2

    def memberships(self) -> Floats:
        similarity = np.exp(-np.sqrt(self.pair_squares) / self.width)
        upper = coo_array((similarity, tuple(self.pairs)), shape=(len(self.y),) * 2)
        one_hot = np.eye(len(self.members))[self.y]
        mass: Floats = one_hot + upper @ one_hot + upper.T @ one_hot
        mass /= mass.sum(axis=1, keepdims=True)
        return mass


def _whiten(residuals: Floats) -> Floats:
    """Each column at unit variance, or zero where nothing is left of it."""
    variances = (residuals**2).sum(axis=0) / max(len(residuals) - 1, 1)
    whitened: Floats = residuals / np.sqrt(np.where(variances > LEAST_VARIANCE, variances, np.inf))
    return whitened


def _remove(residuals: Floats, feature: int) -> Floats:
    """One Gram-Schmidt step, in place. Gives the whitened column that it took out."""
    column = _whiten(residuals[:, feature])
    residuals -= np.outer(column, column @ residuals) / max(len(column) - 1, 1)
    return column


@kernel
def _add_similarities(
    x: Floats,
    y: Ints,
    pairs: Ints,
    squares: Floats,
    reach: float,
    width: float,
    alike: Floats,
    unlike: Floats,
) -> None:
    for pair in range(len(squares)):
        i, j = pairs[0, pair], pairs[1, pair]
        mass = alike if y[i] == y[j] else unlike
        for feature in range(x.shape[1]):
            square = squares[pair] + (x[i, feature] - x[j, feature]) ** 2
            if square <= reach:
                similarity = math.exp(-math.sqrt(square) / width)
                mass[i, feature] += similarity
                mass[j, feature] += similarity
