"""Bring a log and its labels into the store, counting each case once."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.checks import naming
from benchwatch.logfiles import LabelRange
from benchwatch.offline.playing import LogPlayer
from benchwatch.pipeline import Saved
from benchwatch.pipeline.events import Steps
from benchwatch.pipeline.labels.book import spelt_as_known
from benchwatch.state.cases import layout_of, store_cases
from benchwatch.training.ledger import read_ledger, write_ledger
from benchwatch.training.spans import Span, resolve, subtract
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import Timeline
from benchwatch_adapters.store.records import Label, just_after, just_before
from benchwatch_bn.errors import InputError

BY_TRAIN = "train"
SAME_RECORDING = 0.9  # the share of equal cases, where two logs overlap in time


class StagedLog(NamedTuple):
    """Its cases are stored, but nothing is learned from them until it has labels."""

    path: Path
    timeline: int
    ranges: list[LabelRange]
    own_ranges: int  # those that `healthy` did not add


def stage_log(
    config: Config,
    store: Store,
    log: Path,
    label_file: Path | None,
    healthy: bool,
    progress: Callable[[float], None],
) -> StagedLog:
    timeline = store.history.begin(log.name)
    player = LogPlayer(config, Saved(), log, label_file)
    for event in player.play(progress):
        if isinstance(event, Steps):
            store_cases(config, store, timeline, event)
    extent = store.history.timelines()[timeline]
    if extent.first > extent.last:
        raise InputError(f"{log}: no step has a reading while the engine runs; see `running`")
    ranges = [LabelRange(extent.first, extent.last, {})] * healthy + player.labels
    if not ranges:
        raise InputError(f"{log} has no labels; give --healthy, or a file of ranges with --labels")
    if not any(store.history.count(timeline, r.start, just_after(r.end)) for r in ranges):
        raise InputError(f"{log}: no label covers any of its steps; do their time zones agree?")
    return StagedLog(log, timeline, ranges, len(player.labels))


def discard_unlabelled_logs(store: Store) -> None:
    """Logs that an interrupted or refused `train` left behind. Needs the learning lock."""
    labelled = store.labels.timelines()
    for timeline in store.history.timelines().values():
        if timeline.log is not None and timeline.id not in labelled:
            store.history.discard(timeline.id)


def commit_log(config: Config, store: Store, log: StagedLog, now: float) -> None:
    """Where the store has this recording already, the log's labels replace its earlier ones."""
    timelines = store.history.timelines()
    own = timelines.pop(log.timeline)
    earlier = (t for t in timelines.values() if t.log is not None and t.id < own.id)
    same = [t.id for t in earlier if t.era == own.era and _is_same(config, store, own, t)]
    home = same[0] if same else own.id
    if same and store.history.merge(own.id, home):
        write_ledger(store, replace(read_ledger(store), is_stale=True))
    standing = store.labels.all()
    labels = _labels(config, standing, log, home, now)
    old = [label for label in standing if label.timeline in same and label.by == BY_TRAIN]
    wanted = {t: resolve([replace(label, timeline=t) for label in labels]) for t in {home, *same}}
    if not subtract(wanted[home], resolve(old), only_alike=True):
        return
    for label in old:
        _cut(store, label, wanted[label.timeline])
    for label in labels:
        store.labels.save(label)


def _labels(
    config: Config, standing: list[Label], log: StagedLog, timeline: int, now: float
) -> list[Label]:
    prefix, labels = f"log-{uuid.uuid4().hex[:8]}", list[Label]()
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
                spellings[key] = spelt_as_known(config, [*standing, *spellings.values()], label)
        labels.append(replace(label, faults=spellings[key].faults))
    return labels


def _cut(store: Store, label: Label, spans: list[Span]) -> None:
    """Keep of a label only what the spans do not cover."""
    whole = resolve([label])
    if (rest := subtract(whole, spans)) != whole:
        store.labels.save(replace(label, retracted=True))
        with_cases = (s for s in rest if store.history.count(s.timeline, s.start, s.stop))
        for number, span in enumerate(with_cases, 1):
            end = just_before(span.stop)
            store.labels.save(replace(label, id=f"{label.id}-{number}", start=span.start, end=end))


def _is_same(config: Config, store: Store, one: Timeline, other: Timeline) -> bool:
    """Times alone do not tell, as logs without dates all start at 0."""
    start, stop = max(one.first, other.first), just_after(min(one.last, other.last))
    ours, theirs = (
        next(store.history.read(t.id, start, stop, layout_of(config)), None) for t in (one, other)
    )
    if ours is None or theirs is None:
        return False
    _, here, there = np.intersect1d(ours.times, theirs.times, return_indices=True)
    differences = np.abs(ours.readings[here] - theirs.readings[there])
    compared = ~np.isnan(differences)
    differs = (differences > 1e-6 * np.abs(ours.readings[here])).any(axis=1)
    equal = np.count_nonzero(compared.any(axis=1) & ~differs)
    return bool(equal and equal >= SAME_RECORDING * len(here))
