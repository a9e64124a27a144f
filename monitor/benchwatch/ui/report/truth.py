"""What the labels say of each row."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchwatch.store.series import UNEXPLAINED, Lane
from benchwatch.ui.report.spans import RowSpan, merged
from benchwatch_bn.arrays import Flags, Floats

LABELLED = ""  # the name of the spans that any label covers


class RowLabel(NamedTuple):
    start: int
    stop: int
    faults: Mapping[str, str]


class Truth(NamedTuple):
    """`kinds` are the model's lanes and then the faults and states that only the labels know.

    For those the right alarm is `unexplained`, so that is their `fault`.
    """

    kinds: list[Lane]
    spans: defaultdict[str, list[RowSpan]]  # by the kind's name

    def holds(self, name: str, row: int) -> bool:
        return bool(overlapping(self.spans[name], row, row + 1))

    def flags(self, first: int, rows: int) -> tuple[Flags, Flags]:
        """Which of these rows are labelled, and which kinds hold in each [row, kind]."""
        names = [LABELLED, *(kind.name for kind in self.kinds)]
        flags = np.column_stack([painted(self.spans[name], first, rows) for name in names])
        return flags[:, 0], flags[:, 1:]


def truth_of(labels: Iterable[RowLabel], lanes: Sequence[Lane], times: Floats, gap: float) -> Truth:
    kinds = {(lane.fault, lane.state): lane for lane in lanes}
    spans = []
    for start, stop, states in labels:
        spans.append(RowSpan(LABELLED, start, stop))
        for fault, state in states.items():
            if state != "healthy":
                name = fault if state == "present" else f"{fault}.{state}"
                unknown = Lane(name, UNEXPLAINED, state)
                spans.append(RowSpan(kinds.setdefault((fault, state), unknown).name, start, stop))

    def continues(earlier: RowSpan, later: RowSpan) -> bool:
        pause = times[later.start] - times[earlier.stop - 1]
        return later.start < earlier.stop or (later.start == earlier.stop and 0 < pause <= gap)

    by_name = defaultdict[str, list[RowSpan]](list)
    for span in merged(spans, continues):
        by_name[span.name].append(span)
    return Truth(list(kinds.values()), by_name)


def overlapping(spans: Sequence[RowSpan], start: int, stop: int) -> Sequence[RowSpan]:
    """Of spans that are in order and apart, those with a row from `start` up to `stop`."""
    first = bisect_right(spans, start, key=lambda span: span.stop)
    return spans[first : bisect_right(spans, stop - 1, key=lambda span: span.start)]


def painted(spans: Sequence[RowSpan], first: int, rows: int) -> Flags:
    flags = np.zeros(rows, bool)
    for _, start, stop in overlapping(spans, first, first + rows):
        flags[max(start - first, 0) : stop - first] = True
    return flags
