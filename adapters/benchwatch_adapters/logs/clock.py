"""Reading a column of times: what kind it is, decided once for the whole file."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, get_args

import numpy as np
import polars as pl

from benchwatch_adapters.logs.dates import Dates, read_dates, read_formatted, read_times_of_day
from benchwatch_adapters.logs.headings import fold, known_unit
from benchwatch_adapters.logs.numbers import read_numbers
from benchwatch_adapters.logs.options import DateOrder, LogOptions
from benchwatch_adapters.logs.table import ColumnCells
from benchwatch_adapters.logs.zones import localise
from benchwatch_adapters.timestamps import PER_SECOND, find_zone, guess_unit
from benchwatch_bn.arrays import Floats

# Times of different kinds cannot be compared.
TimeKind = Literal["UTC times", "local dates", "elapsed times"]

DAY = 86_400
EPOCH_LIKE = 1e8  # three years of seconds: no test runs that long
_LATEST = 7e9  # in the year 2191
_EXCEL_1970 = 25_569
_SECONDS = {"min": 60.0, "h": 3600.0}
_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
_NOT_A_TIME = (
    "is not a time; if it is one, give its pattern as [log] time_format (or --time-format)"
)


class TimeReader:
    """Turns the cells of a time column into seconds: since 1970, or since the log's own zero."""

    def __init__(
        self, head: ColumnCells, whole: Iterable[ColumnCells], options: LogOptions
    ) -> None:
        """`whole` is read only as far as it takes to tell days from months."""
        self._zone = find_zone(options.time_zone) if options.time_zone else None
        self._dates: Callable[[ColumnCells], Dates] | None = None
        self.numeric = False
        self.unit: str | None = None  # of numbers, where it is known
        self.period: int | None = None  # after which times of day start again
        self.kind: TimeKind = "elapsed times"
        self._choose(head, whole, options)
        if self._dates:
            local = self._dates(head).local.all() and self._zone is None
            self.kind = "local dates" if local else "UTC times"

    def read(self, cells: ColumnCells, previous: float | None = np.nan) -> Floats:
        """`previous` is the time of the row before these; None if rows do not follow on."""
        if self._dates:
            seconds, local = self._dates(cells)
            _check(cells, seconds, earliest=0)
            if self._zone:
                return localise(cells, seconds, local.to_numpy(), self._zone, previous)
            mixed = local != (self.kind == "local dates")
            cells.refuse(mixed, "is among dates with and without an offset; set [log] time_zone")
        elif self.period:
            seconds = read_times_of_day(cells.text())
        else:
            seconds = _in_seconds(_numbers(cells), self.unit or "s")
        _check(cells, seconds, earliest=-EPOCH_LIKE)
        return seconds

    def _choose(self, head: ColumnCells, whole: Iterable[ColumnCells], options: LogOptions) -> None:
        if head.series.dtype in (pl.Datetime, pl.Date):
            self._dates = _typed_dates
            return
        first = head.text().drop_nulls().head(1)
        pattern = options.time_format
        if pattern and np.isfinite(seconds := read_formatted(first, pattern).seconds).any():
            self._dates = lambda cells: read_formatted(cells.text(), pattern)
            if seconds[0] < DAY:
                self.period = DAY if "%H" in pattern or "%I" in pattern else 3600
        elif head.series.dtype == pl.Duration:
            self.unit = "s"
        elif np.isfinite(read_times_of_day(first)).any():
            self.period = DAY if first[0].count(":") > 1 else 3600
        elif looks_dated(first):
            order = options.date_order or _find_order(whole)
            self._dates = lambda cells: read_dates(cells.text(), order)
        else:
            self._choose_unit(head, options)

    def _choose_unit(self, head: ColumnCells, options: LogOptions) -> None:
        numbers, self.numeric = _numbers(head), True
        head.refuse(~np.isfinite(numbers), _NOT_A_TIME)
        size = float(np.median(np.abs(numbers)))
        said = [
            known_unit(word) for word in (head.table.unit(head.name), *fold(head.name).split("_"))
        ]
        self.unit = next((unit for unit in said if unit in (*PER_SECOND, *_SECONDS)), None)
        if self.unit is None and options.time_unit != "excel" and size < 1e9:
            self.unit = options.time_unit
        if self.unit is None and size >= EPOCH_LIKE:
            self.unit = guess_unit(size)
            if options.time_unit in PER_SECOND and np.abs(numbers).min() < size / 2:
                self.unit = options.time_unit  # elapsed micro- or nanoseconds
        if self.unit is None and (options.time_unit == "excel" or _is_serial(head, numbers)):
            self._dates = _serial_dates
        elif _in_seconds(np.array([size]), self.unit or "s")[0] >= EPOCH_LIKE:
            self.kind = "UTC times"


