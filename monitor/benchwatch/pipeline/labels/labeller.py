"""Every source of labels, applied to the steps and commands as they come."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.pipeline.answers import CommandResult
from benchwatch.pipeline.commands import Command, Rezero
from benchwatch.pipeline.events import (
    AlarmChanged,
    AssumingProgress,
    CommissioningProgress,
    Event,
    LabelChanged,
    Steps,
)
from benchwatch.pipeline.labels.assuming import HealthAssumer, commission, surplus
from benchwatch.pipeline.labels.book import ITSELF, SIGNAL, LabelBook, with_current_names
from benchwatch.pipeline.labels.commands import LEVEL_CASES, Review, carry_out, rezero_label
from benchwatch.pipeline.labels.endings import Recovery, end_open, interruptions
from benchwatch.pipeline.labels.signal import LabelSignal
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Label, just_before
from benchwatch_bn.arrays import Flags, Floats

SOON = 600  # steps after assumed health within which an alarm or a fault label withdraws it


class Labeller:
    def __init__(
        self,
        config: Config,
        layout: SensorLayout,
        labels: Iterable[Label],
        timeline: int,
        so_far: CommissioningProgress | None,
        gathered: AssumingProgress | None,
        after: float,
        faulty_at: float,
    ) -> None:
        """History already reaches to the time `after`, and last had a fault at `faulty_at`."""
        labels = (with_current_names(config, label) for label in labels)
        self.book = LabelBook(labels, timeline, SOON * config.step)
        self.signal = LabelSignal(config)
        self._config, self._layout = config, layout
        self._assumer = None if gathered is None else HealthAssumer(config, layout, gathered)
        self._levels = Counter[str]()  # the cases of each open rezero
        self._commissioned = so_far
        self._last_case = after
        self._has_heard_steps = False
        self._recovery = Recovery(faulty_at)

    def reconfigure(self, config: Config, layout: SensorLayout) -> None:
        if _signals(config) != _signals(self._config):
            self.signal, self._has_heard_steps = LabelSignal(config), False
        self._config, self._layout = config, layout
        self.book.soon = SOON * config.step
        self.book.rename(config)
        if self._assumer:
            self._assumer = HealthAssumer(config, layout, self._assumer.close_slice())

    def need_commissioning(self, is_needed: bool) -> list[Event]:
        """A finished period is followed by another only when it proves too short for a model."""
        if is_needed == (self._commissioned is not None):
            return []
        self._commissioned = CommissioningProgress() if is_needed else None
        return [CommissioningProgress()]

    def rebaseline(self, time: float, by: str, has_model: bool) -> list[Event]:
        events = self.end_timeline(time, "rebaselined")
        events += self.book.confirm(by, "a new baseline replaces it")
        self._commissioned = self._commissioned or CommissioningProgress(is_brief=has_model)
        return [*events, self._commissioned]

    def command(
        self, command: Command, review: Review, present: float, now: float
    ) -> CommandResult:
        if review.refusal:
            return CommandResult([], review.refusal, ok=False, offer=review.offer)
        if review.is_repeat:
            return CommandResult([], review.remark)
        events: Sequence[Event]
        if isinstance(command, Rezero):
            label = rezero_label(self._config, self._layout, command, present, now)
            events = self.book.add(replace(label, end=review.end), present)
            events = [*events, *self._gather_afresh(label.rezeroes)]
            said = f"label {label.id} takes {label.note}"
        else:
            events, said = carry_out(
                self._config, self.book, command, present, now, review.timeline
            )
        return CommandResult(
            events, "; ".join(filter(None, [said, review.remark])), offer=review.offer
        )

    def assume(self, steps: Steps, healthy: Floats, now: float) -> list[Event]:
        """For the steps of a model that diagnoses."""
        if not (self._assumer and self._config.assume_health):
            return []
        events = list[Event]()
        for outcome in self._assumer.observe(steps, healthy, self.book, now):
            if not isinstance(outcome, Label):
                events.append(outcome)
                continue
            self.book.drop_withdrawn()
            events += self.book.add(outcome)
            for label in surplus(self._config, self.book.standing):
                events += self.book.retract(
                    label.id, ITSELF, "it gives way to later assumed health"
                )
        return events

    def stop(self) -> list[Event]:
        return [self._assumer.close_slice()] if self._assumer else []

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
        endings = self._recovery.follow(times, worst, alarming)
        endings += interruptions(np.append(self._last_case, cases), self._config.gap)
        events += [*end_open(self.book, changes, endings), *self._end_levels(cases)]
        if len(cases) and self._commissioned is not None and self._config.commissioning:
            starts = block.starts[block.cases]
            outcome = commission(
                self._config, self._commissioned, cases, starts, self._last_case, now
            )
            if isinstance(outcome, Label):
                self._commissioned = None
                events += [*self.book.add(outcome), CommissioningProgress()]
            else:
                self._commissioned = outcome
                events.append(outcome)
        if len(cases):
            self._last_case = float(cases[-1])
        return events

    def end_timeline(self, time: float, reason: str) -> list[Event]:
        self.signal.repeat(-math.inf)
        self._last_case, self._recovery = -math.inf, Recovery(-math.inf)
        events = list[Event](self.book.close_all(time, reason))
        self.book.end_timeline()
        if self._commissioned is not None:
            self._commissioned = CommissioningProgress(is_brief=self._commissioned.is_brief)
            events.append(self._commissioned)
        return events + self._gather_afresh(column.key for column in self._layout.columns)

    def _end_levels(self, cases: Floats) -> list[LabelChanged]:
        events = []
        for label in self.book.open_rezeroes:
            own, wanted = cases[cases >= label.start], LEVEL_CASES - self._levels[label.id]
            self._levels[label.id] += len(own)
            if len(own) >= wanted:
                events += self.book.close(
                    label.id, own.item(wanted - 1), ITSELF, "the level is known"
                )
        return events

    def _gather_afresh(self, keys: Iterable[str]) -> list[Event]:
        """Also forget these sensors' departures."""
        if self._assumer is None:
            return []
        old, gone = self._assumer.close_slice(), set(keys)
        kept = {key: own for key, own in old.departures.items() if key not in gone}
        fresh = replace(old, slices=[], departures=kept)
        self._assumer = HealthAssumer(self._config, self._layout, fresh)
        return [fresh]


def _signals(config: Config) -> list[object]:
    return [config.signalled_faults, config.channels[len(config.sensors) :]]
