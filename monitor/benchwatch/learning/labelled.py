"""The labelled time of a store, as the labels that stand now have it, and its stages."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.pipeline.labels.book import SIGNAL
from benchwatch.pipeline.labels.spans import Span, resolve, subtract
from benchwatch.store.imported import imported_model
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
        base = imported_model(store)
    first_era, superseded = (base.era, base.superseded) if base else (0, ())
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


class Stage(NamedTuple):
    """Each begins with a new engine, or with a rezero."""

    era: int
    rezero: Label | None  # None for the first of its era
    time: list[Span]


def stages_of(labelled: LabelledTime) -> list[Stage]:
    stages = []
    rezeroes = sorted((x for x in labelled.labels if x.rezeroes), key=lambda x: x.start)
    for era in range(labelled.first_era, labelled.era + 1):
        own = [t for t in labelled.timelines.values() if t.era == era]
        stage = Stage(era, None, [Span(t.id, -math.inf, math.inf) for t in own])
        for label in sorted(rezeroes, key=lambda x: x.timeline):
            if labelled.timelines[label.timeline].era != era:
                continue
            # A log is placed by its dates, and the live bench by the order of its timelines.
            before = [
                Span(t.id, -math.inf, label.start if t.log or t.id == label.timeline else math.inf)
                for t in own
                if t.log or t.id <= label.timeline
            ]
            after = subtract(stage.time, before)
            stages.append(stage._replace(time=subtract(stage.time, after)))
            stage = Stage(era, label, after)
        stages.append(stage)
    return stages


def rezero_ids(stages: list[Stage]) -> list[str]:
    return [stage.rezero.id for stage in stages if stage.rezero]
