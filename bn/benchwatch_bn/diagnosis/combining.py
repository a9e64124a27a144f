"""Which causes may hold together: combinations grown from the likeliest, one cause at a time."""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, inner_kernel, kernel
from benchwatch_bn.diagnosis.shifts import Graph
from benchwatch_bn.diagnosis.weighing import Causes, Workspace, strain, weigh, workspace

MOST_COINCIDING = 5
_MOST_STRAINED = 3  # sensors that are tried as causes of their own
_WORTH_GROWING = 4.0  # nats below the best with as many causes, or with one less
_BASES, _REACH, _KEPT = 3, 12.0, 512  # combinations grown at a time; nats below the best; room
_HEALTH, _BASE, _TRIAL = range(3)  # the rows of the workspace


class Weighed(NamedTuple):
    """Room for the combinations of one step."""

    members: Ints  # [combination, MOST_COINCIDING]; -1 where there are fewer
    scores: Floats
    work: Workspace


def room(sensors: int) -> Weighed:
    members = np.empty((_KEPT, MOST_COINCIDING), np.int64)
    return Weighed(members, np.empty(_KEPT), workspace(_TRIAL + 1, sensors))


@kernel
def combinations(
    causes: Causes, graph: Graph, priors: Floats, shifts: Floats, missing: Flags, weighed: Weighed
) -> int:
    """Fill `weighed` with the likely combinations and their log posteriors; returns their number.

    Health is the first. `shifts` is [row, sensor], with the rows of `jumps`.
    """
    (members, scores, work), strained = weighed, np.empty(len(missing), np.bool_)
    # As variables, or numba would compile `weigh` anew for each pair of constants.
    health, base_row, trial = np.array([_HEALTH, _BASE, _TRIAL])
    members[0].fill(-1)
    scores[0] = weigh(causes, graph, members[0], shifts, missing, work, health, health)
    first, count, last = health, health + 1, -np.inf
    for depth in range(MOST_COINCIDING):
        grown, end, floor = np.inf, count, -np.inf
        for turn in range(_BASES):
            base = _next_best(weighed, first, end, grown, len(priors) - 1)
            if base < 0 or scores[base] < last - _WORTH_GROWING:
                break
            grown = scores[base]
            if turn == 0:
                last, floor = grown, grown - _REACH
            prior = grown - weigh(
                causes, graph, members[base], shifts, missing, work, base_row, health
            )
            _mark_strained(graph, shifts, work.rows[base_row], strained)
            for cause in range(len(priors)):
                if count == len(scores) or not _may_join(causes, cause, members[base], strained):
                    continue
                _join(members[base], depth, cause, members[count])
                if not _is_among(members, end, count):
                    score = weigh(
                        causes, graph, members[count], shifts, missing, work, trial, base_row
                    )
                    scores[count] = score = score + prior + priors[cause]
                    floor = max(floor, score - _REACH)
                    count += score > floor
        first = end
    return int(count)


@inner_kernel
def _next_best(weighed: Weighed, first: int, end: int, below: float, many: int) -> int:
    """Or -1. The cause `many` moves any sensors at all, so nothing is added to it."""
    best, top = -1, -np.inf
    for place in range(first, end):
        is_open = top < weighed.scores[place] < below
        for member in weighed.members[place]:
            is_open = is_open and member < many
        if is_open:
            best, top = place, weighed.scores[place]
    return best


@inner_kernel
def _mark_strained(graph: Graph, shifts: Floats, base: Floats, strained: Flags) -> None:
    """The sensors that the base leaves furthest from what it expects, and their parents."""
    for i in graph.order:
        strained[i] = False
    ceiling = np.inf
    for _ in range(_MOST_STRAINED):
        worst, top = -1, 6.0
        for i in graph.order:
            own = strain(shifts, base, i)
            if top < own < ceiling:
                worst, top = i, own
        if worst < 0:
            break
        strained[worst], ceiling = True, top
        for edge in range(graph.bounds[worst], graph.bounds[worst + 1]):
            strained[graph.parents[edge]] = True


@inner_kernel
def _may_join(causes: Causes, cause: int, members: Ints, strained: Flags) -> bool:
    """More than two sensors that are off on their own are the cause that moves many."""
    unknown = 0
    for member in members:
        if member >= 0 and causes.clashes[member, cause]:
            return False
        unknown += member >= 0 and causes.unknown[member]
    if not causes.unknown[cause]:
        return True
    for i in range(len(strained) if unknown < 2 else 0):
        if strained[i] and causes.kinds[cause, i]:
            return True
    return False


@inner_kernel
def _join(base: Ints, size: int, cause: int, joined: Ints) -> None:
    """In ascending order, so that equal combinations look alike."""
    for place in range(size, len(joined)):
        joined[place] = -1
    for place in range(size):
        joined[place], cause = min(base[place], cause), max(base[place], cause)
    joined[size] = cause


@inner_kernel
def _is_among(members: Ints, first: int, last: int) -> bool:
    for other in range(first, last):
        same = True
        for place in range(MOST_COINCIDING):
            same = same and members[other, place] == members[last, place]
        if same:
            return True
    return False
