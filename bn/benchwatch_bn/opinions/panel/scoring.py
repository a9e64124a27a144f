"""What is fitted on held-out steps (filters and weights), and the figures that compare them."""

import numpy as np
from scipy.optimize import minimize

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.folds import conditions_of
from benchwatch_bn.opinions.methods.validation import TEMPERATURES, fit_temperature, log_loss
from benchwatch_bn.opinions.panel.opinion import Filter
from benchwatch_bn.opinions.predictors import LEAST_PROBABILITY

_TOLL = 0.01  # nats a step that all the weight must gain, so that chance buys none
_LEAST_GAIN = 0.005  # beyond the toll; any weight can hold back an alarm, so it must be worth it
_LEAST_WEIGHT = 0.01
_MOST_WEIGHT = 0.5  # of all opinions: they may temper the network, but not outvote it
_EVENNESS = 0.2  # a ridge, as a share of the loss: few runs cannot tell near equals apart
_LEAST_RUNS = 3  # so that with one held out, both sides have still seen runs differ
_BINS = 10


def fit_filter(scores: Floats, y: Ints) -> Filter:
    """The filter with the least log-loss.

    The runs are joined end to end: if every run held one state, a filter that never changes its
    mind would otherwise look best.
    """
    starts, classes = np.zeros(len(y), bool), scores.shape[1]

    def unpack(point: Floats) -> Filter:
        temperature, switching, fading = np.exp(point).tolist()
        return Filter(temperature, switching, 1 - fading)

    def loss(point: Floats) -> float:
        beliefs = unpack(point).run(scores, starts, np.full(classes, 1 / classes))
        return float(np.log(log_loss(beliefs, y) + 1e-3))

    start = np.log([min(2 * fit_temperature(scores, y), TEMPERATURES[1]), 0.01, 0.3])
    bounds = np.log([(TEMPERATURES[0], 10 * TEMPERATURES[1]), (1e-3, 1), (0.01, 1)])
    return unpack(minimize(loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-4).x)


def across_runs(faults: Ints, runs: Ints, folds: Ints) -> Flags:
    """[step]: whether its run was held out whole, among enough runs of its condition."""
    steps = np.column_stack([conditions_of(faults)[1], runs])
    episodes, episode = np.unique(steps, axis=0, return_inverse=True)
    is_whole = np.bincount(np.unique(np.c_[episode, folds], axis=0)[:, 0]) == 1
    return np.asarray(is_whole[episode] & (np.bincount(episodes[:, 0]) >= _LEAST_RUNS)[steps[:, 0]])


def fit_weights(network: Floats, opinions: Floats, truth: Ints, credited: Flags) -> Floats:
    """The opinions' weights with the least log-loss. `truth` is [step, fault], a state's column.

    Outside the `credited` steps an opinion can only lose: it may merely have recognised the run.
    """
    steps = np.arange(len(truth))[:, None]
    network, opinions = network[steps, truth], opinions[:, steps, truth]
    shifts = np.nan_to_num(opinions - network)
    shifts = np.where(credited[:, None], shifts, shifts.clip(max=0)).reshape(len(opinions), -1)

    ridge = -_EVENNESS * np.log(network + LEAST_PROBABILITY).sum() / len(truth)

    def loss(weights: Floats) -> tuple[float, Floats]:
        pooled = np.maximum(network.ravel() + weights @ shifts, 0) + LEAST_PROBABILITY
        value = weights @ (_TOLL + ridge * weights) - np.log(pooled).sum() / len(truth)
        return value, _TOLL + 2 * ridge * weights - shifts @ (1 / pooled) / len(truth)

    count = len(opinions)
    capped = {"type": "ineq", "fun": lambda weights: _MOST_WEIGHT - weights.sum()}
    start, bounds = np.full(count, 0.2 / count), [(0, _MOST_WEIGHT)] * count
    best = minimize(loss, start, jac=True, bounds=bounds, constraints=capped, tol=1e-9)
    worthwhile = best.fun < loss(np.zeros(count))[0] - _LEAST_GAIN
    return np.where(worthwhile & (best.x >= _LEAST_WEIGHT), best.x, 0)


def figures(probabilities: Floats, truth: Ints, firsts: Ints) -> tuple[float, float, float, float]:
    """Accuracy, log-loss, calibration error and share answered. `firsts`: each fault's column."""
    answered = ~np.isnan(probabilities[:, 0])
    if not answered.any():
        return np.nan, np.nan, np.nan, 0.0
    given = np.take_along_axis(probabilities[answered], truth[answered], axis=1)
    confidence = np.maximum.reduceat(probabilities[answered], firsts, axis=1)
    likeliest = [part.argmax(axis=1) for part in np.split(probabilities[answered], firsts[1:], 1)]
    right = np.transpose(likeliest) + firsts == truth[answered]
    loss = -np.log(np.maximum(given, 1e-15)).sum(axis=1).mean()
    return right.all(axis=1).mean(), loss, calibration_error(confidence, right), answered.mean()


def calibration_error(confidence: Floats, right: Flags) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(np.int64).ravel()
    return float(np.abs(np.bincount(bins, (confidence - right).ravel())).sum() / len(bins))
