"""A model of format 1, fitted again with its edges, β and count of cases."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.departures import Departures
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.learner import DiagnosisLearner
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.model import DiagnosisModel
from benchwatch_bn.diagnosis.respecifying import respecified
from benchwatch_bn.diagnosis.structure import learner_settings
from benchwatch_bn.diagnosis.upgrading.anchoring import anchored
from benchwatch_bn.diagnosis.upgrading.baseline import maps_of
from benchwatch_bn.diagnosis.upgrading.drawing import Drawing, label_of
from benchwatch_bn.diagnosis.upgrading.format_1 import OldModel, OldParameters
from benchwatch_bn.diagnosis.upgrading.learners import remembering, take_edges
from benchwatch_bn.features.basis import unknown
from benchwatch_bn.features.mapping import LEAST_CASES
from benchwatch_bn.features.windows import READING
from benchwatch_bn.learning import OnlineLearner
from benchwatch_bn.storage import decode

_AGREEMENT, _WIDER, _WILD = 0.5, 2.0, 6.0  # in standard deviations of a condition's departures


def upgraded_model(data: bytes, saved_learner: bytes | None = None) -> DiagnosisModel:
    """`saved_learner`, of format 1, is this model's or a later one's, and lends its cases."""
    old = decode(data, OldModel)
    if old.parameters is None:
        return DiagnosisModel(old.spec, old.network, old.beta, old.cases, None)
    memory, relative = Memory.empty(old.spec), 0
    if saved_learner is not None:
        saved = remembering(saved_learner)[0]._state
        memory, relative = respecified(saved.memory, saved.spec, old.spec), saved.relative
    learner, cases = DiagnosisLearner(old.spec), _CaseFinder(old, old.parameters, relative)
    learner._state.memory, learner._state.relative = cases.find(memory)
    take_edges(learner, OnlineLearner(old.network, **learner_settings(old.spec, old.network)))
    if cases.is_made_up:
        learner._departures = cases.from_baseline(learner._state.memory, learner._state.relative)
    model = learner.model()
    assert model is not None
    return replace(model, beta=old.beta, cases=old.cases)


class _CaseFinder:
    """Real cases wherever they are what the stored parameters describe, and else drawn ones."""

    def __init__(self, old: OldModel, parameters: OldParameters, relative: int) -> None:
        self._cases, self._parameters, self._relative = old.cases, parameters, relative
        self._layout, self._maps = Layout(old.spec), maps_of(parameters.gauge)
        self._drawing = Drawing(old, parameters, self._maps)
        self.is_made_up = False  # the operating points too

    def find(self, remembered: Memory) -> tuple[Memory, int]:
        """Also the serial below which the cases are departures."""
        memory, conditions = remembered[remembered.ids < self._cases], self._parameters.conditions
        own = [self._own_cases(memory, condition) for condition in range(len(conditions))]
        if not own[0].any():
            own = [rows & (memory.serials < self._relative) for rows in own]
        health = memory[own[0]] if own[0].any() else self._other_health(remembered)
        drawn, last_run = [], max(health.runs.max(), remembered.runs.max(initial=0))
        for condition in range(1, len(own)):
            if not own[condition].any():
                steps = self._drawing.fault(condition, health)
                drawn.append(replace(steps, runs=steps.runs + last_run + 1))
                last_run = drawn[-1].runs[-1]
        memory = memory.unlabelling(np.sum(own, axis=0) == 0)
        if not own[0].any():
            later = replace(health, serials=health.serials + self._relative)
            memory = memory[memory.serials < self._relative] + later
        # The drawn faults are departures too, so they come first.
        count = sum(map(len, drawn))
        serials = np.r_[np.arange(count), memory.serials + count]
        memory = reduce(add, [*drawn, memory])
        ids: Ints = np.cumsum(memory.labelled) - memory.labelled
        return replace(memory, serials=serials, ids=ids), self._relative + count

    def from_baseline(self, memory: Memory, relative: int) -> Departures:
        """Maps that were fitted along made-up paths would be worse than the stored baseline."""
        maps, readings = self._maps, self._layout.evidence.encode(memory.readings)
        expected = maps.expect(memory.history.astype(float)).values
        values = maps.departures(readings, expected)
        departures = Departures(memory, maps, values, expected, memory.starts, 0 * expected)
        return anchored(departures, self._layout, relative)

    def _own_cases(self, memory: Memory, condition: int) -> Flags:
        """All of a condition's cases if their mean departure is the stored one, or else none."""
        label = label_of(self._layout, list(self._parameters.conditions[condition]))
        rows = memory.labelled & (memory.faults == label).all(axis=1)
        errors = self._errors(memory[rows], condition)[0][:, self._maps.known]
        counts = (~np.isnan(errors)).sum(axis=0)
        agrees = (np.abs(np.nansum(errors, axis=0)) <= _AGREEMENT * counts).all()
        return np.asarray(rows & agrees & (condition > 0 or counts.min() >= LEAST_CASES))

    def _other_health(self, remembered: Memory) -> Memory:
        """Health from any time, moved to the model's levels, since maps keep their shapes."""
        health, columns = remembered[remembered.healthy], self._layout.evidence
        needed = self._maps.swings.any(axis=1)
        if (~unknown(health.history.astype(float))[:, needed].any(axis=1)).sum() < LEAST_CASES:
            self.is_made_up = True
            return self._drawing.health()
        values, spread = self._errors(health, 0)
        errors, readings = np.ma.masked_invalid(values), self._drawing.read(health, 0).readings
        alike = (errors.count(axis=0) >= LEAST_CASES) & (errors.std(axis=0).filled(0) < _WIDER)
        level = np.where(columns.discrete, 0, errors.mean(axis=0).filled(0) * spread)
        readings[:, columns.sensor[alike]] = (health.readings[:, columns.sensor] - level)[:, alike]
        return replace(health, readings=readings)

    def _errors(self, steps: Memory, condition: int) -> tuple[Floats, Floats]:
        """[step, sensor] from the stored mean, in the stored spread; and that, as a reading."""
        columns, maps = self._layout.evidence, self._maps
        expected = maps.expect(steps.history.astype(float))
        expected.values[np.ix_(steps.serials < self._relative, ~columns.discrete)] = 0
        departures = maps.departures(columns.encode(steps.readings), expected.values)
        if (cells := self._parameters.cells(condition, READING, "own")) is None or not len(steps):
            return departures * np.nan, maps.units
        if condition == 0:  # format 1 left out the healthy steps that it doubted, as in a warm-up
            doubted = expected.doubt > 1
            departures[doubted & ((~doubted).sum(axis=0) >= LEAST_CASES)] = np.nan
        spread = np.sqrt(cells.covariances[0].diagonal())
        errors = (departures - cells.means[0]) / spread
        middle = np.sort(errors, axis=0)[(~np.isnan(errors)).sum(axis=0) // 2, range(len(spread))]
        return errors.clip(middle - _WILD, middle + _WILD), spread * maps.units
