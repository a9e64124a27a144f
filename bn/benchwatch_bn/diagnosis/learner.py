"""From labelled cases to a `DiagnosisModel`, a little or a lot at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, pack, unpack
from benchwatch_bn.diagnosis.baseline import History
from benchwatch_bn.diagnosis.bench import UNLABELLED, BenchSpec, Cases
from benchwatch_bn.diagnosis.codec import decode, encode
from benchwatch_bn.diagnosis.fitting.fit import Fit
from benchwatch_bn.diagnosis.fitting.training import enough_health
from benchwatch_bn.diagnosis.folds import FOLDS, GAP
from benchwatch_bn.diagnosis.layout import Layout, moved
from benchwatch_bn.diagnosis.memory import Memory, rank
from benchwatch_bn.diagnosis.model import DiagnosisModel
from benchwatch_bn.diagnosis.respecifying import respecified
from benchwatch_bn.diagnosis.structure import learner_settings, network_cases, starting_network
from benchwatch_bn.diagnosis.tracking.tracker import LearnedTracker
from benchwatch_bn.errors import InputError
from benchwatch_bn.learning import Edit, OnlineLearner

_CASES_AT_ONCE = 50_000
MAX_SIZE = 2_500_000  # states × sensors²; a stored model takes up to 200 bytes for each


class HeldOut(NamedTuple):
    """The remembered steps, with probabilities from parameters that never saw their fold."""

    readings: Floats  # [step, sensor]
    history: Floats  # of the operating points
    starts: Flags
    faults: Ints  # UNLABELLED on the steps that lead up to labelled ones
    runs: Ints
    folds: Ints
    probabilities: Floats  # [step, state]
    unexplained: Floats
    unfamiliar: Flags


@dataclass
class _State:
    spec: BenchSpec
    memory: Memory
    lags: Floats
    steps: int = 0  # given so far
    run_began: int = 0


class DiagnosisLearner:
    def __init__(self, spec: BenchSpec) -> None:
        _check_size(spec)
        history, network = History(len(Layout(spec).points)), starting_network(spec)
        self._state = _State(spec, Memory.empty(spec, history), history.state)
        self._structure = OnlineLearner(network, **learner_settings(spec, network))
        self._fitted: Fit | None = None

    @property
    def spec(self) -> BenchSpec:
        return self._state.spec

    def learn(self, cases: Cases, progress: Callable[[float], None] | None = None) -> list[Edit]:
        """Revise the edges and remember the cases. The parameters follow in `model`."""
        self._fitted, edits, count = None, list[Edit](), len(cases.runs)
        for first in range(0, count, _CASES_AT_ONCE):
            rows = slice(first, first + _CASES_AT_ONCE)
            readings, faults, runs = cases.readings[rows], cases.faults[rows], cases.runs[rows]
            readings = np.where(np.isfinite(readings), readings, np.nan)
            labelled = (faults != UNLABELLED).all(axis=1)
            network = starting_network(self.spec)
            values = network_cases(self.spec, network, readings[labelled], faults[labelled])
            edits += self._structure.learn_many(values, runs[labelled])
            self._remember(Cases(readings, faults, runs), labelled)
            if progress:
                progress(min((first + _CASES_AT_ONCE) / count, 1))
        return edits

    def model(self) -> DiagnosisModel | None:
        """None until enough health is known."""
        spec, structure = self.spec, self._structure
        if spec.imported is None and not enough_health(Layout(spec), self._state.memory):
            return None
        parameters = None if spec.imported else self._fit().parameters
        return DiagnosisModel(spec, structure.network, structure.beta, structure.cases, parameters)

    def held_out(self) -> HeldOut:
        """Fits and calibrates anew without each fold, so it costs about five models."""
        spec, memory, edges = self.spec, self._state.memory, self._structure.network.edges
        folds = np.full(len(memory), GAP)
        folds[memory.labelled] = self._fit().training.folds
        readings = memory.readings + self._expected(memory) * memory.relative[:, None]
        verdicts = []
        for fold in range(FOLDS):
            rest = memory.unlabelling((folds == fold) | (folds == GAP))
            fit = Fit(spec, rest, edges) if enough_health(Layout(spec), rest) else self._fit()
            tracker = LearnedTracker(spec, fit.parameters)
            verdicts.append(tracker.track(readings, memory.starts, memory.history)[:3])
        own = [np.array(part)[folds, np.arange(len(folds))] for part in zip(*verdicts, strict=True)]
        steps = readings, memory.history, memory.starts, memory.faults, memory.runs
        return HeldOut(*steps, folds, *own)

    def respecify(self, spec: BenchSpec) -> None:
        """Add or remove sensors, faults or states, and keep what is known of the rest."""
        _check_size(spec)
        state, network = self._state, starting_network(spec)
        settings = learner_settings(spec, network)
        if encode(spec.imported) == encode(state.spec.imported):
            self._structure = self._structure.adapt(network, **settings)
        else:
            self._structure = OnlineLearner(network, **settings)
        lags = moved(state.lags, Layout(state.spec).points.keys, Layout(spec).points.keys, 0)
        memory = respecified(state.memory, state.spec, spec)
        self._state, self._fitted = replace(state, spec=spec, memory=memory, lags=lags), None

    def rebaseline(self) -> None:
        """Forget health. The faults' cases stay, as departures from it."""
        memory = self._state.memory
        if enough_health(Layout(self.spec), memory):
            readings = memory.readings - self._expected(memory) * ~memory.relative[:, None]
            memory = replace(memory, readings=readings, relative=np.ones(len(memory), bool))
        self._state.memory, self._fitted = (
            memory.unlabelling(memory.healthy | ~memory.relative),
            None,
        )
        self._state.steps += 1  # what follows does not continue what was
        self._structure.restart()

    def to_bytes(self) -> bytes:
        return encode((self._state, pack(self._structure.to_arrays())))

    @classmethod
    def from_bytes(cls, data: bytes, spec: BenchSpec) -> Self:
        state, structure = decode(data, tuple[_State, bytes])
        learner = cls(spec)
        learner._state, learner._structure = state, OnlineLearner.from_arrays(unpack(structure))
        if encode(spec) != encode(state.spec):
            learner.respecify(spec)
        return learner

    def _remember(self, cases: Cases, labelled: Flags) -> None:
        state, points = self._state, Layout(self.spec).points
        starts = np.diff(cases.runs, prepend=[*state.memory.runs[-1:], cases.runs[0] - 1][0]) != 0
        serials = state.steps + np.arange(len(starts))
        began = np.maximum.accumulate(np.where(starts, serials, state.run_began))
        history = History(len(points))
        history.state = state.lags
        past = history.follow(points.encode(cases.readings), starts)
        ranks, relative = rank(serials, began), np.zeros(len(starts), bool)
        new = Memory(
            cases.readings, past, cases.faults, labelled, cases.runs, serials, ranks, relative
        )
        state.memory = (state.memory + new).thinned()
        state.steps, state.run_began = int(serials[-1]) + 1, int(began[-1])

    def _fit(self) -> Fit:
        if not enough_health(Layout(self.spec), self._state.memory):
            raise InputError("too few steps are labelled healthy to learn from")
        if self._fitted is None:
            self._fitted = Fit(self.spec, self._state.memory, self._structure.network.edges)
        return self._fitted

    def _expected(self, memory: Memory) -> Floats:
        """[step, sensor]: the healthy reading of each continuous sensor, and 0 for the others."""
        columns, gauge = Layout(self.spec).evidence, self._fit().parameters.gauge
        values = np.where(gauge.known, gauge.baseline.expect(memory.history).values, np.nan)
        expected = np.zeros(memory.readings.shape)
        expected[:, columns.sensor[~columns.discrete]] = values[:, ~columns.discrete]
        return expected


def _check_size(spec: BenchSpec) -> None:
    layout = Layout(spec)
    states, sensors = 1 + int((layout.sizes - 1).sum()), len(layout.evidence)
    if spec.imported is None and states * sensors**2 > MAX_SIZE:
        raise InputError(
            f"{sensors} sensors and {states - 1} faulty states are too many for one diagnosis:"
            f" these states allow {int(np.sqrt(MAX_SIZE / states))} sensors."
            " Watch each subsystem as a bench of its own"
        )
