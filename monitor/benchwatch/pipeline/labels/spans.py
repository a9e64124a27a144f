"""Overlapping labels, resolved into disjoint spans of time that each have one truth."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.pipeline.labels.book import SIGNAL, fault_states
from benchwatch_adapters.store.episodes import AlarmPeriod
from benchwatch_adapters.store.records import Label, just_after, just_before

ALARM_LAG = 120  # steps for which a fault may have been there before its alarm's onset


class Span(msgspec.Struct, frozen=True, array_like=True):
    """From `start` up to but not including `stop`. Faults that it does not name are healthy."""

    timeline: int
    start: float
    stop: float
    faults: dict[str, str] = {}
    commissioning: bool = False
    partial: tuple[str, ...] = ()  # the labels that say which sensors it teaches; else all


def lead_up(config: Config) -> int:
    """How many unlabelled cases before a label fill the learner's moving averages."""
    has_points = any(sensor.role == "operating_point" for sensor in config.sensors.values())
    return 2000 if has_points else 64


def resolve(
    labels: Sequence[Label], alarms: Sequence[AlarmPeriod] = (), config: Config | None = None
) -> list[Span]:
    """A label that names a fault beats one that does not; between two that do, the later wins.

    Where a fault alarmed under a label, that time is left out unless some label speaks of it.
    """
    known = fault_states(config, labels) if config else {}
    lag = ALARM_LAG * config.step if config else 0.0
    ranges: list[Label | AlarmPeriod] = [
        *(piece for label in labels for piece in _pieces(label)),
        *(episode for episode in alarms if episode.fault in known),
    ]
    marks = [
        (each.timeline, time, order)
        for order, each in enumerate(ranges)
        if each.start < each.stop
        for time in (each.start - lag * isinstance(each, AlarmPeriod), each.stop)
    ]
    signalled = config.signalled_faults if config else []
    spans, in_force = list[Span](), set[int]()
    for (timeline, start, order), (_, stop, _) in pairwise(sorted(marks)):
        in_force ^= {order}
        present = [ranges[order] for order in sorted(in_force)]
        current = [each for each in present if isinstance(each, Label)]
        if not current or start == stop:
            continue
        current = [label for label in current if not label.is_partial] or current
        reach = max(label.stop for label in current)
        sounding = [x.fault for x in present if isinstance(x, AlarmPeriod) and x.start < reach]
        if all(any(_speaks_of(x, fault, signalled) for x in current) for fault in sounding):
            commissioning = all(label.commissioning for label in current)
            partial = tuple(label.id for label in current if label.is_partial)
            span = Span(timeline, start, stop, _truth(current), commissioning, partial)
            if spans and replace(spans[-1], start=spans[-1].stop, stop=stop) == span:
                span = replace(span, start=spans.pop().start)
            spans.append(span)
    return spans


def _pieces(label: Label) -> Iterator[Label]:
    for first, last in label.left_out:
        yield replace(label, end=just_before(first))
        label = replace(label, start=just_after(last))
    yield label


def _speaks_of(label: Label, fault: str, signalled: Sequence[str]) -> bool:
    if label.by == SIGNAL:
        return fault in signalled
    return not label.faults or label.replaces or fault in label.faults


def _truth(labels: Sequence[Label]) -> dict[str, str]:
    named: dict[str, str] = {}
    for label in labels:
        named = label.faults if label.replaces else named | label.faults
    return {name: state for name, state in named.items() if state != "healthy"}


def within(spans: Sequence[Span], ranges: Iterable[Span]) -> list[Span]:
    """The parts of `spans`, which are disjoint and in order, that lie in each of the ranges."""
    return [
        replace(span, start=max(span.start, each.start), stop=min(span.stop, each.stop))
        for each in ranges
        for span in _overlapping(spans, each)
    ]


def subtract(spans: Iterable[Span], others: Sequence[Span], only_alike: bool = False) -> list[Span]:
    """The parts of `spans` that `others` do not cover, or do not cover with the same truth.

    Both are disjoint and in order.
    """
    remainder = []
    for span in spans:
        start = span.start
        for other in _overlapping(others, span):
            if not only_alike or replace(other, start=span.start, stop=span.stop) == span:
                if start < other.start:
                    remainder.append(replace(span, start=start, stop=other.start))
                start = other.stop
        if start < span.stop:
            remainder.append(replace(span, start=start))
    return remainder


def _overlapping(spans: Sequence[Span], other: Span) -> Iterator[Span]:
    first = bisect_right(spans, (other.timeline, other.start), key=lambda s: (s.timeline, s.stop))
    for place in range(first, len(spans)):
        if spans[place].timeline != other.timeline or spans[place].start >= other.stop:
            return
        yield spans[place]
