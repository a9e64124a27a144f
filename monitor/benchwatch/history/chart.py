"""A range of the stored intervals, as a bounded number of points and as totals."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec
import numpy as np

from benchwatch.config import Config
from benchwatch.config.renames import current_fault, current_state
from benchwatch.pipeline.labels.spans import Span
from benchwatch.store.identity import layout_of
from benchwatch.store.intervals import Legend, interval_width, merged
from benchwatch.store.series import PAUSE_POINTS, UNEXPLAINED, WORDS, Lane, lane_series, resolution
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.intervals import Intervals, IntervalTable
from benchwatch_adapters.store.layouts import Conversion, SensorLayout
from benchwatch_adapters.store.records import just_after
from benchwatch_bn.arrays import Floats

FINEST_GAP = 0.1  # of a point's width; a shorter one could not be seen


class Chart(msgspec.Struct):
    lanes: list[Lane]
    series: dict[str, list[float]]  # with `time`; all are NaN at the start of a gap
    width: float  # the seconds that a point stands for


def stored_extent(store: Store) -> tuple[float, float] | None:
    """The earliest time with a record, and the latest step's."""
    extents = _extents(store)
    return (min(first for _, first, _ in extents), max(extents)[2]) if extents else None


def stored_intervals(store: Store, start: float, end: float) -> Iterator[tuple[Legend, Intervals]]:
    for span in latest_spans(_extents(store), start, end):
        for intervals in IntervalTable(store.database).read(span.timeline, span.start, span.stop):
            with store.database.decoding():
                legend = msgspec.json.decode(intervals.layout, type=Legend)
            yield legend, intervals


def in_todays_terms(
    store: Store, legend: Legend, figures: Floats, layout: SensorLayout
) -> dict[str, Floats]:
    """The sensors' series, under the names and in the units of `layout`."""
    stored = store.layouts.resolve(bytes(legend.sensors))
    conversion = Conversion(stored, layout)
    observed, expected, spread = np.hsplit(figures[:, -3 * len(stored.columns) :], 3)
    has_states = [bool(column.sensor.states) for column in stored.columns]
    middle = conversion.forward(expected)
    kinds = {
        "observed": conversion.forward(np.where(has_states, observed.round(), observed)),
        "expected": middle,
        "spread": np.abs(conversion.forward(expected + spread) - middle),
    }
    return {
        f"{kind}:{name}": column
        for kind, values in kinds.items()
        for name, column in zip(layout.names, values.T, strict=True)
    }


def stored_totals(store: Store, start: float, end: float) -> tuple[Counter[str], list[int]]:
    """The steps and the seconds under each word, such as `state:idle`; and each model used.

    The models are in order of use, and 0 stands for none.
    """
    totals, versions = Counter[str](), list[float]()
    for legend, intervals in stored_intervals(store, start, end):
        names = legend.names
        place = names.index("version")
        totals.update(dict(zip(names, intervals.figures[:, :place].sum(0).tolist(), strict=False)))
        versions += np.nan_to_num(intervals.figures[:, place]).tolist()
    return totals, [int(number) for number, _ in groupby(versions)]


def stored_chart(
    config: Config, store: Store, start: float, end: float, points: int, readings: bool = True
) -> Chart:
    finest = interval_width(config)
    width = finest * max(math.ceil((end - start) / points / finest), 1)
    gap = max(PAUSE_POINTS * resolution(config.step), FINEST_GAP * width)
    lanes, parts, previous = dict[Lane, None](), list[dict[str, Floats]](), math.nan
    layout = layout_of(config, store) if readings else None
    for legend, (_, starts, stops, figures) in stored_intervals(store, start, end):
        own_lanes = [_renamed(config, lane) for lane in legend.lanes]
        lanes |= dict.fromkeys(own_lanes)
        befores, previous = np.append(previous, stops[:-1]), stops[-1]
        gaps = starts - befores > gap
        firsts = np.flatnonzero(gaps | (np.diff(starts // width, prepend=np.nan) != 0))
        figures, tallies = merged(legend.names, figures, firsts), legend.names.index("version")
        series = _longest_words(dict(zip(legend.names[:tallies], figures.T, strict=False)))
        series |= zip(map(lane_series, own_lanes), figures.T[tallies + 1 :], strict=False)
        if layout:
            series |= in_todays_terms(store, legend, figures, layout)
        at = np.flatnonzero(gaps[firsts])
        part = {name: np.insert(values, at, np.nan) for name, values in series.items()}
        part["time"] = np.insert(starts[firsts], at, befores[gaps] + resolution(config.step))
        parts.append(part)
    if parts:
        parts.append({"time": np.array([previous + resolution(config.step)])})
    in_order = sorted(lanes, key=lambda lane: lane.fault == UNEXPLAINED)
    return Chart(in_order, _joined(parts), width)


def latest_spans(
    extents: Iterable[tuple[int, float, float]], start: float, end: float
) -> list[Span]:
    """From each timeline's id, first time and last time; in time order, both ends included.

    Where the bench's clock went back and a time came twice, the later timeline counts.
    """
    spans, open_ranges = [], [(start, just_after(end))]
    for timeline, first, last in sorted(extents, reverse=True):
        if first > last:
            continue
        stop = just_after(last)
        spans += [Span(timeline, max(a, first), min(b, stop)) for a, b in open_ranges]
        rests = (((a, min(b, first)), (max(a, stop), b)) for a, b in open_ranges)
        open_ranges = [(a, b) for rest in rests for a, b in rest if a < b]
    return sorted((span for span in spans if span.start < span.stop), key=lambda s: s.start)


def _extents(store: Store) -> list[tuple[int, float, float]]:
    table = IntervalTable(store.database)
    return [(n, *extent) for n in store.history.timelines() if (extent := table.extent(n))]


def _renamed(config: Config, lane: Lane) -> Lane:
    fault = current_fault(config, lane.fault)
    state = lane.state and current_state(config, fault, lane.state)
    return Lane(fault if lane.name == lane.fault else f"{fault}.{state}", fault, state)


def _longest_words(seconds: dict[str, Floats]) -> dict[str, Floats]:
    """A point takes the word that held longest in it."""
    return {
        name: np.argmax([seconds[f"{name}:{word}"] for word in words], axis=0).astype(float)
        for name, words in WORDS.items()
    }


def _joined(parts: list[dict[str, Floats]]) -> dict[str, list[float]]:
    """Faults and sensors come and go, so not every part has every series."""
    joined = {}
    for name in dict.fromkeys(["time", *(name for part in parts for name in part)]):
        pieces = [part.get(name, part["time"] * np.nan) for part in parts]
        values = np.concatenate([[], *pieces])
        joined[name] = (values.round(3) if name.startswith("p:") else values).tolist()
    return joined
