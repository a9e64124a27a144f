"""Which column of a table is its time, and each row's time in seconds."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from benchwatch_adapters.logs.clock import DAY, EPOCH_LIKE, TimeKind, TimeReader, looks_dated
from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.headings import fold, is_time_letter, is_time_name
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_adapters.logs.table import Chunk, ColumnCells, Table
from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError

_EPOCH = re.compile(r"1[3-9]\d{8}(\d{3}){0,3}([.,]\d+)?")  # 2011 to 2033, in s, ms, µs or ns


class TimedTable:
    def __init__(self, table: Table, options: LogOptions, step: float | None) -> None:
        self.table = table
        self._step = step or 0.0
        self._ordered: bool | None = None
        self.candidates = time_columns(table)  # none of them is a sensor
        self.columns = _choose(table, self.candidates, options.time_column)  # or a date and a time
        self.clock: TimeReader | None = None
        if self.columns:
            whole = (self._cells(chunk) for chunk in table.read(self.columns, ()))
            self.clock = TimeReader(self._cells(table.head), whole, options)
            self._check_pace(self.clock)
        elif step is None:
            hint = "name it with --time-column, or give the time between rows with --step"
            raise InputError(f"{table.path} has no time column that is known by name; {hint}")
        elif options.time_column is None:
            warn(f"{table.path} has no time column; its rows are taken to be {step:g} s apart")

    @property
    def kind(self) -> TimeKind:
        return self.clock.kind if self.clock else "elapsed times"

    def chunks(
        self, names: Sequence[str], numeric: Collection[str] = ()
    ) -> Iterator[tuple[Floats, Chunk]]:
        """The columns `names`, in the file's order, with each row's time."""
        rows, previous, ordered = 0, np.nan, True
        if self.clock and self.clock.numeric:
            numeric = {*numeric, *self.columns}
        for chunk in self.table.read(list(dict.fromkeys([*self.columns, *names])), numeric):
            if len(chunk.places):
                times = self._times(chunk, rows, previous)
                if ordered and (np.diff(times, prepend=previous) < 0).any():
                    self._ordered = ordered = False
                rows, previous = rows + len(times), times[-1]
                yield times, chunk
        self._ordered = ordered

    def is_ordered(self) -> bool:
        """Takes a pass over the times, unless one has been made."""
        for _ in self.chunks([]) if self.clock and self._ordered is None else ():
            if self._ordered is False:
                break
        return self._ordered is not False

    def refuse_lost_seconds(self) -> None:
        """A spreadsheet saves dates as it shows them, which is to the minute."""
        if self.clock and not self.clock.numeric and self._step < 60:
            head = self._cells(self.table.head)
            times = self.clock.read(head)
            if not (times % 60).any() and len(np.unique(times)) <= len(times) / 2:
                hint = 'export it with seconds, or use [log] time_column = "" and the step'
                raise head.error(0, f"has no seconds, and several rows share each minute; {hint}")

    def _times(self, chunk: Chunk, rows: int, previous: float) -> Floats:
        if self.clock is None:
            return (rows + np.arange(len(chunk.places), dtype=np.float64)) * self._step
        cells = self._cells(chunk)
        times = self.clock.read(cells, previous)
        before = times[0] if np.isnan(previous) else previous
        if self.clock.period:
            return _unwrapped(times, before, self.clock.period)
        if self.clock.kind == "local dates":
            _refuse_repeated_hour(cells, times, before)
        return times

    def _cells(self, chunk: Chunk) -> ColumnCells:
        first, *others = (self.table.cells(chunk, name) for name in self.columns)
        return replace(first, series=first.text() + " " + others[0].text()) if others else first

    def _check_pace(self, clock: TimeReader) -> None:
        head = self._cells(self.table.head)
        if clock.numeric:
            steps = np.diff(np.unique(clock.read(head)))
            if len(steps) and np.median(steps) > 7 * DAY:
                hint = "if it does not count seconds, set [log] time_unit (or --time-unit)"
                raise head.error(
                    1, f"puts the rows {np.median(steps) / DAY:.0f} days apart; {hint}"
                )


def time_columns(table: Table) -> list[str]:
    """The columns that hold times, going by their name or their first cell."""
    found, doubtful = list[str](), list[str]()
    for name, series in table.head.frame.to_dict().items():
        if series.dtype.is_temporal() or name == table.time_column:
            found.append(name)
        elif is_time_name(name):
            (doubtful if is_time_letter(name) else found).append(name)
        elif series.dtype == pl.String and ":" in (series[0] or ""):
            if looks_dated(series) or _shape(table, name) == "hour":
                found.append(name)
        elif not series.dtype.is_nested() and _EPOCH.fullmatch(str(series[0]).strip()):
            doubtful.append(name)
    return found or [name for name in doubtful if _only_rises(table, name)][:1]


def _only_rises(table: Table, name: str) -> bool:
    """`t` may be a temperature, which wanders or rests where a time goes on."""
    text = table.cells(table.head, name).text()
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    if table.unit(name) and not is_time_name(f"time_{fold(table.unit(name))}"):
        return False
    if len(numbers) < 2 or (is_time_letter(name) and np.median(numbers) > EPOCH_LIKE):
        return True
    steps = np.diff(np.unique(numbers))
    return (
        len(steps) >= len(numbers) / 100 and abs(np.sign(np.diff(numbers)).sum()) >= len(steps) > 0
    )


def _choose(table: Table, candidates: list[str], named: str | None) -> list[str]:
    if named == "":
        return []
    if named and (table.find(named) or not candidates):
        chosen = table.require(named)
    elif table.time_column or not candidates:
        return [table.time_column] if table.time_column else []
    else:
        chosen = max(candidates, key=lambda name: _merit(table.cells(table.head, name).text()))
    table.require(chosen)
    days = [name for name in candidates if _shape(table, name) == "day"]
    hours = [name for name in candidates if _shape(table, name) == "hour"]
    if days and hours and chosen in days + hours:
        return [chosen if chosen in same else same[0] for same in (days, hours)]
    return [chosen]


def _merit(text: pl.Series) -> tuple[int, bool, bool]:
    """The finest clock, and of equals the one that tells the date."""
    epoch = bool(text.head(1).str.contains(r"^\d{9}|e\+?\d").any())
    return text.drop_nulls().n_unique(), looks_dated(text) or epoch, ":" in (text[0] or "")


def _shape(table: Table, name: str) -> str | None:
    text = table.cells(table.head, name).text().head(1)
    if text.str.contains(r"^\d{1,2}:\d\d").any():
        return "hour"
    return "day" if ":" not in (text[0] or "") and looks_dated(text) else None


def _unwrapped(times: Floats, before: float, period: int) -> Floats:
    """Times of day that run on past midnight."""
    within = np.append(before % period, times)
    steps = np.diff(within)
    if times.max() >= period or (0.3 < (steps < 0).mean() < 0.7 and len(steps) > 20):
        return times  # hours count on past 24, or the rows are shuffled
    turns = (steps < -period * 0.5).astype(np.int64) - (steps > period * 0.99)
    return np.asarray(times + (before - within[0]) + period * np.cumsum(turns))


def _refuse_repeated_hour(cells: ColumnCells, times: Floats, before: float) -> None:
    """At night, a steady clock that steps an hour against its direction has left summer time."""
    steps = np.diff(times, prepend=before)
    pace = float(np.median(steps))
    if (steps * pace < 0).mean() > 0.2 and len(steps) > 20:
        return
    hour_back = np.abs(steps - pace + np.copysign(3600, pace)) <= abs(pace) / 2 + 2
    at_night = (times + 3600) % DAY < 5 * 3600
    hint = 'set [log] time_zone (or --time-zone), such as "Europe/Berlin"'
    problem = f"goes back an hour, as when summer time ends; {hint}"
    cells.refuse(hour_back & at_night & (abs(pace) < 3600), problem)
