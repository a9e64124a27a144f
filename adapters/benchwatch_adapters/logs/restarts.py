"""Telling rows that are merely out of order from a clock that covered the same time twice."""

import numpy as np

from benchwatch_adapters.logs.table import ColumnCells
from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.errors import InputError

_LEAST_STEPS = 2
_MOST_STRETCHES = 1000


class RestartWatch:
    """Sorting two runs that share their times would shuffle them into one false run."""

    def __init__(self) -> None:
        self._stretches: dict[str, list[tuple[float, float, float, int]]] = {}

    def check(self, times: Floats, present: Flags, cells: ColumnCells) -> None:
        """Take the next rows of one signal, in the file's order."""
        times, places = times[present], cells.places[present]
        distinct = np.flatnonzero(np.diff(times, prepend=np.nan) != 0)
        times, places = times[distinct], places[distinct]
        steps = np.diff(times)
        if len(steps) < _LEAST_STEPS:
            return
        pace = float(np.sort(steps)[len(steps) // 2])
        steady = (steps / pace > 0) & (steps / pace < 1.9)
        if (steps / pace < 0).mean() > 0.21:
            return  # shuffled
        edges = np.flatnonzero(np.diff(steady, prepend=False, append=False)).reshape(-1, 2)
        edges = edges[edges[:, 1] - edges[:, 0] >= _LEAST_STEPS]
        known = self._stretches.setdefault(cells.name, [])
        for first, last in edges[np.argsort(edges[:, 0] - edges[:, 1])[:_MOST_STRETCHES]]:
            start, end = sorted((float(times[first]), float(times[last])))
            known.append((start, end, abs(pace), int(places[first])))
        known.sort()
        self._refuse_overlap(known, cells)
        if len(known) > _MOST_STRETCHES:
            known[:] = sorted(known, key=lambda each: each[0] - each[1])[:_MOST_STRETCHES]

    @staticmethod
    def _refuse_overlap(
        stretches: list[tuple[float, float, float, int]], cells: ColumnCells
    ) -> None:
        reach, reached_from = -np.inf, 0
        for start, end, pace, place in stretches:
            if min(reach, end) - start > (_LEAST_STEPS - 0.1) * pace:
                table, (earlier, later) = cells.table, sorted((reached_from, place))
                raise InputError(
                    f"{table.path}: the rows from {table.place} {later} cover the same time as "
                    f"those from {table.place} {earlier}. If the clock restarted, save each run "
                    "as a log of its own; if summer time ended, set [log] time_zone"
                )
            if end > reach:
                reach, reached_from = end, place
