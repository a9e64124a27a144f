"""Belief in each cause, step by step: the shifts' filters and the weighing of causes, joined."""

import math
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, kernel
from benchwatch_bn.diagnosis.shifts import (
    FLAT,
    ONSETS,
    SHIFT,
    Graph,
    Onsets,
    begin_onset,
    begin_run,
    no_onsets,
    spare_onset,
    update,
    visible_shift,
)
from benchwatch_bn.diagnosis.tilts import SPAN
from benchwatch_bn.diagnosis.weighing import JUMP_CHANCE, Causes, Weighed, combinations, room

_SHIFTED = 0.003  # the chance that an onset shifts any one sensor, for ranking onsets
_NEGLIGIBLE = 7.0  # nats by which an onset may trail the best and still be weighed
_BELIEVED, _LASTING = 0.05, 2.0  # the odds that a cause which is believed outlasts an onset
_ALIKE = 0.6
_GLITCH = 3.0
_YOUNG, _PACE = 32, 8  # steps; under an onset older than the first, causes are weighed this seldom


class Beliefs(NamedTuple):
    """By step."""

    causes: Floats  # [step, cause]; that it holds
    alone: Floats  # [step, cause + 1]; that it holds and no other fault does. The last is health
    unknown: Floats  # that a cause holds which is no named fault
    leaders: Ints  # [step, member]; the likeliest combination
    shifts: Floats  # [step, (estimate, variance, jump variance), sensor]; under the likeliest onset
    lasted: Floats  # [step, sensor]; steps for which the shift has been much as it is

    def take(self, rows: Flags | Ints | int) -> "Beliefs":
        return Beliefs(*(part[rows] for part in self))


class FilterState(NamedTuple):
    onsets: Onsets
    priors: Floats  # [onset, cause]
    opening: Floats  # [cause]; the belief with which the next run starts
    ranks: Floats  # [onset]
    shifted: Floats  # [onset, sensor]
    latest: Beliefs  # of one step
    lately: Floats  # [1]; the moving average of the belief in health
    lasting: Floats  # [onset, (steps, mean, jump variance), sensor]; of the shift, since it was last unlike now


def fresh_state(causes: Causes) -> FilterState:
    count, sensors = causes.kinds.shape
    ranks, shifted = np.full(ONSETS, -np.inf), np.zeros((ONSETS, sensors))
    return FilterState(
        no_onsets(sensors),
        np.zeros((ONSETS, count)),
        np.zeros(count),
        ranks,
        shifted,
        _blank(causes, 1),
        np.zeros(1),
        np.zeros((ONSETS, 4, sensors)),
    )


def believe(
    causes: Causes,
    graph: Graph,
    state: FilterState,
    departures: Floats,
    scales: Floats,
    support: Floats,
    starts: Flags,
    weighs: bool,
) -> Beliefs:
    """The next steps. `state` is moved on."""
    beliefs, sensors = _blank(causes, len(starts)), len(graph.order)
    work = np.zeros((6, max(sensors, SHIFT + 1)))
    _believe(
        causes,
        graph,
        state,
        departures,
        scales,
        support,
        starts,
        beliefs,
        room(sensors),
        work,
        weighs,
    )
    return beliefs


def weigh_shifts(causes: Causes, graph: Graph, steps: Beliefs, missing: Flags) -> Floats:
    """[step, cause]: belief from each step's estimated shifts alone."""
    beliefs, weighed = np.zeros((len(missing), len(causes.priors) + 1)), room(len(graph.order))
    octaves = np.minimum(np.log2(steps.lasted).astype(int), causes.jumps.shape[1] - 1)
    for belief, shifts, octave, gaps in zip(
        beliefs, steps.shifts.copy(), octaves, missing, strict=True
    ):
        shifts[2] = causes.jumps[np.arange(len(octave)), octave]
        count = combinations(causes, graph, causes.priors, shifts, gaps, weighed)
        weights = np.exp(weighed.scores[:count] - weighed.scores[:count].max())
        np.add.at(belief, weighed.members[:count], weights[:, None] / weights.sum())
    return beliefs[:, :-1]


