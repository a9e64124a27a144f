"""Belief in each cause, step by step: the shifts' filters and the weighing of causes, joined."""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, inner_kernel, kernel
from benchwatch_bn.diagnosis.combining import MOST_COINCIDING, Weighed, combinations, room
from benchwatch_bn.diagnosis.jumps import ESTIMATE, MEAN, VARIANCE, follow_shift
from benchwatch_bn.diagnosis.shifts import (
    DOUBT,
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
from benchwatch_bn.diagnosis.weighing import JUMP_CHANCE, Causes

_LOG_ONSET = -10.0  # the log chance of an onset in a step
_SHIFTED = 0.004  # the chance that an onset shifts a sensor, for each factor of e in size
_NEGLIGIBLE = 6.0  # nats by which an onset may trail the best and still be weighed
# A sure cause outlasts an onset at these odds. A doubtful one loses, or it would gain with each.
_BELIEVED, _LASTING = 0.05, 2.0
_YOUNG = 32  # steps of an onset
# Steps between weighings: a quarter of the likeliest onset's age, within these bounds.
_QUICK_PACE, _SLOW_PACE = 2, 12
_SURE, _SURE_FOR = 0.99, 32  # a cause that has been so sure for so many steps is weighed slowly


class Steps(NamedTuple):
    departures: Floats  # [step, sensor]
    scales: Floats  # [step, sensor, part]; as `Noise.scales` gives them
    support: Floats  # [step, cause]; the nats that tilts add
    starts: Flags


class Beliefs(NamedTuple):
    causes: Floats  # [step, cause]; that it holds
    alone: Floats  # [step, cause + 1]; that it holds and no other does. The last is health
    unknown: Floats  # [step]; that a cause holds which is no named fault
    leaders: Ints  # [step, member]; the likeliest combination
    shifts: Floats  # [step, row, sensor]; under the likeliest onset, with the rows of `jumps`

    def take(self, rows: Flags | Ints | int) -> "Beliefs":
        return Beliefs._make(part[rows] for part in self)


class FilterState(NamedTuple):
    onsets: Onsets
    ranks: Floats  # [onset]; log posteriors, if each sensor may shift on its own
    shifts: Floats  # [onset, row, sensor]
    shifted: Floats  # [onset, sensor]; the chance that the shift is not 0
    priors: Floats  # [onset, cause]
    opening: Floats  # [cause]; the belief with which the next run starts
    latest: Beliefs  # of one step
    health: Floats  # [1]; the moving average of the belief in it
    waited: Ints  # [2]; steps since the last weighing, and since no cause was sure


def fresh_state(causes: Causes) -> FilterState:
    count, sensors = causes.kinds.shape
    return FilterState(
        onsets=no_onsets(sensors),
        ranks=np.full(ONSETS, -np.inf),
        shifts=np.zeros((ONSETS, MEAN + 1, sensors)),
        shifted=np.zeros((ONSETS, sensors)),
        priors=np.zeros((ONSETS, count)),
        opening=np.zeros(count),
        latest=_blank(causes, 1),
        health=np.zeros(1),
        waited=np.zeros(2, np.int64),
    )


def believe(
    causes: Causes, graph: Graph, state: FilterState, steps: Steps, weighs: bool
) -> Beliefs:
    """`state` is moved on. Unless it `weighs`, only the shifts are filled in."""
    beliefs, sensors = _blank(causes, len(steps.starts)), len(graph.order)
    work = np.zeros((6, max(sensors, SHIFT + 1)))
    _believe(causes, graph, state, steps, beliefs, room(sensors), work, weighs)
    return beliefs


def weigh_shifts(causes: Causes, graph: Graph, shifts: Floats, missing: Flags) -> Floats:
    """[step, cause]: belief from each step's [row, sensor] shifts alone."""
    beliefs, weighed = np.zeros((len(missing), len(causes.priors) + 1)), room(len(graph.order))
    for belief, own, gaps in zip(beliefs, shifts, missing, strict=True):
        count = combinations(causes, graph, causes.priors, own, gaps, weighed)
        weights = np.exp(weighed.scores[:count] - weighed.scores[:count].max())
        np.add.at(belief, weighed.members[:count], weights[:, None] / weights.sum())
    return beliefs[:, :-1]


def _blank(causes: Causes, steps: int) -> Beliefs:
    count, sensors = causes.kinds.shape
    each, alone = np.zeros((steps, count)), np.zeros((steps, count + 1))
    leaders, shifts = np.full((steps, MOST_COINCIDING), -1), np.zeros((steps, MEAN + 1, sensors))
    return Beliefs(each, alone, np.zeros(steps), leaders, shifts)


@kernel
def _believe(
    causes: Causes,
    graph: Graph,
    state: FilterState,
    steps: Steps,
    beliefs: Beliefs,
    weighed: Weighed,
    work: Floats,
    weighs: bool,
) -> None:
    onsets, ranks, latest = state.onsets, state.ranks, state.latest
    for step in range(len(steps.starts)):
        departures, scales, before = steps.departures[step], steps.scales[step], np.argmax(ranks)
        if steps.starts[step] or ranks[before] == -np.inf:
            _begin(causes, state)
        else:
            _branch(causes, state, int(before))
        for onset in range(ONSETS):
            ranks[onset] = -np.inf
            if onsets.likelihoods[onset] > -np.inf:
                update(onsets, onset, graph, departures, scales, work)
                ranks[onset] = onsets.likelihoods[onset] + _rank(causes, state, onset, scales)
        best = np.argmax(ranks)
        top = ranks[best]
        for onset in range(ONSETS):
            onsets.likelihoods[onset] -= top
            ranks[onset] -= top
        if weighs and _is_due(state, onsets.ages[best]):
            _weigh_onsets(causes, graph, state, np.isnan(departures), steps.support[step], weighed)
        state.health[0] += (latest.alone[0, -1] - state.health[0]) / SPAN
        _copy(latest.causes[0], beliefs.causes[step])
        _copy(latest.alone[0], beliefs.alone[step])
        _copy(state.shifts[best].ravel(), beliefs.shifts[step].ravel())
        beliefs.unknown[step] = latest.unknown[0]
        for place in range(MOST_COINCIDING):
            beliefs.leaders[step, place] = latest.leaders[0, place]


@inner_kernel
def _is_due(state: FilterState, age: int) -> bool:
    leader = state.latest.leaders[0, 0]
    is_sure = leader >= 0 and state.latest.causes[0, leader] > _SURE
    state.waited[0], state.waited[1] = state.waited[0] + 1, (state.waited[1] + 1) * is_sure
    pace = _SLOW_PACE if state.waited[1] > _SURE_FOR else max(age // 4, _QUICK_PACE)
    return bool(state.waited[0] >= min(pace, _SLOW_PACE))


@inner_kernel
def _copy(source: Floats, target: Floats) -> None:
    """Assigning to a slice takes numba seconds to compile."""
    for place in range(len(source)):
        target[place] = source[place]


@kernel
def _begin(causes: Causes, state: FilterState) -> None:
    begin_run(state.onsets)
    state.shifts.fill(0.0)
    state.health[0], state.waited[0], state.waited[1] = 0.0, _SLOW_PACE, 0
    for cause in range(len(causes.priors)):
        state.priors[0, cause] = _prior(causes.priors[cause], state.opening[cause])
        state.opening[cause] = 0.0


@inner_kernel
def _branch(causes: Causes, state: FilterState, best: int) -> None:
    """Open an onset at this step, after the likeliest one."""
    new = spare_onset(state.onsets, state.ranks, best)
    shifted = state.shifted[new]
    _copy(state.shifted[best], shifted)
    for row in range(MEAN + 1):
        _copy(state.shifts[best, row], state.shifts[new, row])
    for cause in range(len(causes.priors)):
        belief = state.latest.causes[0, cause]
        state.priors[new, cause] = _prior(causes.priors[cause], belief)
        for sensor in range(len(shifted) if belief > _BELIEVED else 0):
            if causes.kinds[cause, sensor]:
                shifted[sensor] = min(shifted[sensor] + belief, 1.0)
    begin_onset(state.onsets, best, new, shifted)
    state.onsets.likelihoods[new] = state.ranks[best] + _LOG_ONSET


@kernel
def _prior(fresh: float, belief: float) -> float:
    return max(fresh, np.log(_LASTING * belief**2)) if belief > _BELIEVED else fresh


@inner_kernel
def _rank(causes: Causes, state: FilterState, onset: int, scales: Floats) -> float:
    """The log evidence of an onset's shifts, if each sensor may shift on its own by any amount."""
    onsets, shifts, wander, total = state.onsets, state.shifts[onset], causes.wander, 0.0
    for sensor in range(len(wander)):
        square = onsets.means[onset, sensor, SHIFT] ** 2
        variance = shifts[VARIANCE, sensor] = onsets.covariances[onset, sensor, SHIFT, SHIFT]
        shifts[ESTIMATE, sensor] = visible_shift(onsets.means[onset, sensor], scales[sensor])
        follow_shift(
            shifts, sensor, onsets.ages[onset] < _YOUNG, scales[sensor, DOUBT], causes.jumps
        )
        wider = variance + wander[sensor] ** 2
        still = (1 - JUMP_CHANCE) * np.exp(-square / (2 * variance)) / np.sqrt(variance)
        jumped = JUMP_CHANCE * np.exp(-square / (2 * wider)) / np.sqrt(wider)
        moved = _SHIFTED / np.sqrt(square + wider)
        # A jump that is lost in the estimate's own noise is as good as none.
        whole = still + jumped + moved
        state.shifted[onset, sensor] = (moved + jumped * (1 - variance / wider)) / whole
        total += np.log(whole)
    return float(total + len(wander) * np.log(FLAT) / 2)


@kernel
def _weigh_onsets(
    causes: Causes,
    graph: Graph,
    state: FilterState,
    missing: Flags,
    support: Floats,
    weighed: Weighed,
) -> None:
    latest, top, total, state.waited[0] = state.latest, -np.inf, 0.0, 0
    _scale(latest, 0.0)
    for onset in range(ONSETS):
        if state.ranks[onset] < -_NEGLIGIBLE:
            continue
        # A tilt takes a while to show, so it counts as far as health has lately been ruled out.
        priors = state.priors[onset] + support * (1 - state.health[0])
        count = combinations(causes, graph, priors, state.shifts[onset], missing, weighed)
        for place in range(count):
            score, members = (
                weighed.scores[place] + state.onsets.likelihoods[onset],
                weighed.members[place],
            )
            if score > top:
                _scale(latest, np.exp(top - score))
                top, total = score, total * np.exp(top - score)
                for member in range(MOST_COINCIDING):
                    latest.leaders[0, member] = members[member]
            weight, unknown = np.exp(score - top), False
            for cause in members:
                if cause >= 0:
                    latest.causes[0, cause] += weight
                    unknown = unknown or causes.unknown[cause]
            latest.alone[0, members[0]] += weight * (members[1] < 0)
            latest.unknown[0] += weight * unknown
            total += weight
    _scale(latest, 1 / total)


@inner_kernel
def _scale(step: Beliefs, factor: float) -> None:
    step.unknown[0] *= factor
    step.alone[0, -1] *= factor
    for cause in range(step.causes.shape[1]):
        step.causes[0, cause] *= factor
        step.alone[0, cause] *= factor
