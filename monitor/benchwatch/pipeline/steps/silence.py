"""How long the bench has been quiet, on the wall clock."""

import math

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.steps.stepper import next_cadence
from benchwatch_adapters.readings import Readings

SHORTEST = 3.0  # seconds; a busy network is not a dead one


class Silence:
    def __init__(self, config: Config, now: float) -> None:
        ages = [
            sensor.max_age or (config.gap if sensor.send_on_change else 0.0)
            for sensor in config.sensors.values()
            if sensor.role == "evidence"
        ]
        self._floor = max(SHORTEST, 3 * config.step, min(ages))
        self._cadence = self._step = float(config.step)
        self._longest = config.gap
        self._first: float | None = None  # when the first sample came
        self._batch: list[Readings] | None = []  # all so far, while that came in one go
        self._batch_seconds = 0.0
        self.heard = now
        self.is_outdated = False  # the last step rests on a value that has since been withdrawn

    def take_over(self, other: "Silence") -> None:
        self._cadence, self._first = other._cadence, other._first
        self._batch = None if other._first is not None else []

    def hear(self, now: float, readings: Readings) -> None:
        """A sender may flush many steps at a time. Its first batch tells when the next is due."""
        pause, self.heard = now - self.heard, now
        if self._first is None:
            self._first = now
        elif pause > self._step / 2:
            is_first = self._batch is not None and pause <= self._longest
            usual = math.nan if is_first else self._cadence
            self._cadence = min(max(next_cadence(usual, pause), self._step), self._longest)
            self._batch = None
        if self._batch is not None:
            self._batch.append(readings)
            self._batch_seconds = self._seconds(Readings.joined(self._batch))
            # Anything longer is a stream, or a backlog.
            if now - self._first > SHORTEST / 3 or self._batch_seconds > self._longest:
                self._batch = None

    def _seconds(self, batch: Readings) -> float:
        """Timed by arrival, a batch seems to take no time, but its samples can be counted."""
        span = float(np.ptp(batch.times))
        if span < self._step:
            return self._step * int(np.bincount(batch.channels).max())
        return span + self._step

    @property
    def patience(self) -> float:
        """The silence after which there is no diagnosis."""
        return max(self._floor, 2 * self._cadence, 1.5 * self._batch_seconds if self._batch else 0)

    def is_stale(self, now: float) -> bool:
        return self.is_outdated or math.fabs(now - self.heard) > self.patience

    def is_alarming(self, now: float) -> bool:
        """Before the first sample the broker may still be starting, so wait for a whole gap."""
        return now - self.heard > max(3 * self.patience, self._longest * (self._first is None))
