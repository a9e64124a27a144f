"""Which of the store's timelines answers for each part of a range of time."""

from collections.abc import Iterable

from benchwatch.pipeline.labels.spans import Span
from benchwatch_adapters.store.records import just_after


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