def _blank(causes: Causes, steps: int) -> Beliefs:
    count, sensors = causes.kinds.shape
    return Beliefs(
        np.zeros((steps, count)),
        np.zeros((steps, count + 1)),
        np.zeros(steps),
        np.full((steps, room(0).members.shape[1]), -1),
        np.zeros((steps, 3, sensors)),
        np.zeros((steps, sensors)),
    )


@kernel
def _believe(
    causes: Causes,
    graph: Graph,
    state: FilterState,
    departures: Floats,
    scales: Floats,
    support: Floats,
    starts: Flags,
    beliefs: Beliefs,
    weighed: Weighed,
    work: Floats,
    weighs: bool,
) -> None:
    onsets, ranks, latest = state.onsets, state.ranks, state.latest
    for step in range(len(starts)):
        before = int(np.argmax(ranks))
        if starts[step] or ranks[before] == -np.inf:
            begin_run(onsets)
            state.lasting[0] = state.lately[0] = 0.0
            for cause in range(len(causes.priors)):
                state.priors[0, cause] = _prior(causes.priors[cause], state.opening[cause])
                state.opening[cause] = 0.0
        else:
            _branch(causes, state, before)
        for onset in range(ONSETS):
            ranks[onset] = -np.inf
            if onsets.likelihoods[onset] > -np.inf:
                update(onsets, onset, graph, departures[step], scales[step], work)
                ranks[onset] = onsets.likelihoods[onset] + _rank(causes, state, onset, scales[step])
        best = int(np.argmax(ranks))
        top = ranks[best]
        for onset in range(ONSETS):
            onsets.likelihoods[onset] -= top
            ranks[onset] -= top
        if weighs and (
            best != before or onsets.ages[best] < _YOUNG or onsets.ages[best] % _PACE == 0
        ):
            _weigh_onsets(causes, graph, state, np.isnan(departures[step]), support[step], weighed)
        state.lately[0] += (latest.alone[0, -1] - state.lately[0]) / SPAN
        for cause in range(len(causes.priors)):
            beliefs.causes[step, cause] = latest.causes[0, cause]
        for cause in range(len(causes.priors) + 1):
            beliefs.alone[step, cause] = latest.alone[0, cause]
        for place in range(latest.leaders.shape[1]):
            beliefs.leaders[step, place] = latest.leaders[0, place]
        beliefs.unknown[step] = latest.unknown[0]
        for sensor in graph.order:
            beliefs.shifts[step, 0, sensor] = state.lasting[best, 3, sensor]
            beliefs.shifts[step, 1, sensor] = onsets.covariances[best, sensor, SHIFT, SHIFT]
            beliefs.shifts[step, 2, sensor] = state.lasting[best, 2, sensor]
            beliefs.lasted[step, sensor] = state.lasting[best, 0, sensor]


@kernel
def _branch(causes: Causes, state: FilterState, best: int) -> None:
    """Open an onset at this step, after the likeliest one."""
    new = spare_onset(state.onsets.ages, state.ranks)
    shifted = state.shifted[new]
    for sensor in range(len(shifted)):
        shifted[sensor] = state.shifted[best, sensor]
        for row in range(2):
            state.lasting[new, row, sensor] = state.lasting[best, row, sensor]
    for cause in range(len(causes.priors)):
        belief = state.latest.causes[0, cause]
        state.priors[new, cause] = _prior(causes.priors[cause], belief)
        if belief > _BELIEVED:
            for sensor in range(len(shifted)):
                if causes.kinds[cause, sensor]:
                    shifted[sensor] = min(shifted[sensor] + belief, 1.0)
    begin_onset(state.onsets, best, new, shifted)
    state.onsets.likelihoods[new] = state.ranks[best] - causes.kn[0]


@kernel
def _prior(fresh: float, belief: float) -> float:
    return max(fresh, np.log(_LASTING * belief)) if belief > _BELIEVED else fresh


