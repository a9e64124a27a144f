"""Which steps are cases, and which of their readings are evidence."""

import math
from typing import NamedTuple

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.steps.stepper import SOUND, STUCK, Rows
from benchwatch.pipeline.steps.stuck import StuckWatch
from benchwatch_bn.arrays import Flags, Floats, Ints

SETTLING = 20  # cases of a run, for the moving averages to fill and the belief to follow

_NEVER_HEARD, _OFF, _ON = -1, 0, 1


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
        self._running = config.running
        self._switch = list(config.sensors).index(config.running.sensor) if config.running else 0
        self._engine = _NEVER_HEARD
        self._last_case, self._age = -math.inf, 0

    def screen(self, rows: Rows) -> Screened:
        idle, running = self._engine_states(rows)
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

    def _engine_states(self, rows: Rows) -> tuple[Flags, Flags]:
        """A lost speed signal never stops diagnosis, nor leaves the bench looking idle."""
        steps = len(rows.times)
        if self._running is None:
            return np.zeros(steps, np.bool_), np.ones(steps, np.bool_)
        idle, running = [], []
        troubles = rows.troubles[:, self._switch].tolist()
        for value, trouble in zip(rows.values[:, self._switch].tolist(), troubles, strict=True):
            if not math.isnan(value):
                self._engine = _ON if value > self._running.above else _OFF
            elif trouble != SOUND and self._engine == _NEVER_HEARD:
                self._engine = _ON
            idle.append(self._engine == _OFF and trouble == SOUND)
            running.append(self._engine == _ON)
        return np.array(idle), np.array(running)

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
