"""Overlapping labels, resolved into disjoint spans of time that each have one truth."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from benchwatch_adapters.store.records import Label


class Span(msgspec.Struct, frozen=True, array_like=True):
    """From `start` up to but not including `stop`. Faults that it does not name are healthy."""

    timeline: int
    start: float
    stop: float
    faults: dict[str, str] = {}
    commissioning: bool = False


def resolve(labels: Sequence[Label]) -> list[Span]:
    """A label that names a fault beats one that does not; between two that do, the later wins."""
    marks = []
    for order, label in enumerate(labels):
        if label.start < label.stop:
            marks += [(label.timeline, label.start, order), (label.timeline, label.stop, order)]
    spans, in_force = [], set[int]()
    for (timeline, start, order), (_, stop, _) in pairwise(sorted(marks)):
        in_force ^= {order}
        if in_force and start < stop:
            current = [labels[order] for order in sorted(in_force)]
            named = {name: state for label in current for name, state in label.faults.items()}
            faults = {name: state for name, state in named.items() if state != "healthy"}
            spans.append(Span(timeline, start, stop, faults, all(x.commissioning for x in current)))
    return spans


def subtract(spans: Iterable[Span], others: Sequence[Span], only_alike: bool = False) -> list[Span]:
    """The parts of `spans` that `others` do not cover, or do not cover with the same faults.

    Both are disjoint and in order.
    """
    remainder = []
    for span in spans:
        start = span.start
        first = bisect_right(others, (span.timeline, start), key=lambda o: (o.timeline, o.stop))
        for place in range(first, len(others)):
            other = others[place]
            if other.timeline != span.timeline or other.start >= span.stop:
                break
            if not only_alike or other.faults == span.faults:
                if start < other.start:
                    remainder.append(replace(span, start=start, stop=other.start))
                start = other.stop
        if start < span.stop:
            remainder.append(replace(span, start=start))
    return remainder
