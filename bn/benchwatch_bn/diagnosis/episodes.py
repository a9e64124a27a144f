"""Faults as labelled episodes show them: each one's shifts, or the one sensor that is off."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from knobs import K

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.causes import (
    FAULT_ODDS,
    INSTRUMENT,
    SENSOR_ODDS,
    Cause,
)
from benchwatch_bn.diagnosis.layout import Hypothesis
from benchwatch_bn.diagnosis.noise import Noise
from benchwatch_bn.diagnosis.weighing import ANY, SEEN, STATED
from benchwatch_bn.features.mapping import LEAST_CASES

_SLACK = K(
    "slack", 0.25
)  # by which a sensor may stray from a fault's pattern, as a share of its shift
_OTHER_SIZES = (0.45, 2.0)
_CLEAR = 9.0  # a χ² beyond chance
_AVERAGING = np.array(
    [12, 100, 800, np.inf, 1]
)  # steps in which each part of the noise averages out


class Episodes(NamedTuple):
    """Of one condition. Residuals count from their run's own health, where that is labelled."""

    means: Floats  # [episode, sensor]
    errors: Floats  # [episode, sensor]; the variance that health would give the means
    cases: Floats  # [episode]
    scatter: Floats  # [sensor]; the variance of its estimated shifts
    tilts: Floats  # [sensor]

    @property
    def mean(self) -> Floats:
        return np.asarray(np.average(self.means, axis=0, weights=self.cases))


class _Sole(NamedTuple):
    """The one sensor whose error would give every episode of a fault."""

    misfit: float
    column: int
    size: float
    is_instrument: bool  # its children did not follow, or it was off both ways


def episodes_of(
    residuals: Floats, shifts: Floats, condition: Ints, runs: Ints, noise: Noise, tilts: Floats
) -> list[Episodes]:
    """By condition, health first, from the labelled steps. `shifts` are the filters' estimates."""
    residuals, paired = residuals.copy(), np.zeros(len(runs), bool)
    for run in np.unique(runs[condition > 0]):
        health = residuals[(runs == run) & (condition == 0)]
        if len(health) >= LEAST_CASES:
            paired[faulty := (runs == run) & (condition > 0)] = True
            residuals[faulty] -= _means(health, np.zeros(1, int))[0]
    firsts = np.flatnonzero(np.r_[True, (np.diff(condition) != 0) | (np.diff(runs) != 0)])
    means, cases = _means(residuals, firsts), np.diff(firsts, append=len(runs)).astype(float)
    left = np.minimum(_AVERAGING / cases[:, None], 1)
    left[np.ix_(paired[firsts], np.isinf(_AVERAGING))] = 0
    errors = left @ noise.variances.T
    return [
        Episodes(
            means[own],
            errors[own],
            cases[own],
            _scatter(shifts[condition == index]),
            tilts[index],
        )
        for index in range(condition.max() + 1)
        for own in [condition[firsts] == index]
    ]


def _scatter(shifts: Floats) -> Floats:
    """[sensor]: the variance that the fault's other sizes do not cover."""
    mean = shifts.mean(axis=0)
    sizes = (shifts @ mean / (mean @ mean + 1e-12)).clip(min(_OTHER_SIZES), max(_OTHER_SIZES))
    return np.asarray(((shifts - np.outer(sizes, mean)) ** 2).mean(axis=0))


def _means(values: Floats, firsts: Ints) -> Floats:
    counts = np.add.reduceat((~np.isnan(values)).astype(float), firsts)
    return np.asarray(np.add.reduceat(np.nan_to_num(values), firsts) / counts.clip(1))


