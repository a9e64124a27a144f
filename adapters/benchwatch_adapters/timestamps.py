"""Timestamps as gateways send them, turned into Unix seconds."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from re import fullmatch
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from benchwatch_adapters.rejections import PayloadError, shown
from benchwatch_bn.errors import InputError

TimeUnit = Literal["s", "ms", "us", "ns"]
PER_SECOND: dict[TimeUnit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
LATEST = 1e11  # Unix seconds, in the year 5138


def guess_unit(epoch: float) -> TimeUnit:
    """The unit of an epoch time, from its size."""
    return "s" if epoch < 1e11 else "ms" if epoch < 1e14 else "us" if epoch < 1e17 else "ns"


def find_zone(name: str) -> tzinfo:
    """A zone from its IANA name or a fixed offset such as +02:00."""
    if name.upper() in ("UTC", "Z"):
        return UTC
    if offset := fullmatch(r"([+-])([01]\d):?([0-5]\d)", name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(span if offset[1] == "+" else -span)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = 'use a name such as "Europe/Berlin" or "UTC", or an offset such as "+02:00"'
        raise InputError(f"unknown time zone {name!r}; {hint}") from None


def parse_time(
    raw: object, unit: TimeUnit | None = None, zone: str | None = None, near: float = 0.0
) -> float:
    """Unix seconds from an epoch number or ISO 8601 text.

    In the hour that repeats when summer time ends, a local time is the one nearer to `near`.
    """
    if isinstance(raw, str):
        try:
            raw = float(raw)
        except ValueError:
            return _parse_iso(str(raw), zone, near)
    if isinstance(raw, int | float) and not isinstance(raw, bool):
        per_second = PER_SECOND[unit or guess_unit(raw)]
        if 0 <= raw < LATEST * per_second:
            return raw / per_second
    raise PayloadError("bad_time", f"{shown(raw)} is not a time")


def _parse_iso(text: str, zone: str | None, near: float) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise PayloadError("bad_time", f"{shown(text)} is not an ISO 8601 time") from None
    if moment.year <= 1970:
        raise PayloadError("bad_time", f"{shown(text)} is from a clock that was never set")
    if moment.tzinfo is not None:
        return moment.timestamp()
    if zone is None:
        raise PayloadError("bad_time", f"{shown(text)} has no UTC offset; set time_zone")
    folds = (moment.replace(tzinfo=find_zone(zone), fold=fold).timestamp() for fold in (0, 1))
    return min(folds, key=lambda time: abs(time - near))
