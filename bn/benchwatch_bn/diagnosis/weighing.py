"""The likelihood of causes, alone and together, given the estimated shifts.

A cause says of each sensor how it moves, as a mixture of Gaussians. One pass down the network
weighs it: each sensor's posterior shift tells its children what to expect (assumed density
filtering). Combinations are grown from the likeliest causes, one cause at a time.
"""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, inner_kernel, kernel
from benchwatch_bn.diagnosis.jumps import ALLOWED, ESTIMATE, VARIANCE
from benchwatch_bn.diagnosis.shifts import Graph

# How a cause moves a sensor: not at all; its residual as cases showed; its reading one way by
# any amount, or by about a stated one; or its reading either way, beyond what parents explain.
STILL, SEEN, SIGNED, STATED, ANY = range(5)
MOST_COINCIDING = 5
JUMP_CHANCE = 0.1  # that a healthy sensor shifts at an onset
SIZES = 2.5 * 2.2 ** np.arange(10)  # of an unknown shift, in units of the sensor's wander
_SIZE_SPREAD, _BEYOND = 0.35, 30.0  # as shares of a size; the largest stands for all beyond it
_SIDE_EFFECT = 0.1  # as a share of a fault's size
_LARGE = 16.0  # wanders; a fault that is larger shows that much more in each of its sensors
_MOST_STRAINED = 3  # sensors that are tried as causes of their own
_WORTH_GROWING = 4.0  # nats below the best with as many causes, or with one less
_BASES, _REACH, _KEPT = 3, 12.0, 512  # combinations grown at a time; nats below the best; room

_HEALTH, _BASE, _TRIAL = range(3)  # the rows of the workspace
# A row of the workspace holds what a sensor is given, then what follows for it.
_KIND, _SIZE, _MEAN, _VARIANCE, _FOLLOW, _ABSENT, _SIDE, _SIDE_SIZE, _OFFSET, _BLUR = range(10)
_FIT, _OWN, _OWN_VARIANCE, _SHIFT, _SHIFT_VARIANCE = range(10, 15)
_MOVE, _MOVE_VARIANCE, _ERROR, _ERROR_VARIANCE = range(15, 19)


class Causes(NamedTuple):
    kinds: Ints  # [cause, sensor]
    sizes: Floats  # [cause, sensor]; a mean, a stated amount, or the signed unit of `SIZES`
    variances: Floats  # [cause, sensor]; about a mean
    sides: Floats  # [cause, sensor]; the chance of a side effect
    follows: Floats  # [cause]; children follow a moved reading (1), do not (0), or may (½)
    absences: Floats  # [cause]; the chance that each sensor it moves is still after all
    priors: Floats  # [cause]; log odds against health
    clashes: Flags  # [cause, cause]; cannot hold together
    unknown: Flags  # [cause]; no named fault
    wander: Floats  # [sensor]
    jumps: Floats  # [sensor, octave]; the variance of a shift in health that lasts 2^octave steps


class Weighed(NamedTuple):
    """Room for the combinations of one step."""

    members: Ints  # [combination, MOST_COINCIDING]; -1 where there are fewer
    scores: Floats
    rows: Floats  # [(health, base, trial), sensor, column]
    parts: Floats  # [(weight, mean, variance, exponent), component]


def room(sensors: int) -> Weighed:
    members = np.empty((_KEPT, MOST_COINCIDING), np.int64)
    return Weighed(members, np.empty(_KEPT), np.zeros((3, sensors, 19)), np.empty((4, 32)))


