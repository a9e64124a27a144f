"""Belief carried through time, and its calibration on held-out cases.

    belief ∝ ((1 − switching)·previous belief + switching·prior)^persistence
             · exp(bias + Σ_forms weight·evidence)

With one form of weight 1, no bias and a persistence of 1 this is a hidden Markov filter.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, kernel

_INDEPENDENT_SHARE = 0.2  # of the held-out cases, when they are weighed against the defaults
_SWITCHING, _PERSISTENCE = 1e-3, 0.9
_TOLERANCE = 1e-5  # the share of the loss that a step of the fit must gain


@dataclass(frozen=True)
class Calibration:
    weights: Floats  # [form]
    biases: Floats  # [state]; those of coinciding faults add
    switching: float = _SWITCHING
    persistence: float = _PERSISTENCE


@kernel
def carry(
    evidence: Floats, switching: Floats, persistence: Floats, prior: Floats, belief: Floats
) -> tuple[Floats, Floats]:
    """The belief after each step and before it. A run starts with a switching rate of 1."""
    after, before = np.empty_like(evidence), np.empty_like(evidence)
    for step in range(len(evidence)):
        top, total = -np.inf, 0.0
        for h in range(len(prior)):
            last = after[step - 1, h] if step else belief[h]
            before[step, h] = last + switching[step] * (prior[h] - last)
            after[step, h] = persistence[step] * np.log(before[step, h]) + evidence[step, h]
            top = max(top, after[step, h])
        for h in range(len(prior)):
            after[step, h] = np.exp(max(after[step, h] - top, -60.0))
            total += after[step, h]
        for h in range(len(prior)):
            after[step, h] /= total
    return after, before


@kernel
def _carry_back(errors: Floats, after: Floats, reach: Floats) -> None:
    """Turn each step's own gradient by its logits into that of the whole loss."""
    for step in range(len(errors) - 2, -1, -1):
        mean = 0.0
        for h in range(errors.shape[1]):
            mean += after[step, h] * errors[step + 1, h] * reach[step + 1, h]
        for h in range(errors.shape[1]):
            errors[step, h] += after[step, h] * (errors[step + 1, h] * reach[step + 1, h] - mean)


def calibrate(
    evidence: Floats,
    truth: Ints,
    starts: Flags,
    scored: Flags,
    faulty: Floats,
    prior: Floats,
    defaults: Floats,
) -> tuple[Calibration, Floats]:
    """The calibration with the least log-loss on the `scored` steps, and the beliefs it gives.

    `evidence` is [form, step, hypothesis], and `faulty` [hypothesis, state]. Weights are drawn
    towards `defaults`.
    """
    forms, steps, _ = evidence.shape
    flat, rows = evidence.reshape(forms, -1), np.arange(steps)
    counts = scored * _INDEPENDENT_SHARE
    # Where all mixtures of weights would do, lean on the forms that err least on their own.
    alone = (np.log(np.exp(evidence).sum(axis=2)) - evidence[:, rows, truth]) @ counts + 1
    leaning = defaults / alone
    leaning *= defaults.sum() / leaning.sum()
    rates = np.log([_SWITCHING / (1 - _SWITCHING), _PERSISTENCE / (1 - _PERSISTENCE)])
    # A point is: each weight's log factor, one common to them all, the biases, the two rates.
    first = np.r_[np.zeros(forms + 1 + faulty.shape[1]), rates]
    # 1 / prior variance. Persistence is held tight: left free, it accumulates a run's offset.
    stiffness = np.r_[np.ones(forms), 0.3, np.full(faulty.shape[1], 10.0), 0.2, 30.0]

    def run(point: Floats) -> tuple[Calibration, Floats, Floats, Floats]:
        weights = leaning * np.exp((point[:forms] + point[forms]).clip(max=6))
        biases = point[forms + 1 : -2]
        switching, persistence = (1 / (1 + np.exp(-point[-2:].clip(-12, 12)))).tolist()
        logits = (weights @ flat).reshape(steps, -1) + faulty @ biases
        each = np.where(starts, 1, switching)
        beliefs = carry(logits, each, np.full(steps, persistence), prior, prior)
        return Calibration(weights, biases, switching, persistence), each, *beliefs

    def loss(point: Floats) -> tuple[float, Floats]:
        fitted, each, after, before = run(point)
        errors = after * counts[:, None]
        errors[rows, truth] -= counts
        reach = (fitted.persistence * (1 - each))[:, None] / before
        _carry_back(errors, after, reach)
        by_switching = np.vdot(errors[1:] * reach[1:], prior - after[:-1]) * fitted.switching
        by_persistence = np.vdot(errors, np.log(before)) * fitted.persistence
        by_weight = fitted.weights * (flat @ errors.ravel())
        gradient = np.r_[
            by_weight,
            by_weight.sum(),
            errors.sum(axis=0) @ faulty,
            by_switching,
            by_persistence * (1 - fitted.persistence),
        ]
        pull = stiffness * (point - first)
        return pull @ (point - first) / 2 - counts @ np.log(after[rows, truth]), gradient + pull

    fitted, _, after, _ = run(_minimise(loss, first))
    return fitted, after


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], point: Floats) -> Floats:
    from scipy.optimize import minimize  # here, as diagnosing alone need not load SciPy

    options = {"maxiter": 80, "ftol": _TOLERANCE}
    return np.asarray(minimize(loss, point, jac=True, method="L-BFGS-B", options=options).x)
