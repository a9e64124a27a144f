"""Stretches of rows, in which something held."""

from collections.abc import Callable, Iterable
from typing import NamedTuple


class RowSpan(NamedTuple):
    name: str
    start: int
    stop: int  # the first row after it


def merged(spans: Iterable[RowSpan], joins: Callable[[RowSpan, RowSpan], bool]) -> list[RowSpan]:
    """Spans of one name become one where `joins(earlier, later)`. In order of their start."""
    result: list[RowSpan] = []
    for span in sorted(spans):
        if result and (last := result[-1]).name == span.name and joins(last, span):
            result[-1] = last._replace(stop=max(last.stop, span.stop))
        else:
            result.append(span)
    return sorted(result, key=lambda span: span.start)


def coarsened(spans: list[RowSpan], most: int, rows: int) -> list[RowSpan]:
    """For drawing: close ever wider gaps until few enough spans are left."""
    gap = 1
    while len(spans) > most and gap < 2 * rows:
        spans = merged(spans, lambda a, b, gap=gap: b.start - a.stop <= gap)  # type: ignore[misc]
        gap *= 2
    return spans[:most]