def looks_dated(text: pl.Series) -> bool:
    """Whether the first of these cells is a date, in whichever order."""
    if (
        not text.head(1)
        .str.contains(r"\d.*[-/. 年].*[-/. 月].*\d|^(19|20)\d{6}([Tt _-].|\d{6}$)|^\pL{3}.* \d{4}")
        .any()
    ):
        return False
    return any(np.isfinite(read_dates(text.head(1), order).seconds).all() for order in _ORDERS)


def _find_order(whole: Iterable[ColumnCells]) -> DateOrder | None:
    """The one order of day and month that fits every row; None if the dates show it themselves."""
    orders, doubt = _ORDERS, None
    for cells in whole:
        read = partial(read_dates, cells.text())
        if doubt is None and np.isfinite(read(None).seconds).all():
            return None
        seconds = {order: read(order).seconds for order in orders}
        fits = {order: np.isfinite(times).sum() for order, times in seconds.items()}
        orders = tuple(order for order in orders if fits[order] == max(fits.values()))
        if len(orders) == 1:
            return orders[0]
        differs = np.abs(np.diff([seconds[order] for order in orders], axis=0)) > 0
        if doubt is None and differs.any():
            doubt = cells, int(np.argmax(differs.any(axis=0)))
    if doubt:
        hint = f"set [log] date_order (or --date-order) to {' or '.join(orders)}"
        raise doubt[0].error(doubt[1], f"can be read as more than one date; {hint}")
    return orders[0]


def _is_serial(head: ColumnCells, numbers: Floats) -> bool:
    """Whether these are a spreadsheet's days since 1900. Seconds since midnight are as large."""
    if not ((numbers > 30_000) & (numbers < 70_000)).all():
        return False
    if fold(head.name).startswith("dat"):
        return True
    if _are_whole(numbers * 1000, 1e-4) or np.ptp(numbers) > 0.05 * len(numbers):
        return False
    if not _are_whole(numbers * DAY, 0.05):
        hint = 'set [log] time_unit (or --time-unit) to "excel" or "s"'
        raise head.error(0, f"may be a spreadsheet's date or a count of seconds; {hint}")
    return True


def _are_whole(numbers: Floats, tolerance: float) -> bool:
    return bool((np.abs(numbers - np.rint(numbers)) < tolerance).all())


def _numbers(cells: ColumnCells) -> Floats:
    if cells.series.dtype == pl.Duration:
        return (cells.series.dt.total_microseconds() / 1e6).to_numpy()
    return read_numbers(cells).values


def _in_seconds(numbers: Floats, unit: str) -> Floats:
    per_second = {str(name): count for name, count in PER_SECOND.items()}
    with np.errstate(over="ignore"):
        return numbers * _SECONDS[unit] if unit in _SECONDS else numbers / per_second[unit]


def _serial_dates(cells: ColumnCells) -> Dates:
    """Serials are printed to a few decimals, which blurs the last milliseconds."""
    seconds = (np.clip(_numbers(cells), -1e9, 1e9) - _EXCEL_1970) * DAY
    whole = np.isfinite(seconds).all() and _are_whole(seconds, 0.05)
    return Dates(seconds.round(0 if whole else 3), pl.Series(np.ones(len(seconds), np.bool_)))


def _typed_dates(cells: ColumnCells) -> Dates:
    seconds = cells.series.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6
    local = getattr(cells.series.dtype, "time_zone", None) is None
    return Dates(seconds, pl.Series(np.full(len(seconds), local)))


def _check(cells: ColumnCells, seconds: Floats, earliest: float) -> None:
    cells.refuse(np.isnan(seconds), _NOT_A_TIME)
    cells.refuse((seconds < earliest) | (seconds > _LATEST), "is not a time between 1970 and 2190")
