"""Dates and times of day as people and programs spell them."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from benchwatch_adapters.logs.options import DateOrder
from benchwatch_bn.arrays import Floats

_MONTHS = "jan|feb|mar mär|apr|may mai|jun|jul|aug|sep|oct okt|nov|dec dez"
_MONTH_OF = {
    name: str(at + 1) for at, same in enumerate(_MONTHS.split("|")) for name in same.split()
}
_PART = r"[0-9]{1,4}|\pL{3,9}"
_DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?<first>{_PART})(?<mark>[-/., 年])\s*(?<second>{_PART})[-/., 月]+(?<third>[0-9]{{1,4}})日?"
    r"(?:[t ,_:-]+(?<hour>[0-9]{1,2})[:.-](?<minute>[0-9]{2})(?:[:.-](?<whole>[0-9]{2})"
    r"(?:(?:[.,]|:(?<millis>[0-9]{3}))(?<part>[0-9]*))?)?\s*(?<half>[ap]m)?"
    r"\s*(?<zone>z|utc|gmt)?(?:(?<sign>[-+])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?)?)?$"
)
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _-]?(\d\d):?(\d\d):?(\d\d)"
_TIME_OF_DAY = (
    r"^(?:(?<days>[0-9]{1,4}) days? )?(?:(?<hour>[0-9]{1,5}):)?(?<minute>[0-9]{1,2})"
    r":(?<whole>[0-9]{2})(?:[.,](?<part>[0-9]+)|:(?<millis>[0-9]{3}))?\s*(?<half>[ap]m)?$"
)
_PLAIN = re.compile(
    r"(\d{1,2}|\d{4})([-/.])\d\d?\2(\d+)([ T])\d\d?:\d\d:\d\d(?:\.\d+)?(Z|[-+][\d:]+)?"
)


class Dates(NamedTuple):
    seconds: Floats  # since 1970: on the wall clock if `local`, else in UTC; NaN for no date
    local: pl.Series  # no offset is written


def read_dates(text: pl.Series, order: DateOrder | None) -> Dates:
    """`order` is needed only for dates that do not show it, such as 01/02/2024."""
    if len(text) and (pattern := _plain_pattern(text[0] or "", order)):
        dates = read_formatted(text, pattern)
        if (dates.seconds > 0).all():
            return dates
    tidy = _tidied(text).str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6")
    parts = tidy.str.extract_groups(_DATE).struct.unnest()
    offset = (_number("hours") * 3600 + _number("minutes") * 60) * _is("sign", "-", -1, 1)
    seconds = parts.select(_midnight(order) + _time_of_day(24) - offset).to_series()
    return Dates(seconds.to_numpy(), parts["zone"].is_null() & parts["sign"].is_null())


def _plain_pattern(example: str, order: DateOrder | None) -> str | None:
    """The strftime pattern of an all-digit date, which polars reads many times faster."""
    if not (parts := _PLAIN.fullmatch(example)):
        return None
    first, mark, third, space, offset = parts.groups()
    order = "ymd" if len(first) == 4 else order or ("dmy" if mark == "." else None)
    if order is None or 4 not in (len(first), len(third)):
        return None
    date = mark.join(f"%{code}" for code in order.replace("y", "Y"))
    return f"{date}{space}%H:%M:%S%.f{'%#z' if offset else ''}"


def read_formatted(text: pl.Series, pattern: str) -> Dates:
    """Dates in a strftime pattern. One without a date counts from midnight."""
    pattern = pattern.replace(".%f", "%.f")
    for codes, code, default in (("HIT", "%H", "0"), ("YyFDs", "%F", "1970-01-01")):
        if not any(f"%{known}" in pattern for known in codes) and "%s" not in pattern:
            pattern, text = f"{code} {pattern}", f"{default} " + text
    seconds = np.full(len(text), np.nan)
    with suppress(pl.exceptions.PolarsError):
        moments = text.str.to_datetime(pattern, time_unit="us", strict=False)
        seconds = moments.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6
    return Dates(seconds, pl.Series(np.full(len(text), "z" not in pattern)))


def read_times_of_day(text: pl.Series) -> Floats:
    """Seconds from `h:mm:ss`, or from `mm:ss.f`. Bare `09:30` could be either, and gives NaN."""
    parts = _tidied(text).str.extract_groups(_TIME_OF_DAY).struct.unnest()
    clear = pl.col("hour").is_not_null() | pl.col("part").is_not_null()
    seconds = pl.when(clear).then(_number("days") * 86_400 + _time_of_day(100_000))
    return parts.select(seconds).to_series().to_numpy()


def _tidied(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.to_lowercase()


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64).fill_null(0)


def _is(name: str, text: str, then: int, otherwise: int) -> pl.Expr:
    return pl.when(pl.col(name) == text).then(then).otherwise(otherwise)


def _time_of_day(hours_in_day: int) -> pl.Expr:
    hour, minute, whole = _number("hour"), _number("minute"), _number("whole")
    halved = pl.col("half").is_not_null()
    valid = (hour < pl.when(halved).then(13).otherwise(hours_in_day)) & (minute < 60) & (whole < 61)
    hour = pl.when(halved).then(hour % 12 + _is("half", "pm", 12, 0)).otherwise(hour)
    digits = pl.col("millis").fill_null("") + pl.col("part").fill_null("")
    part = ("0." + digits + "0").cast(pl.Float64)
    return pl.when(valid).then(hour * 3600 + minute * 60 + whole + part)


def _midnight(order: DateOrder | None) -> pl.Expr:
    """The date in seconds. Four digits first, a month's name or dots show the order themselves."""
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    shown = (
        pl.when(first.str.contains(r"^\d{4}$"))
        .then(pl.lit("ymd"))
        .when(first.str.contains(r"^\pL"))
        .then(pl.lit("mdy"))
        .when(second.str.contains(r"^\pL") & (third.str.len_chars() == 4))
        .then(pl.lit("dmy"))
    )
    customary = second.str.contains(r"^\pL") | (pl.col("mark") == ".")
    chosen = shown.otherwise(pl.lit(order) if order else pl.when(customary).then(pl.lit("dmy")))
    year = pl.when(chosen == "ymd").then(first).otherwise(third)
    month = pl.when(chosen == "mdy").then(first).otherwise(second)
    day = pl.when(chosen == "ymd").then(third).when(chosen == "mdy").then(second)
    day = day.when(chosen == "dmy").then(first)
    century = pl.when(year < "70").then(pl.lit("20")).otherwise(pl.lit("19"))
    year = pl.when(year.str.len_chars() == 2).then(century + year).otherwise(year)
    date = pl.format("{}-{}-{}", year, month.str.head(3).replace(_MONTH_OF), day)
    days = date.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    return pl.when(year.str.len_chars() == 4).then(days * 86_400.0)
