"""A bench's history in stages: each begins with a new engine, or with a rezero."""

import math
from typing import NamedTuple

from benchwatch.learning.labelled import LabelledTime
from benchwatch.pipeline.labels.spans import Span, subtract
from benchwatch_adapters.store.records import Label


class Stage(NamedTuple):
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
