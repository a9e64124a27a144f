"""The ISA-18.2 alarm states, and what moves an alarm between them."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.checks import check_known
from benchwatch.config.renames import current_fault, current_state
from benchwatch.pipeline.alarms.rules import Rule
from benchwatch.pipeline.commands import ALL_ALARMS, Acknowledge, AlarmCommand, Shelve
from benchwatch.pipeline.events import AlarmChanged, AlarmState, AlarmStatus

NORMAL, UNACKED, ACKED, RTN_UNACKED, SHELVED, SUPPRESSED, OUT_OF_SERVICE = AlarmState
SILENCED = (SHELVED, OUT_OF_SERVICE)
_BY_CONDITION = None

_TRANSITIONS: dict[str, dict[AlarmState, AlarmState | None]] = {
    "raised": dict.fromkeys((NORMAL, RTN_UNACKED, SUPPRESSED, ACKED), UNACKED),
    "cleared": {UNACKED: RTN_UNACKED, ACKED: _BY_CONDITION},
    "ack": {UNACKED: ACKED, RTN_UNACKED: _BY_CONDITION},
    "shelve": dict.fromkeys(AlarmState, SHELVED),
    "unshelve": {SHELVED: _BY_CONDITION},
    "expired": {SHELVED: _BY_CONDITION},
    "disable": dict.fromkeys(AlarmState, OUT_OF_SERVICE),
    "enable": {OUT_OF_SERVICE: _BY_CONDITION},
    "engine_off": {NORMAL: SUPPRESSED},
    "engine_on": {SUPPRESSED: _BY_CONDITION},
}


class AlarmStates:
    """Each alarm's status. A cause that does not apply changes nothing, so commands may repeat."""

    def __init__(self, saved: Mapping[str, AlarmStatus]) -> None:
        self.alarms = dict(saved)
        self.idle = any(alarm.state is SUPPRESSED for alarm in saved.values())
        self._suppressible: set[str] = set()

    def rename(self, config: Config, sensors: Mapping[str, str], time: float) -> list[AlarmChanged]:
        """Move alarms to the new names of their faults and sensors, before `configure`."""
        events = []
        for old, alarm in list(self.alarms.items()):
            kind, _, sensor = old.partition(".")
            name = f"{kind}.{sensors.get(sensor, sensor)}" if sensor else current_fault(config, old)
            state = alarm.fault_state and current_state(config, name, alarm.fault_state)
            self.alarms[old] = alarm = replace(with_sensor_names(alarm, sensors), fault_state=state)
            if name not in self.alarms:
                moved = self.alarms[name] = replace(alarm, id=name, time=time)
                why = f"it was {old}"
                events.append(
                    AlarmChanged(alarm=moved, previous=NORMAL, cause="renamed", reason=why)
                )
        return events

    def configure(self, rules: Iterable[Rule], time: float) -> list[AlarmChanged]:
        """Set which alarms exist. Those that remain keep their state."""
        before, self.alarms, self._suppressible = self.alarms, {}, set()
        for rule in rules:
            if rule.suppressible:
                self._suppressible.add(rule.id)
            state = SUPPRESSED if self.is_suppressed(rule.id) else NORMAL
            alarm = before.pop(rule.id, AlarmStatus(id=rule.id, state=state))
            self.alarms[rule.id] = replace(alarm, severity=rule.severity, advice=rule.advice)
        return [
            AlarmChanged(alarm=AlarmStatus(id=name, time=time), previous=old.state, cause="removed")
            for name, old in before.items()
        ]

    def is_suppressed(self, name: str) -> bool:
        return self.idle and name in self._suppressible

    def last_fault(self, present: float) -> float:
        """A time at which a fault or `unexplained` is known to have alarmed; the latest such."""
        alarms = [alarm for alarm in self.alarms.values() if "." not in alarm.id]
        times = [present if alarm.active else alarm.raised for alarm in alarms]
        return max((time for time in times if time is not None), default=-math.inf)

    def frozen_readings(self) -> dict[str, float]:
        """The values behind the active alarms of stuck sensors, and of many frozen together."""
        return {
            reading.sensor: reading.observed
            for alarm in self.alarms.values()
            if alarm.active and not alarm.id.startswith("limit.")
            for reading in alarm.evidence
            if reading.weight is None and isinstance(reading.observed, float)
        }

    def set_idle(self, idle: bool, time: float) -> list[AlarmChanged]:
        self.idle, cause = idle, "engine_off" if idle else "engine_on"
        names = [name for name in self.alarms if name in self._suppressible or not idle]
        return [change for name in names for change in self._apply(name, cause, time)]

    def expire_shelves(self, time: float, now: float) -> list[AlarmChanged]:
        due = [a.id for a in self.alarms.values() if a.shelved_until and a.shelved_until <= now]
        return [event for name in due for event in self._apply(name, "expired", time)]

    def command(
        self, verb: str, order: AlarmCommand, time: float, now: float
    ) -> list[AlarmChanged]:
        check_known(order.alarm, self.alarms, "alarm")
        if isinstance(order, Shelve):
            alarm = replace(self.alarms[order.alarm], shelved_until=now + order.duration)
            events = [self.move(alarm, verb, time)]
        else:
            events = self._apply(order.alarm, verb, time)
        return [replace(event, by=order.by, reason=order.reason) for event in events]

    def acknowledge(self, order: Acknowledge, time: float) -> tuple[list[AlarmChanged], str]:
        """The changes, and a sentence. One unknown name refuses them all."""
        names = [order.alarm] if isinstance(order.alarm, str) else list(dict.fromkeys(order.alarm))
        if names == [ALL_ALARMS]:
            names = [name for name, a in self.alarms.items() if self._after(a, "ack") != a.state]
        for name in names:
            check_known(name, self.alarms, "alarm")
        changes = [change for name in names for change in self._apply(name, "ack", time)]
        said = "; ".join(f"alarm {name} is {self.alarms[name].state}" for name in names)
        signed = [replace(change, by=order.by, reason=order.reason) for change in changes]
        return signed, said or "no alarm awaits an acknowledgement"

    def move(self, alarm: AlarmStatus, cause: str, time: float) -> AlarmChanged:
        state = self._after(alarm, cause)
        until = alarm.shelved_until if state is SHELVED else None
        moved = self.alarms[alarm.id] = replace(alarm, state=state, time=time, shelved_until=until)
        return AlarmChanged(alarm=moved, previous=alarm.state, cause=cause)

    def _apply(self, name: str, cause: str, time: float) -> list[AlarmChanged]:
        """The transition, if the cause makes one."""
        alarm = self.alarms[name]
        return [] if self._after(alarm, cause) is alarm.state else [self.move(alarm, cause, time)]

    def _after(self, alarm: AlarmStatus, cause: str) -> AlarmState:
        following = _TRANSITIONS[cause].get(alarm.state, alarm.state)
        if following is _BY_CONDITION:
            return (
                UNACKED if alarm.active else SUPPRESSED if self.is_suppressed(alarm.id) else NORMAL
            )
        return following


def with_sensor_names(alarm: AlarmStatus, names: Mapping[str, str]) -> AlarmStatus:
    return replace(
        alarm,
        evidence=tuple(replace(e, sensor=names.get(e.sensor, e.sensor)) for e in alarm.evidence),
        suspects=tuple(replace(s, sensor=names.get(s.sensor, s.sensor)) for s in alarm.suspects),
    )