def labelled_causes(
    conditions: Sequence[Hypothesis],
    episodes: Sequence[Episodes],
    reach: Flags,
    weights: Floats,
    wander: Floats,
    keep: bool,
) -> Iterator[Cause]:
    """`reach` is [state, sensor]: the faults' edges. `weights` is [child, parent]."""
    instruments = set[int]()
    for state, sole in _sole_sensors(conditions, episodes, reach, weights, wander).items():
        # Where the engine could have done it too, the other sign is only a suspicion.
        sides = K("is", 0.25) * reach[state] * (np.arange(len(wander)) != sole.column)
        odds = FAULT_ODDS if sole.is_instrument else SENSOR_ODDS / 2
        named = Cause(
            odds,
            [sole.column],
            [ANY],
            [float(wander[sole.column])],
            states=(state,),
            follows=INSTRUMENT,
            sides=sides.tolist(),
        )
        if sole.is_instrument:
            yield replace(named, odds=odds / 2, follows=0.5)
            yield from (
                replace(named, kinds=[STATED], sizes=[sign * sole.size]) for sign in (1, -1)
            )
        instruments |= {state} if sole.is_instrument and not keep else set()
    for condition, own in zip(conditions[1:], episodes[1:], strict=True):
        if not instruments.issuperset(condition):
            yield _sized(
                FAULT_ODDS, own.mean, own, reach[list(condition)].any(axis=0), condition, 1.0
            )

    members = np.array([np.isin(np.arange(len(reach)), each) for each in conditions], float)
    weighted = members.T * [own.cases.sum() for own in episodes]
    # The shifts of coinciding faults add, so a state is known even if it never came alone.
    gram = weighted @ members + 1e-3 * np.eye(len(reach))
    shifts = np.linalg.solve(gram, weighted @ [own.mean for own in episodes])
    for state in sorted(set(np.flatnonzero(members.any(axis=0)).tolist()) - instruments):
        own = episodes[int((members[:, state] / members.sum(axis=1).clip(1)).argmax())]
        for size in (*_OTHER_SIZES, *([] if (state,) in conditions else [1.0])):
            yield _sized(
                FAULT_ODDS / (1 + len(own.cases)), shifts[state], own, reach[state], (state,), size
            )


def _sized(
    odds: float, shift: Floats, own: Episodes, moved: Flags, states: Hypothesis, size: float
) -> Cause:
    error = own.errors.mean(axis=0) / len(own.errors)
    shift = moved * shift**3 / (shift**2 + error)  # what chance could have made is mostly chance
    variances = (
        K("sc", 1) * own.scatter + (_SLACK * shift) ** 2 + np.minimum(error, shift**2) + 1e-12
    )
    columns = np.flatnonzero(variances > 0).tolist()
    sizes, tilts = (size * shift).tolist(), (size * moved * own.tilts).tolist()
    return Cause(
        odds,
        columns,
        [SEEN] * len(columns),
        sizes,
        (size**2 * variances).tolist(),
        states,
        tilts=tilts,
    )


def _sole_sensors(
    conditions: Sequence[Hypothesis],
    episodes: Sequence[Episodes],
    reach: Flags,
    weights: Floats,
    wander: Floats,
) -> dict[int, _Sole]:
    """By state. A sensor's error is one thing, so only the state that fits it best takes it."""
    found = [
        (sole, condition[0])
        for condition, own in zip(conditions, episodes, strict=True)
        if len(condition) == 1 and (sole := _sole_sensor(own, reach[condition[0]], weights, wander))
    ]
    best = {sole.column: (state, sole) for sole, state in sorted(found, reverse=True)}
    return dict(best.values())


def _sole_sensor(own: Episodes, moved: Flags, weights: Floats, wander: Floats) -> _Sole | None:
    errors, size = own.errors + (0.1 * own.means) ** 2, len(weights)
    patterns, whole = np.eye(size) - weights, (own.means**2 / errors).sum(axis=1)
    pulls, firmness = own.means / errors @ patterns, 1 / errors @ patterns**2
    left = whole[:, None] - pulls**2 / firmness
    column = int(np.where(moved, left.sum(axis=0), np.inf).argmin())
    shown, misfit = (pulls / np.sqrt(firmness))[:, column], float(left[:, column].mean())
    both_ways, strength = min(shown.max(), -shown.min()) > np.sqrt(_CLEAR), np.mean(shown**2)
    # A controller that reads the sensor moves others too, so two signs outweigh some misfit.
    allowed = size + 3 * np.sqrt(2 * size) + both_ways * strength / 2
    if not moved[column] or misfit > allowed or strength < _CLEAR:
        return None
    # Had the quantity really moved, its neighbours would have too, as they do in health.
    spreading = np.linalg.inv(patterns)
    along = wander**2 * spreading[column] / (wander**2 @ spreading[column] ** 2)
    sizes = (pulls / firmness)[:, column]
    as_engine = ((own.means - np.outer(sizes, along)) ** 2 / errors).sum(axis=1)
    if K("v", 0):
        print(column, misfit, as_engine, left[:, column])
    return _Sole(
        misfit,
        column,
        float(np.abs(sizes).mean()),
        bool(both_ways or (as_engine - left[:, column]).sum() > _CLEAR),
    )
