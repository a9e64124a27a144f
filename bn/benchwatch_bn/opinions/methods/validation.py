"""Subsamples, folds and calibration, shared by every method and by the panel."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.opinions.predictors import Predictor, softmax

TEMPERATURES = (0.05, 20.0)

Trainer = Callable[[Floats, Ints], Predictor]  # the classes are numbered from 0, with no gap


def stratified_sample(y: Ints, size: int, seed: int, least: int = 2) -> Ints:
    """About `size` row numbers, in order: classes in proportion, but `least` rows of each."""
    if len(y) <= size:
        return np.arange(len(y))
    rng, counts = np.random.default_rng(seed), np.bincount(y)
    floor = np.minimum(counts, least)
    spare = max(size - floor.sum(), 0) / max((counts - floor).sum(), 1)
    shares = floor + ((counts - floor) * spare).astype(np.int64)
    picks = [rng.permutation(np.flatnonzero(y == k))[:share] for k, share in enumerate(shares)]
    return np.sort(np.concatenate(picks))


def stratified_folds(y: Ints, groups: Ints | None, count: int, seed: int) -> Ints:
    """Each row's fold: whole groups, or blocks of time if a class lies in one group only.

    Rows are shuffled only without groups, since neighbouring rows of a recording leak.
    """
    count = min(count, int(np.bincount(y).max()))
    if groups is not None and all(np.ptp(groups[y == k]) for k in np.unique(y)):
        splits = StratifiedGroupKFold(min(count, len(np.unique(groups)))).split(y, y, groups)
    elif groups is not None:
        splits = StratifiedKFold(count).split(y, y)
    else:
        splits = StratifiedKFold(count, shuffle=True, random_state=seed).split(y, y)
    folds = np.zeros(len(y), np.int64)
    for fold, (_, held_out) in enumerate(splits):
        folds[held_out] = fold
    return folds


def scores_from(train: Trainer, x: Floats, y: Ints, rows: Floats, classes: int) -> Floats:
    """Train on x and y, and score `rows`. A class that y lacks scores −∞."""
    present, numbered = np.unique(y, return_inverse=True)
    scores = np.full((len(rows), classes), -np.inf)
    scores[:, present] = train(x, numbered).scores(rows) if len(present) > 1 else 0.0
    return scores


def out_of_fold(train: Trainer, x: Floats, y: Ints, folds: Ints) -> Floats:
    scores = np.empty((len(y), y.max() + 1))
    for fold in np.unique(folds):
        out = folds == fold
        scores[out] = scores_from(train, x[~out], y[~out], x[out], scores.shape[1])
    return scores


def log_loss(probabilities: Floats, y: Ints) -> float:
    return float(-np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15)).mean())


def fit_temperature(scores: Floats, y: Ints) -> float:
    """The T that gives softmax(scores / T) the least log-loss."""
    best = minimize_scalar(
        lambda log_t: log_loss(softmax(scores / np.exp(log_t)), y),
        bounds=np.log(TEMPERATURES),
        method="bounded",
    )
    return float(np.exp(best.x))
