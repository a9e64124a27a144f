"""A deep belief network under an extreme learning machine, sized by a particle swarm."""

from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.opinions.methods.classifier import Classifier, range_scale
from benchwatch_bn.opinions.methods.swarm import Budget, Expired, integer_swarm
from benchwatch_bn.opinions.methods.validation import out_of_fold, stratified_folds
from benchwatch_bn.opinions.predictors import DeepLayers, Predictor, activate, sigmoid

RATE, BATCH, DECAY, RIDGE = 0.1, 32, 1e-4, 1e-3


class DbnElmClassifier(Classifier):
    """Two restricted Boltzmann machines, fine-tuned, then a random layer and least squares.

    With `search`, a particle swarm picks the two `layers`' sizes from 4 to 64.
    """

    def __init__(
        self,
        *,
        layers: tuple[int, int] = (12, 22),
        elm_units: int = 100,
        epochs: int = 50,
        iterations: int = 200,
        search: bool = False,
        budget: Budget | None = None,
        max_rows: int | None = None,
        calibrate: bool = True,
        random_state: int = 0,
    ) -> None:
        self.layers, self.elm_units, self.epochs, self.iterations = (
            layers,
            elm_units,
            epochs,
            iterations,
        )
        self.search, self.budget = search, budget
        self.max_rows, self.calibrate, self.random_state = max_rows, calibrate, random_state

    def _train(self, x: Floats, y: Ints, **searched: Any) -> Predictor:
        rng, sizes = np.random.default_rng(self.random_state), searched.get("layers", self.layers)
        scale, x = range_scale(x)
        one_hot = np.eye(y.max() + 1)[y]
        first = _boltzmann(x, sizes[0], self.epochs, rng)
        second = _boltzmann(activate(x, first), sizes[1], self.epochs, rng)
        head = rng.normal(0, 0.1, (sizes[1] + 1, one_hot.shape[1]))
        first, second, _ = _fine_tune([first, second, head], x, one_hot, self.iterations)
        top = activate(activate(x, first), second)
        random = _random_layer(top, self.elm_units, rng)
        hidden = activate(top, random)
        readout: Any = np.linalg.solve(
            hidden.T @ hidden + RIDGE * np.eye(self.elm_units), hidden.T @ one_hot
        )
        return DeepLayers(*scale, first, second, random, readout)

    def _search(self, x: Floats, y: Ints, groups: Ints | None, expired: Expired) -> dict[str, Any]:
        folds = stratified_folds(y, groups, 3, self.random_state)

        def error(*layers: int) -> float:
            scores = out_of_fold(partial(self._train, layers=layers), x, y, folds)
            return float((scores.argmax(axis=1) != y).mean())

        return {"layers": integer_swarm(error, self.layers, 4, 64, self.random_state, expired)}


def _boltzmann(x: Floats, units: int, epochs: int, rng: np.random.Generator) -> Floats:
    """One layer by contrastive divergence (CD-1), with its hidden bias as the last row."""
    weights = rng.normal(0, 0.1, (x.shape[1], units))
    visible_bias, hidden_bias = np.zeros(x.shape[1]), np.zeros(units)
    for _ in range(epochs):
        shuffled, draws = rng.permutation(x), rng.random((len(x), units))
        for start in range(0, len(x), BATCH):
            v = shuffled[start : start + BATCH]
            h = sigmoid(v @ weights + hidden_bias)
            v2 = sigmoid((draws[start : start + BATCH] < h) @ weights.T + visible_bias)
            h2 = sigmoid(v2 @ weights + hidden_bias)
            rate = RATE / len(v)
            weights += rate * (v.T @ h - v2.T @ h2)
            visible_bias += rate * (v - v2).sum(axis=0)
            hidden_bias += rate * (h - h2).sum(axis=0)
    return np.vstack([weights, hidden_bias])


def backpropagate(layers: list[Floats], x: Floats, one_hot: Floats) -> tuple[float, list[Floats]]:
    """Cross-entropy under a softmax head (the last layer) plus weight decay, and its gradient."""
    inputs = [x]
    for layer in layers[:-1]:
        inputs.append(activate(inputs[-1], layer))
    logs = log_softmax(inputs[-1] @ layers[-1][:-1] + layers[-1][-1], axis=1)
    loss, error = -float(np.vdot(logs, one_hot)) / len(x), (np.exp(logs) - one_hot) / len(x)
    slopes: list[Floats] = []
    for layer, below in zip(layers[::-1], inputs[::-1], strict=True):
        loss += DECAY * (layer[:-1] ** 2).sum() / 2
        slopes.insert(0, np.vstack([below.T @ error + DECAY * layer[:-1], error.sum(axis=0)]))
        if below is not x:
            error = error @ layer[:-1].T * below * (1 - below)
    return loss, slopes


def _fine_tune(layers: list[Floats], x: Floats, one_hot: Floats, iterations: int) -> list[Floats]:
    ends = np.cumsum([layer.size for layer in layers])[:-1]

    def unflatten(flat: Floats) -> list[Floats]:
        return [
            part.reshape(like.shape)
            for part, like in zip(np.split(flat, ends), layers, strict=True)
        ]

    def objective(flat: Floats) -> tuple[float, Floats]:
        loss, slopes = backpropagate(unflatten(flat), x, one_hot)
        return loss, np.concatenate(slopes, axis=None)

    start, options = np.concatenate(layers, axis=None), {"maxiter": iterations}
    return unflatten(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)


def _random_layer(top: Floats, units: int, rng: np.random.Generator) -> Floats:
    """Weights from U(−1, 1) on the standardised top layer, with the standardising folded in."""
    layer = rng.uniform(-1, 1, (top.shape[1] + 1, units))
    layer[:-1] /= np.maximum(top.std(axis=0), 1e-6)[:, None]
    layer[-1] -= top.mean(axis=0) @ layer[:-1]
    return layer
