"""Sorting readings by time in flat memory: sorted runs on disk, merged a window at a time."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwatch_adapters.readings import Readings
from benchwatch_bn.arrays import Floats

WINDOW = 400_000  # readings
STRIDE = 1000  # between the times of a run that stay in memory
_RECORD = np.dtype([("time", "f8"), ("channel", "i4"), ("value", "f8")])


class _Run(NamedTuple):
    offset: int
    length: int
    marks: Floats  # every STRIDE-th time
    last: float


def in_time_order(blocks: Iterable[Readings]) -> Iterator[tuple[Readings, float]]:
    """The readings in time order, ties as they came, with the share of them done."""
    with SpooledTemporaryFile(WINDOW * _RECORD.itemsize) as file:
        runs = [_write(file, block) for block in blocks if len(block.times)]
        if not runs:
            return
        marks = np.sort(np.concatenate([run.marks for run in runs]))
        stride = max(WINDOW // STRIDE, 1)
        edges = [-np.inf, *np.unique(marks[stride::stride]).tolist(), np.inf]
        for done, (start, end) in enumerate(pairwise(edges), 1):
            parts = [
                _read(file, run, start, end)
                for run in runs
                if run.marks[0] < end and run.last >= start
            ]
            if parts and len(records := np.concatenate(parts)):
                order = np.argsort(records["time"], kind="stable")
                times, channels, values = (
                    records[name][order] for name in ("time", "channel", "value")
                )
                yield Readings(times, channels.astype(np.int64), values), done / (len(edges) - 1)


def _write(file: IO[bytes], block: Readings) -> _Run:
    order = np.argsort(block.times, kind="stable")
    records = np.empty(len(order), _RECORD)
    records["time"], records["channel"], records["value"] = (column[order] for column in block)
    run = _Run(
        file.tell(), len(order), records["time"][::STRIDE].copy(), float(records["time"][-1])
    )
    file.write(records.tobytes())
    return run


def _read(file: IO[bytes], run: _Run, start: float, end: float) -> NDArray[np.void]:
    """The run's records from `start` up to `end`."""
    first = max(int(np.searchsorted(run.marks, start)) - 1, 0) * STRIDE
    last = min(int(np.searchsorted(run.marks, end)) * STRIDE, run.length)
    file.seek(run.offset + first * _RECORD.itemsize)
    records = np.frombuffer(file.read((last - first) * _RECORD.itemsize), _RECORD)
    return records[slice(*np.searchsorted(records["time"], [start, end]))]
