"""The likelihood of causes, alone and together, given the estimated shifts.

A cause says of each sensor how it moves, as a mixture of Gaussians. One pass down the network
weighs it: each sensor's posterior shift tells its children what to expect (assumed density
filtering).
"""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, inner_kernel
from benchwatch_bn.diagnosis.jumps import ALLOWED, ESTIMATE, VARIANCE
from benchwatch_bn.diagnosis.shifts import Graph

# How a cause moves a sensor: not at all; its residual as cases showed; its reading one way by
# any amount, by a share of the cause's largest effect, or by about a stated amount; or its
# reading either way, beyond what parents explain.
STILL, SEEN, SIGNED, _LESSER, STATED, ANY = range(6)
JUMP_CHANCE = 0.1  # that a healthy sensor shifts at an onset
SIZES = 2.5 * 2.2 ** np.arange(10)  # of an unknown shift, in units of the sensor's wander
_SIZE_SPREAD, _BEYOND = 0.35, 30.0  # as shares of a size; the largest stands for all beyond it
_SIDE_EFFECT = 0.1  # as a share of a fault's size
# A fault has one size. Its other effects are these shares of the largest, with these chances.
_SHARES, _SHARE_CHANCES = 2.2 ** -np.arange(4.0), np.array([0.3, 0.4, 0.27, 0.03])
# In wanders. An effect that an expert names can be noticed, so its absence counts against a fault.
_LEAST_STRENGTH = 20.0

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
    jumps: Floats  # shaped as `jumps.no_jumps`


class Workspace(NamedTuple):
    rows: Floats  # [row, sensor, column]; a row holds one combination's fit
    parts: Floats  # [(weight, mean, variance, exponent), component]


def workspace(rows: int, sensors: int) -> Workspace:
    return Workspace(np.zeros((rows, sensors, _ERROR_VARIANCE + 1)), np.empty((4, 32)))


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
        extra = 2 * variance + jumps
        for weight, wider in (
            (1 - jump - side, 0.0),
            (jump, extra),
            (side, rows[row, i, _SIDE_SIZE] ** 2),
        ):
            parts[0, count], parts[1, count] = still * weight, mean
            parts[2, count] = variance + wider
            count += weight > 0
    if kind == _LESSER:
        for place in range(len(_SHARES)):
            amount = size * _SHARES[place]
            parts[0, count], parts[1, count] = (1 - still) * _SHARE_CHANCES[place], mean + amount
            parts[2, count] = variance + (_SIZE_SPREAD * amount) ** 2
            count += 1
    elif kind > SEEN:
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
def _expect(causes: Causes, cause: int, shifts: Floats, rows: Floats, row: int) -> float:
    """Add a cause's moves to a row. Returns the log chance that the leading effect leads."""
    kinds, sizes, variances, sides = causes.kinds, causes.sizes, causes.variances, causes.sides
    strength, lead, leader, signed = 0.0, -np.inf, -1, 0
    for i in range(len(causes.wander)):
        if kinds[cause, i] > SEEN:
            strength = max(strength, abs(shifts[ESTIMATE, i]) / causes.wander[i])
        if kinds[cause, i] == SIGNED:
            sure = shifts[ESTIMATE, i] * np.sign(sizes[cause, i]) - np.sqrt(shifts[VARIANCE, i])
            signed += 1
            if sure / causes.wander[i] > lead:
                lead, leader = sure / causes.wander[i], i
    for i in range(len(causes.wander)):
        kind, size, absent = kinds[cause, i], sizes[cause, i], causes.absences[cause]
        if kind == SEEN:
            rows[row, i, _MEAN] += size
            rows[row, i, _VARIANCE] += variances[cause, i]
        elif kind:
            if kind == SIGNED and i != leader:
                kind, size = _LESSER, size * max(lead, _LEAST_STRENGTH)
            if rows[row, i, _KIND]:  # moved by two causes, which add or may cancel
                same = kind < ANY > rows[row, i, _KIND] and size * rows[row, i, _SIZE] > 0
                if same and kind == _LESSER == rows[row, i, _KIND]:
                    size, absent = size + rows[row, i, _SIZE], 0.0
                else:
                    kind, absent = (SIGNED, 0.0) if same else (ANY, 0.2)
                    size = np.copysign(causes.wander[i], size)
            rows[row, i, _KIND], rows[row, i, _SIZE] = kind, size
            rows[row, i, _FOLLOW], rows[row, i, _ABSENT] = causes.follows[cause], absent
        if sides[cause, i]:
            size = _SIDE_EFFECT * strength * causes.wander[i]
            rows[row, i, _SIDE] = max(rows[row, i, _SIDE], sides[cause, i])
            rows[row, i, _SIDE_SIZE] = max(rows[row, i, _SIDE_SIZE], size)
    return float(-np.log(max(signed, 1)))


@inner_kernel
def weigh(
    causes: Causes,
    graph: Graph,
    members: Ints,
    shifts: Floats,
    missing: Flags,
    work: Workspace,
    row: int,
    like: int,
) -> float:
    """The log-likelihood of the causes together. Sensors given as in row `like` reuse its fit."""
    rows, (order, bounds, parents, weights) = work.rows, graph
    total = 0.0
    for i in order:
        for column in range(_FIT):
            rows[row, i, column] = 0.0
    for cause in members:
        if cause >= 0:
            total += _expect(causes, cause, shifts, rows, row)
    for i in order:
        move = move_variance = error = error_variance = 0.0
        for edge in range(bounds[i], bounds[i + 1]):
            parent, weight = parents[edge], weights[edge]
            move += weight * rows[row, parent, _MOVE]
            move_variance += weight**2 * rows[row, parent, _MOVE_VARIANCE]
            error += weight * rows[row, parent, _ERROR]
            error_variance += weight**2 * rows[row, parent, _ERROR_VARIANCE]
        kind = rows[row, i, _KIND]
        whole = SEEN < kind < ANY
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
                work.parts,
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
    work = workspace(1, len(missing))
    weigh(causes, graph, members, shifts, missing, work, 0, 0)
    return work.rows[0, :, _FIT], work.rows[0, :, _MOVE]


@inner_kernel
def strain(shifts: Floats, fit: Floats, i: int) -> float:
    """The χ² by which a row's `fit` misses a sensor; 0 if it lets it move by any amount."""
    variance = shifts[VARIANCE, i] + shifts[ALLOWED, i] / 4 + fit[i, _VARIANCE] + fit[i, _BLUR]
    missed = shifts[ESTIMATE, i] - fit[i, _MEAN] - fit[i, _OFFSET]
    return float(missed**2 / variance * (fit[i, _KIND] <= SEEN))
