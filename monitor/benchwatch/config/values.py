"""Names, durations and quantities, as the config, commands and messages spell them."""

import re

from benchwatch_bn.errors import InputError

MAX_NAME = 64
LONGEST = 1e12  # seconds
HEALTH_WORDS = {"healthy", "normal", "nominal", "ok", "good", "absent", "none", "no", "false"}
_NAME = re.compile(rf"[A-Za-z0-9_-]{{1,{MAX_NAME}}}")
_SECONDS = {"d": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, "ms": 1e-3}
_UNITS = _SECONDS | {"min": 60.0, "sec": 1.0, "": 1.0}
_PART = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]*)\s*")


def check_name(name: str, kind: str) -> None:
    """Names go into topics, metrics and column headers, so they are kept plain."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"the {kind} name {name[:80]!r} must be 1 to {MAX_NAME} letters, digits, _ or -"
        )


class Duration(float):
    """Seconds, written as a number or as text such as "100ms", "30m" or "1h30m"."""

    @classmethod
    def parse(cls, written: object) -> "Duration":
        seconds = written
        if isinstance(written, str):
            text = written.strip().lower()
            parts = _PART.findall(text) if len(text) < 64 and not _PART.sub("", text) else []
            if parts and all(unit in _UNITS and (unit or len(parts) == 1) for _, unit in parts):
                seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
        if (
            type(seconds) is not bool
            and isinstance(seconds, int | float)
            and 0 <= seconds < LONGEST
        ):
            return cls(seconds)
        raise InputError(f'{written!r} is not a duration such as "100ms", "30s", "5m" or "2h"')


def duration_text(seconds: float) -> str:
    """The shortest spelling that `Duration.parse` reads back."""
    for unit, size in _SECONDS.items():
        count = round(seconds / size, 9)
        if count >= 1 and count.is_integer():
            return f"{count:.0f}{unit}"
    return f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"


def decode_duration(kind: type, written: object) -> Duration:
    """msgspec's `dec_hook`."""
    if kind is not Duration:
        raise NotImplementedError(kind)
    return Duration.parse(written)


def quantity(value: float, unit: str = "", digits: int = 3, signed: bool = False) -> str:
    """Such as "2,400 rpm" or "+0.0125"."""
    sign = "+" if signed else ""
    is_whole = abs(value) >= 10 ** (digits - 1)
    return f"{value:{sign},{'.0f' if is_whole else f'.{digits}g'}} {unit}".rstrip()
