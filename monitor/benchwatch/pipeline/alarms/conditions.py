"""In which steps each alarm's condition holds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.alarms.outages import NOBODY
from benchwatch.pipeline.alarms.rules import Rule
from benchwatch.pipeline.events import SUSPECT_AT, AlarmStatus, finite
from benchwatch.pipeline.model import Findings
from benchwatch.pipeline.steps import stepper
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_bn.arrays import Flags, Floats, Ints

CANDIDATE_AT = 0.15  # a fault this likely is listed by `unexplained`
BLIND_SHARE = 1 / 3  # an alarm cannot clear while this much of its evidence is missing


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
    possible: list[list[int]]  # the alarms whose condition may hold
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
    leaders: Ints | None  # [step, sensor]; in an outage, whose alarm stands for it

    def signs(self) -> Signs:
        limits, found, place = self.thresholds, self.findings, len(self.thresholds.raise_at) - 1
        # Many sensors frozen at healthy values, as behind a hung gateway, are not health.
        is_frozen = self.block.frozen.any(axis=1) & found.diagnosed
        on, off = self._on_and_off()
        on[:, place] |= is_frozen & (found.healthy > 0.5)
        wrong = np.where(is_frozen, 1, 1 - found.healthy)
        is_unwell = wrong >= limits.raise_at[place]
        possible: list[list[int]] = [[] for _ in wrong]
        for row, column in np.argwhere(on).tolist():
            possible[row].append(column)
        for row in np.flatnonzero(is_unwell).tolist():
            possible[row].append(place)
        is_doubted = found.unexplained[:, None] >= CANDIDATE_AT
        return Signs(
            on=on.tolist(),
            off=off.tolist(),
            possible=possible,
            contested=(is_doubted | found.shares_sensors).tolist(),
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
        is_failing = block.rows.troubles != stepper.SOUND
        if self.leaders is not None:
            is_failing &= self.leaders == NOBODY
        on = likely >= limits.raise_at, is_outside, is_failing
        off = likely < limits.clear_at, is_inside, is_evidence
        return np.hstack(on) & (running | limits.always), np.hstack(off)

    def blind(self, alarm: AlarmStatus) -> Flags:
        """The steps that lack the readings which drove the alarm."""
        places = self.thresholds.places
        drivers = [e for e in alarm.evidence if e.weight and e.sensor in places]
        weights = np.array([e.weight for e in drivers], np.float64)
        is_missing = np.isnan(self.block.readings[:, [places[e.sensor] for e in drivers]])
        return np.asarray(is_missing @ weights > BLIND_SHARE * weights.sum())

    def probability(self, rule: Rule, row: int) -> float | None:
        """While no fault is likely, the alarm `unexplained` stands for all that is not health."""
        if rule.kind == "fault":
            return finite(self.findings.faulty[row, rule.subject])
        if rule.kind != "unexplained" or self.block.frozen[row].any():
            return None
        if self.likely_faults(row).any():
            return finite(self.findings.unexplained[row])
        return finite(max(self.findings.unexplained[row], 1 - self.findings.healthy[row]))
