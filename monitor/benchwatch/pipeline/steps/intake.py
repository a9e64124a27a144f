"""Readings in, finished steps out, by the bench's clock and the wall's."""

import math
from collections import Counter
from collections.abc import Iterator

from benchwatch.config import Config
from benchwatch.pipeline.events import Rejected, Rejection
from benchwatch.pipeline.steps.clock import BenchClock
from benchwatch.pipeline.steps.silence import Silence
from benchwatch.pipeline.steps.stepper import Rows, Stepper
from benchwatch_adapters.readings import Readings

GRACE = 0.25  # seconds that the rest of a step's samples may lag, under the data clock


class Intake:
    def __init__(self, config: Config, now: float, after: float, from_log: bool) -> None:
        """History already reaches to the time `after`."""
        self._config, self._from_log = config, from_log
        self._follows_wall = config.clock == "arrival" and not from_log
        self.clock = BenchClock(config.step, config.gap, self._follows_wall or from_log, after)
        self.silence = Silence(config, now)
        self._stepper = Stepper(config, after, stamped=not self._follows_wall)
        self._rejected: Counter[Rejection] = Counter()

    def reconfigured(self, config: Config, now: float) -> "Intake":
        """Its successor. The open step must be closed first."""
        intake = Intake(config, now, self.clock.time, self._from_log)
        intake._stepper.take_over(self._stepper)
        intake.silence.take_over(self.silence)
        return intake

    def time(self, now: float) -> float | None:
        """The present, as the bench's timestamps would have it."""
        if self._follows_wall:
            return now
        return self.clock.time if math.isfinite(self.clock.time) else None

    def add(self, readings: Readings, now: float) -> Iterator[Rows | None]:
        """The steps that these samples end, with None wherever time went back."""
        if not self._from_log and len(readings.times):
            readings = self._without_leftovers(readings, now)
        for admitted, rewound in self.clock.admit(readings, now, self._rejected):
            if rewound:
                yield self._stepper.close()
                self._stepper = Stepper(self._config, stamped=not self._follows_wall)
                yield None
            newest = self._stepper.newest
            rows = self._stepper.add(admitted, self._rejected)
            if self._stepper.newest > newest:
                self.silence.hear(now, admitted)
            self.silence.is_outdated = self._stepper.has_lost_a_value
            yield rows

    def _without_leftovers(self, readings: Readings, now: float) -> Readings:
        """A retained message keeps its old time, and is true only of a send-on-change sensor."""
        present = self.time(now)
        is_old = readings.times < (math.inf if present is None else present - self._config.step)
        if not is_old.any():
            return readings
        self._stepper.presume(readings.picked(is_old))
        if not self._follows_wall:
            return readings
        is_late = readings.times < now - self._config.gap
        self._rejected["late"] += int(is_late.sum())
        return readings.picked(~is_late)

    @property
    def due(self) -> float:
        """When, on the wall clock, the open step ends if no later sample ends it first."""
        end = self._stepper.open_until
        if end is None:
            return math.inf
        if self._follows_wall:
            return end
        return self.silence.heard + end - self._stepper.newest + max(GRACE, self._config.step / 2)

    def close(self) -> Rows:
        return self._stepper.close()

    def take_rejections(self) -> list[Rejected]:
        rejected = [Rejected(cause=cause, count=n) for cause, n in self._rejected.items() if n]
        self._rejected.clear()
        return rejected
