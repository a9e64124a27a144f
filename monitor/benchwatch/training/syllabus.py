"""What the labels now say that the learner should have been taught."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.pipeline.labels.book import SIGNAL, is_healthy
from benchwatch.training.spans import Span, resolve, subtract
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import Timeline
from benchwatch_adapters.store.records import Label, just_after


class Syllabus(NamedTuple):
    labels: list[Label]
    timelines: dict[int, Timeline]
    era: int
    recorded: list[Span]  # the labelled time that has cases
    ahead: list[Span]  # the labelled time still to come

    def contradicts(self, taught: Sequence[Span], store: Store) -> bool:
        """Whether any case that was taught now has another label, or none."""
        undone = subtract(taught, self.recorded, only_alike=True)
        return any(store.history.count(s.timeline, s.start, s.stop) for s in undone)


def read_syllabus(config: Config, store: Store) -> Syllabus:
    with store.database.transaction("DEFERRED"):
        labels, timelines = store.labels.all(), store.history.timelines()
    settled = resolve([_settled(label, timelines[label.timeline], config) for label in labels])
    future = [Span(t.id, just_after(t.last), math.inf) for t in timelines.values()]
    recorded = subtract(settled, future)
    live = max(t.id for t in timelines.values() if t.log is None)
    ahead = subtract([span for span in resolve(labels) if span.timeline == live], recorded)
    return Syllabus(labels, timelines, max(t.era for t in timelines.values()), recorded, ahead)


def _settled(label: Label, timeline: Timeline, config: Config) -> Label:
    """An alarm will end an open healthy label at its onset, so its newest cases must wait."""
    if label.end is None and is_healthy(label.faults) and label.by != SIGNAL:
        return replace(label, end=timeline.last - config.gap)
    return label
