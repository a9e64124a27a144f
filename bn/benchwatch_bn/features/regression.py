"""Bayesian ridge regression of a sensor on the basis, with errors that last.

A map's errors are not independent: part of each lasts for a block of steps, and part for a
run. So steps, blocks and runs are weighed each by its own variance (generalised least squares
for nested random effects). Each group of functions has its own prior variance, found by
maximising the evidence (MacKay 1992).
"""

from dataclasses import dataclass

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints

FOLDS = 4
_BRIEF, _BLOCK = 8, 64  # steps

_ROUNDS = 6
_THRIFT = 2.0  # a group must earn its place twice over: chance weights on slow lags carry far
_FIRST_PRIOR = 0.05  # of the sensor's variance
_FLAT = 1e6


@dataclass(frozen=True)
class Moments:
    """Cross-products of [functions, sensors] by fold and scale: steps, brief, blocks, runs."""

    grams: Floats  # [fold, scale, column, column]
    freedom: Floats  # [scale]


def moments_of(
    table: Floats, runs: Ints, folds: Ints | None = None, weights: Floats | None = None
) -> Moments:
    """Without `folds`, all rows are in one."""
    folds = 0 * runs if folds is None else folds
    weights = np.ones(len(runs)) if weights is None else weights
    grams, freedom = np.zeros((folds.max() + 1, 4, table.shape[1], table.shape[1])), np.zeros(4)
    for fold in np.unique(folds):
        means, ids = table[folds == fold], runs[folds == fold]
        sizes = weights[folds == fold]
        for scale, width in enumerate((_BRIEF, _BLOCK // _BRIEF, len(ids))):
            firsts = block_starts(np.diff(ids, prepend=ids[0] - 1) != 0, width)
            totals = np.add.reduceat(sizes, firsts)
            coarser = np.add.reduceat(means * sizes[:, None], firsts) / totals[:, None]
            detail = means - np.repeat(coarser, np.diff(firsts, append=len(ids)), axis=0)
            detail *= np.sqrt(sizes)[:, None]
            grams[fold, scale] = detail.T @ detail
            freedom[scale] += len(ids) - len(firsts)
            means, sizes, ids = coarser, totals, ids[firsts]
        grams[fold, 3] = (means.T * sizes) @ means
        freedom[3] += len(ids)
    return Moments(grams, freedom)


def block_starts(starts: Flags, width: int) -> Ints:
    """The first row of each block of `width` rows. No block spans a start."""
    rows = np.arange(len(starts))
    return np.flatnonzero((rows - np.maximum.accumulate(rows * starts)) % width == 0)


def block_means(values: Floats, firsts: Ints) -> tuple[Floats, Floats]:
    """[block, column]: the mean of what is present, or 0; and how much that is."""
    present = ~np.isnan(values)
    counts = np.add.reduceat(present.astype(float), firsts)
    return np.add.reduceat(np.where(present, values, 0), firsts) / counts.clip(1), counts


@dataclass(frozen=True)
class Regression:
    """One sensor's normal equations, by fold. Any subset of the functions can be solved."""

    precisions: Floats  # [fold, function, function]
    pulls: Floats  # [fold, function]
    prior: Floats  # [function]; variances

    def solve(self, used: Flags, without: int | None = None) -> Floats:
        weights, (precision, pull) = np.zeros(len(used)), self._equations(used, without)
        weights[used] = np.linalg.solve(precision, pull)
        return weights

    def solve_folds(self, used: Flags) -> Floats:
        """[fold + 1, function]: without each fold, and then with all."""
        return np.array([self.solve(used, fold) for fold in range(FOLDS + 1)])

    def evidence(self, used: Flags) -> float:
        """The log marginal likelihood, up to a constant."""
        precision, pull = self._equations(used)
        size = len(pull)
        # With the pull as a last row, the factor's last row is L⁻¹·pull.
        root = np.linalg.cholesky(np.block([[precision, pull[:, None]], [pull, 1e300]]))
        occam = np.log(root.diagonal()[:size]).sum() + np.log(self.prior[used]).sum() / 2
        return float(root[size, :size] @ root[size, :size] / 2 - occam)

    def draws(self, used: Flags, noise: Floats) -> Floats:
        """[function, draw]: from the posterior about its mean, given standard normal `noise`."""
        draws, root = np.zeros(noise.shape), np.linalg.cholesky(self._equations(used)[0])
        draws[used] = np.linalg.solve(root.T, noise[used])
        return draws

    def _equations(self, used: Flags, without: int | None = None) -> tuple[Floats, Floats]:
        kept = (np.arange(len(self.pulls)) != without).astype(float)
        precision = np.tensordot(kept, self.precisions, 1)[np.ix_(used, used)]
        return precision + np.diag(1 / self.prior[used]), (kept @ self.pulls)[used]


def regress(moments: Moments, groups: Ints, column: int, floor: float) -> Regression:
    """For a sensor of unit variance. A group below 0 has a flat prior."""
    size, flat = len(groups), groups < 0
    by_fold, by_fold_pulls = moments.grams[..., :size, :size], moments.grams[..., :size, column]
    grams, pulls = by_fold.sum(axis=0), by_fold_pulls.sum(axis=0)
    squares, members = moments.grams[:, :, column, column].sum(axis=0), groups.clip(0)
    noise, prior = np.ones(4), np.where(flat, _FLAT, _FIRST_PRIOR)
    for _ in range(_ROUNDS):
        covariance = np.linalg.inv(np.tensordot(1 / noise, grams, 1) + np.diag(1 / prior))
        weights = covariance @ (pulls.T @ (1 / noise))
        used = (1 - covariance.diagonal() / prior).clip(0) * ~flat
        sizes = np.bincount(members, weights**2 * ~flat) + 1e-9
        prior = np.where(
            flat, _FLAT, (sizes / (_THRIFT * np.bincount(members, used) + 1e-3))[members]
        )
        left = squares - 2 * pulls @ weights + grams @ weights @ weights
        left += grams.reshape(4, -1) @ covariance.ravel()
        noise = np.maximum.accumulate(left / moments.freedom.clip(1)).clip(max(floor**2, 1e-8))
        # Step by step, the timing of readings matters more than the map does.
        noise[0] = noise[1]
    return Regression(np.tensordot(by_fold, 1 / noise, (1, 0)), (1 / noise) @ by_fold_pulls, prior)
