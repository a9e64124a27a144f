"""Tree-augmented naive Bayes on MDL cuts, with its tables fitted for classification."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax, xlogy

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.opinions.methods.classifier import FOLDS, Classifier
from benchwatch_bn.opinions.methods.mdl import mdl_cuts
from benchwatch_bn.opinions.methods.swarm import Budget, Expired, frequency_swarm
from benchwatch_bn.opinions.predictors import Predictor, TreeTables


class TanClassifier(Classifier):
    """Fitted by L-BFGS, or with `search` by the frequency-modulated particle swarm.

    The objective is convex, so both reach the same tables. Under a `budget`, L-BFGS finishes
    what the swarm began.
    """

    def __init__(
        self,
        *,
        ridge: float = 1.0,
        iterations: int = 500,
        search: bool = False,
        budget: Budget | None = None,
        max_rows: int | None = None,
        calibrate: bool = True,
        random_state: int = 0,
    ) -> None:
        self.ridge, self.iterations, self.search, self.budget = ridge, iterations, search, budget
        self.max_rows, self.calibrate, self.random_state = max_rows, calibrate, random_state

    def _train(self, x: Floats, y: Ints, **searched: Any) -> Predictor:
        tables, cells = generative_tables(x, y)
        objective = Objective(tables.beta, cells, y, self.ridge)
        beta = objective.start
        if self.search:
            beta = frequency_swarm(
                objective.value, beta, self.random_state, self._share_of_budget()
            )
        if self.budget or not self.search:
            options = {"maxiter": self.iterations, "gtol": 1e-6, "ftol": 1e-12}
            beta = minimize(objective, beta, jac=True, method="L-BFGS-B", options=options).x
        fitted = tables.beta.copy()
        fitted[objective.used] = beta.reshape(len(objective.used), -1)
        return replace(tables, beta=fitted)

    def _share_of_budget(self) -> Expired:
        """The swarm is the fit itself, so it runs once for each fold and once more."""
        if self.budget is None:
            return self._timer()
        return replace(self.budget, seconds=self.budget.seconds / (FOLDS + 1)).start()


class Objective:
    """J = (−Σ ln p(y|x) + λ‖β − β₀‖²/2) / N, over the cells in use; the others stay at β₀."""

    def __init__(self, beta: Floats, cells: Ints, y: Ints, ridge: float) -> None:
        cells = np.pad(cells, ((0, 0), (1, 0)))  # cell 0 is the prior
        self.used, columns = np.unique(cells.ravel(), return_inverse=True)
        row_starts = np.arange(len(y) + 1) * cells.shape[1]
        self.active = csr_array((np.ones(cells.size), columns, row_starts))
        self.start, self.ridge = beta[self.used].ravel(), ridge
        self.one_hot = np.eye(beta.shape[1])[y]

    def __call__(self, beta: Floats) -> tuple[float, Floats]:
        value, logs = self._forward(beta)
        slope = (self.active.T @ (np.exp(logs) - self.one_hot)).ravel()
        return value, (slope + self.ridge * (beta - self.start)) / len(logs)

    def value(self, beta: Floats) -> float:
        return self._forward(beta)[0]

    def _forward(self, beta: Floats) -> tuple[float, Floats]:
        logs = log_softmax(self.active @ beta.reshape(len(self.used), -1), axis=1)
        penalty = self.ridge * ((beta - self.start) ** 2).sum() / 2
        return float(penalty - np.vdot(logs, self.one_hot)) / len(logs), logs


def generative_tables(x: Floats, y: Ints) -> tuple[TreeTables, Ints]:
    """The cuts, the tree and β₀ (logs of add-one smoothed tables); and each row's cells."""
    all_cuts = [mdl_cuts(column, y) for column in x.T]
    features = np.flatnonzero([len(cuts) for cuts in all_cuts])
    cuts = np.full((len(features), max(map(len, all_cuts))), TreeTables.NO_CUT)
    binned = np.empty((len(features), len(y)), np.int64)
    for i, feature in enumerate(features):
        cuts[i, : len(all_cuts[feature])] = all_cuts[feature]
        binned[i] = np.searchsorted(all_cuts[feature], x[:, feature])
    parents = _spanning_tree(binned, y)
    tables = [np.bincount(y)[None, None] + 1.0]
    for i, parent in enumerate(parents):
        counts = _counts(binned[parent], binned[i], y)
        tables.append((counts if parent != i else counts.sum(axis=0) + 0 * counts) + 1.0)
    totals = [tables[0].sum(), *(table.sum(axis=1, keepdims=True) for table in tables[1:])]
    beta = np.vstack(
        [np.log(t / n).reshape(-1, y.max() + 1) for t, n in zip(tables, totals, strict=True)]
    )
    unscaled = np.zeros(len(features)), np.ones(len(features))
    predictor = TreeTables(features, *unscaled, cuts, parents, beta)
    return predictor, predictor.cells(binned.T)


def _counts(a: Ints, b: Ints, y: Ints) -> Ints:
    shape = a.max() + 1, b.max() + 1, y.max() + 1
    return np.bincount((a * shape[1] + b) * shape[2] + y, minlength=np.prod(shape)).reshape(shape)


def _spanning_tree(binned: Ints, y: Ints) -> Ints:
    """Each feature's parent, by Prim's algorithm on I(i; j | y) from the first feature."""
    count = len(binned)
    information = np.zeros((count, count))
    for i, j in combinations(range(count), 2):
        joint = _counts(binned[i], binned[j], y)
        terms = joint, joint.sum(axis=(0, 1)), joint.sum(axis=0), joint.sum(axis=1)
        sums = [xlogy(term, term).sum() for term in terms]
        information[i, j] = information[j, i] = round(np.dot(sums, [1, 1, -1, -1]) / len(y), 12)
    parents, inside = np.zeros(count, np.int64), np.arange(count) == 0
    while not inside.all():
        links = np.where(inside[:, None] & ~inside, information, -np.inf)
        parent, child = np.unravel_index(links.argmax(), links.shape)
        parents[child], inside[child] = parent, True
    return parents
