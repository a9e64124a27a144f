"""The rules for topic filters."""

from collections.abc import Iterable

from benchwatch_bn.errors import InputError


def has_wildcard(topic: str) -> bool:
    return "+" in topic or "#" in topic


def check_filter(topic: str) -> None:
    """Refuse a filter for which a broker would drop the connection."""
    if not topic or len(topic.encode()) > 65535 or not topic.isprintable():
        raise InputError(f"topic {topic!r} must be printable text of 1 to 65535 bytes")
    if topic.startswith(("$share/", "$queue/")):
        why = "which would deal the readings out among several readers"
        plain = topic.split("/", 2 if topic.startswith("$share/") else 1)[-1]
        raise InputError(f"topic {topic!r} is a shared subscription, {why}; use {plain!r}")
    *inner, last = topic.split("/")
    if any(has_wildcard(level) and level != "+" for level in inner) or (
        has_wildcard(last) and len(last) > 1
    ):
        raise InputError(f"topic {topic!r}: + must be a whole level, and # the whole last level")


def covers(wide: str, narrow: str) -> bool:
    """Whether the filter `wide` matches the topic `narrow`, or all that it does as a filter."""
    if narrow.startswith("$") and wide[0] in "+#":
        return False
    levels, others = wide.split("/"), narrow.split("/")
    if levels[-1] == "#":
        levels.pop()
        others = others[: len(levels)]
    return len(levels) == len(others) and all(
        level == other or (level == "+" and other != "#")
        for level, other in zip(levels, others, strict=True)
    )


def widest(filters: Iterable[str]) -> list[str]:
    """Those that no other covers: a broker may send one copy for each filter that matches."""
    distinct = list(dict.fromkeys(filters))
    wild = list(filter(has_wildcard, distinct))
    return [f for f in distinct if not any(other != f and covers(other, f) for other in wild)]
