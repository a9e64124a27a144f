"""How long the bench has been quiet, on the wall clock."""

import math

from benchwatch.config import Config
from benchwatch.pipeline.steps.stepper import next_cadence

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
        self._ever_heard = False
        self.heard = now

    def hear(self, now: float) -> None:
        pause = now - self.heard
        if self._ever_heard and pause > self._step / 2:
            self._cadence = min(next_cadence(self._cadence, pause), self._longest)
        self.heard, self._ever_heard = now, True

    @property
    def patience(self) -> float:
        """The silence after which there is no diagnosis."""
        return max(self._floor, 2 * self._cadence)

    def is_stale(self, now: float) -> bool:
        return math.fabs(now - self.heard) > self.patience

    def is_alarming(self, now: float) -> bool:
        """Before the first sample the broker may still be starting, so wait for a whole gap."""
        return now - self.heard > max(3 * self.patience, 0 if self._ever_heard else self._longest)
