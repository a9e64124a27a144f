"""Diagnosis of a stream, step by step, with belief carried along."""

from collections import deque
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.belief import (
    Belief,
    belief_of,
    by_patterns,
    probabilities_of,
    with_suspicion,
)
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.explaining import evidence_for
from benchwatch_bn.diagnosis.holding import Holding
from benchwatch_bn.diagnosis.jumps import ESTIMATE
from benchwatch_bn.diagnosis.layout import Layout, moved
from benchwatch_bn.diagnosis.patterns.tracking import PatternTracker
from benchwatch_bn.diagnosis.point_checks import excess
from benchwatch_bn.diagnosis.residuals import spreading_of
from benchwatch_bn.diagnosis.respecifying import moved_history
from benchwatch_bn.diagnosis.restlessness import restless
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.stream import Stream
from benchwatch_bn.diagnosis.verdicts import JUDGED, MISSING, UNLEARNED, UNSEEN, Verdicts
from benchwatch_bn.features.basis import unknown
from benchwatch_bn.features.history import follow, no_past
from benchwatch_bn.features.maps import Expectation

SERIOUS_DOUBT = 2.0  # times a sensor's healthy spread
_HANDED_OVER = 2048  # steps that the tracker of a new model goes through again
_SUSPECT_NATS = 20.0  # the evidence shown for a sensor that is off by a check of its own


class _Steps(NamedTuple):
    readings: Floats  # [step, column]
    history: Floats
    starts: Flags


