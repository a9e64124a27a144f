"""Diagnosis of a stream, step by step, with belief carried along."""

from collections import deque
from typing import NamedTuple

import numpy as np
from knobs import K

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.explaining import evidence_for
from benchwatch_bn.diagnosis.filtering import Beliefs
from benchwatch_bn.diagnosis.holding import Holding
from benchwatch_bn.diagnosis.layout import Layout, moved
from benchwatch_bn.diagnosis.patterns.tracking import PatternTracker
from benchwatch_bn.diagnosis.residuals import weight_matrix
from benchwatch_bn.diagnosis.respecifying import moved_history
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.stream import Stream
from benchwatch_bn.diagnosis.verdicts import JUDGED, MISSING, UNLEARNED, UNSEEN, Verdicts
from benchwatch_bn.features.basis import unknown
from benchwatch_bn.features.history import follow, no_past
from benchwatch_bn.features.maps import Expectation

SERIOUS_DOUBT = K("serious", 2.0)  # times a sensor's healthy spread
_HANDED_OVER = 2048  # steps that the tracker of a new model goes through again
_LEAST_CHANCE = 2e-4  # of any state: a model can be wrong in ways that it does not know
_STRANGER_CHANCE, _STRANGER_SHARE = 0.008, 0.5  # of states with no effects and few cases or none


class _Steps(NamedTuple):
    readings: Floats  # [step, column]
    history: Floats
    starts: Flags


