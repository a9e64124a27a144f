"""The labelled time of a store, as the labels that stand now have it."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.pipeline.labels.book import SIGNAL
from benchwatch.pipeline.labels.spans import Span, resolve, subtract
from benchwatch.store.foundation import foundation_of
from benchwatch.store.renaming import alarm_episodes, standing_labels
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import Timeline
from benchwatch_adapters.store.records import Label, just_after


class LabelledTime(NamedTuple):
    labels: list[Label]
    timelines: dict[int, Timeline]
    first_era: int  # that is learned from
    era: int
    recorded: list[Span]  # up to the newest case
    ahead: list[Span]  # still to come


def labelled_time(config: Config, store: Store, labels: list[Label] | None = None) -> LabelledTime:
    """`labels` stand in for the store's."""
    with store.database.snapshot():
        labels = standing_labels(config, store) if labels is None else labels
        timelines, episodes = store.history.timelines(), alarm_episodes(config, store)
        foundation = foundation_of(store)
    first_era, superseded = (foundation.era, foundation.superseded) if foundation else (0, ())
    labels = [
        x for x in labels if x.id not in superseded and timelines[x.timeline].era >= first_era
    ]
    settled = [_settled(label, timelines[label.timeline], config) for label in labels]
    future = [Span(t.id, just_after(t.last), math.inf) for t in timelines.values()]
    recorded = subtract(resolve(settled, episodes, config), future)
    live = max(t.id for t in timelines.values() if t.log is None)
    coming = [span for span in resolve(labels, episodes, config) if span.timeline == live]
    era = max(t.era for t in timelines.values())
    return LabelledTime(labels, timelines, first_era, era, recorded, subtract(coming, recorded))


def _settled(label: Label, timeline: Timeline, config: Config) -> Label:
    """An alarm or a recovery ends an open label at its onset, so the newest cases must wait."""
    if label.end is None and label.by != SIGNAL:
        return replace(label, end=timeline.last - config.gap)
    return label
