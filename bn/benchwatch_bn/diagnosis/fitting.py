"""From departures and learned edges to the parameters that are scored."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from knobs import K

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import BenchSpec, Edge
from benchwatch_bn.diagnosis.departures import Departures
from benchwatch_bn.diagnosis.effects import expert_causes
from benchwatch_bn.diagnosis.episodes import episodes_of, labelled_causes
from benchwatch_bn.diagnosis.filtering import Beliefs, weigh_shifts
from benchwatch_bn.diagnosis.jumps import OCTAVES, healthy_jumps
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout
from benchwatch_bn.diagnosis.noise import conditions_of, fit_noise
from benchwatch_bn.diagnosis.patterns.fitting import fit_patterns
from benchwatch_bn.diagnosis.point_checks import kinds_of
from benchwatch_bn.diagnosis.residuals import fit_graph, residuals_of, weight_matrix
from benchwatch_bn.diagnosis.restlessness import unrest_limits
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.stream import Stream
from benchwatch_bn.diagnosis.tilts import fit_tilts
from benchwatch_bn.learning.filling import filled

_CASES_TO_RETIRE_EFFECTS, _CASES_TO_KNOW_A_STATE = 100, 250
_TRIAL_CASES = 40  # of each condition
_GOOD_ENOUGH = 0.2  # a log-loss, in the worst condition


def fit_parameters(spec: BenchSpec, departures: Departures, edges: Sequence[Edge]) -> Parameters:
    layout, memory, random = Layout(spec), departures.memory, np.random.default_rng(spec.seed)
    links, reach = layout.evidence.links(edges), layout.reach(edges)
    parameters, residuals, beliefs = _fit_health(layout, departures, links, random)
    maps, noise, rows = parameters.maps, parameters.noise, memory.labelled

    conditions = [layout.hypothesis(label) for label in departures.labels]
    steps = residuals[rows], beliefs.shifts[rows, 0], departures.condition[rows], memory.runs[rows]
    tilts, own_tilts = fit_tilts(
        residuals, departures.expected, memory.starts, departures.condition
    )
    episodes = episodes_of(*steps, noise, own_tilts)
    taught = partial(
        labelled_causes, conditions, episodes, reach, weight_matrix(parameters.graph), noise.wander
    )
    causes = list(taught(False))
    cases = np.array([own.cases.sum() for own in episodes]) @ layout.membership(conditions)
    described = reach & (cases < _CASES_TO_RETIRE_EFFECTS)[:, None]
    units = maps.reading_units(departures.expected[memory.healthy].mean(axis=0))
    experts = list(expert_causes(spec, described, links, noise.wander, units))
    little_known = cases < _CASES_TO_KNOW_A_STATE
    little_known[[*layout.healthy, *(state for cause in experts for state in cause.states)]] = False
    strangers = _shares(little_known, cases == 0, layout)
    parameters = replace(
        parameters,
        causes=(*causes, *experts),
        strangers=strangers,
        tilts=tilts if own_tilts.any() else None,
    )

    # Shifts carry over to other sizes and runs, so patterns must earn their place.
    losses = _losses(parameters, layout, departures, conditions, beliefs) if causes else np.zeros(1)
    if K("v", 0):
        print("losses", losses.round(2))
    if losses.mean() > (K("ge", 1.5) if len(layout.points) else 0.15):
        patterns, held_out = fit_patterns(layout, departures, links, reach, random)
        if K("v", 0):
            print("patterns", held_out.round(2))
        if held_out.mean() < losses.mean() - 0.15:
            return replace(parameters, causes=(*taught(True), *experts), patterns=patterns)
    return parameters


def _fit_health(
    layout: Layout, departures: Departures, links: Floats, random: np.random.Generator
) -> tuple[Parameters, Floats, Beliefs]:
    """Parameters without causes; and every remembered step's residuals and estimated shifts."""
    maps, memory, healthy = departures.maps, departures.memory, departures.memory.healthy
    sizes = np.r_[np.zeros(len(links), int), len(departures.labels) + 1]
    whole = filled(np.column_stack([departures.values, departures.condition + 1]), sizes, random)[
        :, :-1
    ]
    graph = fit_graph(
        whole[healthy],
        memory.runs[healthy],
        links * maps.known * maps.known[:, None],
        maps.floor,
        (K("level", 0.01) * np.where(maps.knees > 0, 1, np.abs(maps.weights[0])) / maps.units) ** 2
        / len(set(memory.runs[healthy])),
    )
    residuals, history = residuals_of(graph, departures.values, whole), memory.history.astype(float)
    expected = maps.expect(history)
    starts = departures.seams[healthy] | (np.diff(np.flatnonzero(healthy), prepend=-2) != 1)
    conditions, own = conditions_of(maps.basis, history[healthy]), expected.take(healthy)
    noise = fit_noise(residuals[healthy], conditions, starts, memory.runs[healthy], maps, own)
    states = kinds_of(maps.basis, history[healthy], memory.runs[healthy])
    jumps, unrest = np.ones((len(links), OCTAVES)), np.ones(len(links))
    parameters = Parameters(maps, graph, noise, jumps, unrest, states, np.zeros(0))
    stream = Stream(layout, parameters, weighs=False)
    beliefs, unrest = stream.believe(departures.values, history, expected, departures.seams)
    jumps = healthy_jumps(beliefs.take(healthy), residuals[healthy], noise.wander)
    return (
        replace(parameters, jumps=jumps, unrest=unrest_limits(unrest[healthy])),
        residuals,
        beliefs,
    )


def _losses(
    parameters: Parameters,
    layout: Layout,
    departures: Departures,
    conditions: list[Hypothesis],
    beliefs: Beliefs,
) -> Floats:
    """[condition]: the log-loss of its shifts alone, on a sample of its own steps."""
    catalogue, losses = parameters.catalogue(layout), []
    for index, condition in enumerate(conditions):
        rows = np.flatnonzero(departures.condition == index)
        rows = rows[np.linspace(0, len(rows), 2 * _TRIAL_CASES, endpoint=False).astype(int)[1::2]]
        missing = np.isnan(departures.values[rows])
        faulty = (
            weigh_shifts(catalogue.causes, parameters.graph, beliefs.take(rows), missing)
            @ catalogue.states
        )
        right = faulty[:, condition].min(axis=1) if condition else 1 - faulty.sum(axis=1)
        losses.append(-np.log(right.clip(0.02)).mean())
    return np.array(losses)


def _shares(little_known: Flags, unseen: Flags, layout: Layout) -> Floats:
    """Within each fault. One that has begun to be labelled weighs as much as all the unseen."""
    weights = little_known / np.where(unseen, max((little_known & unseen).sum(), 1), 1)
    return np.asarray(weights / np.bincount(layout.fault_of, weights)[layout.fault_of].clip(1e-9))
