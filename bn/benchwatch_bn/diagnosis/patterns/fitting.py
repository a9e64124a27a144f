"""Fitting the forms to the labelled conditions, and calibrating them on held-out folds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.departures import Departures
from benchwatch_bn.diagnosis.folds import FOLDS, GAP, assign_folds
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.patterns.calibration import Calibration, calibrate
from benchwatch_bn.diagnosis.patterns.forms import (
    Form,
    Patterns,
    fit_form,
    is_settled,
    layers_of,
    prior_of,
)
from benchwatch_bn.diagnosis.patterns.moments import Groups
from benchwatch_bn.features.mapping import LEAST_CASES
from benchwatch_bn.features.modes import FAULTY_MODES, HEALTHY_MODES, find_modes
from benchwatch_bn.features.windows import AVERAGE, READING, SPREAD, WINDOW, Inputs
from benchwatch_bn.learning.filling import filled

_DEFAULT_WEIGHTS = np.array([0.2, 0.1, 0.03, 0.03])  # by layer, until held-out cases say otherwise
_REACH = 2.0  # a limit lies this many times as far above the median as the ninth decile does
_SPLITS = 3  # into modes. No one split is the true one, so the mixture holds several
_LEAST_SPREAD_NOISE = 0.05


class _Cases(NamedTuple):
    layers: Floats  # [layer, case, sensor]
    condition: Ints
    folds: Ints
    starts: Flags


def fit_patterns(
    layout: Layout,
    departures: Departures,
    links: Floats,
    reach: Flags,
    random: np.random.Generator,
) -> tuple[Patterns, float]:
    """Also the held-out log-loss, as a mean of the conditions'. `reach` is [state, sensor]."""
    memory, floor = departures.memory, departures.maps.floor
    conditions = [layout.hypothesis(label) for label in departures.labels]
    states = layout.membership(conditions)
    states[:, layout.healthy] = 0
    jumps = np.abs(np.diff(departures.values[memory.healthy], axis=0))
    calm = 0.1 * np.nan_to_num(jumps).mean(axis=0) + floor
    layers = layers_of(Inputs(len(calm)), departures.values, memory.starts, calm)
    _lead_in(layers, departures, calm)
    rows = memory.labelled
    cases = _Cases(
        np.ascontiguousarray(layers[:, rows]),
        departures.condition[rows],
        assign_folds(memory.faults[rows], memory.runs[rows]),
        np.r_[True, np.diff(memory.runs[rows]) != 0],
    )
    forms, evidence = list[Form](), list[Floats]()
    for layer, shared, groups in _groups(cases, random):
        least = np.where(floor > 0.1, 6.0, 1.0) * _LEAST_SPREAD_NOISE
        least = least if layer == SPREAD else floor * (1.0, 1.0, 0.3)[layer] + 1e-5
        fit = partial(
            fit_form,
            groups,
            layer=layer,
            shared=shared,
            links=links,
            reach=(states @ reach).sum(axis=0) > 0,
            least=least,
        )
        forms.append(fit(None))
        evidence.append(np.zeros((2, len(cases.folds), len(states))))
        for fold in range(FOLDS):
            form, held = fit(fold), cases.folds == fold
            evidence[-1][:, held] = form.evidence(
                form.scorer(len(states)), cases.layers[layer, held]
            )
    (settling, _), (settled, losses) = _calibrations(cases, np.array(evidence)[:, 0], forms, states)
    limits = np.array(
        [_limits(cases, form, each[1]) for form, each in zip(forms, evidence, strict=True)]
    )
    return Patterns(conditions, calm, forms, limits, settled, settling), float(losses.mean())


def _limits(cases: _Cases, form: Form, misfits: Floats) -> Floats:
    """[condition], from held-out cases, and never below what Gaussian noise itself reaches.

    Health has none: its shifts are judged more finely.
    """
    sensors, limits = cases.layers.shape[2], np.full(misfits.shape[1], np.inf)
    least = np.log((sensors + 4 * np.sqrt(2 * sensors) + 13) / (sensors + 1))
    scored = (cases.folds != GAP) & ~np.isnan(cases.layers[form.layer]).all(axis=1)
    for condition in range(1, len(limits)):
        if len(own := misfits[scored & (cases.condition == condition), condition]) >= LEAST_CASES:
            median, decile = np.quantile(own, [0.5, 0.9])
            limits[condition] = max(median + _REACH * (decile - median), least)
    return limits


