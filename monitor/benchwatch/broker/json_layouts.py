"""Guessing the signals, times, qualities and units in JSON of no standard layout."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchwatch.broker.bookkeeping import bookkeeping, describes_a_value
from benchwatch.broker.json_records import (
    GOOD,
    UNITS,
    VALUES,
    Fields,
    identifiers,
    is_name,
    is_time_key,
    last_key,
    last_word,
    records_by_list,
)
from benchwatch_adapters.payloads.json_fields import TIME_KEYS
from benchwatch_adapters.payloads.quality import is_good
from benchwatch_adapters.rejections import PayloadError
from benchwatch_adapters.timestamps import parse_time

_INTERVALS = ("dt", "interval")
_ALWAYS_QUALITY = ("quality", "q", "qual", "qc")
_YEAR_2001 = 1e9


class Guess(NamedTuple):
    keys: dict[str, Any]  # of a sensor in the config
    example: Any
    within: str = ""  # the path of the list that holds its record, and a dot
    objection: str | None = None  # why it is no sensor


def json_guesses(documents: list[Any]) -> Iterator[Guess]:
    lists = records_by_list(documents)
    if 2 * len({seen.message for each in lists.values() for seen in each}) < len(documents):
        yield Guess({}, _example(next((d for d in documents if d not in (None, "")), None)))
        return
    names = {prefix: identifiers(records) for prefix, records in lists.items()}
    for prefix, records in lists.items():
        naming = [key for outer, keys in names.items() if prefix.startswith(outer) for key in keys]
        groups, heard = (
            defaultdict[tuple[Any, ...], Fields](Fields),
            defaultdict[str, list[Any]](list),
        )
        for seen in records:
            fields = seen.all_fields
            match = tuple((key, fields[key]) for key in naming if is_name(fields.get(key)))
            for path, value in fields.items():
                if value is not None:
                    groups[match][path] = value
                    heard[path].append(value)
        own = {path for seen in records for path in seen.fields}.difference(naming)
        is_unnamed = bool(prefix) and not names[prefix]
        for match, examples in groups.items():
            for path in filter(own.__contains__, examples):
                if _is_signal(path, examples):
                    keys = {
                        "field": path,
                        "match": dict(match),
                        **_companions(path, examples, heard),
                    }
                    objection = _objection(path, examples, None if is_unnamed else match)
                    yield Guess(keys, _example(examples[path]), prefix, objection)


def _example(value: Any) -> Any:
    return value[0] if type(value) is list and len(value) == 1 else value


def _is_signal(path: str, examples: Fields) -> bool:
    """Not a time, a quality or an interval of some other field."""
    word, value = last_word(path), examples[path]
    if word in GOOD and examples.beside(path, VALUES):
        return False
    if word in _INTERVALS:
        return not any(type(other) is list for other in examples.values())
    is_stamp = any(word in ("time", "timestamp") for word in path.lower().split(".")[-2:])
    return not (word == "quality" or is_stamp or (is_time_key(path) and _is_time(value)))


def _objection(path: str, examples: Fields, match: tuple[Any, ...] | None) -> str | None:
    if last_word(path) not in VALUES:
        is_aside = describes_a_value(last_key(path)) and examples.beside(path, VALUES)
        is_status = any(key in ("Status", "statusCode") for key in path.split(".")[-2:-1])
        return "metadata" if is_aside or is_status else None
    name = str(match[-1][1]) if match else ""
    return None if not name or name[-1].isdigit() else bookkeeping(name)


def _companions(path: str, examples: Fields, heard: dict[str, list[Any]]) -> dict[str, Any]:
    """The keys that other fields of the record call for."""
    keys: dict[str, Any] = {}
    times = [other for other, value in examples.items() if is_time_key(other) and _is_time(value)]
    if (time := _nearest(path, times)) not in TIME_KEYS:
        keys["time_field"] = time
    if type(examples[path]) is list:
        keys["interval_field"] = examples.beside(path, _INTERVALS)
    holder = _outermost_value(path, examples)
    for word in GOOD if last_word(holder) in VALUES else ("quality",):
        if quality := examples.beside(holder, (word,)):
            good = [v for v in heard[quality] if is_good(v, GOOD[word]) and type(v) is not dict]
            # A key that comes only with trouble would leave every good value without a quality.
            is_constant = len(heard[quality]) >= len(heard[path])
            if (good and is_constant) or word in _ALWAYS_QUALITY:
                keys |= {"quality_field": quality, "good_quality": good[:1]}
                break
    if last_word(holder) in VALUES:
        keys["unit"] = examples.get(examples.beside(holder, UNITS) or "")
    elif last_word(path) == "temperature":  # Tasmota
        keys["unit"] = examples.get("TempUnit")
    return keys


def _outermost_value(path: str, examples: Fields) -> str:
    """In `value.doubleValue` or `Value.Body`, the quality stands beside the outer key."""
    outer = path.rpartition(".")[0]
    is_wrapped = last_word(outer) == "value" and not examples.beside(path, tuple(GOOD))
    return outer if is_wrapped else path


def _nearest(path: str, others: list[str]) -> str | None:
    """The one in the innermost object round `path`. A source's time is better than a server's."""

    def holder(other: str) -> str:
        keys = other.split(".")[:-1]
        return "".join(f"{key}." for key in keys if not is_time_key(key))

    around = [other for other in others if path.startswith(holder(other))]
    return max(around, key=lambda o: (len(holder(o)), "source" in o.lower(), -len(o)), default=None)


def _is_time(value: Any) -> bool:
    """A local time counts too, though it cannot be read until `time_zone` is set."""
    try:
        return parse_time(value, zone="UTC") > _YEAR_2001
    except PayloadError:
        return False
