"""A replay's rows, kept on disk until the labels are known. Rows count on from log to log."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np

from benchwatch.pipeline.events import Steps
from benchwatch.store.series import (
    TALLIES,
    Lane,
    durations,
    lane_values,
    lanes_of,
    word_flags,
    word_places,
)
from benchwatch.ui.report.spans import RowSpan
from benchwatch_bn.arrays import Flags, Floats

CHUNK_CELLS = 500_000


class Spool(ExitStack):
    def __init__(self, step: float) -> None:
        super().__init__()
        self.rows = 0
        self.lanes: list[Lane] = []
        self.tallies: list[RowSpan] = []  # the rows under each name such as `state:idle`
        self.seconds = np.zeros(len(TALLIES))
        self._step, self._newest = step, -np.inf
        self.alarms: list[RowSpan] = []
        self._last: dict[str, int] = {}  # the place in its list of each name's last span
        self._times = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._values = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def add(self, steps: Steps) -> None:
        self.lanes = self.lanes or lanes_of(steps.faults)
        self._times.write(steps.times.tobytes())
        self._values.write(lane_values(steps).astype(np.float32).tobytes())
        is_word = word_flags(word_places(steps))
        self.seconds += durations(steps.times, self._newest, self._step)[0] @ is_word
        self._newest = steps.times[-1]
        self._follow(self.alarms, steps.alarm_ids, steps.alarms)
        self._follow(self.tallies, TALLIES, is_word)
        self.rows += len(steps.times)

    def end_log(self) -> None:
        self._last, self._newest = {}, -np.inf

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

    def _follow(self, spans: list[RowSpan], names: Sequence[str], holds: Flags) -> None:
        for column in np.flatnonzero(holds.any(axis=0)).tolist():
            name = names[column]
            turns = np.flatnonzero(np.diff(holds[:, column], prepend=False, append=False))
            for start, stop in (self.rows + turns).reshape(-1, 2).tolist():
                if (last := self._last.get(name)) is not None and spans[last].stop == start:
                    spans[last] = spans[last]._replace(stop=stop)
                else:
                    self._last[name] = len(spans)
                    spans.append(RowSpan(name, start, stop))
