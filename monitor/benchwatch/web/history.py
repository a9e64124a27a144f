"""The recent steps, kept for the page's charts in a fixed amount of memory."""

from collections import deque

import msgspec
import numpy as np

from benchwatch.drawing.lanes import Lane, lane_values, lanes_of
from benchwatch.pipeline.events import Steps
from benchwatch_bn.arrays import Floats

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 3600, 300, 1_000_000
MOST_SPANS = 500


class AlarmSpan(msgspec.Struct, frozen=True):
    alarm: str
    start: float
    end: float | None = None  # None while its condition holds


class History:
    """A ring of rows, at most one a second. `epoch` changes when rows already read are void."""

    def __init__(self, step: float) -> None:
        self.resolution = max(float(step), 1.0)
        self._thinned = step < 1
        self.epoch = self.count = 0
        self.lanes: list[Lane] = []
        self.columns: list[str] = []
        self._layout: object = None
        self._ring = np.empty((1, 0))
        self._newest = -np.inf
        self._ended: deque[AlarmSpan] = deque(maxlen=MOST_SPANS)
        self._open: dict[str, AlarmSpan] = {}

    @property
    def capacity(self) -> int:
        return len(self._ring)

    @property
    def spans(self) -> list[AlarmSpan]:
        return [*self._ended, *self._open.values()]

    def add(self, steps: Steps) -> None:
        if steps.times[0] < self._newest:
            self._forget()
        if (steps.sensors, steps.faults) != self._layout:
            self._rearrange(steps)
        self._follow_alarms(steps)
        parts = steps.times, lane_values(steps), steps.observed, steps.expected, steps.spread
        for row in np.column_stack(parts):
            self._add_row(row)

    def since(self, count: int) -> Floats:
        """The rows added after the first `count`, as far as they are still kept."""
        first = max(count, self.count - self.capacity)
        return self._ring[np.arange(first, self.count) % self.capacity]

    def _add_row(self, row: Floats) -> None:
        time, previous = row[0], self._newest
        self._newest = time
        if self.count and time - previous > 5 * self.resolution:
            self._append(np.r_[previous + self.resolution, row[1:] * np.nan])  # breaks the lines
        if not (self._thinned and self.count and time // 1 == previous // 1):
            self._append(row)

    def _append(self, row: Floats) -> None:
        self._ring[self.count % self.capacity] = row
        self.count += 1

    def _forget(self) -> None:
        self.epoch, self.count = self.epoch + 1, 0
        self._ended.clear()
        self._open.clear()

    def _rearrange(self, steps: Steps) -> None:
        """Sensors or faults came or went: keep the past of those that stay."""
        past = dict(zip(self.columns, self.since(0).T, strict=True))
        self._layout = steps.sensors, dict(steps.faults)
        self.lanes = lanes_of(steps.faults)
        self.columns = ["time", *(f"p:{lane.fault}:{lane.state or ''}" for lane in self.lanes)]
        self.columns += [
            f"{k}:{s}" for k in ("observed", "expected", "spread") for s in steps.sensors
        ]
        capacity = max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // len(self.columns)))
        self.epoch, self.count = self.epoch + 1, min(self.count, self.capacity, capacity)
        self._ring = np.full((capacity, len(self.columns)), np.nan)
        for place, name in enumerate(self.columns):
            if name in past and self.count:
                self._ring[: self.count, place] = past[name][-self.count :]

    def _follow_alarms(self, steps: Steps) -> None:
        if not (self._open or steps.alarms.any()):
            return
        for time, flags in zip(steps.times.tolist(), steps.alarms, strict=True):
            holding = [steps.alarm_ids[place] for place in np.flatnonzero(flags)]
            for alarm in self._open.keys() - holding:
                self._ended.append(AlarmSpan(alarm, self._open.pop(alarm).start, time))
            for alarm in holding:
                self._open.setdefault(alarm, AlarmSpan(alarm, time))