def _groups(cases: _Cases, random: np.random.Generator) -> Iterator[tuple[int, bool, Groups]]:
    """For each layer that has enough health in every fold: by condition, then by mode."""
    reading, average = np.nan_to_num(cases.layers[READING]), cases.layers[AVERAGE]
    level, modes = (
        np.where(np.isnan(average), reading, average),
        np.full((_SPLITS, len(reading)), -1),
    )
    for condition in np.unique(cases.condition):
        own, most = cases.condition == condition, FAULTY_MODES if condition else HEALTHY_MODES
        scaled = level[own] / np.maximum(reading[own].std(axis=0), 1)
        for split in range(_SPLITS):
            found = find_modes(scaled, most, random)
            modes[split, own] = found + split * most
            if not found.any():
                break
    sizes = np.r_[np.zeros(level.shape[1], int), cases.condition.max() + 1]
    for layer, values in enumerate(cases.layers):
        rows = ~np.isnan(values).all(axis=1)
        condition, folds = cases.condition[rows], cases.folds[rows]
        healthy = folds[condition == 0]
        if (
            layer == READING
            or len(healthy) - np.bincount(healthy + 1, minlength=1).max() >= LEAST_CASES
        ):
            whole = filled(np.column_stack([values[rows], condition]), sizes, random)[:, :-1]
            yield layer, True, Groups(whole, condition, 0 * condition, folds)
            splits, steps = np.nonzero(modes[:, rows] >= 0)
            own = modes[:, rows][splits, steps]
            yield layer, False, Groups(whole[steps], condition[steps], own, folds[steps])


def _lead_in(layers: Floats, departures: Departures, calm: Floats) -> None:
    """A run that opens faulty gets the nearest healthy window before it, to show an onset."""
    memory, values = departures.memory, departures.values
    ends = np.flatnonzero(memory.healthy & is_settled(layers))
    bounds = np.r_[np.flatnonzero(memory.starts), len(memory)]
    for first, end in pairwise(bounds if len(ends) else []):
        if (memory.faults[first] > 0).any():
            last = ends[(np.nan_to_num(values[ends] - values[first]) ** 2).sum(axis=1).argmin()]
            rows = np.r_[last + 1 - WINDOW : last + 1, first : min(first + WINDOW, end)]
            led = layers_of(Inputs(len(calm)), values[rows], rows == rows[0], calm)
            layers[:, rows[WINDOW:]] = led[:, WINDOW:]


def _calibrations(
    cases: _Cases, evidence: Floats, forms: Sequence[Form], states: Floats
) -> Iterator[tuple[Calibration, Floats]]:
    """With the readings alone, then with all layers; neither is told where a run starts."""
    layers = np.array([form.layer for form in forms])
    order = np.argsort(cases.folds, kind="stable")[(cases.folds == GAP).sum() :]
    # Belief starts afresh at each seam, except that a run which opens faulty is an onset.
    onsets = cases.starts & (cases.condition > 0)
    starts = (cases.starts[order] | (np.diff(order, prepend=-2) != 1)) & ~onsets[order]
    settled = is_settled(cases.layers)
    for used, scored in ((layers == READING, np.ones_like(settled)), (layers >= 0, settled)):
        fitted, beliefs = calibrate(
            evidence[used].take(order, axis=1),
            cases.condition[order],
            starts,
            scored[order],
            states,
            prior_of(len(states)),
            _DEFAULT_WEIGHTS[layers[used]],
        )
        weights = np.zeros(len(layers))
        weights[used] = fitted.weights
        truth = cases.condition[order]
        losses = np.bincount(truth, -np.log(beliefs[np.arange(len(order)), truth].clip(0.02)))
        yield replace(fitted, weights=weights), losses / np.bincount(truth).clip(1)
