"""Journal entries: what happened, who did it, when and why."""

import uuid
from typing import Any

import msgspec

from benchwatch.pipeline.events import AlarmChanged, Event, LabelChanged, TimelineEnded
from benchwatch_adapters.store.records import JournalEntry


def journal_entry(kind: str, now: float, /, **facts: Any) -> JournalEntry:
    name = uuid.uuid4().hex
    return JournalEntry(name, msgspec.json.encode({"id": name, "time": now, "type": kind} | facts))


def entry_for(event: Event, now: float) -> JournalEntry | None:
    match event:
        case AlarmChanged(alarm=alarm):
            facts = msgspec.structs.asdict(alarm)
            facts["alarm"], facts["bench_time"] = facts.pop("id"), facts.pop("time")
            why = {"cause": event.cause, "by": event.by, "reason": event.reason}
            return journal_entry("alarm", now, **facts, previous=event.previous, **why)
        case LabelChanged():
            return journal_entry("label", now, **msgspec.structs.asdict(event))
        case TimelineEnded(rebaselined=True):
            return journal_entry("rebaseline", now, by=event.by, reason=event.reason)
    return None
