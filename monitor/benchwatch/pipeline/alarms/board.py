"""Raise and clear a bench's alarms, as their conditions and delays call for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.checks import RESERVED_FAULT
from benchwatch.pipeline.alarms.conditions import AlarmConditions, Signs, Thresholds
from benchwatch.pipeline.alarms.delays import FAINT, NO_SIGN, Sign, Timer, sign_of, wait_by_size
from benchwatch.pipeline.alarms.evidence import describe, silence_alarm
from benchwatch.pipeline.alarms.lifecycle import SILENCED, AlarmStates, with_sensor_names
from benchwatch.pipeline.alarms.outages import OutageWatch
from benchwatch.pipeline.alarms.rules import Rule, alarm_rules
from benchwatch.pipeline.alarms.worsening import Acknowledged
from benchwatch.pipeline.commands import Acknowledge
from benchwatch.pipeline.events import AlarmChanged, AlarmState, AlarmStatus
from benchwatch.pipeline.model import Findings
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_bn.arrays import Flags

REFRESH = 1.0  # seconds
_ACCOUNT = ("message", "evidence", "size", "unit", "suspects", "candidates")


class AlarmBoard:
    """Call `configure` first."""

    def __init__(self, config: Config, saved: Mapping[str, AlarmStatus]) -> None:
        self.states, self._outages = AlarmStates(saved), OutageWatch(config)
        self._timers: dict[str, Timer] = defaultdict(Timer)
        self._pending: dict[str, AlarmStatus] = {}  # what each alarm in its on-delay would say
        self._acknowledged, self._worsening = Acknowledged(), Timer()
        if (unexplained := saved.get(RESERVED_FAULT)) and unexplained.state is AlarmState.ACKED:
            self._acknowledged.add(unexplained)
        self._likely: list[AlarmStatus] = []  # the faults in their deadband when last diagnosed
        self._was_faint = False  # the departure, then
        self._clearest: dict[str, AlarmStatus] = {}  # of each active alarm so far
        self._refreshed: dict[str, float] = {}

    def rename(self, config: Config, sensors: Mapping[str, str], time: float) -> list[AlarmChanged]:
        """Before `configure`."""
        self._clearest = {n: with_sensor_names(own, sensors) for n, own in self._clearest.items()}
        return self.states.rename(config, sensors, time)

    def configure(
        self, config: Config, faults: Iterable[str], has_model: bool, time: float
    ) -> list[AlarmChanged]:
        if not has_model:  # the alarm of a fault that only labels name outlasts such a time
            others = (n for n in self.states.alarms if "." not in n and n != RESERVED_FAULT)
            faults = dict.fromkeys([*faults, *others])
        self._rules = alarm_rules(config, faults)
        self._thresholds = Thresholds(config, self._rules)
        self._step, self._gap, self._can_stop = config.step, config.gap, config.running is not None
        self.ids = tuple(rule.id for rule in self._rules)
        self.diagnosed = np.array([rule.is_diagnosed for rule in self._rules])
        self._columns = {name: column for column, name in enumerate(self.ids)}
        removals = self.states.configure(self._rules, time)
        self._active = np.array([alarm.active for alarm in self.states.alarms.values()])
        for change in removals:
            self._timers.pop(change.alarm.id, None)
            self._pending.pop(change.alarm.id, None)
        return removals

    def update(
        self, block: Screened, findings: Findings
    ) -> tuple[Flags, Flags, list[AlarmChanged]]:
        """Active alarms by step; whether any is active or in its on-delay; the transitions."""
        leaders = self._outages.check(block.rows, block.running, self.states.alarms)
        view = AlarmConditions(self._thresholds, block, findings, leaders)
        signs, stopped = view.signs(), ~block.running
        active = np.empty((len(stopped), len(self.ids)), np.bool_)
        bounds = [0, *(np.flatnonzero(stopped[1:] != stopped[:-1]) + 1).tolist(), len(stopped)]
        events: list[AlarmChanged] = []
        for start, stop in pairwise(bounds):
            if block.running[start] or block.idle[start:stop].any():
                events += self._set_idle(bool(stopped[start]), float(block.rows.times[start]))
            events += self._follow(range(start, stop), view, signs, active)
            if self._can_stop and len(diagnosed := np.flatnonzero(findings.diagnosed[start:stop])):
                self._note_likely(last := start + int(diagnosed[-1]), view)
                self._was_faint = signs.sizes[last] < FAINT
        is_possible = np.array(list(map(bool, signs.possible)))
        return active, is_possible | active.any(axis=1), events

    def forget_outages(self, config: Config) -> None:
        """The sensors have changed."""
        self._outages = OutageWatch(config)

    def forget_returns(self) -> None:
        """After maintenance an alarm clears without lingering."""
        for timer in self._timers.values():
            timer.has_returned, timer.returns_until = False, -math.inf

    def sounding(self, active: Flags | None = None) -> Flags:
        """By step, or now: whether a fault, `unexplained` or limit alarm is heard."""
        active = self._active if active is None else active
        heard = [
            column
            for column in np.flatnonzero(np.atleast_2d(active).any(axis=0)).tolist()
            if self._rules[column].kind != "sensor"
            and self.states.alarms[self.ids[column]].state not in SILENCED
        ]
        return np.asarray(active[..., heard].any(axis=-1))

    def _follow(
        self, rows: range, view: AlarmConditions, signs: Signs, active: Flags
    ) -> Iterator[AlarmChanged]:
        """Run the delays through the steps, and fill in `active`."""
        times, starts = view.block.rows.times.tolist(), view.block.starts.tolist()
        active[rows.start : rows.stop] = self._active
        # By active alarm, the steps that lack the readings which drove it.
        blind = {
            column: view.blind(self.states.alarms[self.ids[column]]).tolist()
            for column in np.flatnonzero(self._active).tolist()
        }
        busy = {*blind, *map(self._columns.__getitem__, self._pending)}
        latest: dict[int, int] = {}  # the last step in which each condition held
        for row in rows:
            busy.update(signs.possible[row])
            for column in sorted(busy):
                rule, time = self._rules[column], times[row]
                timer, is_active = self._timers[rule.id], column in blind
                if starts[row]:
                    timer.since = None
                is_blind = is_active and blind[column][row]
                sign = NO_SIGN if is_blind else sign_of(signs, row, column, blind.keys())
                if sign.holds:
                    latest[column] = row
                if not is_active:
                    is_raised = timer.is_due_on(rule, sign, time, self._step)
                    if timer.since is None:
                        busy.remove(column)
                        self._pending.pop(rule.id, None)
                else:
                    is_raised = self._has_worsened(rule, row, view, signs)
                if is_raised:
                    alarm = describe(view, self.states.alarms[rule.id], rule, row)
                    yield self._raise(alarm, time, (self._worsening if is_active else timer).since)
                    blind[column] = view.blind(alarm).tolist()
                elif is_active and timer.is_due_off(rule, sign, time, self._step):
                    yield self._clear(rule, view.probability(rule, row), time)
                    del blind[column]
                timer.is_plain |= sign.holds and signs.sizes[row] >= FAINT
                if is_active != (column in blind):
                    active[row : rows.stop, column] = not is_active
                    latest.pop(column, None)
        for column, row in latest.items():
            rule = self._rules[column]
            if column in blind:
                self._refresh(rule, row, times[row], view)
            elif self._timers[rule.id].since is not None:
                self._pending[rule.id] = describe(view, self.states.alarms[rule.id], rule, row)

    def _has_worsened(self, rule: Rule, row: int, view: AlarmConditions, signs: Signs) -> bool:
        if rule.kind != "unexplained" or self.states.alarms[rule.id].state is not AlarmState.ACKED:
            return False
        names, time = self._thresholds.names, view.block.rows.times.item(row)
        is_worse = self._acknowledged.is_exceeded(view.findings.suspicion, row, names)
        sign = Sign(is_worse, not is_worse, wait_by_size(signs, row))
        return self._worsening.is_due_on(rule, sign, time, self._step)

    def _refresh(self, rule: Rule, row: int, time: float, view: AlarmConditions) -> None:
        """Evidence costs more than a diagnosis, so it is renewed only now and then."""
        alarm = replace(self.states.alarms[rule.id], probability=view.probability(rule, row))
        if abs(time - self._refreshed.get(rule.id, math.inf)) >= REFRESH - self._step / 4:
            alarm, self._refreshed[rule.id] = describe(view, alarm, rule, row), time
            so_far = self._clearest.get(rule.id, alarm)
            self._clearest[rule.id] = max(alarm, so_far, key=_total_weight)
        self.states.alarms[rule.id] = alarm

    def _note_likely(self, row: int, view: AlarmConditions) -> None:
        """The diagnosis takes its time over naming a fault, and a stop must not cut that short."""
        time, likely = view.block.rows.times.item(row), np.flatnonzero(view.likely_faults(row))
        self._likely = [
            replace(describe(view, self.states.alarms[rule.id], rule, row), onset=time)
            for rule in map(self._rules.__getitem__, likely)
            if not self.states.alarms[rule.id].active and rule.id not in self._pending
        ]

    def _set_idle(self, idle: bool, time: float) -> list[AlarmChanged]:
        """A dead fuel pump stops the engine, so an alarm pending at the stop is raised."""
        if idle == self.states.idle:
            return []
        events = []
        for likely in self._likely if idle else ():
            if (
                likely.id in self.states.alarms
                and time - (onset := likely.onset or time) <= self._gap
            ):
                self._pending[likely.id], self._timers[likely.id].since = likely, onset
        self._likely = []
        for rule in self._rules if idle else ():
            if (pending := self._pending.pop(rule.id, None)) is None:
                continue
            alarm, timer = self.states.alarms[rule.id], self._timers[rule.id]
            is_named = rule.kind == "unexplained" and self._active[self.diagnosed].any()
            # What is faint has not stopped the engine, and can show itself in the next run.
            is_faint = rule.is_diagnosed and rule.has_default_delay and self._was_faint
            if rule.kind != "sensor" and not (is_named or is_faint):
                said = replace(pending, state=alarm.state, shelved_until=alarm.shelved_until)
                events.append(self._raise(said, time, timer.since))
            timer.since = None
        return events + self.states.set_idle(idle, time)

    def fall_silent(self, time: float) -> list[AlarmChanged]:
        """Nothing is heard from any sensor. One alarm stands for all that have none yet."""
        told = self._outages.announced(self.states.alarms)
        rules = (r for r in self._rules if r.kind == "sensor" and r.subject not in told)
        lost = [r for r in rules if not self.states.is_suppressed(r.id)]
        if not lost:
            return []
        lost.sort(key=lambda rule: rule.suppressible)
        alarm, places = self.states.alarms[lost[0].id], [rule.subject for rule in lost]
        return [self._raise(silence_alarm(alarm, self._thresholds, places), time, time)]

    def acknowledge(self, order: Acknowledge, time: float) -> tuple[list[AlarmChanged], str]:
        changes, reply = self.states.acknowledge(order, time)
        for alarm in (change.alarm for change in changes):
            if alarm.id == RESERVED_FAULT and alarm.state is AlarmState.ACKED:
                self._acknowledged.add(alarm)
                self._worsening.since = None
        return changes, reply

    def _raise(self, alarm: AlarmStatus, time: float, since: float | None) -> AlarmChanged:
        if not self.states.alarms[alarm.id].active:
            self._timers[alarm.id].note_raise(time)
        self._pending.pop(alarm.id, None)
        self._clearest[alarm.id], self._active[self._columns[alarm.id]] = alarm, True
        return self.states.move(
            replace(alarm, active=True, raised=time, onset=since), "raised", time
        )

    def _clear(self, rule: Rule, probability: float | None, time: float) -> AlarmChanged:
        """Whoever acknowledges it later needs to see the fault, not its last traces."""
        self._timers[rule.id].note_clear(time)
        self._active[self._columns[rule.id]] = False
        if rule.kind == "unexplained":
            self._acknowledged = Acknowledged()
        alarm = self.states.alarms[rule.id]
        clearest = self._clearest.pop(rule.id, alarm)
        account = {name: getattr(clearest, name) for name in _ACCOUNT}
        return self.states.move(
            replace(alarm, active=False, probability=probability, **account), "cleared", time
        )


def _total_weight(alarm: AlarmStatus) -> float:
    return sum(reading.weight or 0 for reading in alarm.evidence)
