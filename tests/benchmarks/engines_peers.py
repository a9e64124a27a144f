"""The usual methods on the real engines. What is left to choose is chosen in their favour."""

from itertools import takewhile

import numpy as np
import polars as pl
from scipy.special import softmax
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from tests.benchmarks.alarm_scores import onsets, per_hour

CLASSIFIERS = {
    "Random forest": lambda: RandomForestClassifier(random_state=0),
    "Gradient boosting": lambda: HistGradientBoostingClassifier(random_state=0),
}
SMOOTHING_ROWS = (1, 3, 10, 30, 100)
ON_DELAY = 30  # rows
LIMIT_FACTORS = np.geomspace(20, 0.1, 160)


def smoothed(values, runs, rows):
    """Exponential moving averages of [row, column], begun anew with each run."""
    averages = pl.exclude("run").ewm_mean(alpha=1 / rows).over("run")
    return pl.DataFrame(values, orient="row").with_columns(run=runs).select(averages).to_numpy()


def values_of(table, names):
    return table.select(names).fill_null(strategy="forward").fill_null(0).to_numpy()


class KernelRegression:
    """AAKR: a row is expected at the kernel-weighted mean of the healthy rows near it."""

    MEMORY = 3000
    BANDWIDTHS = (0.2, 0.4, 0.8)  # in standard deviations

    def __init__(self, engine, train, bandwidth):
        self._names = engine.evidence + engine.operating_points
        self._judged, self._bandwidth = len(engine.evidence), bandwidth
        values = values_of(train, self._names)
        self._scaler = StandardScaler().fit(values)
        self._memory = self._scaled(values[:: max(len(values) // self.MEMORY, 1)])

    def residuals(self, table):
        rows = self._scaled(values_of(table, self._names))
        expected = [self._expected(part) for part in np.array_split(rows, len(rows) // 500 + 1)]
        return (rows - np.vstack(expected))[:, : self._judged]

    def _expected(self, rows):
        distances = euclidean_distances(rows, self._memory, squared=True)
        return softmax(distances / (-2 * self._bandwidth**2), axis=1) @ self._memory

    def _scaled(self, values):
        return self._scaler.transform(values)


class BoostedResiduals:
    """Each sensor from the operating points and their past, with or without the other sensors."""

    LAGS = (5, 30, 200)

    def __init__(self, engine, train, reads_others):
        self._engine, self._reads_others = engine, reads_others
        self._models = [
            HistGradientBoostingRegressor(random_state=0).fit(*problem)
            for problem in self._problems(train)
        ]

    def residuals(self, table):
        pairs = zip(self._models, self._problems(table), strict=True)
        return np.column_stack([reading - model.predict(x) for model, (x, reading) in pairs])

    def _problems(self, table):
        points = values_of(table, self._engine.operating_points)
        inputs = np.hstack([points, *(smoothed(points, table["run"], lag) for lag in self.LAGS)])
        readings = values_of(table, self._engine.evidence)
        for at, reading in enumerate(readings.T):
            others = [np.delete(readings, at, axis=1)] if self._reads_others else []
            yield np.hstack([inputs, *others]), reading


DETECTORS = {  # each with the settings to try
    "AAKR": (KernelRegression, KernelRegression.BANDWIDTHS),
    "Boosted residuals": (BoostedResiduals, (False, True)),
}


class Detector:
    """Moving averages of a model's residuals, against limits from held-out training runs."""

    WINDOWS = (10, 30, 100)  # rows

    def __init__(self, kind, setting, engine, train):
        self._model = kind(engine, train, setting)
        held_out = np.empty((len(train), len(engine.evidence)))
        for fitted, held in GroupKFold(4).split(held_out, groups=train["run"]):
            held_out[held] = kind(engine, train[fitted], setting).residuals(train[held])
        self._limits = [
            np.quantile(abs(smoothed(held_out, train["run"], rows)), 0.995, axis=0)
            for rows in self.WINDOWS
        ]

    def departures(self, table):
        """For each window, [row, sensor] in limits."""
        residuals = self._model.residuals(table)
        return [
            abs(smoothed(residuals, table["run"], rows)) / limits
            for rows, limits in zip(self.WINDOWS, self._limits, strict=True)
        ]


def alarm(departures, runs):
    """Given a factor on the limits: on after a delay above them, and off below half of them."""
    table = pl.DataFrame({"worst": departures.max(axis=1), "run": runs})
    worst, held = table.select("worst", held=pl.col("worst").rolling_min(ON_DELAY).over("run"))
    worst, held, rows = worst.to_numpy(), held.fill_null(0).to_numpy(), np.arange(len(table))
    is_first = runs.is_first_distinct().to_numpy()

    def is_on(factor):
        raised, cleared = held > factor, (worst < factor / 2) | is_first
        return np.maximum.accumulate(rows * raised) > np.maximum.accumulate(rows * cleared)

    return is_on


def lowest_factor(is_on, false_alarms_an_hour):
    """From above, since an alarm that never clears is also raised seldom."""
    allowed = takewhile(lambda f: per_hour(onsets(is_on(f))) <= false_alarms_an_hour, LIMIT_FACTORS)
    return min(allowed, default=np.inf)
