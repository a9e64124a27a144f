"""In which steps each alarm's condition holds, and the evidence for it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.pipeline.alarms.rules import Rule
from benchwatch.pipeline.events import SUSPECT_AT, AlarmStatus, Evidence, Suspect
from benchwatch.pipeline.model import Diagnoser, Findings
from benchwatch.pipeline.reasons import rounded
from benchwatch.pipeline.steps import stepper
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_bn.arrays import Flags, Floats

MOST_EVIDENCE = 5
CANDIDATE_AT = 0.15  # a fault this likely is listed by `unexplained`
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
        self.units = [sensor.unit for sensor in self.sensors]
        self.waits_by_size = [rule.has_default_delay for rule in likely]
        self.places = {name: place for place, name in enumerate(self.names)}


class Signs(NamedTuple):
    """By step, as lists, since they are read one at a time."""

    on: list[list[bool]]  # [step, alarm]; its own condition holds
    off: list[list[bool]]  # neither is true in the deadband, or where data are missing
    stirring: list[list[int]]  # the alarms whose condition may hold
    contested: list[list[bool]]  # [step, fault]; its pattern may be part of another
    is_unwell: list[bool]  # health is ruled out
    is_well: list[bool]
    is_settled: list[bool]  # the run is old enough to show that a fault has gone
    sizes: list[float]  # of the largest departure, in healthy standard deviations
    has_likely_fault: list[bool]
    unexplained: int  # that alarm's place, after the faults'
    waits_by_size: list[bool]  # [diagnosed alarm]


@dataclass(frozen=True)
class AlarmConditions:
    """One block's view of every alarm."""

    thresholds: Thresholds
    block: Screened
    findings: Findings
    diagnoser: Diagnoser

    def signs(self) -> Signs:
        limits, found, place = self.thresholds, self.findings, len(self.thresholds.raise_at) - 1
        # Many sensors frozen at healthy values, as behind a hung gateway, are not health.
        is_frozen = self.block.frozen.any(axis=1) & found.diagnosed
        on, off = self._on_and_off()
        on[:, place] |= is_frozen & (found.healthy > 0.5)
        wrong = np.where(is_frozen, 1, 1 - found.healthy)
        is_unwell = wrong >= limits.raise_at[place]
        stirring: list[list[int]] = [[] for _ in wrong]
        for row, column in np.argwhere(on).tolist():
            stirring[row].append(column)
        for row in np.flatnonzero(is_unwell).tolist():
            stirring[row].append(place)
        is_doubted = found.unexplained[:, None] >= CANDIDATE_AT
        return Signs(
            on=on.tolist(),
            off=off.tolist(),
            stirring=stirring,
            contested=(is_doubted | self.diagnoser.shares_sensors).tolist(),
            is_unwell=is_unwell.tolist(),
            is_well=(wrong < limits.clear_at[place]).tolist(),
            is_settled=self.block.settled.tolist(),
            sizes=np.where(is_frozen, np.inf, self._sizes()).tolist(),
            has_likely_fault=np.asarray(self.likely_faults(slice(None)).any(axis=1)).tolist(),
            unexplained=place,
            waits_by_size=limits.waits_by_size,
        )

    def likely_faults(self, rows: int | slice) -> Flags:
        """Those in their deadband or above it."""
        faulty = self.findings.faulty
        return faulty[rows] >= self.thresholds.clear_at[: faulty.shape[1]]

    def _sizes(self) -> Floats:
        """Infinite where there is no measure: a suspect with states, or an imported network."""
        suspicion = self.findings.suspicion
        sizes = np.abs(suspicion.shifts) / self.findings.spread
        sizes[np.isnan(sizes) & (suspicion.probabilities > SUSPECT_AT)] = np.inf
        largest = np.fmax.reduce(sizes, axis=1)
        return np.where(np.isnan(largest) & self.findings.diagnosed, np.inf, largest)

    def _on_and_off(self) -> tuple[Flags, Flags]:
        limits, block, running = self.thresholds, self.block, self.block.running[:, None]
        likely = np.full((len(running), len(limits.raise_at)), np.nan)
        likely[:, : self.findings.faulty.shape[1]] = self.findings.faulty
        likely[:, -1] = self.findings.unexplained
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
        alarm = replace(alarm, fault_state=state, message=f"{rule.id}: {state}")
        return self._with_evidence(alarm, row, self._strongest(row, rule.subject))

    def probability(self, rule: Rule, row: int) -> float | None:
        if rule.kind == "fault":
            return _number(self.findings.faulty[row, rule.subject])
        if rule.kind != "unexplained" or self.block.frozen[row].any():
            return None
        if self.likely_faults(row).any():
            return _number(self.findings.unexplained[row])
        return _number(max(self.findings.unexplained[row], 1 - self.findings.healthy[row]))

    def _describe_limit(self, alarm: AlarmStatus, row: int, place: int) -> AlarmStatus:
        limits, name = self.thresholds.sensors[place].limits, self.thresholds.names[place]
        assert limits is not None
        side, limit, observed = "below", limits.low, float(self.block.rows.least[row, place])
        if observed >= limit:
            side, limit, observed = "above", limits.high, float(self.block.rows.most[row, place])
        evidence = replace(self._reading(row, place), observed=observed, expected=limit)
        message = f"{name} is {side} its limit of {limit:g} {evidence.unit}".rstrip()
        size, unit = _number(observed - limit), evidence.unit
        return replace(alarm, message=message, evidence=(evidence,), size=size, unit=unit)

    def _describe_unexplained(self, alarm: AlarmStatus, row: int) -> AlarmStatus:
        names, units = self.thresholds.names, self.thresholds.units
        if len(frozen := np.flatnonzero(self.block.frozen[row])):
            message = f"{len(frozen)} sensors froze together"
            alarm = replace(alarm, message=message, suspects=(), candidates={}, size=None, unit="")
            return replace(
                alarm, evidence=tuple(self._reading(row, s) for s in frozen[:MOST_EVIDENCE])
            )
        faults, faulty = list(self.diagnoser.faults), self.findings.faulty[row]
        order = np.argsort(-faulty, kind="stable").tolist()
        likely = [f for f in order if CANDIDATE_AT <= faulty[f] < self.thresholds.raise_at[f]]
        candidates = {faults[f]: faulty.item(f) for f in likely}
        suspects = self.findings.suspicion.suspects(row, names, units)
        clauses = [_suspect_words(suspect) for suspect in suspects[:MOST_EVIDENCE]]
        if candidates:
            clauses.append(f"no one fault is sure: it may be {' or '.join(candidates)}")
        message = "; ".join(clauses) or "neither health nor any known fault fits the readings"
        evidence = self._strongest(row, likely[0] if likely and not suspects else None)
        # A suspect leads, and is listed even if it is an operating point, which has no weight.
        listed = {s.sensor: self._reading(row, names.index(s.sensor), 0.0) for s in suspects}
        listed |= {reading.sensor: reading for reading in evidence}
        alarm = replace(alarm, message=message, suspects=suspects, candidates=candidates)
        return self._with_evidence(alarm, row, tuple(listed.values())[:MOST_EVIDENCE])

    def _with_evidence(
        self, alarm: AlarmStatus, row: int, evidence: tuple[Evidence, ...]
    ) -> AlarmStatus:
        if not evidence:
            return replace(alarm, evidence=(), size=None, unit="")
        size = self.findings.suspicion.shifts[row, self.thresholds.places[evidence[0].sensor]]
        return replace(alarm, evidence=evidence, size=_number(size), unit=evidence[0].unit)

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


def _suspect_words(suspect: Suspect) -> str:
    if suspect.size is None:
        return f"{suspect.sensor} is off"
    amount = f"{rounded(abs(suspect.size))} {suspect.unit}".rstrip()
    return f"{suspect.sensor} reads {amount} {'high' if suspect.size > 0 else 'low'}"


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
