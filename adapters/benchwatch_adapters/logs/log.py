"""A log as named signals in time, whether it has a row per instant or a row per reading."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.formats import open_tables
from benchwatch_adapters.logs.headings import Headings, split_unit
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_adapters.logs.ordering import in_time_order
from benchwatch_adapters.logs.restarts import RestartWatch
from benchwatch_adapters.logs.table import MAX_COLUMNS, Cells, Chunk, Table, only_match
from benchwatch_adapters.logs.timeline import Timeline, time_columns
from benchwatch_adapters.readings import Readings
from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.errors import InputError, suggestion

_NAME_COLUMNS = (
    "sensor sensor_name sensor_id channel signal tag tag_name variable field pid parameter"
    " metric topic entity_id item name key id"
)
_VALUE_COLUMNS = "value val reading wert"
_BAD_QUALITY = "(?i)^(bad|false|invalid)"


class Part(NamedTuple):
    """Rows of some signals, which share their times."""

    times: Floats
    signals: list[Cells]


class Channel(NamedTuple):
    signal: str
    read: Callable[[Cells], tuple[Floats, Flags]]  # the values, and which cells hold one
    numeric: bool


class Sheet:
    """One table of a log, with a column per signal."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.table = timeline, timeline.table
        self.names = [name for name in self.table.names if name not in timeline.columns]
        self.signals = [name for name in self.names if name not in timeline.candidates]
        self.units = {name: self.table.unit(name) for name in self.names}

    def parts(
        self, names: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[list[Part], float]]:
        for times, chunk in self.timeline.chunks(names, numeric):
            yield [Part(times, [self.table.cells(chunk, name) for name in names])], chunk.fraction

    def is_ordered(self) -> bool:
        return self.timeline.is_ordered()


class ReadingSheet(Sheet):
    """A table with a row per reading: one column names the signal and another holds its value."""

    def __init__(self, timeline: Timeline, name_column: str, value_column: str) -> None:
        super().__init__(timeline)
        if timeline.clock is None:
            raise InputError(f"{self.table.path} has a row per reading, but no time column")
        self._name, self._value = name_column, value_column
        self._quality, unit = self.table.find("quality"), self.table.find("unit", "units")
        self._others = [
            name
            for name in self.names
            if name not in (self._name, self._value, self._quality, unit)
        ]
        self.units = self._find_signals(unit)
        self.names = [*self.units, *self._others]
        self.signals = list(self.units)

    def _find_signals(self, unit: str | None) -> dict[str, str]:
        units: dict[str, str] = {}
        for chunk in self.table.read([self._name, *([unit] if unit else [])], ()):
            names = self._signal_names(chunk)
            said = self.table.cells(chunk, unit).text() if unit else None
            for row in names.arg_unique():
                units.setdefault(
                    names[row], (said is not None and said[row]) or split_unit(names[row])[1]
                )
            if len(units) > MAX_COLUMNS:
                raise InputError(
                    f"{self.table.path}: {self._name!r} names over {MAX_COLUMNS} signals"
                )
        return units

    def _signal_names(self, chunk: Chunk) -> pl.Series:
        cells = self.table.cells(chunk, self._name)
        names = cells.text()
        cells.refuse(names.is_null(), "names no signal")
        return names.str.replace("^'([-=+@])", "$1")

    def parts(
        self, names: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[list[Part], float]]:
        others = [name for name in names if name in self._others]
        wanted = set(names) - set(others)
        columns = [self._name, self._value, *others, *([self._quality] if self._quality else [])]
        typed = [self._value] if wanted <= set(numeric) else []
        for times, chunk in self.timeline.chunks(columns, typed):
            values = self._values(chunk)
            groups = self._signal_names(chunk).alias("name").to_frame().with_row_index()
            parts = []
            for (name,), group in groups.group_by("name", maintain_order=True):
                if name in wanted:
                    rows = group["index"].to_numpy()
                    cells = Cells(self.table, name, values.gather(rows), chunk.places[rows])
                    parts.append(Part(times[rows], [cells]))
            if others:
                parts.append(Part(times, [self.table.cells(chunk, name) for name in others]))
            yield parts, chunk.fraction

    def _values(self, chunk: Chunk) -> pl.Series:
        """A row without a value, or of bad quality, reports that the reading is missing."""
        cells = self.table.cells(chunk, self._value)
        values = cells.series if cells.series.dtype.is_float() else cells.text()
        bad = values.is_null()
        if self._quality:
            bad |= (
                self.table.cells(chunk, self._quality)
                .text()
                .str.contains(_BAD_QUALITY)
                .fill_null(False)
            )
        return (
            values.set(bad, np.nan if values.dtype.is_float() else "nan") if bad.any() else values
        )


class Log:
    def __init__(self, path: Path, sheets: list[Sheet]) -> None:
        self.path, self.sheets = path, sheets
        self.names = [name for sheet in sheets for name in sheet.names]
        self.signals = [name for sheet in sheets for name in sheet.signals]
        self.units = {name: unit for sheet in sheets for name, unit in sheet.units.items()}
        self.kind = sheets[0].timeline.kind
        if len(kinds := {sheet.timeline.kind for sheet in sheets}) > 1:
            raise InputError(f"{path} mixes channels with {' and with '.join(sorted(kinds))}")

    @cached_property
    def headings(self) -> Headings:
        return Headings(self.names)

    def find(self, *names: str) -> str | None:
        """The signal that the best of `names` means, however it is spelt."""
        return only_match(self.path, self.headings, names)

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.path} has no column {name!r}; {suggestion(name, self.names)}")
        return found

    def parts(
        self, names: Sequence[str], numeric: Collection[str] = ()
    ) -> Iterator[tuple[list[Part], float]]:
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
        yield Log(path, [_sheet(Timeline(table, options, step), options) for table in timed])


def _sheet(timeline: Timeline, options: LogOptions) -> Sheet:
    table = timeline.table
    if options.name_column and options.value_column and table.find(options.value_column):
        columns = table.require(options.name_column), table.require(options.value_column)
        return ReadingSheet(timeline, *columns)
    name = next(filter(None, map(table.headings.matching, _NAME_COLUMNS.split())), None)
    value = table.headings.matching(*_VALUE_COLUMNS.split())
    if name and value and _names_signals(table, name[0]):
        return ReadingSheet(timeline, table.require(name[0]), table.require(value[0]))
    return Sheet(timeline)


def _names_signals(table: Table, column: str) -> bool:
    """Signals have words for names, or numbers that come again; a row number does neither."""
    names = table.cells(table.head, column).text()
    return bool(names.str.contains(r"\pL").any()) or 1 < names.n_unique() <= len(names) / 2


def _merged(
    parts: list[Part], readers: Mapping[str, list[tuple[int, Channel]]], watch: RestartWatch | None
) -> Readings:
    blocks = [_stacked(part, readers, watch) for part in parts]
    if len(blocks) == 1:
        return blocks[0]
    empty = Readings(np.empty(0), np.empty(0, np.int64), np.empty(0))
    times, channels, values = map(np.concatenate, zip(empty, *blocks, strict=True))
    order = np.argsort(times, kind="stable")
    return Readings(times[order], channels[order], values[order])


def _stacked(
    part: Part, readers: Mapping[str, list[tuple[int, Channel]]], watch: RestartWatch | None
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
    return readings if present.all() else Readings(*(each[present.T.ravel()] for each in readings))