class LearnedTracker:
    def __init__(self, spec: BenchSpec, parameters: Parameters, previous: object = None) -> None:
        self._parameters, self._layout = parameters, (layout := Layout(spec))
        self._stream, self._spreading = Stream(layout, parameters), spreading_of(parameters.graph)
        self._patterns = parameters.patterns and PatternTracker(layout, parameters.patterns)
        self._holding, self._past = Holding(layout), no_past(len(layout.points))
        self._recent, self._held = deque[_Steps](), 0
        places = np.arange(len(spec.sensors))[:, None]
        self._columns, self._points = (
            places == layout.evidence.sensor,
            places == layout.points.sensor,
        )
        if isinstance(previous, LearnedTracker) and previous._recent:
            self._take_over(previous)

    def track(self, readings: Floats, starts: Flags, history: Floats | None = None) -> Verdicts:
        """`history` is that of the operating points, for steps that were remembered with it."""
        parameters, starts = self._parameters, np.array(starts, bool)
        if history is None:
            history = follow(self._layout.points.encode(readings), starts, self._past)
        maps, steps = (
            parameters.maps,
            _Steps(self._layout.evidence.encode(readings), history, starts),
        )
        expected, belief = self._advance(steps)
        off, beyond = excess(maps.basis, history, parameters.point_kinds)
        belief = with_suspicion(belief, off.max(axis=1, initial=0))
        suspects = (belief.instrument + belief.engine) @ self._columns.T + off @ self._points.T
        instrument = belief.instrument @ self._columns.T + off @ self._points.T / 2
        self._checked = self._restless @ self._columns.T + off @ self._points.T

        unjudged = self._unjudged(steps, expected)
        reasons = unjudged[:, self._layout.evidence.sensor]
        doubted = (reasons >= 0) | (reasons == UNSEEN)
        values, units = maps.readings(0.0, expected.values), maps.reading_units(expected.values)
        shifts = maps.readings(
            self._beliefs.shifts[:, ESTIMATE] @ self._spreading.T, expected.values
        )
        shifts = self._shown(shifts - values)
        shifts[:, self._layout.points.sensor] = np.where(beyond != 0, beyond, np.nan)
        return Verdicts(
            probabilities=probabilities_of(belief, self._layout, parameters.strangers),
            unexplained=belief.unnamed,
            unfamiliar=doubted.any(axis=1)
            & (reasons != JUDGED).all(axis=1)
            & (belief.healthy > 0.5),
            expected=self._shown(values),
            spread=self._shown(units * np.hypot(1, expected.doubt)),
            healthy=belief.healthy,
            suspects=suspects.clip(0, 1),
            instrument=(instrument + 1e-12) / (suspects + 2e-12),
            shifts=shifts,
            doubt=self._shown(expected.doubt),
            unjudged=unjudged,
        )

    def explain(self, row: int, fault: int | None) -> Floats:
        catalogue, missing = self._stream.catalogue, np.isnan(self._departures[row])
        own, graph = self._layout.fault_of == fault, self._parameters.graph
        accused = catalogue.causes.unknown if fault is None else catalogue.states @ own > 0
        step = self._beliefs.take(row)
        nats = evidence_for(accused, step, missing, catalogue.causes, graph, self._spreading)
        if self._patterns and fault is not None:
            nats += self._patterns.explain(row, np.flatnonzero(own)[1:])
        return np.asarray(
            self._columns @ nats + (fault is None) * _SUSPECT_NATS * self._checked[row]
        )

    def _advance(self, steps: _Steps) -> tuple[Expectation, Belief]:
        before = self._recent[-1].history[-1] if self._recent else None
        self._remember(steps)
        parameters, catalogue = self._parameters, self._stream.catalogue
        expected = parameters.maps.expect(steps.history, before)
        self._departures = departures = parameters.maps.departures(steps.readings, expected.values)
        self._beliefs, unrest = self._stream.believe(
            departures, steps.history, expected, steps.starts
        )
        belief, sure = belief_of(self._beliefs, catalogue), expected.doubt < SERIOUS_DOUBT
        if patterns := self._patterns:
            conditions, strange = patterns.believe(np.where(sure, departures, np.nan), steps.starts)
            labelled = catalogue.of(patterns.conditions[1:])
            named = conditions @ patterns.states, conditions[:, 0]
            belief = by_patterns(belief, self._beliefs, catalogue, labelled, *named)
            belief = with_suspicion(belief, strange)
        # A fault's own shifts come and go, so unrest is judged only where none is named.
        self._restless = (
            restless(unrest, parameters.unrest)
            * sure
            * (belief.healthy + belief.unnamed).clip(0, 1)[:, None]
        )
        half = self._restless / 2
        belief = belief._replace(instrument=belief.instrument + half, engine=belief.engine + half)
        belief = with_suspicion(belief, self._restless.max(axis=1))
        points = parameters.maps.basis.scaled(steps.history)[:, 2]
        return expected, self._holding.apply(belief, points, steps.starts)

    def _unjudged(self, steps: _Steps, expected: Expectation) -> Ints:
        maps, points = self._parameters.maps, self._layout.points
        reasons = np.where(
            np.isnan(steps.readings), MISSING, np.where(maps.known, JUDGED, UNLEARNED)
        )
        rows, columns = np.nonzero((reasons == JUDGED) & (expected.doubt > SERIOUS_DOUBT))
        reasons[rows, columns] = UNSEEN
        if len(points) and len(rows):
            blame = maps.basis.beyond(steps.history)[0, rows] * maps.slopes.T[columns]
            blame += unknown(steps.history)[rows] * np.abs(maps.swings.T[columns])
            clear = blame.max(axis=1) > 0.3 * maps.units[columns]
            reasons[rows[clear], columns[clear]] = points.sensor[blame.argmax(axis=1)[clear]]
        unjudged = np.full((len(reasons), len(self._columns)), JUDGED)
        unjudged[:, self._layout.evidence.sensor] = reasons
        return unjudged

    def _shown(self, values: Floats) -> Floats:
        """[step, sensor], for the continuous sensors that are known."""
        columns, shown = self._layout.evidence, np.full((len(values), len(self._columns)), np.nan)
        own = self._parameters.maps.known & ~columns.discrete
        shown[:, columns.sensor[own]] = values[:, own]
        return shown

    def _remember(self, steps: _Steps) -> None:
        if not len(steps.starts):
            return
        first = max([len(steps.starts) - _HANDED_OVER, 0, *np.flatnonzero(steps.starts)[-1:]])
        if steps.starts.any():
            self._recent, self._held = deque(), 0
        self._recent.append(_Steps._make(part[first:].copy() for part in steps))
        self._held += len(steps.starts) - first
        while self._held - len(self._recent[0].starts) >= _HANDED_OVER:
            self._held -= len(self._recent.popleft().starts)

    def _take_over(self, previous: "LearnedTracker") -> None:
        """Go through the run's last steps as this model sees them, so that belief has no dip."""
        old, new, stream = previous._layout, self._layout, previous._stream
        readings, history, starts = map(np.concatenate, zip(*previous._recent, strict=True))
        if previous._held >= _HANDED_OVER:  # what began before those steps is believed still
            believed = dict(zip(stream.catalogue.keys, stream.state.latest.causes[0], strict=True))
            self._stream.state.opening[:] = [
                believed.get(k, 0) for k in self._stream.catalogue.keys
            ]
        self._past = moved_history(previous._past, old, new)
        readings = moved(readings, old.evidence.keys, new.evidence.keys, np.nan)
        self._advance(_Steps(readings, moved_history(history, old, new), starts))
