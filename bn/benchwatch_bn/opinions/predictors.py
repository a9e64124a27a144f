"""What each method leaves after training: plain arrays that score rows with numpy alone.

A score is a log-probability up to a constant and a temperature. Each array is annotated with
its axes, which are checked on loading.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.opinions.archive import restore

LEAST_PROBABILITY = 1e-6

# Expectations over u ~ N(0, 1), by Gauss-Hermite.
NODES, _HERMITE_WEIGHTS = np.polynomial.hermite_e.hermegauss(32)
NODE_WEIGHTS = _HERMITE_WEIGHTS / _HERMITE_WEIGHTS.sum()

# numpy has no normal CDF. Interpolating its logarithm at this spacing is good to 5e-7.
PROBIT_LOW, PROBIT_STEP = -36.0, 0.002
_GRID = np.arange(PROBIT_LOW, 9.0, PROBIT_STEP)
LOG_PROBIT = np.log([math.erfc(-z / math.sqrt(2)) / 2 for z in _GRID.tolist()])


def softmax(scores: Floats) -> Floats:
    odds: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds


def sigmoid(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def floored_log(odds: Floats) -> Floats:
    """ln max(p, 1e-6), with p the normalised odds; all-zero odds are even."""
    odds = odds + 1e-300
    odds /= odds.sum(axis=-1, keepdims=True)
    return np.log(np.maximum(odds, LEAST_PROBABILITY))


def probit_probabilities(margins: Floats) -> Floats:
    """p_c = E[Π_{j≠c} Φ(u + m_c − m_j)], normalised."""
    z = (margins[:, :, None] - margins[:, None, :])[..., None] + NODES
    place = np.clip((z - PROBIT_LOW) / PROBIT_STEP, 0, len(LOG_PROBIT) - 2)
    cell = place.astype(np.int64)
    logs = LOG_PROBIT[cell] + (place - cell) * (LOG_PROBIT[cell + 1] - LOG_PROBIT[cell])
    odds: Floats = np.exp(logs.sum(axis=2) - logs[:, :1, 0]) @ NODE_WEIGHTS
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def rbf(rows: Floats, centres: Floats, gamma: float) -> Floats:
    squares = (rows**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * rows @ centres.T
    similarity: Floats = np.exp(-gamma * np.maximum(squares, 0))
    return similarity


@dataclass(frozen=True, eq=False)
class Predictor:
    """Reads only `features` of a row, each as (x − origin) / unit."""

    features: Annotated[Ints, "feature"]
    origin: Annotated[Floats, "feature"]
    unit: Annotated[Floats, "feature"]

    def scaled(self, rows: Floats) -> Floats:
        return (rows[:, self.features] - self.origin) / self.unit

    def scores(self, rows: Floats) -> Floats:
        """[row, class]; worked in slices, which bounds the memory."""
        x = self.scaled(rows)
        return np.concatenate([self._scores(x[i : i + 64]) for i in range(0, len(x) or 1, 64)])

    def _scores(self, x: Floats) -> Floats:
        raise NotImplementedError

    @staticmethod
    def restore(
        kind: str, arrays: Mapping[str, NDArray[Any]], shape: tuple[int, int]
    ) -> "Predictor":
        """Rebuild a predictor of `shape` (columns, classes), or raise what is wrong with it."""
        cls = {cls.__name__: cls for cls in Predictor.__subclasses__()}[kind]
        predictor = restore(cls, arrays, {"class": shape[1]})
        if (predictor.unit <= 0).any() or (predictor.features < 0).any():
            raise ValueError("a unit or a feature is out of range")
        predictor.scores(np.zeros((1, shape[0])))
        return predictor


@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    weights: Annotated[Floats, "feature class"]
    bias: Annotated[Floats, "class"]

    def _scores(self, x: Floats) -> Floats:
        return floored_log(softmax(x @ self.weights + self.bias))


@dataclass(frozen=True, eq=False)
class FuzzyRules(Predictor):
    """If a feature lies in an interval, then each class has the probability slope·x + intercept."""

    weights: Annotated[Floats, "feature"]
    slopes: Annotated[Floats, "feature interval class"]
    intercepts: Annotated[Floats, "feature interval class"]

    def fire(self, x: Floats) -> tuple[Ints, Floats]:
        """The interval of each [row, feature], and its rule's vote for each class."""
        x, count = x.clip(0, 1), self.slopes.shape[1]
        intervals = np.minimum(x * count, count - 1).astype(np.int64)
        rule = np.arange(x.shape[1]), intervals
        return intervals, (self.slopes[rule] * x[..., None] + self.intercepts[rule]).clip(0, 1)

    def _scores(self, x: Floats) -> Floats:
        return floored_log(self.weights @ self.fire(x)[1])


@dataclass(frozen=True, eq=False)
class TreeTables(Predictor):
    """One table per feature, indexed by its bin and its parent's. The root is its own parent."""

    cuts: Annotated[Floats, "feature cut"]  # padded with NO_CUT
    parents: Annotated[Ints, "feature"]
    beta: Annotated[Floats, "cell class"]  # the prior, then the tables end to end

    NO_CUT = float(np.finfo(np.float64).max)

    @cached_property
    def layout(self) -> tuple[Ints, Ints]:
        """Each feature's number of bins, and where each table starts (and the last ends)."""
        bins = (self.cuts < self.NO_CUT).sum(axis=1) + 1
        return bins, np.cumsum([1, *(bins * bins[self.parents])])

    def cells(self, binned: Ints) -> Ints:
        bins, offsets = self.layout
        return offsets[:-1] + binned[:, self.parents] * bins + binned

    def _scores(self, x: Floats) -> Floats:
        cells = self.cells((x[..., None] > self.cuts).sum(axis=2))
        return floored_log(softmax(self.beta[0] + self.beta[cells].sum(axis=1)))


@dataclass(frozen=True, eq=False)
class RelevanceVectors(Predictor):
    vectors: Annotated[Floats, "vector feature"]
    weights: Annotated[Floats, "vector class"]
    gamma: Annotated[Floats, ""]

    def _scores(self, x: Floats) -> Floats:
        margins = rbf(x, self.vectors, float(self.gamma)) @ self.weights
        return floored_log(probit_probabilities(margins))


@dataclass(frozen=True, eq=False)
class DeepLayers(Predictor):
    """Three logistic layers and a linear readout; each layer's last row is its bias."""

    first: Annotated[Floats, "feature+1 first"]
    second: Annotated[Floats, "first+1 second"]
    random: Annotated[Floats, "second+1 random"]
    readout: Annotated[Floats, "random class"]

    def _scores(self, x: Floats) -> Floats:
        x = np.clip(x, 0, 1)
        for layer in (self.first, self.second, self.random):
            x = activate(x, layer)
        return x @ self.readout


def activate(x: Floats, layer: Floats) -> Floats:
    return sigmoid(x @ layer[:-1] + layer[-1])
