"""A model of format 1, fitted again with its edges, β and count of cases."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from benchwatch_bn.arrays import Flags
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.learner import DiagnosisLearner
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.model import DiagnosisModel
from benchwatch_bn.diagnosis.respecifying import respecified
from benchwatch_bn.diagnosis.structure import learner_settings
from benchwatch_bn.diagnosis.upgrading.baseline import maps_of
from benchwatch_bn.diagnosis.upgrading.drawing import Drawing, label_of
from benchwatch_bn.diagnosis.upgrading.format_1 import OldModel, OldParameters
from benchwatch_bn.diagnosis.upgrading.learners import remembering, take_edges
from benchwatch_bn.features.mapping import LEAST_CASES
from benchwatch_bn.features.maps import Maps
from benchwatch_bn.features.windows import READING
from benchwatch_bn.learning import OnlineLearner
from benchwatch_bn.storage import decode

_AGREEMENT, _WILD = 0.5, 4.0  # standard deviations of a condition's departures


def upgraded_model(data: bytes, saved_learner: bytes | None = None) -> DiagnosisModel:
    """`saved_learner`, of format 1, is this model's or a later one's.

    Each condition is fitted on the cases that it remembers from before the model, if they are
    what the stored parameters describe. Otherwise cases are drawn from those parameters.
    """
    old = decode(data, OldModel)
    if old.parameters is None:
        return DiagnosisModel(old.spec, old.network, old.beta, old.cases, None)
    learner = DiagnosisLearner(old.spec)
    remembered, relative = _remembered(old.spec, old.cases, saved_learner)
    state = learner._state
    state.memory, state.relative = _cases(old, old.parameters, remembered, relative)
    take_edges(learner, OnlineLearner(old.network, **learner_settings(old.spec, old.network)))
    model = learner.model()
    assert model is not None
    return replace(model, beta=old.beta, cases=old.cases)


def _remembered(spec: BenchSpec, cases: int, saved_learner: bytes | None) -> tuple[Memory, int]:
    """The first `cases` of the learner's, and the serial below which they are departures."""
    if saved_learner is None:
        return Memory.empty(spec), 0
    state = remembering(saved_learner)[0]._state
    return respecified(state.memory[state.memory.ids < cases], state.spec, spec), state.relative


def _cases(
    old: OldModel, parameters: OldParameters, memory: Memory, relative: int
) -> tuple[Memory, int]:
    layout, maps = Layout(old.spec), maps_of(parameters.gauge)
    drawing = Drawing(old, parameters, maps)
    described = _described(layout, parameters, maps, memory, memory.serials < relative)
    memory = memory.unlabelling(~described.any(axis=0))
    if not described[0].any():
        memory, relative, described = drawing.health(), 0, np.zeros_like(described)
    lacking = np.flatnonzero(~described[1:].any(axis=1)) + 1
    drawn = [drawing.fault(condition, memory[memory.healthy]) for condition in lacking.tolist()]
    count = sum(map(len, drawn))
    # The drawn faults are departures too, so they come first.
    serials, last_run = np.r_[np.arange(count), memory.serials + count], memory.runs.max()
    for place, steps in enumerate(drawn):
        drawn[place] = replace(steps, runs=steps.runs + last_run + 1)
        last_run = drawn[place].runs[-1]
    memory = reduce(add, [*drawn, memory])
    ids = np.cumsum(memory.labelled) - memory.labelled
    return replace(memory, serials=serials, ids=ids), relative + count


def _described(
    layout: Layout, parameters: OldParameters, maps: Maps, memory: Memory, relative: Flags
) -> Flags:
    """[condition, step]: a condition's cases, if their mean departure is the stored one."""
    expected = maps.expect(memory.history.astype(float))
    expected.values[np.ix_(relative, ~layout.evidence.discrete)] = 0
    departures = maps.departures(layout.evidence.encode(memory.readings), expected.values)
    described = np.zeros((len(parameters.conditions), len(memory)), bool)
    for condition, states in enumerate(parameters.conditions):
        rows = memory.labelled & (memory.faults == label_of(layout, list(states))).all(axis=1)
        if (cells := parameters.cells(condition, READING, "own")) is None or not rows.any():
            continue
        spread = np.sqrt(cells.covariances[0].diagonal())
        errors = ((departures[rows] - cells.means[0]) / spread)[:, maps.known].clip(-_WILD, _WILD)
        counts = (~np.isnan(errors)).sum(axis=0)
        # Format 1 left out the healthy steps that it doubted, as in a warm-up.
        sure = (expected.doubt[rows][:, maps.known] < 1) | (condition > 0)
        sure = (sure | (sure.sum(axis=0) < LEAST_CASES)) & ~np.isnan(errors)
        agrees = np.abs(errors.sum(axis=0, where=sure)) <= _AGREEMENT * sure.sum(axis=0)
        described[condition] = rows & agrees.all() & (condition > 0 or counts.min() >= LEAST_CASES)
    return described
