"""The labelled history laid out for trials: each view's columns, chosen anew in every fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.departures import Departures
from benchwatch_bn.diagnosis.held_out import HeldOut
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.errors import InputError
from benchwatch_bn.opinions.conditions import Condition, common_conditions, usable_sensors
from benchwatch_bn.opinions.methods.validation import Trainer, stratified_sample
from benchwatch_bn.opinions.panel.features import Features, fit_features, trusted
from benchwatch_bn.opinions.panel.opinion import Filter, Opinion
from benchwatch_bn.opinions.panel.views import VIEWS, most_telling, view_columns
from benchwatch_bn.opinions.predictors import LEAST_PROBABILITY

LEAST_CASES, MOST_COLUMNS = 20, 64
WHOLE = -2  # as a fold: nothing is held out
_SELECTION_ROWS = 8000


class ViewColumns(NamedTuple):
    columns: Ints  # the most telling first
    x: Floats  # [step, column]


@dataclass(frozen=True, eq=False)
class CrossValidation:
    conditions: list[Condition]
    y: Ints  # each step's condition, or −1 where it has none that the panel learns
    folds: Ints
    held_folds: list[int]
    starts: Flags
    features: Features  # fitted with nothing held out
    tables: dict[tuple[int, str], ViewColumns]  # by fold and view
    seed: int

    def rows(self, fold: int, view: str, count: int) -> tuple[Floats, Flags]:
        """The view's first `count` columns, and the steps to train on."""
        x = self.tables[fold, view].x[:, :count]
        return x, _training(self.y, self.folds, fold) & np.isfinite(x).all(axis=1)

    def views(self) -> list[str]:
        """Those with a quarter of every condition's steps; short runs fill no window."""
        if views := list(filter(self._covers, VIEWS)):
            return views
        raise InputError("second opinions need more labelled steps in which no reading is missing")

    def _covers(self, view: str) -> bool:
        x, rows = self.rows(WHOLE, view, MOST_COLUMNS)
        seen = np.bincount(self.y[rows], minlength=len(self.conditions))
        return x.shape[1] > 0 and bool((4 * seen >= np.bincount(self.y[self.y >= 0])).all())

    def opinion(self, train: Trainer, fold: int, view: str, count: int) -> tuple[Opinion, Floats]:
        """An opinion trained without `fold`, and its columns at every step."""
        x, rows = self.rows(fold, view, count)
        predictor = train(x[rows], np.unique(self.y[rows], return_inverse=True)[1])
        x, columns = x[:, predictor.features], self.tables[fold, view].columns[predictor.features]
        bounds = np.array([x[rows].min(axis=0), x[rows].max(axis=0)])
        predictor = replace(predictor, features=np.arange(len(columns)))
        return Opinion(columns, bounds, predictor, Filter()), x

    def held_out(self, train: Trainer, view: str, count: int) -> Floats:
        """[step, condition]: scores from opinions that never saw the step's fold, or NaN."""
        scores = np.full((len(self.y), len(self.conditions)), np.nan)
        for fold in self.held_folds:
            x, rows = self.rows(fold, view, count)
            present, out = np.unique(self.y[rows]), self.folds == fold
            if len(present) > 1 and x.shape[1]:
                opinion, x = self.opinion(train, fold, view, count)
                known = opinion.scores(x[out])
                scores[out] = known.max(axis=1, keepdims=True) + np.log(LEAST_PROBABILITY)
                scores[np.ix_(out, present)] = known
        return scores


def cross_validation(
    spec: BenchSpec, departures: Departures, held: HeldOut, progress: Callable[[float], None]
) -> CrossValidation:
    conditions, y = common_conditions(spec, held.faults, LEAST_CASES)
    values = trusted(departures.values, departures.maps.expect(held.history).doubt)
    points = Layout(spec).points.encode(held.readings)
    sensors, healthy = usable_sensors(values, y), np.asarray(~held.faults.any(axis=1))
    held_folds, tables = np.unique(held.folds[(held.folds >= 0) & (y >= 0)]).tolist(), {}
    for done, fold in enumerate([*held_folds, WHOLE], 1):
        training = _training(y, held.folds, fold)
        rows = healthy & training if (healthy & training).sum() >= LEAST_CASES else healthy
        known = np.where(training, y, -1)
        features, layers = fit_features(
            values, points, held.starts, sensors, known, rows, spec.seed
        )
        sample = np.flatnonzero(training)
        sample = sample[stratified_sample(y[sample], _SELECTION_ROWS, spec.seed, least=200)]
        for view in VIEWS:
            columns = _best_columns(features, view, layers[sample], y[sample])
            tables[fold, view] = ViewColumns(columns, features.take(layers, columns))
        progress(done / (len(held_folds) + 1))
    return CrossValidation(
        conditions, y, held.folds, held_folds, held.starts, features, tables, spec.seed
    )


def _training(y: Ints, folds: Ints, fold: int) -> Flags:
    others = (folds >= 0) & (folds != fold)
    return np.asarray((y >= 0) & (others | (fold == WHOLE)))


def _best_columns(features: Features, view: str, layers: Floats, y: Ints) -> Ints:
    columns = view_columns(features, view)
    x = features.take(layers, columns)
    mostly = np.isfinite(x).mean(axis=0) >= 0.5 if len(x) else np.zeros(len(columns), bool)
    x, columns = x[:, mostly], columns[mostly]
    whole = np.isfinite(x).all(axis=1)
    return np.asarray(columns[most_telling(x[whole], y[whole], MOST_COLUMNS)])
