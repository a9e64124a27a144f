"""The constructive multiclass relevance vector machine (Psorakis, Damoulas, Girolami, 2010)."""

import math
from functools import partial
from typing import Any

import numpy as np

from benchwatch_bn.arrays import Floats, Ints, kernel
from benchwatch_bn.opinions import predictors
from benchwatch_bn.opinions.methods.classifier import FOLDS, Classifier, standard_scale
from benchwatch_bn.opinions.methods.swarm import Budget, Expired, FishSchool
from benchwatch_bn.opinions.methods.validation import log_loss, out_of_fold, stratified_folds
from benchwatch_bn.opinions.predictors import PROBIT_LOW, PROBIT_STEP, Predictor, RelevanceVectors

TOLERANCE = 1e-3


class RvmClassifier(Classifier):
    """A few training rows as Gaussian kernels of width `gamma` (by default 1 / features).

    With `search`, a fish swarm picks the width.
    """

    def __init__(
        self,
        *,
        gamma: float | None = None,
        iterations: int = 1000,
        search: bool = False,
        budget: Budget | None = None,
        max_rows: int | None = 1000,
        calibrate: bool = True,
        random_state: int = 0,
    ) -> None:
        self.gamma, self.iterations, self.search, self.budget = gamma, iterations, search, budget
        self.max_rows, self.calibrate, self.random_state = max_rows, calibrate, random_state

    def _train(self, x: Floats, y: Ints, **searched: Any) -> Predictor:
        scale, x = standard_scale(x)
        gamma = searched.get("gamma") or self._default_gamma(x)
        gram = predictors.rbf(x, x, gamma)
        active, weights = _construct(gram, y, self.iterations)
        if len(active) <= y.max():
            active, weights = np.arange(len(y)), _dense(gram, y)
        return RelevanceVectors(*scale, x[active], weights, np.array(gamma))

    def _search(self, x: Floats, y: Ints, groups: Ints | None, expired: Expired) -> dict[str, Any]:
        few = len(y) <= 50
        folds = np.arange(len(y)) if few else stratified_folds(y, groups, FOLDS, self.random_state)

        def cost(log_gamma: float) -> float:
            scores = out_of_fold(partial(self._train, gamma=10**log_gamma), x, y, folds)
            return float((scores.argmax(axis=1) != y).mean()) + 0.01 * log_loss(np.exp(scores), y)

        start = math.log10(self._default_gamma(standard_scale(x)[1]))
        return {"gamma": 10 ** FishSchool(cost, -3, 2, self.random_state, expired).search(start)}

    def _default_gamma(self, x: Floats) -> float:
        return self.gamma or 1 / max(int(x.shape[1]), 1)


def _construct(gram: Floats, y: Ints, rounds: int) -> tuple[Ints, Floats]:
    """Add, re-weigh or drop one row a round. Gives the active rows and their weights."""
    products, classes = gram @ gram, y.max() + 1
    alpha = np.full(len(y), np.inf)
    active, covariance, weights = np.zeros(0, np.int64), np.zeros((0, 0)), np.zeros((0, classes))
    targets = expected_targets(np.zeros((len(y), classes)), y)
    for _ in range(rounds):
        cross, projected = products[active], gram @ targets
        solved = covariance @ cross
        sparsity = products.diagonal() - np.einsum("ai,ai->i", cross, solved)
        row, alpha_row, gain = _best_proposal(
            sparsity, projected - solved.T @ projected[active], alpha
        )
        alpha[row] = alpha_row
        active = np.flatnonzero(np.isfinite(alpha))
        covariance = np.linalg.inv(products[np.ix_(active, active)] + np.diag(alpha[active]))
        weights = covariance @ projected[active]
        before, targets = targets, expected_targets(gram[active].T @ weights, y)
        if not len(active) or max(gain, np.abs(targets - before).max()) < TOLERANCE:
            break
    return active, weights


def _best_proposal(sparsity: Floats, quality: Floats, alpha: Floats) -> tuple[int, float, float]:
    """The row whose best precision α most raises the marginal likelihood, that α, and the gain."""
    classes = quality.shape[1]
    own = 1 / np.maximum(1 - sparsity / alpha, 1e-12)  # leaves an active row out of its own fit
    s, q2 = np.maximum(own * sparsity, 1e-12), own**2 * (quality**2).sum(axis=1)
    theta = q2 - classes * s
    proposed = np.where(theta > 0, classes * s**2 / np.maximum(theta, 1e-100), np.inf)
    after, now = (q2 / (a + s) - classes * np.log1p(s / a) for a in (proposed, alpha))
    # Rounding leaves a row that the active ones already span with a meaningless ratio.
    gains = np.where(np.isinf(alpha) & (sparsity < 1e-9), 0.0, (after - now) / 2)
    row = int(gains.argmax())
    return row, float(proposed[row] if gains[row] > 0 else alpha[row]), float(gains[row])


def _dense(gram: Floats, y: Ints) -> Floats:
    """Weights with every row active at α = 1, for samples so small that pruning takes all."""
    solver: Any = np.linalg.solve(gram @ gram + np.eye(len(y)), gram)
    weights = np.zeros((len(y), y.max() + 1))
    for _ in range(100):
        weights = solver @ expected_targets(gram @ weights, y)
    return weights


def expected_targets(margins: Floats, y: Ints) -> Floats:
    """The E-step: each row's latent scores, given that its own class has the greatest."""
    targets = margins.copy()
    _truncate(targets, y, predictors.NODES, np.log(predictors.NODE_WEIGHTS), _PROBIT)
    return targets


_Z = PROBIT_LOW + PROBIT_STEP * np.arange(len(predictors.LOG_PROBIT))
# ln Φ beside φ/Φ, so that one look-up finds both.
_PROBIT = np.column_stack(
    [predictors.LOG_PROBIT, np.exp(-(_Z**2) / 2 - predictors.LOG_PROBIT) / math.sqrt(2 * math.pi)]
)


@kernel
def _truncate(margins: Floats, y: Ints, nodes: Floats, log_weights: Floats, table: Floats) -> None:
    classes, last = margins.shape[1], len(table) - 2.0
    logs, ratios = np.empty(len(nodes)), np.empty((classes, len(nodes)))
    for i in range(len(y)):
        logs[:] = log_weights
        for c in range(classes):
            if c == y[i]:
                continue
            lead = margins[i, y[i]] - margins[i, c] - PROBIT_LOW
            for k in range(len(nodes)):
                place = min(max((nodes[k] + lead) * (1 / PROBIT_STEP), 0.0), last)
                cell = np.uint32(place)
                part = place - cell
                logs[k] += table[cell, 0] + part * (table[cell + 1, 0] - table[cell, 0])
                ratios[c, k] = table[cell, 1] + part * (table[cell + 1, 1] - table[cell, 1])
        top, total = logs.max(), 0.0
        for k in range(len(nodes)):
            logs[k] = math.exp(logs[k] - top)
            total += logs[k]
        for c in range(classes):
            if c != y[i]:
                shift = 0.0
                for k in range(len(nodes)):
                    shift += logs[k] * ratios[c, k]
                margins[i, c] -= shift / total
                margins[i, y[i]] += shift / total
