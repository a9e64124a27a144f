"""From departures and learned edges to the parameters that are scored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import BenchSpec, Edge
from benchwatch_bn.diagnosis.departures import Departures
from benchwatch_bn.diagnosis.effects import expert_causes, is_contradicted
from benchwatch_bn.diagnosis.episodes import episodes_of, labelled_causes
from benchwatch_bn.diagnosis.filtering import weigh_shifts
from benchwatch_bn.diagnosis.instruments import instrument_causes
from benchwatch_bn.diagnosis.jumps import ESTIMATE, allow_jumps, healthy_jumps, no_jumps
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.noise import fit_noise, level_prior
from benchwatch_bn.diagnosis.patterns.fitting import fit_patterns
from benchwatch_bn.diagnosis.point_checks import kinds_of
from benchwatch_bn.diagnosis.residuals import fit_graph, residuals_of, spreading_of, weight_matrix
from benchwatch_bn.diagnosis.restlessness import unrest_limits
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.stream import Stream
from benchwatch_bn.diagnosis.tilts import fit_tilts
from benchwatch_bn.learning.filling import filled

_EPISODES_TO_RETIRE_EFFECTS, _CASES_TO_KNOW_A_STATE = 3, 250
_LINGERING = 64  # steps
_TRIAL_CASES = 40  # of each condition
# Shifts carry over to other sizes and runs, so patterns must beat them by this log-loss. Where
# there are maps, a pattern may be no more than a run's own level, so the shifts must also fail.
_PATTERNS_LEAD, _FAILING = 0.15, 1.5


class _Remembered(NamedTuple):
    """Of every remembered step."""

    residuals: Floats  # [step, sensor]
    shifts: Floats  # [step, row, sensor]


def fit_parameters(spec: BenchSpec, departures: Departures, edges: Sequence[Edge]) -> Parameters:
    layout, memory, random = Layout(spec), departures.memory, np.random.default_rng(spec.seed)
    links, reach = layout.evidence.links(edges), layout.reach(edges)
    parameters, (residuals, shifts) = _fit_health(layout, departures, links, random)
    noise, rows, condition = parameters.noise, memory.labelled, departures.condition

    conditions = [layout.hypothesis(label) for label in departures.labels]
    tilts, own_tilts = fit_tilts(residuals, departures.expected, memory.starts, condition)
    steps = residuals[rows], shifts[rows, ESTIMATE], condition[rows], memory.runs[rows]
    episodes = episodes_of(*steps, noise, own_tilts)
    weights = weight_matrix(parameters.graph)
    network = reach, weights, noise.wander
    as_seen = list(labelled_causes(conditions, episodes, *network))
    alone = {own[0]: episodes[place] for place, own in enumerate(conditions) if len(own) == 1}
    errors = list(instrument_causes(alone, *network))
    others = [cause for cause in as_seen if all(cause.states != e.states for e in errors)]

    members, spreading = layout.membership(conditions), spreading_of(parameters.graph)
    cases = np.bincount(condition[rows]) @ members
    seen = np.array([len(own.cases) for own in episodes]) @ members
    is_known = (seen >= _EPISODES_TO_RETIRE_EFFECTS) & (cases >= _CASES_TO_KNOW_A_STATE)
    units = parameters.maps.reading_units(departures.expected[memory.healthy].mean(axis=0))
    experts = [
        cause
        for cause in expert_causes(spec, reach & ~is_known[:, None], weights, noise.wander, units)
        if not is_contradicted(cause, alone.get(cause.states[0]), spreading)
    ]
    little_known = cases < _CASES_TO_KNOW_A_STATE
    little_known[[*layout.healthy, *(state for cause in experts for state in cause.states)]] = False
    parameters = replace(
        parameters,
        causes=(*errors, *others, *experts),
        strangers=_shares(little_known, cases == 0, layout),
        tilts=tilts if own_tilts.any() else None,
    )

    loss = _log_loss(parameters, layout, departures, shifts) if as_seen else 0
    if loss > (_FAILING if len(layout.points) else _PATTERNS_LEAD):
        patterns, held_out = fit_patterns(layout, departures, links, reach, random)
        if held_out < loss - _PATTERNS_LEAD:
            return replace(parameters, causes=(*errors, *as_seen, *experts), patterns=patterns)
    return parameters


def _fit_health(
    layout: Layout, departures: Departures, links: Floats, random: np.random.Generator
) -> tuple[Parameters, _Remembered]:
    """Parameters without causes."""
    maps, memory, healthy = departures.maps, departures.memory, departures.memory.healthy
    runs, history = memory.runs[healthy], memory.history.astype(float)
    expected = maps.expect(history)
    sizes = np.r_[np.zeros(len(links), int), len(departures.labels) + 1]
    whole = filled(np.column_stack([departures.values, departures.condition + 1]), sizes, random)
    prior, links = (
        level_prior(maps, expected.values[healthy]),
        links * np.outer(maps.known, maps.known),
    )
    graph = fit_graph(whole[healthy, :-1], runs, links, maps.floor, prior / len(set(runs)))
    residuals = residuals_of(graph, departures.values, whole[:, :-1])
    starts = departures.seams[healthy] | (np.diff(np.flatnonzero(healthy), prepend=-2) != 1)
    noise = fit_noise(
        residuals[healthy], history[healthy], starts, runs, maps, expected.take(healthy)
    )

    kinds, none = kinds_of(maps.basis, history[healthy], runs), np.zeros(len(links))
    parameters = Parameters(maps, graph, noise, no_jumps(len(links)), none, kinds, none)
    stream = Stream(layout, parameters, weighs=False)
    beliefs, unrest = stream.believe(departures.values, history, expected, departures.seams)
    shifts = beliefs.shifts
    # A fault lingers in the filters after its label ends.
    faulty = np.convolve(departures.condition > 0, np.ones(_LINGERING))[: len(healthy)] > 0
    settled = healthy & ~faulty
    jumps = healthy_jumps(shifts[settled], residuals[healthy], noise.wander)
    allow_jumps(shifts, jumps)
    parameters = replace(parameters, jumps=jumps, unrest=unrest_limits(unrest[settled]))
    return parameters, _Remembered(residuals, shifts)


def _log_loss(
    parameters: Parameters, layout: Layout, departures: Departures, shifts: Floats
) -> float:
    """Of the shifts alone, on as many of each condition's own steps."""
    catalogue, right = parameters.catalogue(layout), []
    for index, label in enumerate(departures.labels):
        rows = np.flatnonzero(departures.condition == index)
        rows = rows[((np.arange(_TRIAL_CASES) + 0.5) * len(rows) / _TRIAL_CASES).astype(int)]
        missing = np.isnan(departures.values[rows])
        faulty = (
            weigh_shifts(catalogue.causes, parameters.graph, shifts[rows], missing)
            @ catalogue.states
        )
        right.append(
            faulty[:, layout.hypothesis(label)].min(axis=1) if index else 1 - faulty.sum(axis=1)
        )
    return float(-np.log(np.clip(right, 0.02, 1)).mean())


def _shares(little_known: Flags, unseen: Flags, layout: Layout) -> Floats:
    """Within each fault. One that has begun to be labelled weighs as much as all the unseen."""
    weights = little_known / np.where(unseen, max((little_known & unseen).sum(), 1), 1)
    return np.asarray(weights / np.bincount(layout.fault_of, weights)[layout.fault_of].clip(1e-9))
