"""The `[log]` table of a config: what a log cannot say for itself."""

from typing import Literal
from zoneinfo import ZoneInfo

import msgspec


class LogOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each key is found from the file when left out; a file that is ambiguous names the key."""

    time_column: str | None = None  # "" when the rows are simply one step apart
    time_unit: Literal["s", "ms", "us", "ns", "min", "h", "excel"] | None = None
    time_format: str | None = None  # strftime codes
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    time_zone: str = "UTC"  # of dates written without an offset
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    missing: tuple[str, ...] = ()  # further spellings of "no reading"
    healthy: tuple[str, ...] = ()  # further spellings of the healthy label
    name_column: str | None = None  # with value_column: a log with one row per reading
    value_column: str | None = None

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.time_zone)
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f"time_zone {self.time_zone!r} is not a zone such as 'UTC' or 'Europe/Berlin'"
            ) from None
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(
                f"encoding {self.encoding!r} is not one such as 'utf-8', 'utf-16' or 'cp1252'"
            ) from None
        if (self.name_column is None) != (self.value_column is None):
            raise ValueError("name_column and value_column go together")
