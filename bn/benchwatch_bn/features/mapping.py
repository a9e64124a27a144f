"""Fitting the maps to healthy cases."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.features.basis import QUICK, Basis, choose_basis, unknown
from benchwatch_bn.features.history import AGE, SILENCE
from benchwatch_bn.features.maps import Maps, compressed
from benchwatch_bn.features.regression import FOLDS, Regression, moments_of, regress
from benchwatch_bn.features.scales import knee_of, rounding_of

LEAST_CASES = 40  # of health, before a sensor is judged
_DRAWS = 12
_ELASTICITY = 0.15  # a sensor's relative change for that of a point which has not been varied
_THERMAL_SLOPE = 0.8
_ROUGH_RIDGE = 5e-3
_SWITCH_NOISE = 0.15  # so that a switch in a state never seen counts as about 7 σ
_NEIGHBOURS = np.full(9, 1 / 9)  # the steps whose errors say how far one can be trusted
_STEPS_AS_ONE = 32
_OPENING = 60  # steps


class Health(NamedTuple):
    """Healthy steps in time order."""

    readings: Floats  # [step, sensor]
    history: Floats
    runs: Ints
    folds: Ints
    earlier: Flags  # [step, sensor]; from before the sensor took a new level
    discrete: Flags  # [sensor]


class Candidate(NamedTuple):
    """What the cases say of one sensor's operating points, each set of them given as flags."""

    evidence: Callable[[Flags], float]  # nats
    apart: Callable[[Flags, Flags], float]  # the mean squared difference of two maps, over noise
    cases: int  # that are as good as independent


class Fitted(NamedTuple):
    maps: Maps
    held_out: Floats  # [step, sensor]; the healthy steps' expectations, each without its fold
    offsets: Floats  # [sensor]; the earlier level above the present one, on the maps' scale


