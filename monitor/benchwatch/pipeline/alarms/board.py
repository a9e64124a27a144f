"""Every alarm of a bench: delays, suppression, and operators' commands."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.checks import RESERVED_FAULT, check_known
from benchwatch.config.renames import current_fault, current_state
from benchwatch.pipeline.alarms.conditions import Conditions, Thresholds, sensor_alarm
from benchwatch.pipeline.alarms.lifecycle import NORMAL, next_state
from benchwatch.pipeline.alarms.rules import Rule, alarm_rules
from benchwatch.pipeline.commands import ALL_ALARMS, Acknowledge, AlarmCommand, Shelve
from benchwatch.pipeline.events import AlarmChanged, AlarmState, AlarmStatus, Evidence
from benchwatch.pipeline.model import Diagnoser, Findings
from benchwatch.pipeline.steps.outages import Taken
from benchwatch.pipeline.steps.screening import Screened
from benchwatch.pipeline.steps.stepper import SILENT
from benchwatch_bn.arrays import Flags

REFRESH = 1.0  # seconds
_SILENCED = (AlarmState.SHELVED, AlarmState.OUT_OF_SERVICE)


class AlarmBoard:
    def __init__(self, saved: Mapping[str, AlarmStatus]) -> None:
        self.alarms = dict(saved)
        self.idle = any(alarm.state is AlarmState.SUPPRESSED for alarm in saved.values())
        # By alarm, while a delay runs: since when, and what a pending alarm would say.
        self._since: dict[str, float] = {}
        self._pending: dict[str, AlarmStatus] = {}
        self._suspects: list[AlarmStatus] = []  # the faults in their deadband when last diagnosed
        self._clearest: dict[str, tuple[Evidence, ...]] = {}  # of each active alarm so far
        self._refreshed: dict[str, float] = {}

    def rename(self, config: Config, sensors: Mapping[str, str], time: float) -> list[AlarmChanged]:
        """Move alarms to the new names of their faults and sensors, before `configure`."""
        events = []
        for old, alarm in list(self.alarms.items()):
            kind, _, sensor = old.partition(".")
            name = f"{kind}.{sensors.get(sensor, sensor)}" if sensor else current_fault(config, old)
            alarm = replace(
                alarm,
                fault_state=alarm.fault_state and current_state(config, name, alarm.fault_state),
                evidence=_renamed(alarm.evidence, sensors),
            )
            self.alarms[old] = alarm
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
        self._tolerance = config.step / 4  # for jitter in the steps' times
        self._gap, self._can_stop = config.gap, config.running is not None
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
            self._forget_delay(name)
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
        conditions = Conditions(self._thresholds, block, findings, diagnoser)
        on, off = conditions.on_and_off()
        active = np.empty_like(on)
        stopped = ~block.running
        bounds = [0, *(np.flatnonzero(stopped[1:] != stopped[:-1]) + 1).tolist(), len(on)]
        events: list[AlarmChanged] = []
        for start, stop in pairwise(bounds):
            rows = range(start, stop)
            if block.running[start] or block.idle[start:stop].any():
                events += self._set_idle(bool(stopped[start]), float(block.rows.times[start]))
            active[start:stop] = self._active
            busy = {*np.flatnonzero(on[start:stop].any(axis=0) | self._active).tolist()}
            changes = [
                change
                for c in sorted(busy.union(map(self._columns.__getitem__, self._since)))
                for change in self._follow(c, rows, on[:, c], off[:, c], active[:, c], conditions)
            ]
            events += sorted(changes, key=lambda change: change.alarm.time or 0)
            if self._can_stop and len(diagnosed := np.flatnonzero(findings.diagnosed[start:stop])):
                self._suspect(start + int(diagnosed[-1]), conditions)
        return active, np.asarray((active | on).any(axis=1)), events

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
        self, column: int, rows: range, on: Flags, off: Flags, active: Flags, view: Conditions
    ) -> Iterator[AlarmChanged]:
        """Run one alarm's delays through the steps."""
        rule, name = self._rules[column], self.ids[column]
        times, starts = view.block.rows.times.tolist(), view.block.starts.tolist()
        holds, ended = on.tolist(), off.tolist()
        is_gone = (off & view.block.settled).tolist() if rule.is_diagnosed else ended
        is_active, since = self.alarms[name].active, self._since.get(name)
        blind = view.blind(self.alarms[name]).tolist() if is_active else []
        latest = None  # the last step in which the condition held
        for row in rows:
            if starts[row]:
                since = None
            if holds[row] and not (is_active and blind[row]):
                latest = row
            if not (is_gone[row] and not blind[row] if is_active else holds[row]):
                # Missing data break a run of good steps, but not a run of bad ones.
                if is_active or ended[row]:
                    since = None
                continue
            since = times[row] if since is None else since
            delay = rule.off_delay if is_active else rule.on_delay
            if times[row] - since >= delay - self._tolerance:
                if is_active:
                    alarm = replace(self.alarms[name], probability=view.probability(rule, row))
                    yield self._clear(alarm, times[row])
                else:
                    alarm = view.describe(self.alarms[name], rule, row)
                    yield self._raise(alarm, times[row], since)
                    blind = view.blind(alarm).tolist()
                is_active, since, latest = not is_active, None, None
                active[row : rows.stop] = is_active
        if since is None:
            self._forget_delay(name)
        else:
            self._since[name] = since
        if latest is not None and is_active:
            self._refresh(rule, latest, times[latest], view)
        elif latest is not None and since is not None:
            self._pending[name] = view.describe(self.alarms[name], rule, latest)

    def _refresh(self, rule: Rule, row: int, time: float, view: Conditions) -> None:
        """Evidence costs more than a diagnosis, so it is renewed only now and then."""
        alarm = replace(self.alarms[rule.id], probability=view.probability(rule, row))
        if abs(time - self._refreshed.get(rule.id, math.inf)) >= REFRESH - self._tolerance:
            alarm, self._refreshed[rule.id] = view.describe(alarm, rule, row), time
            so_far = self._clearest.get(rule.id, ())
            self._clearest[rule.id] = max(alarm.evidence, so_far, key=_total_weight)
        self.alarms[rule.id] = alarm

    def _suspect(self, row: int, view: Conditions) -> None:
        """The diagnosis takes its time over naming a fault, and a stop must not cut that short."""
        faulty, time = view.findings.faulty[row], float(view.block.rows.times[row])
        likely = np.flatnonzero(faulty >= self._thresholds.clear_at[: len(faulty)])
        self._suspects = [
            replace(view.describe(self.alarms[rule.id], rule, row), onset=time)
            for rule in map(self._rules.__getitem__, likely)
            if not self.alarms[rule.id].active and rule.id not in self._pending
        ]

    def _forget_delay(self, name: str) -> None:
        self._since.pop(name, None)
        self._pending.pop(name, None)

    def _set_idle(self, idle: bool, time: float) -> list[AlarmChanged]:
        """A dead fuel pump stops the engine, so an alarm pending at the stop is raised."""
        if idle == self.idle:
            return []
        events = []
        for suspect in self._suspects:
            if suspect.id in self.alarms and time - (onset := suspect.onset or time) <= self._gap:
                self._pending[suspect.id], self._since[suspect.id] = suspect, onset
        self._suspects = []
        for name, pending in list(self._pending.items()) if idle else ():
            if self._rule(name).kind != "sensor":
                alarm = self.alarms[name]
                said = replace(pending, state=alarm.state, shelved_until=alarm.shelved_until)
                events.append(self._raise(said, time, self._since[name]))
            self._forget_delay(name)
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

    def _raise(self, alarm: AlarmStatus, time: float, since: float) -> AlarmChanged:
        self._forget_delay(alarm.id)
        self._clearest[alarm.id] = alarm.evidence
        return self._move(replace(alarm, active=True, raised=time, onset=since), "raised", time)

    def _clear(self, alarm: AlarmStatus, time: float) -> AlarmChanged:
        """Whoever acknowledges it later needs to see the fault, not its last traces."""
        evidence = self._clearest.pop(alarm.id, alarm.evidence)
        return self._move(replace(alarm, active=False, evidence=evidence), "cleared", time)

    def _nudge(self, name: str, cause: str, time: float) -> list[AlarmChanged]:
        """The transition, if the cause makes one."""
        alarm = self.alarms[name]
        return [] if self._after(alarm, cause) is alarm.state else [self._move(alarm, cause, time)]

    def _move(self, alarm: AlarmStatus, cause: str, time: float) -> AlarmChanged:
        state = self._after(alarm, cause)
        until = alarm.shelved_until if state is AlarmState.SHELVED else None
        moved = self.alarms[alarm.id] = replace(alarm, state=state, time=time, shelved_until=until)
        self._active[self._columns[alarm.id]] = alarm.active
        return AlarmChanged(alarm=moved, previous=alarm.state, cause=cause)

    def _after(self, alarm: AlarmStatus, cause: str) -> AlarmState:
        suppressed = self._is_suppressed(self._rule(alarm.id))
        return next_state(alarm.state, cause, active=alarm.active, suppressed=suppressed)

    def _is_suppressed(self, rule: Rule) -> bool:
        return self.idle and rule.suppressible

    def _rule(self, name: str) -> Rule:
        return self._rules[self._columns[name]]


def _renamed(evidence: tuple[Evidence, ...], names: Mapping[str, str]) -> tuple[Evidence, ...]:
    return tuple(replace(e, sensor=names.get(e.sensor, e.sensor)) for e in evidence)


def _total_weight(evidence: tuple[Evidence, ...]) -> float:
    return sum(reading.weight or 0 for reading in evidence)
