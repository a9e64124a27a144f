"""What an alarm says: its message, the readings behind it and their size."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from benchwatch.config.values import quantity
from benchwatch.pipeline.alarms.conditions import CANDIDATE_AT, AlarmConditions, Thresholds
from benchwatch.pipeline.alarms.rules import Rule
from benchwatch.pipeline.events import AlarmStatus, SensorEvidence, Suspect, finite
from benchwatch.pipeline.steps import stepper

MOST_EVIDENCE = 5

TROUBLES = {
    stepper.SILENT: "is silent",
    stepper.BAD_QUALITY: "reports no usable value",
    stepper.OUT_OF_RANGE: "is outside its instrument's range",
    stepper.STUCK: "is stuck",
    stepper.OVERRULED: "says that the engine is off, but the other sensors show it running",
}


def describe(view: AlarmConditions, alarm: AlarmStatus, rule: Rule, row: int) -> AlarmStatus:
    """The alarm with the message and evidence of a step in which its condition holds."""
    if rule.kind == "sensor":
        leaders = view.leaders
        others = np.flatnonzero(leaders[row] == rule.subject if leaders is not None else [])
        evidence = tuple(_reading(view, row, place) for place in (rule.subject, *others))
        return _sensor_alarm(alarm, view.block.rows.troubles[row, rule.subject], evidence)
    if rule.kind == "limit":
        return _describe_limit(view, alarm, row, rule.subject)
    alarm = replace(alarm, probability=view.probability(rule, row))
    if rule.kind == "unexplained":
        return _describe_unexplained(view, alarm, row)
    chances = view.findings.of_states(row, rule.subject)
    state = view.findings.faults[rule.id][1 + int(chances[1:].argmax())]
    alarm = replace(alarm, fault_state=state, message=f"{rule.id}: {state}")
    return _with_evidence(view, alarm, row, _strongest(view, row, rule.subject))


def silence_alarm(alarm: AlarmStatus, known: Thresholds, places: Sequence[int]) -> AlarmStatus:
    """Of the first of these sensors, none of which is heard."""
    evidence = tuple(
        SensorEvidence(
            sensor=known.names[s], observed=None, expected=None, unit=known.units[s], weight=None
        )
        for s in places
    )
    return _sensor_alarm(alarm, stepper.SILENT, evidence)


def _sensor_alarm(
    alarm: AlarmStatus, trouble: int, evidence: tuple[SensorEvidence, ...]
) -> AlarmStatus:
    """The first of the evidence is the alarm's own sensor, and the rest were lost with it."""
    own, *others = (reading.sensor for reading in evidence)
    message = f"{own} {TROUBLES[trouble]}"
    if others:
        more = f" and {len(others) - MOST_EVIDENCE} more" if others[MOST_EVIDENCE:] else ""
        message += f"; lost with it: {', '.join(others[:MOST_EVIDENCE])}{more}. Check the gateway"
    return replace(alarm, message=message, evidence=evidence)


def _describe_limit(view: AlarmConditions, alarm: AlarmStatus, row: int, place: int) -> AlarmStatus:
    limits, name = view.thresholds.sensors[place].limits, view.thresholds.names[place]
    assert limits is not None
    side, limit, observed = "below", limits.low, float(view.block.rows.least[row, place])
    if observed >= limit:
        side, limit, observed = "above", limits.high, float(view.block.rows.most[row, place])
    evidence = replace(_reading(view, row, place), observed=observed, expected=limit)
    message = f"{name} is {side} its limit of {limit:g} {evidence.unit}".rstrip()
    size, unit = finite(observed - limit), evidence.unit
    return replace(alarm, message=message, evidence=(evidence,), size=size, unit=unit)


def _describe_unexplained(view: AlarmConditions, alarm: AlarmStatus, row: int) -> AlarmStatus:
    names, units = view.thresholds.names, view.thresholds.units
    if len(frozen := np.flatnonzero(view.block.frozen[row])):
        message = f"{len(frozen)} sensors froze together"
        alarm = replace(alarm, message=message, suspects=(), candidates={}, size=None, unit="")
        return replace(
            alarm, evidence=tuple(_reading(view, row, s) for s in frozen[:MOST_EVIDENCE])
        )
    faults, faulty = list(view.findings.faults), view.findings.faulty[row]
    order = np.argsort(-faulty, kind="stable").tolist()
    likely = [f for f in order if CANDIDATE_AT <= faulty[f] < view.thresholds.raise_at[f]]
    candidates = {faults[f]: faulty.item(f) for f in likely}
    suspects = view.findings.suspicion.suspects(row, names, units)
    clauses = [_suspect_words(suspect) for suspect in suspects[:MOST_EVIDENCE]]
    if candidates:
        clauses.append(f"no one fault is sure: it may be {' or '.join(candidates)}")
    message = "; ".join(clauses) or "neither health nor any known fault fits the readings"
    evidence = _strongest(view, row, likely[0] if likely and not suspects else None)
    # A suspect leads, and is listed even if it is an operating point, which has no weight.
    listed = {s.sensor: _reading(view, row, names.index(s.sensor), 0.0) for s in suspects}
    listed |= {reading.sensor: reading for reading in evidence}
    alarm = replace(alarm, message=message, suspects=suspects, candidates=candidates)
    return _with_evidence(view, alarm, row, tuple(listed.values())[:MOST_EVIDENCE])


def _with_evidence(
    view: AlarmConditions, alarm: AlarmStatus, row: int, evidence: tuple[SensorEvidence, ...]
) -> AlarmStatus:
    if not evidence:
        return replace(alarm, evidence=(), size=None, unit="")
    size = view.findings.suspicion.shifts[row, view.thresholds.places[evidence[0].sensor]]
    return replace(alarm, evidence=evidence, size=finite(size), unit=evidence[0].unit)


def _strongest(view: AlarmConditions, row: int, fault: int | None) -> tuple[SensorEvidence, ...]:
    weights = view.findings.weights(row, fault)
    order = np.argsort(-weights, kind="stable")[:MOST_EVIDENCE]
    floor = max(0.02 * weights.max(), 0)
    return tuple(_reading(view, row, s, weights[s]) for s in order if weights[s] > floor)


def _reading(
    view: AlarmConditions, row: int, place: int, weight: float = math.nan
) -> SensorEvidence:
    sensor = view.thresholds.sensors[place]
    value = finite(view.block.rows.values[row, place])
    return SensorEvidence(
        sensor=view.thresholds.names[place],
        observed=sensor.states[int(value)] if sensor.states and value is not None else value,
        expected=None if sensor.states else finite(view.findings.expected[row, place]),
        unit=sensor.unit,
        weight=finite(weight),
    )


def _suspect_words(suspect: Suspect) -> str:
    if suspect.size is None:
        return f"{suspect.sensor} is off"
    amount = quantity(abs(suspect.size), suspect.unit)
    return f"{suspect.sensor} reads {amount} {'high' if suspect.size > 0 else 'low'}"