def fit_maps(health: Health, choose: Callable[[int, Candidate], Flags], seed: int) -> Fitted:
    """`choose` gives a sensor's parents among the operating points."""
    basis, present = choose_basis(health.history, seed), ~np.isnan(health.readings)
    known = (present & ~health.earlier).sum(axis=0) >= LEAST_CASES
    columns = [each[~np.isnan(each)] for each in np.where(known, health.readings, np.nan).T]
    knees = (
        np.array([knee_of(each) for each in columns]) * ~health.discrete * (len(basis.centre) > 0)
    )
    values = np.ma.masked_array(compressed(health.readings, knees), ~(present & known))
    floor = np.where(
        health.discrete, _SWITCH_NOISE, [rounding_of(c.compressed()) for c in values.T]
    )
    centre, scale = values.mean(axis=0).filled(0), np.maximum(values.std(axis=0).filled(0), floor)

    functions, reads = basis.functions(health.history), basis.reads
    weights = np.zeros((FOLDS + 1, len(reads) + 1, len(known)))  # without each fold, then with all
    draws = np.zeros((len(reads), _DRAWS, len(known)))
    noise = np.random.default_rng(seed).normal(size=(len(reads) + 1, _DRAWS))
    targets, fitter = ((values - centre) / scale).filled(0), _Fitter(basis, functions, health)
    for sensor in np.flatnonzero(known).tolist():
        regression, candidate = fitter.fit(sensor, targets, floor[sensor] / scale[sensor])
        used = _used(reads, choose(sensor, candidate))
        weights[:, :, sensor] = scale[sensor] * regression.solve_folds(used)
        draws[:, :, sensor] = scale[sensor] * regression.draws(used, noise)[:-1]
    weights[:, 0] += centre

    whole, offsets = weights[-1, :-1].copy(), weights[-1, -1]
    held_out = health.earlier * offsets
    for fold, own in enumerate(weights[:-1, :-1]):
        own[0] += functions.mean(axis=0) @ (whole - own)  # on a common level
        held_out[health.folds == fold] += functions[health.folds == fold] @ own
    squares, sample = (values - held_out) ** 2, health.history[:: len(functions) // 1024 + 1]
    units, swings = (
        np.maximum(np.sqrt(squares.mean(axis=0).filled(1)), floor),
        _swings(basis, sample, whole),
    )
    early = health.history[:, AGE].max(axis=1, initial=0) < _OPENING
    opening = squares[early].sum(axis=0).filled(0) / max(early.sum(), 1)
    lagging = np.sqrt(_lagging(basis, sample, whole) / 4 + (opening - units**2).clip(0))
    magnitudes = np.where(knees > 0, 1, np.abs(centre) + scale)
    slopes = _slopes(basis, swings, magnitudes, (lagging > units) & (knees == 0))
    maps = Maps(basis, knees, whole, draws, swings, slopes, lagging, units, floor / units, known)
    return Fitted(maps, held_out, offsets)


class _Fitter:
    """Fits one sensor at a time."""

    def __init__(self, basis: Basis, functions: Floats, health: Health) -> None:
        self._basis, self._functions, self._health = basis, functions, health
        self._groups = np.r_[-1, basis.groups[1:], -1]  # the last function marks the earlier level
        # A point that is mostly unknown has been added lately, and cannot yet rule steps out.
        gaps, present = unknown(health.history), ~np.isnan(health.readings)
        usable = present & ~gaps[:, gaps.mean(axis=0) < 0.2].any(axis=1, keepdims=True)
        self._usable = np.where(usable.sum(axis=0) < LEAST_CASES, present, usable)

    def fit(self, sensor: int, targets: Floats, floor: float) -> tuple[Regression, Candidate]:
        """Stretches that a first, rough map misses, or that are noisy, count less."""
        health, rows, size = self._health, self._usable[:, sensor], len(self._groups)
        table = np.column_stack(
            [self._functions[rows], health.earlier[rows, sensor], targets[rows, sensor]]
        )
        trust, gram = np.ones(len(table)), table.T @ table / len(table)
        if len(self._basis.centre):
            rough = np.linalg.solve(gram[:-1, :-1] + _ROUGH_RIDGE * np.eye(size), gram[:-1, -1])
            errors = np.convolve((table @ np.r_[-rough, 1]) ** 2, _NEIGHBOURS, "same") + floor**2
            trust = 1 / (errors + np.median(errors))
        moments = moments_of(
            table,
            health.runs[rows],
            health.folds[rows],
            trust / trust.mean(),
        )
        regression = regress(moments, self._groups, size, floor)
        return regression, _candidate(regression, self._basis.reads, gram, len(table))


def _used(reads: Flags, parents: Flags) -> Flags:
    return np.append(~reads[:, ~parents].any(axis=1), True)


def _candidate(regression: Regression, reads: Flags, gram: Floats, steps: int) -> Candidate:
    def apart(old: Flags, new: Flags) -> float:
        before, after = (np.r_[regression.solve(_used(reads, each)), -1] for each in (old, new))
        return float((after - before) @ gram @ (after - before) / max(after @ gram @ after, 1e-12))

    return Candidate(
        lambda parents: regression.evidence(_used(reads, parents)),
        apart,
        steps // _STEPS_AS_ONE + 1,
    )


def _swings(basis: Basis, history: Floats, weights: Floats) -> Floats:
    """[point, sensor]: how far the maps move when a point is held at its centre."""
    whole, swings = (
        basis.functions(history) @ weights,
        np.zeros((len(basis.centre), weights.shape[1])),
    )
    for point, side in enumerate(basis.scaled(history)[:, 0].T):
        held = history.copy()
        held[:, 0, point] = np.nan
        change = whole - basis.functions(held) @ weights
        swings[point] = np.copysign(np.sqrt((change**2).mean(axis=0)), side @ change)
    return swings


def _slopes(basis: Basis, swings: Floats, magnitudes: Floats, thermal: Flags) -> Floats:
    """[point, sensor]. A point that has hardly varied may matter although nothing has shown it.

    Beyond the range seen a map may be wrong by as much as its slope.
    A sensor that lags is likely a temperature, and follows the weather almost degree for degree.
    """
    sizes = np.abs(basis.centre) / basis.scale + 1
    untried = np.outer(_ELASTICITY / sizes, magnitudes)
    alike = (
        np.minimum(_THERMAL_SLOPE * basis.scale[:, None], np.outer(1 / sizes, magnitudes)) * thermal
    )
    varied = (basis.high[0] - basis.low[0]) / sizes
    untried = np.maximum(untried, alike) / (1 + (2 * varied[:, None]) ** 2)
    return np.asarray(np.hypot(swings, untried))


def _lagging(basis: Basis, history: Floats, weights: Floats) -> Floats:
    """[sensor]: the mean square by which the maps differ between a run's start and its course."""
    opened = history.copy()
    opened[:, QUICK:SILENCE], opened[:, AGE] = history[:, QUICK - 1, None], 0
    return np.asarray(
        (((basis.functions(history) - basis.functions(opened)) @ weights) ** 2).mean(axis=0)
    )
