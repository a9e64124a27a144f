"""How far each sensor has shifted, and since when: Kalman filters for a few likely onsets.

A sensor's *residual* is its departure less what its parents' departures explain:

    residual = wander over 6, 50 and 400 steps + the level of this run + shift + noise

The shift is constant from an onset, but for a drift in proportion to its size.
Every step may be an onset (Adams and MacKay 2007), and the likeliest few are kept. A filter takes
the shift's prior as flat, so its estimate is a likelihood, by which any cause can be weighed.
"""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats, Ints, inner_kernel, kernel

SPANS = np.array([6.0, 50, 400, 20_000])  # steps; the last part is the level
SHIFT = len(SPANS)  # its place in a filter's state
ONSETS = 4
FLAT = 1e9  # the variance of a shift that no reading has shown
TAILS = 5.0  # degrees of freedom of the noise
_OUTLOOK, _USUAL_SURPRISE = 3.0, 2.0  # steps; nats
_REACH = 2.0  # standard deviations
_CAUTION = 3.0  # in taking a shift for 0 that may not be
_DRIFT = 2e-5  # a step, as a share of the shift's square

# A step's scales, by sensor, are a standard deviation for each span and then these: that of the
# white noise; the share of the slow wander that outlasts the step; the share by which a shift's
# square may drift in it; and the variance of the map's error.
WHITE, KEPT, DRIFT, DOUBT = range(SHIFT, SHIFT + 4)


class Graph(NamedTuple):
    """The edges between departures. Parents come before their children in `order`."""

    order: Ints  # [sensor]
    bounds: Ints  # [sensor + 1]; a sensor's edges in `parents` and `weights`
    parents: Ints
    weights: Floats


class Onsets(NamedTuple):
    """By onset. The filters' states are in standard deviations, but for the shift."""

    means: Floats  # [onset, sensor, state]
    covariances: Floats  # [onset, sensor, state, state]
    likelihoods: Floats  # [onset]; logarithms, and -inf for a free place
    ages: Ints
    surprises: Floats  # [onset]; the nats that its worst sensor cost in the last step


def no_onsets(sensors: int) -> Onsets:
    shape = ONSETS, sensors, SHIFT + 1
    return Onsets(
        np.zeros(shape),
        np.zeros((*shape, SHIFT + 1)),
        np.full(ONSETS, -np.inf),
        np.zeros(ONSETS, np.int64),
        np.zeros(ONSETS),
    )


@kernel
def begin_run(onsets: Onsets) -> None:
    onsets.likelihoods.fill(-np.inf)
    onsets.means.fill(0.0)
    onsets.covariances.fill(0.0)
    onsets.likelihoods[0], onsets.ages[0] = 0.0, 0
    for sensor in range(onsets.means.shape[1]):
        for state in range(SHIFT + 1):
            onsets.covariances[0, sensor, state, state] = FLAT if state == SHIFT else 1.0


@inner_kernel
def begin_onset(onsets: Onsets, old: int, new: int, shifted: Floats) -> None:
    """Go on from `old` with shifts unknown. `shifted` is each one's chance of not having been 0."""
    means, covariances = onsets.means, onsets.covariances
    for sensor in range(len(shifted)):
        chance, shift = shifted[sensor], means[old, sensor, SHIFT]
        variance = covariances[old, sensor, SHIFT, SHIFT]
        # As if the old shift had been measured as 0, the more exactly the likelier that was.
        firmness = (1 - chance) / (
            (1 - chance) * variance + _CAUTION * chance * (shift**2 + variance)
        )
        for a in range(SHIFT):
            link = covariances[old, sensor, a, SHIFT]
            means[new, sensor, a] = means[old, sensor, a] - firmness * shift * link
            covariances[new, sensor, a, SHIFT] = covariances[new, sensor, SHIFT, a] = 0.0
            for b in range(SHIFT):
                covariances[new, sensor, a, b] = (
                    covariances[old, sensor, a, b]
                    - firmness * link * covariances[old, sensor, b, SHIFT]
                )
        means[new, sensor, SHIFT] = chance * shift
        covariances[new, sensor, SHIFT, SHIFT] = FLAT
    onsets.ages[new] = 0


