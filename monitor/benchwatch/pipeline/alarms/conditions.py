"""In which steps each alarm's condition holds, and the evidence for it."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.pipeline.alarms.rules import Rule
from benchwatch.pipeline.events import AlarmStatus, Evidence
from benchwatch.pipeline.model import Diagnoser, Findings
from benchwatch.pipeline.steps import stepper
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_bn.arrays import Flags

MOST_EVIDENCE = 5
BLIND_SHARE = 1 / 3  # an alarm cannot clear while this much of its evidence is missing

TROUBLES = {
    stepper.SILENT: "is silent",
    stepper.BAD_QUALITY: "reports no usable value",
    stepper.OUT_OF_RANGE: "is outside its instrument's range",
    stepper.STUCK: "is stuck",
    stepper.OVERRULED: "says that the engine is off, but the other sensors show it running",
}


def sensor_alarm(alarm: AlarmStatus, trouble: int, evidence: tuple[Evidence, ...]) -> AlarmStatus:
    """The first of the evidence is the alarm's own sensor, and the rest were lost with it."""
    own, *others = (reading.sensor for reading in evidence)
    message = f"{own} {TROUBLES[trouble]}"
    if others:
        more = f" and {len(others) - MOST_EVIDENCE} more" if others[MOST_EVIDENCE:] else ""
        message += f"; lost with it: {', '.join(others[:MOST_EVIDENCE])}{more}. Check the gateway"
    return replace(alarm, message=message, evidence=evidence)


class Thresholds:
    """The rules' numbers as arrays, in the rules' order."""

    def __init__(self, config: Config, rules: list[Rule]) -> None:
        likely = [rule for rule in rules if rule.is_diagnosed]
        self.raise_at = np.array([rule.raise_at for rule in likely])
        self.clear_at = np.array([rule.clear_at for rule in likely])
        self.limited = np.array([rule.subject for rule in rules if rule.kind == "limit"], np.int64)
        limits = [(s.limits.low, s.limits.high, s.limits.deadband)
                  for s in config.sensors.values() if s.limits]  # fmt: skip
        self.low, self.high, self.deadband = np.array(limits).reshape(-1, 3).T
        self.always = np.array([not rule.suppressible for rule in rules])
        self.names = list(config.sensors)
        self.sensors = list(config.sensors.values())
        self.places = {name: place for place, name in enumerate(self.names)}


@dataclass(frozen=True)
class Conditions:
    """One block's view of every alarm."""

    thresholds: Thresholds
    block: Screened
    findings: Findings
    diagnoser: Diagnoser

    def on_and_off(self) -> tuple[Flags, Flags]:
        """[step, alarm]. Neither is true in the deadband, or where data are missing."""
        limits, block, running = self.thresholds, self.block, self.block.running[:, None]
        likely = np.full((len(running), len(limits.raise_at)), np.nan)
        likely[:, : self.findings.faulty.shape[1]] = self.findings.faulty
        # Many sensors frozen at healthy values, as behind a hung gateway, are not health.
        is_frozen = block.frozen.any(axis=1) & (self.findings.healthy > 0.5)
        likely[:, -1] = np.where(is_frozen, 1, self.findings.unexplained)
        least, most = block.rows.least[:, limits.limited], block.rows.most[:, limits.limited]
        is_evidence = ~np.isnan(block.readings)
        is_outside = (least < limits.low) | (most > limits.high)
        is_inside = (least >= limits.low + limits.deadband) & (
            most <= limits.high - limits.deadband
        )
        is_inside &= running & is_evidence[:, limits.limited]
        on = likely >= limits.raise_at, is_outside, block.rows.troubles != stepper.SOUND
        off = likely < limits.clear_at, is_inside, is_evidence
        return np.hstack(on) & (running | limits.always), np.hstack(off)

    def blind(self, alarm: AlarmStatus) -> Flags:
        """The steps that lack the readings which drove the alarm."""
        places = self.thresholds.places
        drivers = [e for e in alarm.evidence if e.weight and e.sensor in places]
        weights = np.array([e.weight for e in drivers], np.float64)
        is_missing = np.isnan(self.block.readings[:, [places[e.sensor] for e in drivers]])
        return np.asarray(is_missing @ weights > BLIND_SHARE * weights.sum())

    def describe(self, alarm: AlarmStatus, rule: Rule, row: int) -> AlarmStatus:
        """The alarm with the message and evidence of a step in which its condition holds."""
        if rule.kind == "sensor":
            leaders = self.block.leaders
            others = np.flatnonzero(leaders[row] == rule.subject if leaders is not None else [])
            evidence = tuple(self._reading(row, place) for place in (rule.subject, *others))
            return sensor_alarm(alarm, self.block.rows.troubles[row, rule.subject], evidence)
        if rule.kind == "limit":
            return self._describe_limit(alarm, row, rule.subject)
        alarm = replace(alarm, probability=self.probability(rule, row))
        if rule.kind == "unexplained":
            return self._describe_unexplained(alarm, row)
        chances = self.findings.probabilities[row, self.diagnoser.states_of(rule.subject)]
        state = self.diagnoser.faults[rule.id][1 + int(chances[1:].argmax())]
        evidence = self._strongest(row, rule.subject)
        return replace(alarm, fault_state=state, message=f"{rule.id}: {state}", evidence=evidence)

    def probability(self, rule: Rule, row: int) -> float | None:
        if rule.kind == "fault":
            return _number(self.findings.faulty[row, rule.subject])
        return _number(self.findings.unexplained[row]) if rule.kind == "unexplained" else None

    def _describe_limit(self, alarm: AlarmStatus, row: int, place: int) -> AlarmStatus:
        limits, name = self.thresholds.sensors[place].limits, self.thresholds.names[place]
        assert limits is not None
        side, limit, observed = "below", limits.low, float(self.block.rows.least[row, place])
        if observed >= limit:
            side, limit, observed = "above", limits.high, float(self.block.rows.most[row, place])
        evidence = replace(self._reading(row, place), observed=observed, expected=limit)
        message = f"{name} is {side} its limit of {limit:g} {evidence.unit}".rstrip()
        return replace(alarm, message=message, evidence=(evidence,))

    def _describe_unexplained(self, alarm: AlarmStatus, row: int) -> AlarmStatus:
        frozen = np.flatnonzero(self.block.frozen[row])
        if len(frozen):
            evidence = tuple(self._reading(row, place) for place in frozen[:MOST_EVIDENCE])
            return replace(
                alarm, message=f"{len(frozen)} sensors froze together", evidence=evidence
            )
        message = "neither health nor any known fault fits the readings"
        return replace(alarm, message=message, evidence=self._strongest(row, None))

    def _strongest(self, row: int, fault: int | None) -> tuple[Evidence, ...]:
        weights = self.diagnoser.weights(row, fault)
        order = np.argsort(-weights, kind="stable")[:MOST_EVIDENCE]
        floor = max(0.02 * weights.max(), 0)
        return tuple(self._reading(row, s, weights[s]) for s in order if weights[s] > floor)

    def _reading(self, row: int, place: int, weight: float = math.nan) -> Evidence:
        sensor = self.thresholds.sensors[place]
        value = _number(self.block.rows.values[row, place])
        return Evidence(
            sensor=self.thresholds.names[place],
            observed=sensor.states[int(value)] if sensor.states and value is not None else value,
            expected=None if sensor.states else _number(self.findings.expected[row, place]),
            unit=sensor.unit,
            weight=_number(weight),
        )


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