@inner_kernel
def _fit(
    rows: Floats, row: int, i: int, shift: float, noise: float, jumps: float, parts: Floats
) -> None:
    """Sensor i's log-likelihood and posterior, where its shift = its own move + an offset."""
    kind, size = rows[row, i, _KIND], rows[row, i, _SIZE]
    mean, variance = rows[row, i, _MEAN], rows[row, i, _VARIANCE]
    still = 1.0 if kind <= SEEN else rows[row, i, _ABSENT]
    count, side, jump = 0, rows[row, i, _SIDE], JUMP_CHANCE
    if still:
        extra = mean**2 + 8 * variance + jumps
        for weight, wider in (
            (1 - jump - side, 0.0),
            (jump, extra),
            (side, rows[row, i, _SIDE_SIZE] ** 2),
        ):
            parts[0, count], parts[1, count] = still * weight, mean
            parts[2, count] = variance + wider
            count += weight > 0
    if kind > SEEN:
        levels = 3 if kind == STATED else len(SIZES)
        for place in range(levels * (2 if kind == ANY else 1)):
            amount = size * (2.0 ** (place - 1) if kind == STATED else SIZES[place % levels])
            parts[0, count] = (1 - still) / (levels * (2 if kind == ANY else 1))
            parts[1, count] = mean + (amount if place < levels else -amount)
            spread = _BEYOND if place % levels == len(SIZES) - 1 else _SIZE_SPREAD
            parts[2, count] = variance + (spread * amount) ** 2
            count += 1
    seen, blur, top = shift - rows[row, i, _OFFSET], rows[row, i, _BLUR], -np.inf
    for part in range(count):
        parts[3, part] = -((seen - parts[1, part]) ** 2) / (2 * (parts[2, part] + blur + noise))
        top = max(top, parts[3, part])
    total = first = second = 0.0
    for part in range(count):
        if parts[3, part] > top - 20:
            whole = parts[2, part] + blur + noise
            weight = parts[0, part] * np.exp(parts[3, part] - top) / np.sqrt(whole)
            share = parts[2, part] / whole
            own = parts[1, part] + share * (seen - parts[1, part])
            total, first = total + weight, first + weight * own
            second += weight * (own**2 + parts[2, part] * (1 - share))
    own, spread = first / total, max(second / total - (first / total) ** 2, 0.0)
    rows[row, i, _FIT], rows[row, i, _OWN] = top + np.log(total), own
    rows[row, i, _OWN_VARIANCE] = spread
    share = blur / (blur + noise)
    rows[row, i, _SHIFT] = shift - (1 - share) * (seen - own)
    rows[row, i, _SHIFT_VARIANCE] = min(spread + blur, noise)


@inner_kernel
def _weigh(
    causes: Causes,
    graph: Graph,
    members: Ints,
    shifts: Floats,
    missing: Flags,
    weighed: Weighed,
    row: int,
    like: int,
) -> float:
    """The log-likelihood of the causes together. Sensors given as in row `like` reuse its fit."""
    rows, (order, bounds, parents, weights) = weighed.rows, graph
    kinds, sizes, variances, sides = causes.kinds, causes.sizes, causes.variances, causes.sides
    for i in order:
        for column in range(_FIT):
            rows[row, i, column] = 0.0
    for cause in members:
        if cause < 0:
            break
        strength = 0.0
        for i in order:
            kind = kinds[cause, i]
            if kind == SEEN:
                rows[row, i, _MEAN] += sizes[cause, i]
                rows[row, i, _VARIANCE] += variances[cause, i]
            elif kind:
                strength = max(strength, abs(shifts[ESTIMATE, i]) / causes.wander[i])
                size, absent = sizes[cause, i], causes.absences[cause]
                if rows[row, i, _KIND]:  # moved by two causes, which add or may cancel
                    same = kind < ANY > rows[row, i, _KIND] and size * rows[row, i, _SIZE] > 0
                    kind, absent = (SIGNED, 0.0) if same else (ANY, 0.2)
                    size = np.copysign(causes.wander[i], size)
                rows[row, i, _KIND], rows[row, i, _SIZE] = kind, size
                rows[row, i, _FOLLOW], rows[row, i, _ABSENT] = causes.follows[cause], absent
        for i in order:
            if kinds[cause, i] == SIGNED == rows[row, i, _KIND]:  # a large fault shows in all
                rows[row, i, _SIZE] *= max(strength / _LARGE, 1.0)
            if sides[cause, i]:
                size = _SIDE_EFFECT * strength * causes.wander[i]
                rows[row, i, _SIDE] = max(rows[row, i, _SIDE], sides[cause, i])
                rows[row, i, _SIDE_SIZE] = max(rows[row, i, _SIDE_SIZE], size)
    total = 0.0
    for i in order:
        move = move_variance = error = error_variance = 0.0
        for edge in range(bounds[i], bounds[i + 1]):
            parent, weight = parents[edge], weights[edge]
            move += weight * rows[row, parent, _MOVE]
            move_variance += weight**2 * rows[row, parent, _MOVE_VARIANCE]
            error += weight * rows[row, parent, _ERROR]
            error_variance += weight**2 * rows[row, parent, _ERROR_VARIANCE]
        kind = rows[row, i, _KIND]
        whole = kind in (SIGNED, STATED)
        rows[row, i, _OFFSET] = -move if whole else -error
        rows[row, i, _BLUR] = move_variance if whole else error_variance
        alike = like != row
        for column in range(_FIT):
            alike = alike and rows[row, i, column] == rows[like, i, column]
        if alike:
            for column in range(_FIT, _MOVE):
                rows[row, i, column] = rows[like, i, column]
        else:
            _fit(
                rows,
                row,
                i,
                shifts[ESTIMATE, i],
                shifts[VARIANCE, i],
                shifts[ALLOWED, i],
                weighed.parts,
            )
        total += rows[row, i, _FIT]
        own, spread = rows[row, i, _OWN], rows[row, i, _OWN_VARIANCE]
        # The reading's move, and the part of it that the children do not follow.
        rows[row, i, _MOVE] = move + rows[row, i, _SHIFT]
        rows[row, i, _MOVE_VARIANCE] = spread if whole else spread + move_variance
        rows[row, i, _ERROR] = rows[row, i, _ERROR_VARIANCE] = 0.0
        if kind > SEEN and rows[row, i, _FOLLOW] < 1:
            excess, follow = own - (move - error) * whole, rows[row, i, _FOLLOW]
            rows[row, i, _ERROR] = (1 - follow) * excess
            rows[row, i, _ERROR_VARIANCE] = (1 - follow) * (spread + follow * excess**2)
        if missing[i]:  # its children were set against its estimate, so the rest shows in them
            hidden = rows[row, i, _SHIFT] - shifts[ESTIMATE, i]
            rows[row, i, _MOVE] -= hidden
            rows[row, i, _ERROR] -= hidden
            rows[row, i, _MOVE_VARIANCE] = 0.0
            rows[row, i, _ERROR_VARIANCE] += rows[row, i, _SHIFT_VARIANCE]
    return total


