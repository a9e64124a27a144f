"""What the five methods share: checks, subsampling, calibration and storage."""

from dataclasses import asdict
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.errors import InputError
from benchwatch_bn.opinions.archive import read_archive, write_archive
from benchwatch_bn.opinions.methods import validation
from benchwatch_bn.opinions.methods.swarm import Budget, Expired
from benchwatch_bn.opinions.predictors import Predictor, softmax

FOLDS = 5


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A method gives `_train`, and `_search` if it has one.

    Fitted: `classes_`, `predictor_` (the arrays), `searched_` (the settings that a search
    chose), `temperature_` and `calibrated_`.
    """

    calibrate: bool
    random_state: int
    max_rows: int | None = None
    search: bool = False
    budget: Budget | None = None

    def _train(self, x: Floats, y: Ints, **searched: Any) -> Predictor:
        raise NotImplementedError

    def _search(self, x: Floats, y: Ints, groups: Ints | None, expired: Expired) -> dict[str, Any]:
        return {}

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` names each row's run, so that folds keep neighbouring rows together."""
        x, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        check_consistent_length(x, groups)
        self.classes_, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise InputError("y has only one class; a classifier needs two")
        if counts.min() < 2:
            raise InputError(f"class {self.classes_[counts.argmin()]} has 1 sample, and needs two")
        runs = None if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
        self.searched_ = self.tune(x, codes, runs) if self.search else {}
        train: validation.Trainer = partial(self.train, **self.searched_)
        self.predictor_, self.temperature_ = train(x, codes), 1.0
        self.calibrated_ = bool(self.calibrate and counts.min() >= FOLDS)
        if self.calibrated_:
            folds = validation.stratified_folds(codes, runs, FOLDS, self.random_state)
            scores = validation.out_of_fold(train, x, codes, folds)
            self.temperature_ = validation.fit_temperature(scores, codes)
        return self

    def train(self, x: Floats, y: Ints, **searched: Any) -> Predictor:
        """One bare fit, on at most `max_rows` rows. Changes nothing."""
        rows = self._sample(y)
        return self._train(x[rows], y[rows], **searched)

    def tune(self, x: Floats, y: Ints, groups: Ints | None) -> dict[str, Any]:
        """Run the method's search within its budget, and give the settings for `train`."""
        rows = self._sample(y)
        return self._search(
            x[rows], y[rows], None if groups is None else groups[rows], self._timer()
        )

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return softmax(self.predictor_.scores(x) / self.temperature_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def to_bytes(self) -> bytes:
        check_is_fitted(self)
        header = {
            "method": type(self).__name__,
            "settings": {key: value for key, value in self.get_params().items() if key != "budget"},
            "features": getattr(self, "feature_names_in_", None),
            "classes": self.classes_,
            "predictor": type(self.predictor_).__name__,
            "fitted": [self.n_features_in_, self.temperature_, self.calibrated_, self.searched_],
        }
        return write_archive(header, asdict(self.predictor_))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with read_archive(data, cls.__name__) as (header, arrays):
            if header["method"] != cls.__name__:
                raise ValueError(f"it holds a {header['method']}")
            self = cls(**header["settings"])
            self.n_features_in_, self.temperature_, self.calibrated_, self.searched_ = header[
                "fitted"
            ]
            if not 0 < self.temperature_ < np.inf:
                raise ValueError("its temperature is out of range")
            self.classes_ = np.array(header["classes"])
            if header["features"] is not None:
                self.feature_names_in_ = np.array(header["features"], dtype=object)
            shape = self.n_features_in_, len(self.classes_)
            self.predictor_ = Predictor.restore(header["predictor"], arrays, shape)
        return self

    def _timer(self) -> Expired:
        return self.budget.start() if self.budget else lambda: False

    def _sample(self, y: Ints) -> Ints:
        size = self.max_rows or len(y)
        # A rare fault keeps a quarter of an even share, or it would vanish from the sample.
        return validation.stratified_sample(
            y, size, self.random_state, max(2, size // (4 * y.max() + 4))
        )


def standard_scale(x: Floats) -> tuple[tuple[Ints, Floats, Floats], Floats]:
    """The features that vary, with their means and deviations; and x on that scale."""
    return _scaled(x, x.mean(axis=0), x.std(axis=0))


def range_scale(x: Floats) -> tuple[tuple[Ints, Floats, Floats], Floats]:
    """The features that vary, with their minima and ranges; and x on that scale."""
    return _scaled(x, x.min(axis=0), np.ptp(x, axis=0))


def _scaled(x: Floats, origin: Floats, unit: Floats) -> tuple[tuple[Ints, Floats, Floats], Floats]:
    varying = np.flatnonzero((np.ptp(x, axis=0) > 0) & (unit > 0))
    origin, unit = origin[varying], unit[varying]
    return (varying, origin, unit), (x[:, varying] - origin) / unit
