"""The baseline that every other method has to beat."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.opinions.methods.classifier import Classifier, standard_scale
from benchwatch_bn.opinions.predictors import Linear, Predictor


class LogisticClassifier(Classifier):
    """scikit-learn's logistic regression on standardised features, calibrated like the rest."""

    def __init__(
        self,
        *,
        C: float = 1.0,
        max_rows: int | None = None,
        calibrate: bool = True,
        random_state: int = 0,
    ) -> None:
        self.C, self.max_rows = C, max_rows
        self.calibrate, self.random_state = calibrate, random_state

    def _train(self, x: Floats, y: Ints, **searched: Any) -> Predictor:
        scale, x = standard_scale(x)
        if not x.shape[1]:
            return Linear(*scale, np.zeros((0, y.max() + 1)), np.log(np.bincount(y)))
        fitted = LogisticRegression(C=self.C, max_iter=2000).fit(x, y)
        weights, bias = fitted.coef_.T, fitted.intercept_
        if len(bias) == 1:  # two classes come as one log-odds
            weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
        return Linear(*scale, np.ascontiguousarray(weights), bias)
