"""Write the pipeline's events to the store, whole or not at all."""

from collections import deque
from collections.abc import Iterable

import msgspec

from benchwatch.config import Config
from benchwatch.pipeline.answers import REMEMBERED
from benchwatch.pipeline.events import (
    AlarmChanged,
    Commissioned,
    Event,
    LabelChanged,
    Reply,
    Steps,
    TimelineEnded,
)
from benchwatch.state.cases import store_cases
from benchwatch.state.journal import entry_for
from benchwatch.state.retention import prune
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.records import JournalEntry

MAX_BACKLOG = 50_000  # events kept in memory while the store cannot be written


class Recorder:
    """Use from one thread."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        self._backlog: deque[tuple[Event, JournalEntry | None]] = deque(maxlen=MAX_BACKLOG)
        self._sent: set[str] = set()  # but not yet marked so in the store

    def reconfigure(self, config: Config) -> None:
        self._config = config

    def record(self, events: Iterable[Event], now: float) -> None:
        """If this fails the steps are lost, and the next call tries the rest again."""
        work = [*self._backlog, *((event, entry_for(event, now)) for event in events)]
        if not work and not self._sent:
            return
        self._backlog.clear()
        self._backlog.extend(item for item in work if not isinstance(item[0], Steps | Commissioned))
        with self._store.database.transaction():
            for event, entry in work:
                self._write(event)
                if entry:
                    self._store.journal.add(entry)
            self._store.journal.mark_sent(self._sent)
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
        prune(self._store, self._config.history)

    def _write(self, event: Event) -> None:
        store, encode = self._store, msgspec.json.encode
        match event:
            case Steps():
                store_cases(self._config, store, store.history.live, event)
            case AlarmChanged(alarm=alarm, cause=cause):
                store.operations.save_alarm(alarm.id, None if cause == "removed" else encode(alarm))
            case LabelChanged():
                store.labels.save(event.label)
            case Reply(id=str(name), ok=True):
                store.operations.save_reply(
                    name, event.time, encode(event), event.time - REMEMBERED
                )
            case Commissioned():
                store.database.set("commissioned", encode(event))
            case TimelineEnded():
                store.history.begin(new_era=event.rebaselined)
                if event.rebaselined:
                    store.models.hold(None)