@kernel
def _rank(causes: Causes, state: FilterState, onset: int, scales: Floats) -> float:
    """The log evidence of an onset's shifts, if each sensor may shift on its own by any amount."""
    total, lasting, onsets = 0.0, state.lasting, state.onsets
    for sensor in range(len(causes.wander)):
        shift = state.onsets.means[onset, sensor, SHIFT]
        variance = state.onsets.covariances[onset, sensor, SHIFT, SHIFT]
        still = np.exp(-(shift**2) / (2 * variance)) / np.sqrt(variance)
        steps, mean = lasting[onset, 0, sensor], lasting[onset, 1, sensor]
        lasting[onset, 3, sensor] = visible_shift(onsets, onset, sensor, scales, causes.slack)
        # A young estimate is rough, and must differ by more than its noise to count as new.
        alike = abs(shift - mean) < max(
            _ALIKE * abs(mean), 2 * np.sqrt(variance) * (onsets.ages[onset] < _YOUNG)
        )
        steps = steps + 1 if alike else 1.0
        lasting[onset, 0, sensor], lasting[onset, 1, sensor] = (
            steps,
            mean + (shift - mean) / min(steps, 64.0),
        )
        octave = min(math.frexp(steps)[1] - 1, causes.jumps.shape[1] - 1)
        jump = causes.jumps[sensor, octave] + (
            shift**2 * np.exp(-steps / causes.glitch) if steps < 128 else 0
        )
        jump += causes.kn[3] * min(
            causes.kn[5] * variance,
            scales[sensor, SHIFT - 2] ** 2 + scales[sensor, SHIFT - 1] ** 2 - causes.levels[sensor],
        )
        lasting[onset, 2, sensor], chance, wider = (
            jump,
            JUMP_CHANCE,
            variance + causes.wander[sensor] ** 2,
        )
        jumped = chance * np.exp(-(shift**2) / (2 * wider)) / np.sqrt(wider)
        moved = causes.kn[1] * 0.2 / np.sqrt(shift**2 + variance + causes.wander[sensor] ** 2)
        whole = (1 - chance) * still + jumped + moved
        state.shifted[onset, sensor] = (jumped + moved) / whole
        total += np.log(whole)
    return total + len(causes.wander) * np.log(FLAT) / 2


@kernel
def _weigh_onsets(
    causes: Causes,
    graph: Graph,
    state: FilterState,
    missing: Flags,
    support: Floats,
    weighed: Weighed,
) -> None:
    latest, top, total = state.latest, -np.inf, 0.0
    shifts = np.empty((3, len(missing)))
    latest.causes[:], latest.alone[:], latest.unknown[:] = 0.0, 0.0, 0.0
    for onset in range(ONSETS):
        if state.ranks[onset] < -causes.kn[2]:
            continue
        for sensor in range(len(missing)):
            shifts[0, sensor] = state.lasting[onset, 3, sensor]
            shifts[1, sensor] = state.onsets.covariances[onset, sensor, SHIFT, SHIFT]
            shifts[2, sensor] = state.lasting[onset, 2, sensor]
        # A tilt takes a while to show, so it counts as far as health has lately been ruled out.
        priors = state.priors[onset] + support * (1 - state.lately[0])
        count = combinations(causes, graph, priors, shifts, missing, weighed)
        for place in range(count):
            score = weighed.scores[place] + state.onsets.likelihoods[onset]
            if score > top:
                fade, top = np.exp(top - score), score
                latest.causes[0] *= fade
                latest.alone[0] *= fade
                latest.unknown[0] *= fade
                latest.leaders[0], total = weighed.members[place], total * fade
            weight, faults, only, unknown = np.exp(score - top), 0, -1, False
            total += weight
            for cause in weighed.members[place]:
                if cause >= 0:
                    latest.causes[0, cause] += weight
                    faults, only, unknown = faults + 1, cause, unknown or causes.unknown[cause]
            latest.alone[0, only] += weight * (faults <= 1)
            latest.unknown[0] += weight * unknown
    latest.causes[0] /= total
    latest.alone[0] /= total
    latest.unknown[0] /= total
