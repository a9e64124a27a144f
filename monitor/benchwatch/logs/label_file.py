"""A separate file of labels: one range of time a row."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch.config import Config
from benchwatch.logs.columns import label_columns
from benchwatch.logs.ranges import LabelColumn, LabelRange, combined
from benchwatch.logs.words import GENERAL_COLUMNS, States, Vocabulary
from benchwatch_adapters.logs.clock import TimeReader, looks_dated
from benchwatch_adapters.logs.formats import open_tables
from benchwatch_adapters.logs.log import Log
from benchwatch_adapters.logs.table import Chunk, ColumnCells, Table
from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError

MAX_RANGES = 100_000
_STARTS = "start", "start_time", "start_s", "start_ms", "t_start", "begin", "from", "von", "beginn"
_ENDS = "end", "end_time", "end_s", "end_ms", "t_end", "stop", "stop_time", "to", "until", "bis"
_TIME_OF_DAY = r":|\d{8}.?\d{6}|[ _]\d+[-.]\d\d"


def read_label_file(config: Config, path: Path, log: Log) -> list[LabelRange]:
    with open_tables(path, config.log) as (table, *_):
        rows = _all_rows(table)
        first, last = _end(table, rows, _STARTS), _end(table, rows, _ENDS)
        starts, ends = _times(config, first, last, log)
        last.refuse(ends < starts, "is before the start of its range")
        meanings = _meanings(config, table, rows)
    if all(states is None for states in meanings):
        raise InputError(f"{path} gives no range a label")
    return [
        LabelRange(start, end, states)
        for start, end, states in zip(starts.tolist(), ends.tolist(), meanings, strict=True)
        if states is not None
    ]


def _all_rows(table: Table) -> Chunk:
    chunks, rows = [], 0
    for chunk in table.read(table.head.frame.columns, ()):
        chunks.append(chunk)
        if (rows := rows + len(chunk.places)) > MAX_RANGES:
            raise InputError(f"{table.path} has over {MAX_RANGES:,} rows; is this a log?")
    frame = pl.concat([chunk.frame for chunk in chunks], how="vertical_relaxed")
    return Chunk(frame, np.concatenate([chunk.places for chunk in chunks]), 1.0)


def _end(table: Table, rows: Chunk, names: tuple[str, ...]) -> ColumnCells:
    """The starts or the ends, with the date if that has a column of its own."""
    cells = table.cells(rows, table.find(*names) or table.require(names[0]))
    text = cells.text()
    cells.refuse(text.is_null(), "leaves the range open; give both ends")
    if (date := table.find("date", "datum")) and text.str.contains(r"^\d+:").all():
        return replace(cells, series=table.cells(rows, date).text().forward_fill() + " " + text)
    if looks_dated(text):
        cells.refuse(~text.str.contains(_TIME_OF_DAY), "has no time of day")
    return cells


def _times(
    config: Config, first: ColumnCells, last: ColumnCells, log: Log
) -> tuple[Floats, Floats]:
    series = pl.concat(
        [first.series.to_frame("t"), last.series.to_frame("t")], how="vertical_relaxed"
    )
    both = replace(first, series=series["t"], places=np.append(first.places, last.places))
    clock = TimeReader(both, [both], config.log)
    if clock.kind != log.kind:
        zoned = "elapsed times" not in (clock.kind, log.kind)
        hint = "set [log] time_zone to the zone of the local dates" if zoned else "write them alike"
        raise InputError(
            f"{first.table.path} has {clock.kind}, but {log.path} has {log.kind}; {hint}"
        )
    units = {sheet.timeline.clock.unit for sheet in log.sheets if sheet.timeline.clock}
    if clock.kind == "elapsed times" and not (clock.unit or clock.period) and units - {None, "s"}:
        raise first.error(
            0, "has no unit, and the log's is not seconds; name the column 'start (s)'"
        )
    return clock.read(first, None), clock.read(last, None)


def _meanings(config: Config, table: Table, rows: Chunk) -> list[dict[str, str] | None]:
    fault, state = table.find("fault"), table.find("state", "severity", "grade")
    if fault and state and "fault" not in config.faults:
        faults, states = (table.cells(rows, name) for name in (fault, state))
        pairs = pl.select(
            pl.concat_str(faults.text(), states.text(), separator="=", ignore_nulls=True)
        )
        columns = [
            (replace(faults, series=pairs.to_series()), LabelColumn(Vocabulary(config).of_bench))
        ]
    else:
        found = label_columns(config, table.find, GENERAL_COLUMNS)
        columns = [(table.cells(rows, name), column) for name, column in found]
    if not columns:
        wanted = ", ".join(dict.fromkeys(["label", *list(config.faults)[:5]]))
        raise InputError(f"{table.path} has no column of labels; name it one of: {wanted}")
    # A row of this file is a label, so an empty cell beside a filled one means healthy.
    read: list[list[States | None]] = [
        [column.meanings[int(code)] for code in column.read(cells)[0]] for cells, column in columns
    ]
    return [
        combined([meaning for meaning in row if meaning is not None] or [None])
        for row in zip(*read, strict=True)
    ]
