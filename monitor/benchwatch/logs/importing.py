"""Bring logs and their labels into the store, counting each case once: all of it, or nothing."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.checks import naming
from benchwatch.logs import LabelRange
from benchwatch.logs.playing import LogPlayer
from benchwatch.pipeline import SavedState
from benchwatch.pipeline.events import Steps
from benchwatch.pipeline.labels.book import spelt_as_known
from benchwatch.pipeline.labels.spans import Span, resolve, subtract
from benchwatch.store.identity import layout_of
from benchwatch.store.imported import imported_network
from benchwatch.store.recorder import store_cases
from benchwatch.store.renaming import standing_labels, store_names
from benchwatch.store.review import check_learnable
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import Timeline
from benchwatch_adapters.store.records import Label, just_after, just_before
from benchwatch_bn.errors import InputError

BY_TRAIN = "train"
SAME_RECORDING = 0.9  # the share of equal cases, where two logs overlap in time


class StagedLog(NamedTuple):
    """Its cases are stored, but no other process heeds them until it has labels."""

    path: Path
    timeline: int
    ranges: list[LabelRange]
    own_ranges: int  # those that `healthy` did not add


class LogImport:
    """Get one from `importing`. Only `commit` changes what the store says."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store, self._layout = config, store, layout_of(config, store)
        self._labels = {label.id: label for label in standing_labels(config, store)}
        self._changed: dict[str, Label] = {}
        self.is_stale = False  # whether cases that were stored before change

    @property
    def labels(self) -> list[Label]:
        """All that will stand."""
        return [label for label in (self._labels | self._changed).values() if not label.retracted]

    def read(
        self, log: Path, label_file: Path | None, healthy: bool, progress: Callable[[float], None]
    ) -> StagedLog:
        store = self._store
        timeline = store.history.begin(log.name)
        player = LogPlayer(self._config, SavedState(), log, label_file)
        for event in player.play(progress):
            if isinstance(event, Steps):
                store_cases(store, self._layout, timeline, event)
        extent = store.history.timelines()[timeline]
        if extent.first > extent.last:
            raise InputError(f"{log}: no step has a reading while the engine runs; see `running`")
        ranges = [LabelRange(extent.first, extent.last, {})] * healthy + player.labels
        if not ranges:
            raise InputError(
                f"{log} has no labels; give --healthy, or a file of ranges with --labels"
            )
        if not any(store.history.count(timeline, r.start, just_after(r.end)) for r in ranges):
            raise InputError(f"{log}: no label covers any of its steps; do their time zones agree?")
        return StagedLog(log, timeline, ranges, len(player.labels))

    def label(self, log: StagedLog, now: float) -> None:
        """Where the store has this recording already, the log's labels replace its earlier ones."""
        history, standing = self._store.history, self.labels
        timelines = history.timelines()
        own, labelled = timelines[log.timeline], self._store.labels.timelines()
        labelled |= {label.timeline for label in standing}
        earlier = (t for t in timelines.values() if t.log is not None and t.id in labelled)
        same = [t.id for t in earlier if t.era == own.era and self._is_same(own, t)]
        home = same[0] if same else own.id
        self.is_stale |= bool(same) and history.stand_in(own.id, home)
        labels = self._labels_of(log, home, now)
        old = [label for label in standing if label.timeline in same and label.by == BY_TRAIN]
        wanted = {t: resolve([replace(x, timeline=t) for x in labels]) for t in {home, *same}}
        if subtract(wanted[home], resolve(old), only_alike=True):
            for label in old:
                self._cut(label, wanted[label.timeline])
            self._changed |= {label.id: label for label in labels}

    def commit(self) -> None:
        with self._store.database.transaction():
            store_names(self._config, self._store, self._layout)
            self._store.history.settle(keep=True)
            for label in self._changed.values():
                self._store.labels.save(label)

    def _labels_of(self, log: StagedLog, timeline: int, now: float) -> list[Label]:
        prefix, labels, standing = f"log-{uuid.uuid4().hex[:8]}", list[Label](), self.labels
        imported = imported_network(self._config, self._store, self._layout)
        spellings: dict[frozenset[tuple[str, str]], Label] = {}
        for number, (start, end, faults) in enumerate(log.ranges, 1):
            label = Label(
                id=f"{prefix}-{number}",
                start=start,
                end=end,
                faults=faults,
                by=BY_TRAIN,
                note=log.path.name,
                time=now,
                timeline=timeline,
            )
            if (key := frozenset(faults.items())) not in spellings:
                with naming(str(log.path)):
                    known = [*standing, *spellings.values()]
                    spellings[key] = spelt_as_known(self._config, known, label)
                    check_learnable(imported, spellings[key])
            labels.append(replace(label, faults=spellings[key].faults))
        return labels

    def _cut(self, label: Label, spans: list[Span]) -> None:
        """Keep of a label only what the spans do not cover."""
        whole, count = resolve([label]), self._store.history.count
        if (rest := subtract(whole, spans)) != whole:
            self._changed[label.id] = replace(label, retracted=True)
            with_cases = (span for span in rest if count(span.timeline, span.start, span.stop))
            for number, span in enumerate(with_cases, 1):
                name, end = f"{label.id}-{number}", just_before(span.stop)
                self._changed[name] = replace(label, id=name, start=span.start, end=end)

    def _is_same(self, one: Timeline, other: Timeline) -> bool:
        """Times alone do not tell, as logs without dates all start at 0."""
        start, stop = max(one.first, other.first), just_after(min(one.last, other.last))
        read = self._store.history.read
        ours, theirs = (next(read(t.id, start, stop, self._layout), None) for t in (one, other))
        if ours is None or theirs is None:
            return False
        _, here, there = np.intersect1d(ours.times, theirs.times, return_indices=True)
        differences = np.abs(ours.readings[here] - theirs.readings[there])
        compared = ~np.isnan(differences)
        differs = (differences > 1e-6 * np.abs(ours.readings[here])).any(axis=1)
        equal = np.count_nonzero(compared.any(axis=1) & ~differs)
        return bool(equal and equal >= SAME_RECORDING * len(here))


@contextmanager
def importing(config: Config, store: Store) -> Iterator[LogImport]:
    """Needs the learning lock. Also clears away what an interrupted `train` left behind."""
    try:
        yield LogImport(config, store)
    finally:
        store.history.settle(keep=False)
        labelled = store.labels.timelines()
        for timeline in store.history.timelines().values():
            if timeline.log is not None and timeline.id not in labelled:
                store.database.with_reserve(store.history.discard, timeline.id)
