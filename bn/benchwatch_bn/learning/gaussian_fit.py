"""A Gaussian node's parameters: least squares, and its own noise for a state that needs it."""

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.learning.regressions import PRECISION, Regressions, parameter_cost
from benchwatch_bn.learning.structure import Parents
from benchwatch_bn.network import Effect, GaussianNode

MIN_STATE_CASES = 8  # to estimate a state's noise


def solve(
    data: Regressions, child: int, parents: Parents, rows: range, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """Coefficients and residuals, in the design's units. What cases cannot tell stays `start`."""
    columns, (target,) = [0, *data.columns(*parents)], data.columns(child)
    gram = data.gram(rows)
    inner = gram[np.ix_(columns, columns)]
    ridge = PRECISION**2 * (inner.diagonal() + len(rows)) * (np.array(columns) > 0)
    pull = 0 if start is None else ridge * np.append(0, start)
    solution = np.linalg.solve(inner + np.diag(ridge), gram[columns, target] + pull).astype(float)
    span = slice(rows.start, rows.stop)
    return solution, data.design[target, span] - solution @ data.design[columns, span]


def fit_gaussian(
    data: Regressions,
    values: Floats,
    family: dict[str, int],
    rows: range,
    share: float,
    inherited: GaussianNode,
) -> GaussianNode:
    """Refit `inherited`, whose parents and own name `family` maps to node indices."""
    child, effects = family[inherited.name], inherited.effects
    regressors = [family[name] for name in inherited.regressors]
    centre, scale, units = data.centre[child], data.scale[child], data.scale[regressors]
    start = [inherited.weights * units, *(e.shift[1:] - e.shift[0] for e in effects.values())]
    parents = (*regressors, *(family[name] for name in effects))
    solution, residuals = solve(data, child, parents, rows, np.concatenate(start) / scale)
    parts = np.split(scale * solution, np.cumsum([1, *map(len, start)]))
    states = {name: values[rows.start : rows.stop, family[name]].astype(int) for name in effects}
    spare = len(rows) - 1 - len(regressors) - sum(len(np.unique(s)) - 1 for s in states.values())
    if spare < 2:
        return inherited
    squares = np.maximum(residuals**2 * len(rows) / spare, 1e-3 * data.floor[child])
    fitted, cost = {}, parameter_cost(len(rows), share)
    for (name, effect), shift in zip(effects.items(), parts[2:], strict=False):
        log_sigma = _log_sigmas(squares, states[name], effect.log_sigma, data.floor[child], cost)
        squares = squares * np.exp(-2 * log_sigma)[states[name]]
        fitted[name] = Effect(np.append(0.0, shift), log_sigma)
    weights = parts[1] / units
    intercept = float(centre + parts[0][0] - weights @ data.centre[regressors])
    sigma = float(scale * np.sqrt(max(squares.mean(), data.floor[child])))
    return GaussianNode(inherited.name, intercept, sigma, inherited.regressors, weights, fitted)


def noise_gains(
    residuals: Floats, states: dict[int, Ints], floor: float, cost: float
) -> dict[int, float]:
    """By discrete node: the nats gained by giving its states a noise of their own.

    The best node goes first, so that another gains nothing from merely going along with it.
    """
    gains: dict[int, float] = {}
    while states:
        found = {}
        for node, own in states.items():
            cases = np.bincount(own)
            means = np.bincount(own, residuals) / np.maximum(cases, 1)
            scatter = np.bincount(own, residuals**2) - cases * means**2
            log_ratios, nats = _noise_ratios(cases, scatter, floor)
            if gain := float(np.maximum(nats - cost, 0).sum()):
                found[node] = gain, means, np.exp(np.where(nats > cost, log_ratios / 2, 0))
        if not found:
            break
        best = max(found, key=lambda node: found[node][0])
        gains[best], means, sigmas = found.pop(best)
        residuals = (residuals - means[states[best]]) / sigmas[states[best]]
        states = {node: states[node] for node in found}
    return gains


def _log_sigmas(
    squares: Floats, states: Ints, inherited: Floats, floor: float, cost: float
) -> Floats:
    cases = np.bincount(states, minlength=len(inherited))
    scatter = np.bincount(states, squares, len(inherited)).astype(float)
    log_ratios, gains = _noise_ratios(cases, scatter, floor)
    return np.where(cases, np.where(gains > cost, log_ratios / 2, 0), inherited - inherited[0])


def _noise_ratios(cases: Ints, scatter: Floats, floor: float) -> tuple[Floats, Floats]:
    """Each state's log variance against the first well-known one's, and the nats in that."""
    known = cases >= MIN_STATE_CASES
    variances, base = np.maximum(scatter / np.maximum(cases, 1), floor), known.argmax()
    both = np.maximum(cases + cases[base], 1)
    pooled = np.maximum((cases * variances + cases[base] * variances[base]) / both, floor)
    gains = cases * np.log(pooled / variances) + cases[base] * np.log(pooled / variances[base])
    return np.log(variances / variances[base]), np.where(known, gains / 2, 0)
