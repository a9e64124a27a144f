"""Every alarm of a bench: delays, suppression, and operators' commands."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.checks import RESERVED_FAULT, check_known
from benchwatch.config.renames import current_fault, current_state
from benchwatch.pipeline.alarms.conditions import AlarmConditions, Signs, Thresholds, sensor_alarm
from benchwatch.pipeline.alarms.delays import FAINT, NO_SIGN, Sign, Timer, sign_of, wait_by_size
from benchwatch.pipeline.alarms.lifecycle import NORMAL, next_state
from benchwatch.pipeline.alarms.rules import Rule, alarm_rules
from benchwatch.pipeline.alarms.worsening import Acknowledged
from benchwatch.pipeline.commands import ALL_ALARMS, Acknowledge, AlarmCommand, Shelve
from benchwatch.pipeline.events import AlarmChanged, AlarmState, AlarmStatus, Evidence
from benchwatch.pipeline.model import Diagnoser, Findings
from benchwatch.pipeline.steps.outages import Taken
from benchwatch.pipeline.steps.screening import Screened
from benchwatch.pipeline.steps.stepper import SILENT
from benchwatch_bn.arrays import Flags

REFRESH = 1.0  # seconds
_ACCOUNT = ("message", "evidence", "size", "unit", "suspects", "candidates")
_SILENCED = (AlarmState.SHELVED, AlarmState.OUT_OF_SERVICE)


class AlarmBoard:
    def __init__(self, saved: Mapping[str, AlarmStatus]) -> None:
        self.alarms = dict(saved)
        self.idle = any(alarm.state is AlarmState.SUPPRESSED for alarm in saved.values())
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
        """Move alarms to the new names of their faults and sensors, before `configure`."""
        events = []
        for old, alarm in list(self.alarms.items()):
            kind, _, sensor = old.partition(".")
            name = f"{kind}.{sensors.get(sensor, sensor)}" if sensor else current_fault(config, old)
            state = alarm.fault_state and current_state(config, name, alarm.fault_state)
            self.alarms[old] = alarm = replace(_renamed(alarm, sensors), fault_state=state)
            if name not in self.alarms:
                moved = self.alarms[name] = replace(alarm, id=name, time=time)
                why = f"it was {old}"
                events.append(
                    AlarmChanged(alarm=moved, previous=NORMAL, cause="renamed", reason=why)
                )
        self._clearest = {name: _renamed(own, sensors) for name, own in self._clearest.items()}
        return events

    def last_fault(self, present: float) -> float:
        """A time at which a fault or `unexplained` is known to have alarmed; the latest such."""
        alarms = [alarm for alarm in self.alarms.values() if "." not in alarm.id]
        times = [present if alarm.active else alarm.raised for alarm in alarms]
        return max((time for time in times if time is not None), default=-math.inf)

    def configure(self, config: Config, diagnoser: Diagnoser, time: float) -> list[AlarmChanged]:
        """Set which alarms exist. Those that remain keep their state."""
        faults = list(diagnoser.faults)
        if not diagnoser.is_ready:
            # The alarm of a fault that only labels name outlasts a time without a model.
            ours = {*faults, RESERVED_FAULT}
            faults += [name for name in self.alarms if "." not in name and name not in ours]
        self._rules = alarm_rules(config, faults)
        self._thresholds = Thresholds(config, self._rules)
        self._step, self._gap, self._can_stop = config.step, config.gap, config.running is not None
        self.ids = tuple(rule.id for rule in self._rules)
        self.diagnosed = np.array([rule.is_diagnosed for rule in self._rules])
        self._columns = {name: column for column, name in enumerate(self.ids)}
        before, self.alarms = self.alarms, {}
        for rule in self._rules:
            state = AlarmState.SUPPRESSED if self.idle and rule.suppressible else AlarmState.NORMAL
            alarm = before.pop(rule.id, AlarmStatus(id=rule.id, state=state))
            self.alarms[rule.id] = replace(alarm, severity=rule.severity, advice=rule.advice)
        self._active = np.array([alarm.active for alarm in self.alarms.values()])
        for name in before:
            self._timers.pop(name, None)
            self._pending.pop(name, None)
        return [
            AlarmChanged(
                alarm=AlarmStatus(id=name, time=time), previous=alarm.state, cause="removed"
            )
            for name, alarm in before.items()
        ]

    def update(
        self, block: Screened, findings: Findings, diagnoser: Diagnoser
    ) -> tuple[Flags, Flags, list[AlarmChanged]]:
        """Active alarms by step; whether any is active or in its on-delay; the transitions."""
        view = AlarmConditions(self._thresholds, block, findings, diagnoser)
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
        is_stirring = np.array(list(map(bool, signs.stirring)))
        return active, is_stirring | active.any(axis=1), events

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
            and self.alarms[self.ids[column]].state not in _SILENCED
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
            column: view.blind(self.alarms[self.ids[column]]).tolist()
            for column in np.flatnonzero(self._active).tolist()
        }
        busy = {*blind, *map(self._columns.__getitem__, self._pending)}
        latest: dict[int, int] = {}  # the last step in which each condition held
        for row in rows:
            busy.update(signs.stirring[row])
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
                    alarm = view.describe(self.alarms[rule.id], rule, row)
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
                self._pending[rule.id] = view.describe(self.alarms[rule.id], rule, row)

    def _has_worsened(self, rule: Rule, row: int, view: AlarmConditions, signs: Signs) -> bool:
        if rule.kind != "unexplained" or self.alarms[rule.id].state is not AlarmState.ACKED:
            return False
        names, time = self._thresholds.names, view.block.rows.times.item(row)
        is_worse = self._acknowledged.is_exceeded(view.findings.suspicion, row, names)
        sign = Sign(is_worse, not is_worse, wait_by_size(signs, row))
        return self._worsening.is_due_on(rule, sign, time, self._step)

    def _refresh(self, rule: Rule, row: int, time: float, view: AlarmConditions) -> None:
        """Evidence costs more than a diagnosis, so it is renewed only now and then."""
        alarm = replace(self.alarms[rule.id], probability=view.probability(rule, row))
        if abs(time - self._refreshed.get(rule.id, math.inf)) >= REFRESH - self._step / 4:
            alarm, self._refreshed[rule.id] = view.describe(alarm, rule, row), time
            so_far = self._clearest.get(rule.id, alarm)
            self._clearest[rule.id] = max(alarm, so_far, key=_total_weight)
        self.alarms[rule.id] = alarm

    def _note_likely(self, row: int, view: AlarmConditions) -> None:
        """The diagnosis takes its time over naming a fault, and a stop must not cut that short."""
        time, likely = view.block.rows.times.item(row), np.flatnonzero(view.likely_faults(row))
        self._likely = [
            replace(view.describe(self.alarms[rule.id], rule, row), onset=time)
            for rule in map(self._rules.__getitem__, likely)
            if not self.alarms[rule.id].active and rule.id not in self._pending
        ]

    def _set_idle(self, idle: bool, time: float) -> list[AlarmChanged]:
        """A dead fuel pump stops the engine, so an alarm pending at the stop is raised."""
        if idle == self.idle:
            return []
        events = []
        for likely in self._likely if idle else ():
            if likely.id in self.alarms and time - (onset := likely.onset or time) <= self._gap:
                self._pending[likely.id], self._timers[likely.id].since = likely, onset
        self._likely = []
        for rule in self._rules if idle else ():
            if (pending := self._pending.pop(rule.id, None)) is None:
                continue
            alarm, timer = self.alarms[rule.id], self._timers[rule.id]
            is_named = rule.kind == "unexplained" and self._active[self.diagnosed].any()
            # What is faint has not stopped the engine, and can show itself in the next run.
            is_faint = rule.is_diagnosed and rule.has_default_delay and self._was_faint
            if rule.kind != "sensor" and not (is_named or is_faint):
                said = replace(pending, state=alarm.state, shelved_until=alarm.shelved_until)
                events.append(self._raise(said, time, timer.since))
            timer.since = None
        self.idle = idle
        for rule in self._rules:
            if rule.suppressible or not idle:
                events += self._nudge(rule.id, "engine_off" if idle else "engine_on", time)
        return events

    def frozen_readings(self) -> dict[str, float]:
        """The values behind the active alarms of stuck sensors, and of many frozen together."""
        return {
            reading.sensor: reading.observed
            for alarm in self.alarms.values()
            if alarm.active and not alarm.id.startswith("limit.")
            for reading in alarm.evidence
            if reading.weight is None and isinstance(reading.observed, float)
        }

    def taken_sensors(self) -> Taken:
        places, taken = self._thresholds.places, {}
        for name, place in places.items():
            alarm = self.alarms[f"sensor.{name}"]
            if alarm.active or alarm.state in _SILENCED:
                told = alarm.evidence if alarm.active else ()
                taken[place] = frozenset(places.get(e.sensor, place) for e in told) | {place}
        return taken

    def fall_silent(self, time: float) -> list[AlarmChanged]:
        """Nothing is heard from any sensor. One alarm stands for all that have none yet."""
        taken, known = self.taken_sensors(), self._thresholds
        told = set[int]().union(*taken.values())
        rules = [r for r in self._rules if r.kind == "sensor" and not self._is_suppressed(r)]
        lost = [r for r in sorted(rules, key=lambda r: r.suppressible) if r.subject not in told]
        if not lost:
            return []
        evidence = tuple(
            Evidence(
                sensor=known.names[rule.subject],
                observed=None,
                expected=None,
                unit=known.sensors[rule.subject].unit,
                weight=None,
            )
            for rule in lost
        )
        return [self._raise(sensor_alarm(self.alarms[lost[0].id], SILENT, evidence), time, time)]

    def expire_shelves(self, time: float, now: float) -> list[AlarmChanged]:
        due = [a.id for a in self.alarms.values() if a.shelved_until and a.shelved_until <= now]
        return [event for name in due for event in self._nudge(name, "expired", time)]

    def command(
        self, verb: str, order: AlarmCommand, time: float, now: float
    ) -> list[AlarmChanged]:
        check_known(order.alarm, self.alarms, "alarm")
        if isinstance(order, Shelve):
            alarm = replace(self.alarms[order.alarm], shelved_until=now + order.duration)
            events = [self._move(alarm, verb, time)]
        else:
            events = self._nudge(order.alarm, verb, time)
        return [replace(event, by=order.by, reason=order.reason) for event in events]

    def acknowledge(self, order: Acknowledge, time: float) -> tuple[list[AlarmChanged], str]:
        """The changes, and a sentence. One unknown name refuses them all."""
        names = [order.alarm] if isinstance(order.alarm, str) else list(dict.fromkeys(order.alarm))
        if names == [ALL_ALARMS]:
            names = [name for name, a in self.alarms.items() if self._after(a, "ack") != a.state]
        for name in names:
            check_known(name, self.alarms, "alarm")
        changes = [change for name in names for change in self._nudge(name, "ack", time)]
        said = "; ".join(f"alarm {name} is {self.alarms[name].state}" for name in names)
        signed = [replace(change, by=order.by, reason=order.reason) for change in changes]
        return signed, said or "no alarm awaits an acknowledgement"

    def _raise(self, alarm: AlarmStatus, time: float, since: float | None) -> AlarmChanged:
        if not self.alarms[alarm.id].active:
            self._timers[alarm.id].note_raise(time)
        self._pending.pop(alarm.id, None)
        self._clearest[alarm.id] = alarm
        return self._move(replace(alarm, active=True, raised=time, onset=since), "raised", time)

    def _clear(self, rule: Rule, probability: float | None, time: float) -> AlarmChanged:
        """Whoever acknowledges it later needs to see the fault, not its last traces."""
        self._timers[rule.id].note_clear(time)
        if rule.kind == "unexplained":
            self._acknowledged = Acknowledged()
        alarm = self.alarms[rule.id]
        clearest = self._clearest.pop(rule.id, alarm)
        account = {name: getattr(clearest, name) for name in _ACCOUNT}
        return self._move(
            replace(alarm, active=False, probability=probability, **account), "cleared", time
        )

    def _nudge(self, name: str, cause: str, time: float) -> list[AlarmChanged]:
        """The transition, if the cause makes one."""
        alarm = self.alarms[name]
        return [] if self._after(alarm, cause) is alarm.state else [self._move(alarm, cause, time)]

    def _move(self, alarm: AlarmStatus, cause: str, time: float) -> AlarmChanged:
        state = self._after(alarm, cause)
        until = alarm.shelved_until if state is AlarmState.SHELVED else None
        moved = self.alarms[alarm.id] = replace(alarm, state=state, time=time, shelved_until=until)
        self._active[self._columns[alarm.id]] = alarm.active
        if alarm.id == RESERVED_FAULT and state is AlarmState.ACKED:
            self._acknowledged.add(moved)
            self._worsening.since = None
        return AlarmChanged(alarm=moved, previous=alarm.state, cause=cause)

    def _after(self, alarm: AlarmStatus, cause: str) -> AlarmState:
        suppressed = self._is_suppressed(self._rule(alarm.id))
        return next_state(alarm.state, cause, active=alarm.active, suppressed=suppressed)

    def _is_suppressed(self, rule: Rule) -> bool:
        return self.idle and rule.suppressible

    def _rule(self, name: str) -> Rule:
        return self._rules[self._columns[name]]


def _renamed(alarm: AlarmStatus, names: Mapping[str, str]) -> AlarmStatus:
    return replace(
        alarm,
        evidence=tuple(replace(e, sensor=names.get(e.sensor, e.sensor)) for e in alarm.evidence),
        suspects=tuple(replace(s, sensor=names.get(s.sensor, s.sensor)) for s in alarm.suspects),
    )


def _total_weight(alarm: AlarmStatus) -> float:
    return sum(reading.weight or 0 for reading in alarm.evidence)