def fits(
    causes: Causes, graph: Graph, members: Ints, shifts: Floats, missing: Flags
) -> tuple[Floats, Floats]:
    """By sensor: its part of a combination's log-likelihood, and its reading's move under it."""
    weighed = room(len(missing))
    _weigh(causes, graph, members, shifts, missing, weighed, _HEALTH, _HEALTH)
    return weighed.rows[_HEALTH, :, _FIT], weighed.rows[_HEALTH, :, _MOVE]


@kernel
def combinations(
    causes: Causes, graph: Graph, priors: Floats, shifts: Floats, missing: Flags, weighed: Weighed
) -> int:
    """Fill `weighed` with the likely combinations and their log posteriors; returns their number.

    Health is the first. `shifts` is [row, sensor], with the rows of `jumps`.
    """
    members, scores, strained = weighed.members, weighed.scores, np.empty(len(missing), np.bool_)
    # As variables, or numba would compile `_weigh` anew for each pair of constants.
    health, base_row, trial = np.array([_HEALTH, _BASE, _TRIAL])
    members[0].fill(-1)
    scores[0] = _weigh(causes, graph, members[0], shifts, missing, weighed, health, health)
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
            prior = grown - _weigh(
                causes, graph, members[base], shifts, missing, weighed, base_row, health
            )
            _mark_strained(graph, shifts, weighed.rows[base_row], strained)
            for cause in range(len(priors)):
                if count == len(scores) or not _may_join(causes, cause, members[base], strained):
                    continue
                _join(members[base], depth, cause, members[count])
                if not _is_among(members, end, count):
                    score = _weigh(
                        causes, graph, members[count], shifts, missing, weighed, trial, base_row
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
            variance = (
                shifts[VARIANCE, i] + shifts[ALLOWED, i] / 4 + base[i, _VARIANCE] + base[i, _BLUR]
            )
            strain = (shifts[ESTIMATE, i] - base[i, _MEAN] - base[i, _OFFSET]) ** 2 / variance
            if base[i, _KIND] <= SEEN and top < strain < ceiling:
                worst, top = i, strain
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
