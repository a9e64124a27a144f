"""The recent steps, kept for the page's charts in a fixed amount of memory."""

import numpy as np

from benchwatch.pipeline.events import Steps
from benchwatch.store.series import (
    PAUSE_POINTS,
    Lane,
    lanes_of,
    resolution,
    series_names,
    series_values,
)
from benchwatch_bn.arrays import Floats

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 3600, 300, 1_000_000


class RecentSteps:
    """A ring of rows, at most one a second. `epoch` changes when rows already read are void."""

    def __init__(self, step: float) -> None:
        self.resolution = resolution(step)
        self._thinned = step < 1
        self.epoch = self.count = 0
        self.lanes: list[Lane] = []
        self.columns: list[str] = []
        self._layout: object = None
        self._ring = np.empty((1, 0))
        self._newest = -np.inf

    @property
    def capacity(self) -> int:
        return len(self._ring)

    def add(self, steps: Steps) -> None:
        if steps.times[0] < self._newest:
            self.epoch, self.count = self.epoch + 1, 0
        if (steps.sensors, steps.faults) != self._layout:
            self._rearrange(steps)
        for row in np.column_stack([steps.times, series_values(steps)]):
            self._add_row(row)

    def since(self, count: int) -> Floats:
        """The rows added after the first `count`, as far as they are still kept."""
        first = max(count, self.count - self.capacity)
        return self._ring[np.arange(first, self.count) % self.capacity]

    def _add_row(self, row: Floats) -> None:
        time, previous = row[0], self._newest
        self._newest = time
        if self.count and time - previous > PAUSE_POINTS * self.resolution:
            self._append(np.r_[previous + self.resolution, row[1:] * np.nan])  # breaks the lines
        if not (self._thinned and self.count and time // 1 == previous // 1):
            self._append(row)

    def _append(self, row: Floats) -> None:
        self._ring[self.count % self.capacity] = row
        self.count += 1

    def _rearrange(self, steps: Steps) -> None:
        """Sensors or faults came or went: keep the past of those that stay."""
        past = dict(zip(self.columns, self.since(0).T, strict=True))
        self._layout = steps.sensors, dict(steps.faults)
        self.lanes = lanes_of(steps.faults)
        self.columns = ["time", *series_names(steps.faults, steps.sensors)]
        capacity = max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // len(self.columns)))
        self.epoch, self.count = self.epoch + 1, min(self.count, self.capacity, capacity)
        self._ring = np.full((capacity, len(self.columns)), np.nan)
        for place, name in enumerate(self.columns):
            if name in past and self.count:
                self._ring[: self.count, place] = past[name][-self.count :]
