"""Which alarms a bench has."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from benchwatch.config import Config, FaultConfig
from benchwatch.config.schema import AlarmSettings

Kind = Literal["fault", "unexplained", "limit", "sensor"]

_UNEXPLAINED_ADVICE = "Look at the readings listed. Once you know the cause, label it."
_SENSOR_ADVICE = "Check the sensor, its wiring and its gateway. Diagnosis goes on without it."


class Rule(NamedTuple):
    id: str
    kind: Kind
    subject: int  # the fault's or the sensor's place
    raise_at: float
    clear_at: float
    on_delay: float
    off_delay: float
    severity: str
    advice: str
    suppressible: bool  # by the engine being off
    has_default_delay: bool  # the config sets no `on_delay` for it

    @property
    def is_diagnosed(self) -> bool:
        return self.kind in ("fault", "unexplained")


def alarm_rules(config: Config, faults: Iterable[str]) -> list[Rule]:
    """Faults first, then `unexplained`, limits and sensors."""

    def rule(name: str, kind: Kind, subject: int, own: AlarmSettings, advice: str) -> Rule:
        s = config.alarm_settings(own)
        numbers = s.raise_at or 0, s.clear_at or 0, s.on_delay or 0, s.off_delay or 0
        # Without the sensor that tells, nobody knows whether the engine is off.
        is_switch = config.running is not None and name == f"sensor.{config.running.sensor}"
        flags = not is_switch, own.on_delay is None and config.alarms.on_delay is None
        return Rule(name, kind, subject, *numbers, s.severity or "", advice, *flags)

    rules = []
    for place, name in enumerate(faults):
        fault = config.faults.get(name, FaultConfig())
        rules.append(rule(name, "fault", place, fault.alarm, fault.advice))
    rules.append(rule("unexplained", "unexplained", 0, AlarmSettings(), _UNEXPLAINED_ADVICE))
    for place, (name, sensor) in enumerate(config.sensors.items()):
        if limits := sensor.limits:
            own = AlarmSettings(
                on_delay=limits.on_delay, off_delay=limits.off_delay, severity=limits.severity
            )
            rules.append(rule(f"limit.{name}", "limit", place, own, ""))
    for place, name in enumerate(config.sensors):
        own = AlarmSettings(severity="medium")
        rules.append(rule(f"sensor.{name}", "sensor", place, own, _SENSOR_ADVICE))
    return rules
