"""A replay's rows, kept on disk until the labels are known. Rows count on from log to log."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from benchwatch.drawing.lanes import Lane, lane_values, lanes_of
from benchwatch.pipeline.events import Steps
from benchwatch.report.spans import Span
from benchwatch_bn.arrays import Floats

CHUNK_CELLS = 500_000


class Spool(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.rows = 0
        self.lanes: list[Lane] = []
        self.states: Counter[str] = Counter()
        self.alarms: list[Span] = []
        self._holding: dict[str, int] = {}  # the place in `alarms` of those on at the last row
        self._times = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._values = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def add(self, steps: Steps) -> None:
        self.lanes = self.lanes or lanes_of(steps.faults)
        self._times.write(steps.times.tobytes())
        self._values.write(lane_values(steps).astype(np.float32).tobytes())
        self.states.update(steps.states)
        self._follow_alarms(steps)
        self.rows += len(steps.times)

    def end_log(self) -> None:
        self._holding = {}

    def times(self) -> Floats:
        self._times.flush()
        return np.asarray(np.memmap(self._times, np.float64, "r")) if self.rows else np.zeros(0)

    def chunks(self, start: int, stop: int) -> Iterator[tuple[int, Floats]]:
        """The first row's number, and probabilities [row, lane]."""
        width = len(self.lanes)
        size = CHUNK_CELLS // max(width, 10)
        for first in range(start, stop, size):
            self._values.seek(4 * width * first)
            values = np.frombuffer(
                self._values.read(4 * width * min(size, stop - first)), np.float32
            )
            yield first, values.reshape(-1, width).astype(np.float64)

    def _follow_alarms(self, steps: Steps) -> None:
        held, self._holding = self._holding, {}
        for column in np.flatnonzero(steps.alarms.any(axis=0)):
            name = steps.alarm_ids[column]
            turns = np.flatnonzero(np.diff(steps.alarms[:, column], prepend=False, append=False))
            for start, stop in (self.rows + turns).reshape(-1, 2).tolist():
                if start == self.rows and name in held:
                    place = held[name]
                    self.alarms[place] = self.alarms[place]._replace(stop=stop)
                else:
                    place = len(self.alarms)
                    self.alarms.append(Span(name, start, stop))
                if stop == self.rows + len(steps.times):
                    self._holding[name] = place
