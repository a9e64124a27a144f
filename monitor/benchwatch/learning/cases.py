"""Labelled spans of history as cases to learn from."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchwatch.config import Config
from benchwatch.learning.expert import bench_spec
from benchwatch.learning.labelled import labelled_time
from benchwatch.learning.ledger import Cursor
from benchwatch.pipeline.labels.spans import Span, lead_up
from benchwatch.store.identity import layout_of
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import Stretch
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Label
from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import UNLABELLED, BenchSpec, Cases
from benchwatch_bn.errors import InputError

BATCH_VALUES = 4_000_000  # readings given to the learner at once


class CaseReader:
    def __init__(
        self,
        config: Config,
        store: Store,
        layout: SensorLayout,
        spec: BenchSpec,
        cursor: Cursor,
        labels: Iterable[Label],
    ) -> None:
        self._config, self._history, self._spec, self._at = config, store.history, spec, cursor
        self._layout, self._labels = layout, {label.id: label for label in labels}
        self._is_point = np.array([sensor.operating_point for sensor in spec.sensors])

    def batches(self, spans: Iterable[Span]) -> Iterator[Cases]:
        parts, size = [], 0
        for span in spans:
            for cases in self._read(span):
                parts.append(cases)
                size += cases.readings.size
                if size >= BATCH_VALUES:
                    yield joined(parts)
                    parts, size = [], 0
        if parts:
            yield joined(parts)

    def _read(self, span: Span) -> Iterator[Cases]:
        if span.faults.keys() & self._config.sensors.keys():
            return  # a sensor has since taken the fault's name, which does not make it health
        truth = [f.states.index(span.faults.get(f.name, "healthy")) for f in self._spec.faults]
        stretches = self._history.read(span.timeline, span.start, span.stop, self._layout)
        for place, stretch in enumerate(stretches):
            if place == 0:
                yield from self._lead_up(span.timeline, stretch)
            cases = self._cases(span.timeline, stretch, truth)
            if span.commissioning or span.partial:
                # Nobody chose these, and a broken limit speaks against health.
                cases.readings[self._breaks_limits(cases.readings)] = np.nan
            yield self._in_part(span, stretch.times, cases) if span.partial else cases

    def _in_part(self, span: Span, times: Floats, cases: Cases) -> Cases:
        departures = np.full(cases.readings.shape, np.nan)
        for label in map(self._labels.__getitem__, span.partial):
            for place, column in enumerate(self._layout.columns):
                if column.key in label.rezeroes:
                    departures[:, place] = 0
                for own in label.teaches.get(column.key, ()):
                    rows = (own.start <= times) & (times <= own.end)
                    departures[rows, place] = own.departure * column.gain
        cases.faults[np.isnan(departures).all(axis=1)] = UNLABELLED
        departures[:, self._is_point] = 0
        return cases._replace(readings=cases.readings - departures)

    def _lead_up(self, timeline: int, stretch: Stretch) -> Iterator[Cases]:
        if stretch.starts[0]:
            return
        count = lead_up(self._config)
        lead = self._history.before(timeline, stretch.times[0], count, self._layout)
        first = np.flatnonzero(lead.starts).max(initial=0)
        lead = Stretch._make(part[first:] for part in lead)
        if self._at.timeline == timeline and self._at.time in lead.times:
            unread = lead.times > self._at.time
            lead = Stretch(lead.times[unread], lead.starts[unread], lead.readings[unread])
        else:
            self._at.timeline = 0
        if not self._spec.faults:  # then only the lack of evidence says that a case is unlabelled
            lead.readings[:, ~self._is_point] = np.nan
        if len(lead.times) and (self._spec.faults or self._is_point.any()):
            yield self._cases(timeline, lead, [UNLABELLED] * len(self._spec.faults))

    def _cases(self, timeline: int, stretch: Stretch, truth: list[int]) -> Cases:
        previous = self._at.time if self._at.timeline == timeline else -math.inf
        breaks = stretch.starts | (np.diff(stretch.times, prepend=previous) > self._config.gap)
        runs = self._at.run + np.cumsum(breaks)
        self._at.timeline, self._at.time = timeline, float(stretch.times[-1])
        self._at.run = int(runs[-1])
        return Cases(stretch.readings, np.tile(np.array(truth, np.int64), (len(runs), 1)), runs)

    def _breaks_limits(self, readings: Floats) -> Flags:
        broken = np.zeros(len(readings), np.bool_)
        for values, sensor in zip(readings.T, self._config.sensors.values(), strict=True):
            if sensor.limits:
                broken |= (values < sensor.limits.low) | (values > sensor.limits.high)
        return broken


def joined(parts: Sequence[Cases]) -> Cases:
    return Cases(*map(np.concatenate, zip(*parts, strict=True)))


def labelled_cases(config: Config, store: Store) -> tuple[BenchSpec, Cases]:
    """All the labelled history of the present engine."""
    layout, labelled = layout_of(config, store), labelled_time(config, store)
    spec = bench_spec(config, store, layout, labelled.labels)
    spans = [s for s in labelled.recorded if labelled.timelines[s.timeline].era == labelled.era]
    parts = list(CaseReader(config, store, layout, spec, Cursor(), labelled.labels).batches(spans))
    if not parts:
        raise InputError(f"the store {store.path} has no labelled cases; `train` or `label` first")
    return spec, joined(parts)
