"""All that labels a bench's history, behind one face."""

import math
from collections.abc import Iterable, Iterator

from benchwatch.config import Config
from benchwatch.config.checks import naming
from benchwatch.config.values import HEALTH_WORDS
from benchwatch.pipeline import commands
from benchwatch.pipeline.events import AlarmChanged, Commissioned, Event, LabelChanged
from benchwatch.pipeline.labels.book import (
    SIGNAL,
    LabelBook,
    fault_states,
    is_healthy,
    spelt_as_known,
)
from benchwatch.pipeline.labels.commissioning import commission
from benchwatch.pipeline.labels.signal import LabelSignal
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_adapters.store.records import Label, just_after, just_before
from benchwatch_adapters.timestamps import LATEST, parse_time
from benchwatch_bn.errors import InputError

Outcome = tuple[list[LabelChanged], str]


class LabelKeeper:
    def __init__(
        self, config: Config, labels: Iterable[Label], so_far: Commissioned | None, after: float
    ) -> None:
        """History already reaches to the time `after`."""
        self.book = LabelBook(labels)
        self.signal = LabelSignal(config)
        self._config = config
        self._commissioned = so_far
        self._last_case = -math.inf
        self._has_heard_steps = False
        self._unwatched_since = after

    def reconfigure(self, config: Config) -> None:
        if _signals(config) != _signals(self._config):
            self.signal, self._has_heard_steps = LabelSignal(config), False
        self._config = config

    def need_commissioning(self, is_needed: bool) -> list[Event]:
        """A finished period is followed by another only when it proves too short for a model."""
        if is_needed == (self._commissioned is not None):
            return []
        self._commissioned = Commissioned() if is_needed else None
        return [Commissioned()]

    def observe(self, block: Screened, changes: list[AlarmChanged], now: float) -> list[Event]:
        times, events = block.rows.times, list[Event]()
        if not self._has_heard_steps:
            self._has_heard_steps = True
            reason = "the signal was not followed for a time"
            events += self.book.close_all(just_before(times[0]), reason, given_by=SIGNAL)
        since, self._unwatched_since = self._unwatched_since, math.inf
        if times[0] - since > self._config.gap:
            events += self.book.close_healthy(just_after(since), since, "the watch was interrupted")
        events += self.signal.label(self.book, times, now)
        events += self.end_health(changes)
        cases = times[block.cases]
        if len(cases) and self._commissioned is not None and self._config.commissioning:
            starts = block.starts[block.cases]
            outcome = commission(
                self._config, self._commissioned, cases, starts, self._last_case, now
            )
            if isinstance(outcome, Label):
                self._commissioned = None
                events += [*self.book.add(outcome), Commissioned()]
            else:
                self._commissioned = outcome
                events.append(outcome)
        if len(cases):
            self._last_case = float(cases[-1])
        return events

    def end_health(self, changes: list[AlarmChanged]) -> list[LabelChanged]:
        events = []
        for change in changes:
            alarm, time = change.alarm, change.alarm.time or 0.0
            if change.cause == "raised" and alarm.onset is not None:
                events += self.book.close_healthy(alarm.onset, time, f"alarm {alarm.id}")
            elif change.cause == "engine_off":
                events += self.book.close_healthy(time, just_before(time), "the engine stopped")
        return events

    def end_timeline(self, time: float, reason: str) -> list[Event]:
        self.signal.repeat(-math.inf)
        self._last_case = -math.inf
        events = list[Event](self.book.close_all(time, reason))
        if self._commissioned is not None:
            self._commissioned = Commissioned()
            events.append(self._commissioned)
        return events

    def command(self, command: commands.Command, time: float, now: float) -> Outcome:
        match command:
            case commands.AddLabel():
                return self._add(command, time, now)
            case commands.CloseLabel():
                return self._close(command, time)
            case commands.Retract():
                events = self.book.retract(command.label, command.by, command.reason)
                return events, f"label {command.label} is retracted"
        events = self.book.confirm(command.by, command.reason)
        return events, "the baseline is confirmed" if events else "no baseline awaits confirmation"

    def _close(self, command: commands.CloseLabel, time: float) -> Outcome:
        label, end = self.book.find(command.label), _moment("end", command.end, time)
        if command.end is not None and end < label.start:
            raise InputError("the label would end before it starts")
        if command.end is not None and label.end not in (None, end):
            raise InputError(f"label {label.id} has ended already; retract it and label again")
        events = self.book.close(label.id, end, command.by, command.reason)
        return events, f"label {label.id} is closed"

    def _add(self, command: commands.AddLabel, time: float, now: float) -> Outcome:
        if command.by == SIGNAL:
            raise InputError(f"by: {SIGNAL!r} is kept for the bench's own signal")
        standing = self.book.standing
        label = Label(
            id=command.id,
            start=_moment("start", command.start, just_after(time)),
            end=None if command.end is None else _moment("end", command.end, time),
            faults=command.faults,
            by=command.by,
            note=command.reason,
            time=now,
        )
        label = spelt_as_known(self._config, standing, label)
        if is_healthy(label.faults) and (label.end or 0) > max(time, now) + commands.EXPIRY:
            raise InputError("end: health cannot be vouched for in the future; leave it open")
        news = "".join(_news(label, fault_states(self._config, standing)))
        return self.book.add(label, time), f"label {label.id} is added{news}"


def _news(label: Label, known: dict[str, tuple[str, ...]]) -> Iterator[str]:
    for name, state in label.faults.items():
        if state in known.get(name, ()):
            continue
        for word in (state,) if name in known else (name, state):
            if word.casefold() in HEALTH_WORDS:
                raise InputError(f"{word!r} would be learned as a fault; for health, write healthy")
        news = f"{state!r} is a new state of {name}" if name in known else f"{name} is a new fault"
        yield f"; {news}"


def _moment(key: str, written: commands.Moment | None, default: float) -> float:
    with naming(key):
        if (time := default if written is None else parse_time(written)) >= LATEST:
            raise InputError("that is too far in the future")
    return time


def _signals(config: Config) -> list[object]:
    return [config.signalled_faults, config.channels[len(config.sensors) :]]
