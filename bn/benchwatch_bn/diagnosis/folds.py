"""Which cases are held out together: whole runs, or blocks where a state has too few runs."""

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.features.regression import FOLDS as FOLDS

GAP = -1
_GAP_STEPS = 8


def conditions_of(faults: Ints) -> tuple[Ints, Ints]:
    """The distinct rows of `faults` in order, and each case's index among them."""
    changes = np.flatnonzero(np.r_[True, (faults[1:] != faults[:-1]).any(axis=1)][: len(faults)])
    distinct, index = np.unique(faults[changes], axis=0, return_inverse=True)
    return distinct, np.repeat(index, np.diff(np.r_[changes, len(faults)]))


def assign_folds(faults: Ints, runs: Ints) -> Ints:
    """A fold for each case, or `GAP` between two blocks, where neighbours would leak."""
    condition = conditions_of(faults)[1]
    run = np.unique(runs, return_inverse=True)[1]
    counts = np.zeros((run.max() + 1, condition.max() + 1))
    np.add.at(counts, (run, condition), 1)
    # A run that holds nearly all of a condition cannot be held out whole.
    sole = counts > 0.8 * counts.sum(axis=0)
    folds = _deal(np.where(sole, 0, counts))[run]
    for which, state in np.argwhere(sole):
        rows = np.flatnonzero((run == which) & (condition == state))
        folds[rows] = _blocks(len(rows))
    return folds


def _deal(counts: Floats) -> Ints:
    """Give each run, those of rare conditions first, to the fold with the least of its kind."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    held, folds = np.zeros((FOLDS, counts.shape[1])), np.zeros(len(counts), np.int64)
    for run in np.argsort(-shares.max(axis=1), kind="stable"):
        folds[run] = np.argmin(held @ shares[run] ** 2)
        held[folds[run]] += shares[run]
    return folds


def _blocks(count: int) -> Ints:
    blocks = np.arange(count) * FOLDS // count
    into_block = np.arange(count) - np.searchsorted(blocks, blocks)
    gap = min(_GAP_STEPS, count // (5 * FOLDS))
    return np.where((blocks > 0) & (into_block < gap), GAP, blocks)
