"""Readings, commands and the time go in; events come out. `run`, `train` and `replay` share it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline import commands
from benchwatch.pipeline.alarms.board import AlarmBoard
from benchwatch.pipeline.answers import Answers, CommandResult
from benchwatch.pipeline.events import (
    AlarmStatus,
    AssumingProgress,
    CommissioningProgress,
    Event,
    Reply,
    Status,
    Steps,
    TimelineEnded,
)
from benchwatch.pipeline.labels.commands import Review
from benchwatch.pipeline.labels.endings import end_open
from benchwatch.pipeline.labels.labeller import Labeller
from benchwatch.pipeline.model import Diagnoser, Model, current_stats, plain_layout
from benchwatch.pipeline.status import StatusTracker
from benchwatch.pipeline.steps.intake import Intake
from benchwatch.pipeline.steps.screening import Screen
from benchwatch.pipeline.steps.stepper import Rows
from benchwatch_adapters.readings import Readings
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Label, just_after

TICK = 0.5  # seconds between looks at the wall clock, at most


@dataclass(frozen=True)
class SavedState:
    """What a pipeline takes over from the one before it."""

    model: Model = field(default_factory=Model)
    alarms: Mapping[str, AlarmStatus] = field(default_factory=dict)
    labels: Sequence[Label] = ()
    replies: Sequence[Reply] = ()
    commissioned: CommissioningProgress | None = None  # None: do not commission
    gathered: AssumingProgress | None = None  # None: assume no health after that
    timeline: int = 0  # the live one, among those of the labels
    time: float = -math.inf  # of the latest case
    layout: SensorLayout | None = None  # the config's sensors, as the store knows them


class Pipeline:
    """`now` is always the wall clock. A log has none, so for a log it stays at 0."""

    def __init__(
        self, config: Config, saved: SavedState, now: float, from_log: bool = False
    ) -> None:
        self._config, self._model, self._now = config, saved.model, now
        self._intake = Intake(config, now, saved.time, from_log)
        self._layout = saved.layout or plain_layout(config)
        self._diagnoser = Diagnoser(config, self._layout, saved.model)
        self._board = AlarmBoard(config, saved.alarms)
        renamed = self._board.rename(config, self._layout.renamed, self._stamp())
        self._screen = self._new_screen(config)
        self._answers = Answers(saved.replies)
        commissioned = None if self._diagnoser.is_ready else saved.commissioned
        faulty_at = self._board.states.last_fault(saved.time)
        self._labels = Labeller(
            config,
            self._layout,
            saved.labels,
            saved.timeline,
            commissioned,
            saved.gathered,
            saved.time,
            faulty_at,
        )
        self._tracker = StatusTracker()
        self._unreported = [*renamed, *self._configure_alarms()]
        self.status = self._status()

    @property
    def alarms(self) -> dict[str, AlarmStatus]:
        return self._board.states.alarms

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(self._config.sensors)

    @property
    def version(self) -> int | None:
        return self._model.version

    @property
    def is_engine_off(self) -> bool:
        """When last heard of, be that before a silence or a restart."""
        return self._board.states.idle and self._config.running is not None

    @property
    def patience(self) -> float:
        return self._intake.silence.patience

    @property
    def time(self) -> float | None:
        return self._intake.time(self._now)

    def feed(self, readings: Readings, now: float) -> list[Event]:
        self._now = now
        if not self._config.signalled_faults:
            return self._finish(self._take(readings))
        # A change of the label signal applies from its place among the readings on.
        sensors, events, start = len(self._config.sensors), [], 0
        for place in np.flatnonzero(readings.channels >= sensors).tolist():
            time, channel, value = (column[place].item() for column in readings)
            if self._labels.signal.is_news(channel - sensors, value):
                events += self._take(_of_sensors(readings, slice(start, place), sensors))
                start = place
                self._labels.signal.hear(channel - sensors, value, self._signal_time(time))
        rest = _of_sensors(readings, slice(start, None), sensors)
        return self._finish(events + self._take(rest))

    def deadline(self, now: float) -> float:
        """When `tick` is next needed."""
        return min(now + TICK, self._intake.due)

    def tick(self, now: float) -> list[Event]:
        self._now = now
        events = self._step(self._intake.close()) if now >= self._intake.due else []
        if self._intake.silence.is_stale(now):
            self._tracker.reset("no_data")
        if self._intake.silence.is_alarming(now):
            raised = self._board.fall_silent(self._stamp())
            events += [*raised, *end_open(self._labels.book, raised)]
        return self._finish([*events, *self._board.states.expire_shelves(self._stamp(), now)])

    def flush(self) -> list[Event]:
        """End the open step: the log is over."""
        return self._finish(self._step(self._intake.close()))

    def stop(self) -> list[Event]:
        """What is still to be stored, for the next pipeline to go on from."""
        return self._labels.stop()

    def command(
        self,
        verb: str,
        payload: bytes,
        now: float,
        retained: bool = False,
        review: Review | None = None,
    ) -> list[Event]:
        self._now, act = now, partial(self._act, review or Review())
        *events, reply = self._answers.answer(verb, payload, now, retained, act)
        return [*self._finish(events), reply]

    def adopt(self, model: Model, now: float) -> list[Event]:
        self._now = now
        return self._finish(self._use(model))

    def reconfigure(
        self, config: Config, now: float, layout: SensorLayout | None = None
    ) -> list[Event]:
        self._now = now
        is_changed = (config.sensors, config.running) != (
            self._config.sensors,
            self._config.running,
        )
        events = self._step(self._intake.close()) if is_changed else []
        self._config, self._layout = config, layout or plain_layout(config)
        events += self._board.rename(config, self._layout.renamed, self._stamp())
        if is_changed:
            self._intake = self._intake.reconfigured(config, now)
            self._screen = self._new_screen(config)
            self._board.forget_outages(config)
        self._labels.reconfigure(config, self._layout)
        return self._finish(events + self._use(self._model, is_new=False))

    def end_timeline(self, time: float) -> list[Event]:
        """The readings that come next are from before this time."""
        events = self._labels.end_timeline(time, "time went back")
        return [*events, TimelineEnded(rebaselined=False)]

    def _new_screen(self, config: Config) -> Screen:
        screen = Screen(config)
        screen.load_stats(current_stats(self._model, self._layout))
        screen.stuck.restore_frozen(self._board.states.frozen_readings())
        return screen

    def _take(self, readings: Readings) -> list[Event]:
        events, before = list[Event](), self._intake.clock.time
        for rows in self._intake.add(readings, self._now):
            if rows is None:
                events += self.end_timeline(before)
            elif len(rows.times):
                before = max(before, float(rows.times[-1]))
                events += self._step(rows)
        return [*events, *self._intake.take_rejections()]

    def _step(self, rows: Rows) -> list[Event]:
        if not len(rows.times):
            return []
        block = self._screen.screen(rows)
        findings = self._diagnoser.diagnose(block)
        active, troubled, changes = self._board.update(block, findings)
        is_ready = self._diagnoser.is_ready
        steps = Steps(
            times=rows.times,
            states=self._tracker.states(block, findings, is_ready),
            verdicts=self._tracker.verdicts(findings, self._board.sounding(active), troubled),
            starts=block.starts,
            running=block.cases,
            sensors=self.sensors,
            units=tuple(sensor.unit for sensor in self._config.sensors.values()),
            observed=rows.values,
            readings=block.readings,
            expected=findings.expected,
            spread=findings.spread,
            doubt=findings.doubt,
            suspicion=findings.suspicion,
            faults=findings.faults,
            probabilities=findings.probabilities,
            opinions=findings.opinions,
            unexplained=findings.unexplained,
            alarm_ids=self._board.ids,
            alarms=active,
            unjudged=findings.unjudged,
            reasons=findings.reasons,
            version=self.version,
        )
        worst = np.column_stack((findings.faulty, findings.unexplained)).max(axis=1)
        alarming = np.asarray(active[:, self._board.diagnosed].any(axis=1))
        assumed = self._labels.assume(steps, findings.healthy, self._now) if is_ready else []
        labelled = self._labels.observe(block, worst, alarming, changes, self._now)
        return [steps, *changes, *assumed, *labelled]

    def _act(
        self, review: Review, verb: str, command: commands.Command, now: float
    ) -> CommandResult:
        if isinstance(command, commands.Acknowledge):
            return CommandResult(*self._board.acknowledge(command, self._stamp()))
        if isinstance(command, commands.AlarmCommand):
            changes = self._board.states.command(verb, command, self._stamp(), now)
            return CommandResult(
                changes, f"alarm {command.alarm} is {self.alarms[command.alarm].state}"
            )
        self._labels.book.refresh(review.labels)
        if isinstance(command, commands.Rebaseline):
            self._board.forget_returns()
            events = self._labels.rebaseline(self.time or 0.0, command.by, self._diagnoser.is_ready)
            events.append(TimelineEnded(rebaselined=True, by=command.by, reason=command.reason))
            self._screen = Screen(self._config)
            return CommandResult(
                events + self._use(Model(self.version)), "health will be learned afresh"
            )
        outcome = self._labels.command(command, review, self.time or 0.0, now)
        if outcome.events and isinstance(command, commands.Rezero):
            self._board.forget_returns()
        return outcome

    def _use(self, model: Model, is_new: bool = True) -> list[Event]:
        if model.layout and self._model.layout and model.layout != self._model.layout:
            self._screen.unsettle()
        self._model = model
        self._screen.load_stats(current_stats(model, self._layout))
        self._diagnoser = Diagnoser(self._config, self._layout, model, self._diagnoser)
        is_ready = self._diagnoser.is_ready
        if self._tracker.state == "monitoring" and not is_ready:
            self._tracker.reset("learning")
        events = self._labels.need_commissioning(not is_ready) if is_new else []
        return events + self._configure_alarms()

    def _configure_alarms(self) -> list[Event]:
        faults, is_ready = self._diagnoser.faults, self._diagnoser.is_ready
        return [*self._board.configure(self._config, faults, is_ready, self._stamp())]

    def _signal_time(self, time: float) -> float:
        """Without a time of its own near the bench's, the signal applies to the next sample."""
        present = self._intake.clock.time
        return time if time <= present + self._config.gap else just_after(present)

    def _stamp(self) -> float:
        return self._now if self.time is None else self.time

    def _status(self) -> Status:
        is_confirmed = self._diagnoser.is_ready and not self._labels.book.has_assumed
        return Status(
            state=self._tracker.state,
            baseline="confirmed" if is_confirmed else "assumed",
            verdict="fault" if self._board.sounding() else self._tracker.quiet_verdict,
        )

    def _finish(self, events: list[Event]) -> list[Event]:
        events, self._unreported = self._unreported + events, []
        if (status := self._status()) != self.status:
            self.status = status
            events.append(status)
        return events


def _of_sensors(readings: Readings, stretch: slice, sensors: int) -> Readings:
    return readings.picked(stretch).picked(readings.channels[stretch] < sensors)
