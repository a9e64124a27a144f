"""A log of any format, as named signals and as readings in time order."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.formats import open_tables
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_adapters.logs.ordering import in_time_order
from benchwatch_adapters.logs.restarts import RestartWatch
from benchwatch_adapters.logs.sheets import Sheet, SheetRows, as_sheet
from benchwatch_adapters.logs.table import ColumnCells, ColumnNames
from benchwatch_adapters.logs.timeline import TimedTable, time_columns
from benchwatch_adapters.readings import Readings
from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.errors import InputError


class Channel(NamedTuple):
    signal: str
    read: Callable[[ColumnCells], tuple[Floats, Flags]]  # the values, and which cells hold one
    numeric: bool


class Log(ColumnNames):
    def __init__(self, path: Path, sheets: list[Sheet]) -> None:
        super().__init__(path, [name for sheet in sheets for name in sheet.names])
        self.sheets = sheets
        self.signals = [name for sheet in sheets for name in sheet.signals]
        self.units = {name: unit for sheet in sheets for name, unit in sheet.units.items()}
        self.kind = sheets[0].timeline.kind
        if len(kinds := {sheet.timeline.kind for sheet in sheets}) > 1:
            raise InputError(f"{path} mixes channels with {' and with '.join(sorted(kinds))}")

    def parts(
        self, names: Sequence[str], numeric: Collection[str] = ()
    ) -> Iterator[tuple[list[SheetRows], float]]:
        """The signals `names` in the file's order, with the share of the file done."""
        for done, sheet in enumerate(self.sheets):
            own = set(sheet.names)
            if here := [name for name in dict.fromkeys(names) if name in own]:
                for parts, fraction in sheet.parts(here, own.intersection(numeric)):
                    yield parts, (done + fraction) / len(self.sheets)

    def readings(self, channels: Mapping[int, Channel]) -> Iterator[tuple[Readings, float]]:
        """The channels' samples in time order, with the share of the work done."""
        worded = {channel.signal for channel in channels.values() if not channel.numeric}
        readers: dict[str, list[tuple[int, Channel]]] = {}
        for index, channel in channels.items():
            readers.setdefault(channel.signal, []).append((index, channel))
        chunks = self.parts(list(readers), readers.keys() - worded)
        if len(self.sheets) == 1 and self.sheets[0].is_ordered():
            return ((_merged(parts, readers, None), fraction) for parts, fraction in chunks)
        watch = RestartWatch()
        return in_time_order(_merged(parts, readers, watch) for parts, _ in chunks)


@contextmanager
def open_log(path: Path, options: LogOptions, step: float | None) -> Iterator[Log]:
    """`step` is the time between rows where the log has no time column."""
    with open_tables(path, options) as tables:
        timed = [table for table in tables if time_columns(table)] or tables
        if untimed := [name for table in tables if table not in timed for name in table.names]:
            warn(f"{path}: left out channels that have no times: {', '.join(untimed[:12])}")
        yield Log(path, [as_sheet(TimedTable(table, options, step), options) for table in timed])


def _merged(
    parts: list[SheetRows],
    readers: Mapping[str, list[tuple[int, Channel]]],
    watch: RestartWatch | None,
) -> Readings:
    blocks = [_stacked(part, readers, watch) for part in parts]
    if len(blocks) == 1:
        return blocks[0]
    joined = Readings.joined(blocks)
    return joined.picked(np.argsort(joined.times, kind="stable"))


def _stacked(
    part: SheetRows, readers: Mapping[str, list[tuple[int, Channel]]], watch: RestartWatch | None
) -> Readings:
    """A part's cells as samples, row by row."""
    wanted = [(cells, *reader) for cells in part.signals for reader in readers[cells.name]]
    shape = len(wanted), len(part.times)
    values, present = np.empty(shape), np.empty(shape, np.bool_)
    for at, (cells, _, channel) in enumerate(wanted):
        values[at], present[at] = channel.read(cells)
        if watch and channel.numeric:
            watch.check(part.times, present[at], cells)
    channels = np.tile(np.array([index for _, index, _ in wanted], np.int64), shape[1])
    readings = Readings(np.repeat(part.times, shape[0]), channels, values.T.ravel())
    return readings if present.all() else readings.picked(present.T.ravel())
