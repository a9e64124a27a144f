"""The bench's clock, which no lone timestamp may move."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchwatch.pipeline.events import Rejection
from benchwatch_adapters.readings import Readings

WITNESSES = 2  # later timestamps that must agree with a jump of more than a gap
SLACK = 60.0  # seconds by which a gateway's clock may lead ours
PATIENCE = 30.0  # seconds that a jump back, or past the wall clock, must go uncontradicted
MAX_HELD = 200_000  # samples


class Admitted(NamedTuple):
    readings: Readings
    rewound: bool  # time went back just before these


class BenchClock:
    """Holds back the samples that jump in time until those that follow agree with them.

    A `trusted` clock (arrival times, or a log's) takes every jump at once.
    """

    def __init__(self, step: float, gap: float, trusted: bool, time: float = -math.inf) -> None:
        self.time = time
        self._step, self._gap, self._trusted = step, gap, trusted
        self._moved = -math.inf  # when, on the wall clock
        self._held: list[Readings] = []
        self._held_samples = 0
        self._held_since = 0.0
        self._held_newest = 0.0
        self._witnesses = 0

    def admit(
        self, readings: Readings, now: float, rejected: Counter[Rejection]
    ) -> Iterator[Admitted]:
        if not len(readings.times):
            return
        if not self._held and self._is_smooth(readings):
            self._advance(float(readings.times.max()), now)
            yield Admitted(readings, rewound=False)
            return
        bounds = [0, *(np.flatnonzero(np.diff(readings.times)) + 1).tolist(), len(readings.times)]
        passed: list[Readings] = []
        rewound = False
        for start, stop in pairwise(bounds):
            before = self.time
            instants = self._judge(readings.picked(slice(start, stop)), now, rejected)
            if self.time < before:
                if passed:
                    yield Admitted(Readings.joined(passed), rewound)
                passed, rewound = [], True
            passed += instants
        if passed:
            yield Admitted(Readings.joined(passed), rewound)

    def _is_smooth(self, readings: Readings) -> bool:
        times = readings.times
        leads = times - np.maximum.accumulate(np.concatenate(([self.time], times[:-1])))
        longest = math.inf if self._trusted else 1.5 * self._step
        return bool(leads.min() >= -self._gap and leads.max() <= longest)

    def _advance(self, time: float, now: float) -> None:
        if time > self.time:
            self.time, self._moved = time, now

    def _judge(self, instant: Readings, now: float, rejected: Counter[Rejection]) -> list[Readings]:
        """What may pass, given one more group of samples that share a timestamp."""
        time = float(instant.times[0])
        if math.isnan(time):
            if math.isinf(self.time):
                rejected["no_timestamp"] += len(instant.times)
                return []
            return [instant._replace(times=np.full(len(instant.times), self.time))]
        if self._follows(time, now):
            if time > self.time:
                self._drop_held(rejected)
            self._advance(time, now)
            return [instant]
        if self._held and not self._agrees(time):
            passed = self._release(now) if self._is_overtaken(time) else []
            self._drop_held(rejected)
        else:
            passed = []
        self._hold(instant, time, now)
        return passed + self._release(now) if self._is_agreed(now) else passed

    def _follows(self, time: float, now: float) -> bool:
        """Whether the time is near the clock's, or as far on as the wall clock has gone."""
        lead = time - self.time
        if math.isinf(self._moved):
            elapsed = now - self.time if abs(time - now) < SLACK else 0.0
        else:
            elapsed = now - self._moved
        longest = math.inf if self._trusted else max(elapsed, 0) + 1.5 * self._step
        # While a jump is held, the clock stands still; a witness must not slip past it.
        is_witness = bool(self._held) and self.time < self._held_newest and self._agrees(time)
        return -self._gap <= lead <= longest and not (is_witness and lead > 1.5 * self._step)

    def _agrees(self, time: float) -> bool:
        return -self._step <= time - self._held_newest <= self._gap

    def _is_overtaken(self, time: float) -> bool:
        """A short jump stands if the next time is later still, however far."""
        return 0 < self._held_newest - self.time <= self._gap and time > self._held_newest

    def _hold(self, instant: Readings, time: float, now: float) -> None:
        if not self._held:
            self._held_since, self._held_newest, self._witnesses = now, time, 0
        elif time > self._held_newest:
            self._held_newest = time
            self._witnesses += 1
        self._held.append(instant)
        self._held_samples += len(instant.times)

    def _is_agreed(self, now: float) -> bool:
        if self._trusted or self._held_samples >= MAX_HELD:
            return True
        lead = float(self._held[0].times[0]) - self.time
        if 0 < lead <= self._gap:
            return self._witnesses >= 1
        leaves_the_present = self.time <= now + SLACK < self._held_newest
        is_doubtful = (lead < 0 or leaves_the_present) and not math.isinf(self._moved)
        has_lasted = now - self._held_since >= PATIENCE
        return self._witnesses >= WITNESSES and (has_lasted or not is_doubtful)

    def _release(self, now: float) -> list[Readings]:
        released, self._held, self._held_samples = self._held, [], 0
        self.time, self._moved = self._held_newest, now
        return released

    def _drop_held(self, rejected: Counter[Rejection]) -> None:
        if self._held:
            rejected["future" if self._held_newest > self.time else "late"] += self._held_samples
        self._held, self._held_samples = [], 0
