"""Takagi-Sugeno rules on the features that fuzzy Bayes risk selects."""

from typing import Any

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.opinions.methods.bayes_risk import Selection, select_features
from benchwatch_bn.opinions.methods.classifier import Classifier
from benchwatch_bn.opinions.predictors import FuzzyRules, Predictor


class FuzzyBayesClassifier(Classifier):
    """Readable per-feature rules, voting with weights. Memory grows as `max_rows` squared."""

    def __init__(
        self,
        *,
        threshold: float = 0.7,
        intervals: int = 15,
        max_rows: int | None = 2000,
        calibrate: bool = True,
        random_state: int = 0,
    ) -> None:
        self.threshold, self.intervals, self.max_rows = threshold, intervals, max_rows
        self.calibrate, self.random_state = calibrate, random_state

    def _train(self, x: Floats, y: Ints, **searched: Any) -> Predictor:
        return fit_rules(x, y, self.threshold, self.intervals)[1]


def fit_rules(
    x: Floats, y: Ints, threshold: float = 0.7, intervals: int = 15
) -> tuple[Selection, FuzzyRules]:
    """Select features, and fit each one's rules to the memberships of the whole subset."""
    low, span = x.min(axis=0), np.ptp(x, axis=0)
    span[span == 0] = 1
    x = (x - low) / span
    selection = select_features(x, y, threshold)
    chosen = selection.order
    lines = np.array([_lines(x[:, j], selection.memberships, intervals) for j in chosen])
    scale = chosen, low[chosen], span[chosen]
    return selection, FuzzyRules(*scale, selection.weights, lines[:, :, 0], lines[:, :, 1])


def _lines(x: Floats, memberships: Floats, count: int) -> Floats:
    """[interval, (slope, intercept), class], by least squares within each interval."""
    intervals = np.minimum(x * count, count - 1).astype(np.int64)
    lines = np.zeros((count, 2, memberships.shape[1]))
    for interval, line in enumerate(lines):
        rows = np.flatnonzero(intervals == interval)
        if not len(rows):
            rows = np.abs(x - (interval + 0.5) / count).argmin(axis=0, keepdims=True)
        if np.ptp(x[rows]) > 1e-9:
            centred = x[rows] - x[rows].mean()
            line[0] = centred @ memberships[rows] / (centred @ centred)
        line[1] = memberships[rows].mean(axis=0) - line[0] * x[rows].mean()
    return lines