class LearnedTracker:
    def __init__(self, spec: BenchSpec, parameters: Parameters, previous: object = None) -> None:
        self._sensors, self._parameters, self._layout = len(spec.sensors), parameters, Layout(spec)
        self._stream = Stream(self._layout, parameters)
        self._patterns = parameters.patterns and PatternTracker(self._layout, parameters.patterns)
        self._past, self._recent, self._held = no_past(len(self._layout.points)), deque[_Steps](), 0
        self._holding = Holding(
            len(self._layout.keys) + 2 * len(self._layout.evidence) + 2, len(self._layout.points)
        )
        # [sensor, column], and how a shift of each residual moves each departure.
        self._columns = np.arange(self._sensors)[:, None] == self._layout.evidence.sensor
        self._spreading = np.linalg.inv(
            np.eye(len(self._layout.evidence)) - weight_matrix(parameters.graph)
        )
        if isinstance(previous, LearnedTracker) and previous._recent:
            self._take_over(previous)

    def track(self, readings: Floats, starts: Flags, history: Floats | None = None) -> Verdicts:
        """`history` is that of the operating points, for steps that were remembered with it."""
        starts = np.array(starts, bool)
        if history is None:
            history = follow(self._layout.points.encode(readings), starts, self._past)
        steps = _Steps(self._layout.evidence.encode(readings), history, starts)
        expected, probabilities, healthy = self._advance(steps)
        unjudged = self._unjudged(steps, expected)
        judged = (unjudged == JUDGED) @ self._columns.any(axis=1)
        unfamiliar = (
            ~judged & (healthy > 0.5) & (unjudged > MISSING).any(axis=1, where=unjudged != JUDGED)
        )
        unfamiliar |= ~judged & (healthy > 0.5) & (unjudged == UNSEEN).any(axis=1)
        maps, shifts = self._parameters.maps, self._beliefs.shifts[:, 0] @ self._spreading.T
        values, units = maps.readings(0.0, expected.values), maps.reading_units(expected.values)
        return Verdicts(
            probabilities,
            self._unknown,
            unfamiliar,
            self._shown(values),
            self._shown(units * np.hypot(1, expected.doubt)),
            healthy,
            *self._suspects(),
            self._shown(maps.readings(shifts, expected.values) - values),
            self._shown(expected.doubt),
            unjudged,
        )

    def explain(self, row: int, fault: int | None) -> Floats:
        catalogue, layout = self._stream.catalogue, self._layout
        own = layout.fault_of == fault
        accused = (
            catalogue.causes.unknown if fault is None else catalogue.states[:, own].any(axis=1)
        )
        beliefs, missing = (
            Beliefs(*(part[row] for part in self._beliefs)),
            np.isnan(self._departures[row]),
        )
        nats = evidence_for(
            accused, beliefs, missing, catalogue.causes, self._parameters.graph, self._spreading
        )
        if self._patterns and (named := self._patterns.states[:, own][:, 1:].any(axis=1)).any():
            support = self._patterns.support(
                row, np.vstack([missing, np.eye(len(nats), dtype=bool)])
            )
            lead = support[:, np.where(named, support[0], -np.inf).argmax()] - support[:, 0]
            nats += lead[0] - lead[1:]
        return np.asarray(self._columns @ nats)

    def _advance(self, steps: _Steps) -> tuple[Expectation, Floats, Floats]:
        """Also each state's probability, and that of health."""
        self._remember(steps)
        maps = self._parameters.maps
        expected = maps.expect(steps.history)
        self._departures = departures = maps.departures(steps.readings, expected.values)
        self._beliefs = beliefs = self._stream.believe(
            departures, steps.history, expected, steps.starts
        )
        faulty, healthy = beliefs.causes @ self._stream.catalogue.states, beliefs.alone[:, -1]
        if self._patterns:
            sure = np.where(expected.doubt > SERIOUS_DOUBT, np.nan, departures)
            faulty, healthy = self._by_patterns(self._patterns.believe(sure, steps.starts), faulty)
        wrong = np.column_stack(
            [faulty, beliefs.causes[:, self._stream.catalogue.fitted :], beliefs.unknown]
        )
        healthy = healthy.copy()
        if K("hold", 1):
            self._holding.apply(
                wrong, healthy, maps.basis.scaled(steps.history)[:, 2], steps.starts
            )
        faulty, self._unnamed, self._unknown = (
            wrong[:, : faulty.shape[1]],
            wrong[:, faulty.shape[1] : -1],
            wrong[:, -1],
        )
        return expected, self._probabilities(faulty), healthy

    def _by_patterns(self, conditions: Floats, faulty: Floats) -> tuple[Floats, Floats]:
        """Given health or one labelled condition, it is the patterns that tell them apart."""
        beliefs, catalogue = self._beliefs, self._stream.catalogue
        known, alone = self._patterns.conditions, beliefs.alone[:, :-1]
        labelled = [i for i, cause in enumerate(self._parameters.causes) if cause.states in known]
        one = alone[:, catalogue.fitted : -1].sum(axis=1)
        given = alone[:, labelled].sum(axis=1) + beliefs.alone[:, -1]
        faulty = faulty - alone[:, labelled] @ catalogue.states[labelled]
        loose = (1 - given - one).clip(0) * K("wl", 0.9)
        share = given + K("wo", 0.55) * one + np.minimum(loose, beliefs.unknown)
        faulty *= ((1 - share) / (1 - given).clip(1e-9)).clip(0, 1)[:, None]
        return faulty + share[:, None] * conditions @ self._patterns.states, given * conditions[
            :, 0
        ]

    def _probabilities(self, faulty: Floats) -> Floats:
        """[step, state], from those of the faulty states."""
        layout, strangers = self._layout, self._parameters.strangers
        if not len(layout.sizes):
            return faulty
        faulty[:, layout.healthy] = 0
        faulty[:, layout.healthy] = (1 - np.add.reduceat(faulty, layout.healthy, axis=1)).clip(0)
        open_to = np.bincount(layout.fault_of, strangers)[layout.fault_of]
        given = open_to * (_STRANGER_CHANCE + _STRANGER_SHARE * self._unknown[:, None])
        probabilities = (1 - given) * faulty.clip(0) + given * strangers
        return np.asarray(
            (1 - _LEAST_CHANCE) * probabilities + _LEAST_CHANCE / layout.sizes[layout.fault_of]
        )

    def _suspects(self) -> tuple[Floats, Floats]:
        beliefs = self._beliefs
        instrument, engine = np.split(self._unnamed[:, :-1], 2, axis=1)
        shifts, variances, jumps = beliefs.shifts.swapaxes(0, 1)
        clear = shifts**2 > 12 * (variances + jumps)
        among_many = self._unnamed[:, -1:] * clear / 2
        chances = (instrument + engine + 2 * among_many) @ self._columns.T
        return chances.clip(0, 1), (instrument + among_many + 1e-12) @ self._columns.T / (
            chances + 2e-12
        )

    def _unjudged(self, steps: _Steps, expected: Expectation) -> Ints:
        maps, points = self._parameters.maps, self._layout.points
        reasons = np.where(
            np.isnan(steps.readings), MISSING, np.where(maps.known, JUDGED, UNLEARNED)
        )
        rows, columns = np.nonzero((reasons == JUDGED) & (expected.doubt > SERIOUS_DOUBT))
        reasons[rows, columns] = UNSEEN
        if len(points) and len(rows):
            history = steps.history[rows]
            blame = maps.basis.beyond(history) * maps.slopes.T[columns]
            blame += unknown(history) * np.abs(maps.swings.T[columns])
            clear = blame.max(axis=1) > 0.3 * maps.units[columns]
            reasons[rows[clear], columns[clear]] = points.sensor[blame.argmax(axis=1)[clear]]
        unjudged = np.full((len(reasons), self._sensors), JUDGED)
        unjudged[:, self._layout.evidence.sensor] = reasons
        return unjudged

    def _shown(self, values: Floats) -> Floats:
        """[step, sensor], for the continuous sensors that are known."""
        columns, shown = self._layout.evidence, np.full((len(values), self._sensors), np.nan)
        own = self._parameters.maps.known & ~columns.discrete
        shown[:, columns.sensor[own]] = values[:, own]
        return shown

    def _remember(self, steps: _Steps) -> None:
        first = max([len(steps.starts) - _HANDED_OVER, 0, *np.flatnonzero(steps.starts)[-1:]])
        if steps.starts.any():
            self._recent, self._held = deque(), 0
        self._recent.append(_Steps(*(part[first:].copy() for part in steps)))
        self._held += len(steps.starts) - first
        while self._held - len(self._recent[0].starts) >= _HANDED_OVER:
            self._held -= len(self._recent.popleft().starts)

    def _take_over(self, previous: "LearnedTracker") -> None:
        """Go through the run's last steps as this model sees them, so that it starts with no dip."""
        old, new = previous._layout, self._layout
        readings, history, starts = map(np.concatenate, zip(*previous._recent, strict=True))
        if previous._held >= _HANDED_OVER:  # what began before those steps is believed still
            believed = dict(
                zip(
                    previous._stream.catalogue.keys,
                    previous._stream.state.latest.causes[0],
                    strict=True,
                )
            )
            self._stream.open_with(
                np.array([believed.get(key, 0) for key in self._stream.catalogue.keys])
            )
        self._past = moved_history(previous._past, old, new)
        readings = moved(readings, old.evidence.keys, new.evidence.keys, np.nan)
        self._advance(_Steps(readings, moved_history(history, old, new), starts))
