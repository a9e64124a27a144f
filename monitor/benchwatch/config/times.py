"""Times as people read and write them. One zone serves a bench's logs, commands and replies."""

from datetime import datetime, tzinfo

from benchwatch.config.schema import Config
from benchwatch_adapters.timestamps import LATEST, find_zone, parse_time
from benchwatch_bn.errors import InputError


def machine_zone() -> str | None:
    """Its name, or its present offset if it has no name. None for UTC."""
    now = datetime.now().astimezone()
    if all(not datetime(now.year, month, 1).astimezone().utcoffset() for month in (1, 7)):
        return None
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or f"{now:%z}"
    except LookupError:
        return f"{now:%z}"


def parse_moment(written: float | str, config: Config) -> float:
    """Unix time, or ISO 8601, which is in the bench's zone if it has no offset."""
    name = config.log.time_zone or "UTC"
    first, second = (parse_time(written, zone=name, near=near) for near in (0.0, 10 * LATEST))
    if first != second:
        raise InputError(f"the clocks of {name} skip or repeat {written}; add its offset")
    if first >= LATEST:
        raise InputError(f"{written} is too far in the future")
    return first


def moment_text(seconds: float | None, config: Config) -> str:
    if seconds is None:
        return ""
    return datetime.fromtimestamp(seconds, zone_of(config)).isoformat(timespec="seconds")


def zone_of(config: Config) -> tzinfo:
    return find_zone(config.log.time_zone or "UTC")