@inner_kernel
def update(
    onsets: Onsets, onset: int, graph: Graph, departures: Floats, scales: Floats, work: Floats
) -> None:
    """Take in one step. `scales` is [sensor, part], as `Noise.scales` gives them.

    A missing departure is replaced by its prediction, whose error widens its children's bands.
    """
    means, covariances = onsets.means, onsets.covariances
    order, bounds, parents, weights = graph
    decay, reach, gain = work[0], work[1], work[2]
    filled, rough, lasting = work[3], work[4], work[5]
    total, worst = 0.0, 1.0
    for sensor in order:
        explained, noise, unsure = 0.0, scales[sensor, WHITE] ** 2, 0.0
        for edge in range(bounds[sensor], bounds[sensor + 1]):
            parent, weight = parents[edge], weights[edge]
            explained += weight * filled[parent]
            noise += weight**2 * rough[parent]
            unsure += weight**2 * lasting[parent]
        stationary = unsure
        for a in range(SHIFT):
            decay[a], reach[a] = 1 - 1 / SPANS[a], scales[sensor, a]
            stationary += reach[a] ** 2
        decay[2] = scales[sensor, KEPT]
        decay[SHIFT] = reach[SHIFT] = 1.0
        if unsure:
            reach[1] = np.sqrt(reach[1] ** 2 + unsure)
        clear = means[onset, sensor, SHIFT] ** 2 - 9 * covariances[onset, sensor, SHIFT, SHIFT]
        drift = max(clear, 0.0) * (_DRIFT + scales[sensor, DRIFT])
        predicted, variance = explained, 0.0
        for a in range(SHIFT + 1):
            means[onset, sensor, a] *= decay[a]
            predicted += reach[a] * means[onset, sensor, a]
            gain[a] = 0.0
            for b in range(SHIFT + 1):
                entry = covariances[onset, sensor, a, b] * decay[a] * decay[b]
                if a == b:
                    entry += drift if a == SHIFT else 1 - decay[a] ** 2
                covariances[onset, sensor, a, b] = entry
                gain[a] += entry * reach[b]
            variance += reach[a] * gain[a]
        if np.isnan(departures[sensor]):
            filled[sensor], rough[sensor] = predicted, noise
            lasting[sensor] = min(variance + unsure, stationary)
            continue
        filled[sensor], rough[sensor], lasting[sensor] = departures[sensor], 0.0, 0.0
        error, variance = departures[sensor] - predicted, max(variance, 0.0) + noise
        surprise = 1 + error**2 / (TAILS * variance)
        total -= np.log(variance * surprise**6) / 2  # Student's t; the power is TAILS + 1
        worst = max(worst, surprise)
        share = 1 / (variance * max(1.0, surprise * TAILS / (TAILS + 1)))
        for a in range(SHIFT + 1):
            means[onset, sensor, a] += gain[a] * share * error
            for b in range(SHIFT + 1):
                covariances[onset, sensor, a, b] -= gain[a] * gain[b] * share
    onsets.likelihoods[onset] += total
    onsets.surprises[onset] = 3 * np.log(worst)
    onsets.ages[onset] += 1


@inner_kernel
def visible_shift(state: Floats, scales: Floats) -> float:
    """The estimated shift, set against the wander that the filter holds beside it.

    A healthy jump that ebbs slowly leaves a shift and a wander that cancel, which is no shift.
    A ramp can be taken for wander step by step, and what lies beyond wander's reach is a shift.
    """
    wander = variance = 0.0
    for part in range(1, SHIFT):
        wander, variance = wander + scales[part] * state[part], variance + scales[part] ** 2
    reach = _REACH * np.sqrt(variance)
    shift = state[SHIFT] + wander - min(max(wander, -reach), reach)
    hidden = min(max(-np.sign(shift) * wander, 0.0), reach, abs(shift))
    return float(shift - np.sign(shift) * hidden)


@inner_kernel
def spare_onset(onsets: Onsets, scores: Floats, best: int) -> int:
    """The place to reuse: one whose onset is nearly that of a likelier one, or else the least.

    A surprise counts as if it went on, or a new onset would be dropped before it could gain.
    """
    ages, spare, lowest = onsets.ages, 0, np.inf
    for onset in range(len(scores)):
        score = scores[onset] - _OUTLOOK * max(onsets.surprises[onset] - _USUAL_SURPRISE, 0.0)
        for other in range(len(scores)):
            near = 3 * min(ages[onset], ages[other]) > 2 * max(ages[onset], ages[other])
            if near and scores[other] > scores[onset]:
                score = scores[onset] - 1e6
        if score < lowest and onset != best:
            spare, lowest = onset, score
    return spare
