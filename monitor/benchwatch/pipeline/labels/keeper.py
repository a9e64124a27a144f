"""All that labels a bench's history, behind one face."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.events import AlarmChanged, Commissioned, Event, LabelChanged
from benchwatch.pipeline.labels.book import SIGNAL, LabelBook, with_current_names
from benchwatch.pipeline.labels.commissioning import commission
from benchwatch.pipeline.labels.recovery import Recovery
from benchwatch.pipeline.labels.signal import LabelSignal
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_adapters.store.records import Label, just_after, just_before
from benchwatch_bn.arrays import Flags, Floats


class Ending(NamedTuple):
    """Nobody vouches for the engine past this; the bench's own signal still does."""

    onset: float
    begun_by: float
    reason: str
    healthy: bool | None = None  # which labels it ends; None for all


class LabelKeeper:
    def __init__(
        self,
        config: Config,
        labels: Iterable[Label],
        so_far: Commissioned | None,
        after: float,
        faulty_at: float,
    ) -> None:
        """History already reaches to the time `after`, and last had a fault at `faulty_at`."""
        self.book = LabelBook(with_current_names(config, label) for label in labels)
        self.signal = LabelSignal(config)
        self._config = config
        self._commissioned = so_far
        self._last_case = after
        self._has_heard_steps = False
        self._recovery = Recovery(faulty_at)

    def reconfigure(self, config: Config) -> None:
        if _signals(config) != _signals(self._config):
            self.signal, self._has_heard_steps = LabelSignal(config), False
        self._config = config
        self.book.rename(config)

    def need_commissioning(self, is_needed: bool) -> list[Event]:
        """A finished period is followed by another only when it proves too short for a model."""
        if is_needed == (self._commissioned is not None):
            return []
        self._commissioned = Commissioned() if is_needed else None
        return [Commissioned()]

    def observe(
        self,
        block: Screened,
        worst: Floats,
        alarming: Flags,
        changes: list[AlarmChanged],
        now: float,
    ) -> list[Event]:
        """`worst` and `alarming` are as for `Recovery.follow`."""
        times, events = block.rows.times, list[Event]()
        if not self._has_heard_steps:
            self._has_heard_steps = True
            reason = "the signal was not followed for a time"
            events += self.book.close_all(just_before(times[0]), reason, given_by=SIGNAL)
        events += self.signal.label(self.book, times, now)
        cases = times[block.cases]
        endings = [
            Ending(since, min(since, faulty_at), "the readings are healthy again", healthy=False)
            for since, faulty_at in self._recovery.follow(times, worst, alarming)
        ]
        before = np.append(self._last_case, cases)
        for last in before[:-1][np.diff(before) > self._config.gap].tolist():
            endings.append(Ending(just_after(last), last, "the run was interrupted"))
        events += self.end_open(changes, endings)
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

    def end_open(
        self, changes: list[AlarmChanged], others: Iterable[Ending] = ()
    ) -> list[LabelChanged]:
        endings = list(others)
        for change in changes:
            alarm, time = change.alarm, change.alarm.time or 0.0
            if change.cause == "raised" and alarm.onset is not None:
                endings.append(Ending(alarm.onset, time, f"alarm {alarm.id}", healthy=True))
            elif change.cause == "engine_off":
                endings.append(Ending(time, just_before(time), "the engine stopped"))
        endings.sort(key=lambda ending: ending.onset)
        return [event for ending in endings for event in self.book.close_begun(*ending)]

    def end_timeline(self, time: float, reason: str) -> list[Event]:
        self.signal.repeat(-math.inf)
        self._last_case, self._recovery = -math.inf, Recovery(-math.inf)
        events = list[Event](self.book.close_all(time, reason))
        if self._commissioned is not None:
            self._commissioned = Commissioned()
            events.append(self._commissioned)
        return events


def _signals(config: Config) -> list[object]:
    return [config.signalled_faults, config.channels[len(config.sensors) :]]
