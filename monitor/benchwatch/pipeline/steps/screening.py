"""Which steps are cases, and which of their readings are evidence."""

import math
from typing import NamedTuple

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.steps.running import RunningWatch
from benchwatch.pipeline.steps.stepper import OVERRULED, STUCK, Rows
from benchwatch.pipeline.steps.stuck import SignalStats, StuckWatch
from benchwatch_bn.arrays import Flags, Floats, Ints

SETTLING = 20  # cases of a run, for the moving averages to fill and the belief to follow


class Screened(NamedTuple):
    rows: Rows  # with stuck sensors among its troubles
    readings: Floats  # [step, sensor]; the evidence
    frozen: Flags  # [step, sensor]; together with many others
    idle: Flags  # [step]; the engine is known to be off
    running: Flags  # [step]; neither is true while that is unknown
    cases: Flags  # [step]; running, and with evidence
    starts: Flags  # [step]; the first case of a run
    settled: Flags  # [step]; the run is old enough to show that a fault has gone


class Screen:
    def __init__(self, config: Config) -> None:
        self.stuck = StuckWatch(config)
        self._gap = config.gap
        self._is_evidence = np.array([s.role == "evidence" for s in config.sensors.values()])
        self._names, self._engine = set(config.sensors), RunningWatch(config)
        self._last_case, self._age = -math.inf, 0

    def load_stats(self, signal_stats: dict[str, SignalStats]) -> None:
        self.stuck.load_stats(signal_stats)
        for name in self._names.intersection(signal_stats):
            self._engine.load_stats(
                name, signal_stats[name].follows, signal_stats[name].low, signal_stats[name].high
            )

    def screen(self, rows: Rows) -> Screened:
        idle, running, overruled = self._engine.check(rows)
        if overruled.any():
            for readings in (rows.values, rows.least, rows.most):
                readings[overruled, self._engine.switch] = np.nan
            rows.troubles[overruled, self._engine.switch] = OVERRULED
        stuck, frozen = self.stuck.check(rows.values, running)
        rows.troubles[stuck] = STUCK
        readings = np.where(stuck, np.nan, rows.values)
        cases = running & (~np.isnan(readings) & self._is_evidence).any(axis=1)
        ages = self._ages(rows.times, cases, idle)
        starts = cases & (ages == 1)
        return Screened(rows, readings, frozen, idle, running, cases, starts, ages > SETTLING)

    def unsettle(self) -> None:
        """The belief starts afresh within a run, so it cannot show yet that a fault has gone."""
        self._age = min(self._age, 1)

    def _ages(self, times: Floats, cases: Flags, idle: Flags) -> Ints:
        """How many cases the run has had by each step."""
        ages = []
        for time, is_case, is_idle in zip(
            times.tolist(), cases.tolist(), idle.tolist(), strict=True
        ):
            if is_case:
                self._age = self._age + 1 if 0 <= time - self._last_case <= self._gap else 1
            if is_case or is_idle:
                self._last_case = time if is_case else -math.inf
            ages.append(self._age)
        return np.array(ages)
