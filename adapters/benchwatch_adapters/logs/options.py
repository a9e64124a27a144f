"""The `[log]` table of a config: what a log cannot say for itself."""

from typing import Literal

import msgspec

from benchwatch_adapters.timestamps import TimeUnit, find_zone
from benchwatch_bn.errors import InputError

LogTimeUnit = TimeUnit | Literal["min", "h", "excel"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]


class LogOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each key is found from the file when left out; a file that is ambiguous names the key."""

    time_column: str | None = None  # "" when the rows are simply one step apart
    time_unit: LogTimeUnit | None = None
    time_format: str | None = None  # strftime codes
    date_order: DateOrder | None = None
    time_zone: str | None = None  # of dates written without an offset
    decimal: DecimalMark | None = None
    encoding: str = "utf-8"
    missing: tuple[str, ...] = ()  # further spellings of "no reading"
    healthy: tuple[str, ...] = ()  # the labels that mean healthy, in place of the usual words
    name_column: str | None = None  # with value_column: a log with one row per reading
    value_column: str | None = None

    def __post_init__(self) -> None:
        if self.time_zone is not None:
            find_zone(self.time_zone)
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(
                f"encoding {self.encoding!r} is not one such as 'utf-8', 'utf-16' or 'cp1252'"
            ) from None
        if (self.name_column is None) != (self.value_column is None):
            raise InputError("name_column and value_column go together")
