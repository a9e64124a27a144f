"""One table as signals in time, whether it has a row per instant or a row per reading."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from benchwatch_adapters.logs.headings import fold, split_unit, without_guard
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_adapters.logs.table import MAX_COLUMNS, Chunk, ColumnCells, Table
from benchwatch_adapters.logs.timeline import TimedTable
from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.errors import InputError

_NAME_COLUMNS = (
    "sensor sensor_name sensor_id channel signal tag tag_name variable field pid parameter"
    " metric topic entity_id item name key id"
)
_VALUE_COLUMNS = "value val reading wert"
_BAD_QUALITY = "(?i)^(bad|false|invalid)"


class SheetRows(NamedTuple):
    """Rows of some signals, which share their times."""

    times: Floats
    signals: list[ColumnCells]


class Sheet:
    """One table of a log, with a column per signal."""

    def __init__(self, timeline: TimedTable) -> None:
        self.timeline, self.table = timeline, timeline.table
        self.names = [name for name in self.table.names if name not in timeline.columns]
        self.signals = [name for name in self.names if name not in timeline.candidates]
        self.units = {name: self.table.unit(name) for name in self.names}

    def parts(
        self, names: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[list[SheetRows], float]]:
        for times, chunk in self.timeline.chunks(names, numeric):
            yield (
                [SheetRows(times, [self.table.cells(chunk, name) for name in names])],
                chunk.fraction,
            )

    def is_ordered(self) -> bool:
        return self.timeline.is_ordered()


class ReadingSheet(Sheet):
    """A table with a row per reading: one column names the signal and another holds its value."""

    def __init__(self, timeline: TimedTable, name_column: str, value_column: str) -> None:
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
        for _, chunk in self.timeline.chunks([self._name, *filter(None, [unit])]):
            for name, rows in self._rows_by_signal(chunk).items():
                if name not in units:
                    said = unit and chunk.frame[unit][int(rows[0])]
                    units[name] = str(said or split_unit(name)[1]).strip()
            if len(units) > MAX_COLUMNS:
                raise self._too_many()
        return units

    def _too_many(self) -> InputError:
        return InputError(f"{self.table.path}: {self._name!r} names over {MAX_COLUMNS} signals")

    def _rows_by_signal(self, chunk: Chunk) -> dict[str, Ints]:
        cells = self.table.cells(chunk, self._name)
        frame = cells.series.alias("name").to_frame().with_row_index()
        groups = frame.group_by("name", maintain_order=True).agg("index")
        if groups.height > MAX_COLUMNS:
            raise self._too_many()
        signals: dict[str, Ints] = {}
        for name, indexes in zip(
            replace(cells, series=groups["name"]).text(), groups["index"], strict=True
        ):
            if name is None:
                raise cells.error(indexes[0], "names no signal")
            rows, name = indexes.to_numpy(), without_guard(name)
            signals[name] = np.sort(np.append(signals[name], rows)) if name in signals else rows
        return signals

    def parts(
        self, names: Sequence[str], numeric: Collection[str]
    ) -> Iterator[tuple[list[SheetRows], float]]:
        others = [name for name in names if name in self._others]
        wanted = set(names) - set(others)
        columns = [self._name, self._value, *others, *filter(None, [self._quality])]
        typed = [self._value] if wanted <= set(numeric) else []
        for times, chunk in self.timeline.chunks(columns, typed):
            values = self._values(chunk)
            parts = [
                SheetRows(
                    times[rows],
                    [ColumnCells(self.table, name, values.gather(rows), chunk.places[rows])],
                )
                for name, rows in self._rows_by_signal(chunk).items()
                if name in wanted
            ]
            if others:
                parts.append(SheetRows(times, [self.table.cells(chunk, name) for name in others]))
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


def as_sheet(timeline: TimedTable, options: LogOptions) -> Sheet:
    table = timeline.table
    if options.name_column and options.value_column and table.find(options.value_column):
        columns = table.require(options.name_column), table.require(options.value_column)
        return ReadingSheet(timeline, *columns)
    name = next(filter(None, map(table.headings.matching, _NAME_COLUMNS.split())), None)
    value = table.headings.matching(*_VALUE_COLUMNS.split(), *["state"] * (name == ["entity_id"]))
    if name and value and _names_signals(table, name[0]):
        sheet = ReadingSheet(timeline, table.require(name[0]), table.require(value[0]))
        if len(sheet.signals) > 1 or fold(name[0]) not in ("name", "id"):  # else it names the run
            return sheet
    timeline.refuse_lost_seconds()
    return Sheet(timeline)


def _names_signals(table: Table, column: str) -> bool:
    """Signals have words for names, or numbers that come again; a row number does neither."""
    names = table.cells(table.head, column).text()
    return bool(names.str.contains(r"\pL").any()) or 1 < names.n_unique() <= len(names) / 2
