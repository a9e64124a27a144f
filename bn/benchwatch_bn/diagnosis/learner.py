"""From labelled cases to a `DiagnosisModel`, a little or a lot at a time."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, pack, unpack
from benchwatch_bn.diagnosis.bench import UNLABELLED, BenchSpec, Cases, Edge
from benchwatch_bn.diagnosis.departures import Departures, departures_of, enough_health
from benchwatch_bn.diagnosis.exporting import plain_network
from benchwatch_bn.diagnosis.fitting import fit_parameters
from benchwatch_bn.diagnosis.folds import conditions_of
from benchwatch_bn.diagnosis.held_out import HeldOut, hold_out
from benchwatch_bn.diagnosis.layout import Layout, moved
from benchwatch_bn.diagnosis.memory import Memory, rank
from benchwatch_bn.diagnosis.model import DiagnosisModel
from benchwatch_bn.diagnosis.point_edges import PointEdges, admitted
from benchwatch_bn.diagnosis.respecifying import moved_history, respecified
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.structure import (
    learner_settings,
    network_cases,
    starting_network,
    without_points,
)
from benchwatch_bn.diagnosis.summary import coverage_of, edge_effects
from benchwatch_bn.diagnosis.upgrading.anchoring import anchored
from benchwatch_bn.errors import InputError
from benchwatch_bn.features.history import follow, no_past
from benchwatch_bn.learning import Edit, OnlineLearner
from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.network import Network
from benchwatch_bn.storage import decode, encode, format_of

_CASES_AT_ONCE = 50_000
_MOSTLY_WHOLE = 0.1  # the share of readings missing
_GROWTH = 0.2  # the edges are revised once a condition's cases have grown by this share
MAX_SIZE = 2_500_000  # states × sensors², which a step's cost follows


@dataclass
class _State:
    spec: BenchSpec
    memory: Memory
    past: Floats  # of the operating points, after the last step
    zeroed: Ints  # [column]; the serial from which it has had its present level
    point_edges: tuple[Edge, ...]
    steps: int = 0  # given so far
    cases: int = 0  # of those, labelled
    run_began: int = 0
    relative: int = 0  # steps with a lower serial hold departures, as format 1 kept old faults


class DiagnosisLearner:
    def __init__(self, spec: BenchSpec) -> None:
        layout, network = Layout(spec), starting_network(spec)
        _check_size(spec)
        OnlineLearner(network, **learner_settings(spec, network))  # refuses edges that cannot be
        past, zeroed = no_past(len(layout.points)), np.zeros(len(layout.evidence), np.int64)
        self._state = _State(spec, Memory.empty(spec), past, zeroed, admitted(spec, spec.edges))
        network, settings = _structure_for(spec)
        self._structure = OnlineLearner(network, **settings)
        self._departures: Departures | None = None

    @property
    def spec(self) -> BenchSpec:
        return self._state.spec

    def learn(self, cases: Cases, progress: Callable[[float], None] | None = None) -> list[Edit]:
        """Remember the cases and revise the edges. The parameters follow in `model`."""
        edits, count = list[Edit](), len(cases.runs)
        for first in range(0, count, _CASES_AT_ONCE):
            readings, faults, runs = Cases._make(
                part[first : first + _CASES_AT_ONCE] for part in cases
            )
            readings = np.where(np.isfinite(readings), readings, np.nan)
            labelled = (faults != UNLABELLED).all(axis=1)
            if (network := self.spec.imported) is not None:
                values = network_cases(self.spec, network, readings[labelled], faults[labelled])
                edits += self._structure.learn_many(values, runs[labelled])
            else:
                labelled &= ~np.isnan(Layout(self.spec).evidence.encode(readings)).all(axis=1)
                faults = np.where(labelled[:, None], faults, UNLABELLED)
                self._remember(Cases(readings, faults, runs), labelled)
                edits += self._revise() if self._is_due() else []
            if progress:
                progress(min((first + _CASES_AT_ONCE) / count, 1))
        return edits

    def model(self) -> DiagnosisModel | None:
        """None until enough health is known."""
        spec, state, structure = self.spec, self._state, self._structure
        if spec.imported is not None:
            return DiagnosisModel(spec, structure.network, structure.beta, structure.cases, None)
        if not self._knows_health():
            return None
        departures, edges = self.departures(), [*state.point_edges, *structure.edges]
        parameters = fit_parameters(spec, departures, edges)
        usual = departures.expected[state.memory.healthy].mean(axis=0)
        faults = {fault.name for fault in spec.faults}
        effects = edge_effects(spec, parameters, [e for e in edges if e[1] not in faults], usual)
        network, coverage = (
            plain_network(spec, edges, effects, state.memory),
            coverage_of(spec, departures),
        )
        return DiagnosisModel(
            spec, network, structure.beta, state.cases, parameters, tuple(effects), coverage
        )

    def held_out(self) -> HeldOut:
        """Fits anew without each fold, so it costs about five models."""
        state, spec, layout = self._state, self.spec, Layout(self.spec)
        edges, never = [*state.point_edges, *self._structure.edges], 0 * state.zeroed
        whole = self.departures().on_present_levels(layout)

        def fitted(memory: Memory) -> Parameters:
            memory = memory if enough_health(layout, memory, never) else whole
            points = PointEdges(spec, state.point_edges, None)
            return fit_parameters(
                spec, departures_of(layout, memory, never, points, spec.seed), edges
            )

        return hold_out(spec, whole, fitted)

    def respecify(self, spec: BenchSpec) -> None:
        """Add or remove sensors, faults or states, and keep what is known of the rest."""
        state, fresh, (network, settings) = self._state, type(self)(spec), _structure_for(spec)
        if encode(spec.imported) == encode(state.spec.imported):
            self._structure = self._structure.adapt(network, **settings)
        else:
            self._structure = fresh._structure
        old, new = Layout(state.spec), Layout(spec)
        added = tuple(set(spec.edges) - set(state.spec.edges))
        self._departures = None
        self._state = replace(
            state,
            spec=spec,
            memory=respecified(state.memory, state.spec, spec),
            past=moved_history(state.past, old, new),
            zeroed=moved(
                state.zeroed.astype(float), old.evidence.keys, new.evidence.keys, 0
            ).astype(int),
            point_edges=admitted(spec, state.point_edges + added),
        )

    def rezero(self, sensors: Collection[str]) -> None:
        """These take their level from the health that comes next. All else is kept."""
        self._rezero(np.isin(Layout(self.spec).evidence.names, list(sensors)), self._state.steps)

    def rebaseline(self) -> None:
        """Every sensor takes a new level. Some of the old health stays, for the maps' shapes."""
        self._start_again(self._state.steps)
        self._state.steps += 1  # what follows does not continue what was
        self._structure.restart()

    def to_bytes(self) -> bytes:
        return encode((self._state, pack(self._structure.to_arrays())))

    @classmethod
    def from_bytes(cls, data: bytes, spec: BenchSpec) -> Self:
        if format_of(data) == 1:
            from benchwatch_bn.diagnosis.upgrading.learners import upgraded_learner

            data = upgraded_learner(data).to_bytes()
        state, structure = decode(data, tuple[_State, bytes])
        learner = cls(spec)
        learner._state, learner._structure = state, OnlineLearner.from_arrays(unpack(structure))
        if encode(spec) != encode(state.spec):
            learner.respecify(spec)
        return learner

    def departures(self) -> Departures:
        """The remembered steps, against the maps that `model` would hold."""
        if not self._knows_health():
            raise InputError("too few steps are labelled healthy to learn from")
        if self._departures is None:
            self._departures = self._depart(PointEdges(self.spec, self._state.point_edges, None))
        return self._departures

    def _remember(self, cases: Cases, labelled: Flags) -> None:
        state, points = self._state, Layout(self.spec).points
        starts = np.diff(cases.runs, prepend=[*state.memory.runs[-1:], cases.runs[0] - 1][0]) != 0
        serials = state.steps + np.arange(len(starts))
        began = np.maximum.accumulate(np.where(starts, serials, state.run_began))
        history = follow(points.encode(cases.readings), starts, state.past).astype(np.float32)
        ids, ranks = state.cases + np.cumsum(labelled) - labelled, rank(serials, began)
        steps = cases.readings, history, cases.faults, labelled, cases.runs
        new = Memory(*steps, serials, ids, ranks)
        state.memory, self._departures = (state.memory + new).thinned(), None
        state.steps, state.run_began = int(serials[-1]) + 1, int(began[-1])
        state.cases += int(labelled.sum())

    def _knows_health(self) -> bool:
        return enough_health(Layout(self.spec), self._state.memory, self._state.zeroed)

    def _is_due(self) -> bool:
        memory = self._state.memory
        memory = memory[memory.labelled & (memory.ids >= self._structure.changed_at)]
        condition, is_new = conditions_of(memory.faults)[1], memory.ids >= self._structure.cases
        has_grown = np.bincount(condition, is_new) > _GROWTH * np.bincount(condition, ~is_new)
        return bool(has_grown.any()) and self._knows_health()

    def _revise(self) -> list[Edit]:
        """The edges into the maps, then those of the departures from them, under the same β."""
        state, spec = self._state, without_points(self.spec)
        points = PointEdges(self.spec, state.point_edges, self._structure.beta)
        self._departures = departures = self._depart(points)
        state.point_edges, memory = tuple(sorted(points.edges)), state.memory
        columns, readings = Layout(self.spec).evidence, memory.readings.copy()
        readings[:, columns.sensor[~columns.discrete]] = departures.values[:, ~columns.discrete]
        readings, rows = readings[:, np.unique(columns.sensor)], memory.labelled
        values = network_cases(spec, starting_network(spec), readings[rows], memory.faults[rows])
        cases = RecentCases(values, np.isnan(values), memory.runs[rows], memory.ids[rows])
        settled = self._structure.changed_at
        edits = points.edits + self._structure.revise(cases)
        # Steps that teach only some sensors come from where the maps were unsure: no change.
        since = cases.missing[cases.ids >= self._structure.changed_at]
        if self._structure.changed_at > settled and since.mean() < _MOSTLY_WHOLE:
            self._start_again(int(memory.serials[memory.ids >= self._structure.changed_at][0]))
        return edits

    def _start_again(self, serial: int) -> None:
        """From this step on it is another engine."""
        state, layout = self._state, Layout(self.spec)
        self._rezero(np.ones(len(layout.evidence), bool), serial)
        state.memory = state.memory.superseded(serial, has_maps=len(layout.points) > 0)

    def _rezero(self, columns: Flags, serial: int) -> None:
        state = self._state
        if state.zeroed.any() and self._knows_health():  # only one earlier level is kept apart
            departures = self.departures()
            state.memory, state.relative = departures.on_present_levels(Layout(self.spec)), 0
            state.zeroed = state.zeroed * ~departures.maps.known
        state.zeroed, self._departures = np.where(columns, serial, state.zeroed), None

    def _depart(self, points: PointEdges) -> Departures:
        state, layout = self._state, Layout(self.spec)
        departures = departures_of(layout, state.memory, state.zeroed, points, self.spec.seed)
        return anchored(departures, layout, state.relative)


def _structure_for(spec: BenchSpec) -> tuple[Network, dict[str, Any]]:
    spec = spec if spec.imported else without_points(spec)
    network = starting_network(spec)
    return network, learner_settings(spec, network)


def _check_size(spec: BenchSpec) -> None:
    layout = Layout(spec)
    states, sensors = 1 + int((layout.sizes - 1).sum()), len(layout.evidence)
    if spec.imported is None and states * sensors**2 > MAX_SIZE:
        raise InputError(
            f"{sensors} sensors and {states - 1} faulty states are too many for one diagnosis:"
            f" these states allow {int(np.sqrt(MAX_SIZE / states))} sensors."
            " Watch each subsystem as a bench of its own"
        )
