"""Write the pipeline's events to the store, whole or not at all."""

from collections import deque
from collections.abc import Iterable, Sequence

import msgspec

from benchwatch.config import Config
from benchwatch.config.checks import RESERVED_FAULT
from benchwatch.pipeline.answers import REMEMBERED
from benchwatch.pipeline.events import (
    AlarmChanged,
    AssumingProgress,
    CommissioningProgress,
    Event,
    LabelChanged,
    Reply,
    Steps,
    TimelineEnded,
)
from benchwatch.store.identity import layout_of
from benchwatch.store.intervals import IntervalWriter, prune_intervals
from benchwatch.store.journal import entry_for
from benchwatch.store.renaming import store_names
from benchwatch.store.retention import prune
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.database import NoRoomError
from benchwatch_adapters.store.history import Stretch
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import JournalEntry

Entry = tuple[Event, JournalEntry | None]

MAX_BACKLOG = 50_000  # events kept in memory while the store cannot be written


class Recorder:
    """Use from one thread."""

    def __init__(self, config: Config, store: Store) -> None:
        self._store = store
        self._backlog: deque[Entry] = deque(maxlen=MAX_BACKLOG)
        self._sent: set[str] = set()  # but not yet marked so in the store
        self._intervals = IntervalWriter(config, store)
        self.reconfigure(config, layout_of(config, store))

    def reconfigure(self, config: Config, layout: SensorLayout) -> None:
        self._config, self._layout, self._has_new_names = config, layout, True

    def record(self, events: Iterable[Event], now: float) -> str | None:
        """On a full disk the steps are lost, which the result says, and the rest takes the reserve.

        If even that fails, the next call tries the rest again.
        """
        work = [*self._backlog, *((event, entry_for(event, now)) for event in events)]
        self._backlog.clear()
        self._backlog.extend(
            item
            for item in work
            if not isinstance(item[0], Steps | CommissioningProgress | AssumingProgress)
        )
        loss = None
        try:
            if work or self._sent or self._has_new_names:
                self._commit(work)
        except NoRoomError as error:
            loss = str(error)
            if self._backlog or self._sent:
                self._store.database.with_reserve(self._commit, list(self._backlog))
        return loss

    def _commit(self, work: Sequence[Entry]) -> None:
        with self._store.database.transaction():
            for event, entry in work:
                self._write(event)
                if entry:
                    self._store.journal.add(entry)
            self._intervals.write()
            self._store.journal.mark_sent(self._sent)
            if self._has_new_names:
                store_names(self._config, self._store, self._layout)
        self._has_new_names = False
        self._backlog.clear()
        self._sent.clear()

    def unsent(self, limit: int) -> list[JournalEntry]:
        stored = self._store.journal.unsent(limit + len(self._sent))
        entries = [*stored, *(entry for _, entry in self._backlog if entry)]
        return [entry for entry in entries if entry.id not in self._sent][:limit]

    def waiting(self) -> int:
        unstored = sum(entry is not None for _, entry in self._backlog)
        return max(self._store.journal.waiting() + unstored - len(self._sent), 0)

    def mark_sent(self, ids: Iterable[str]) -> None:
        self._sent.update(ids)
        self.record([], 0.0)

    def prune(self) -> None:
        prune_intervals(self._config, self._store)
        prune(self._store, self._config)

    def _write(self, event: Event) -> None:
        store, encode = self._store, msgspec.json.encode
        match event:
            case Steps():
                live = store.history.live
                store_cases(store, self._layout, live, event)
                self._intervals.add(live, self._layout, event)
            case AlarmChanged(alarm=alarm, cause=cause):
                store.operations.save_alarm(alarm.id, None if cause == "removed" else encode(alarm))
                if cause in ("cleared", "removed"):
                    store.episodes.end(alarm.id, alarm.time or 0.0)
                elif cause in ("raised", "renamed") and alarm.active and _is_fault(alarm.id):
                    store.episodes.begin(store.history.live, alarm.id, alarm.onset or 0.0)
            case LabelChanged():
                store.labels.save(event.label)
            case Reply(id=str(name), ok=True):
                store.operations.save_reply(
                    name, event.time, encode(event), event.time - REMEMBERED
                )
            case CommissioningProgress():
                store.database.set("commissioned", encode(event))
            case AssumingProgress():
                store.database.set("gathered", encode(event))
            case TimelineEnded():
                store.episodes.carry_over(store.history.begin(new_era=event.rebaselined))
                if event.rebaselined:
                    store.models.hold(None)


def store_cases(store: Store, layout: SensorLayout, timeline: int, steps: Steps) -> None:
    kept = steps.running
    if kept.any():
        cases = Stretch(steps.times[kept], steps.starts[kept], steps.readings[kept])
        store.history.append(timeline, layout, cases)


def _is_fault(alarm: str) -> bool:
    return "." not in alarm and alarm != RESERVED_FAULT
