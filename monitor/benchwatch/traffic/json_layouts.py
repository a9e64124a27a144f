"""Guessing the signals, times, qualities and units in JSON of no standard layout."""

from collections.abc import Iterator
from typing import Any

from benchwatch_adapters.payloads.documents import leaves
from benchwatch_adapters.payloads.errors import PayloadError
from benchwatch_adapters.payloads.json_fields import TIME_KEYS, VALUE_KEY
from benchwatch_adapters.timestamps import parse_time

Record = dict[str, Any]  # by path

_TIMES = (*TIME_KEYS, "t", "t0", "datetime", "date_time", "epoch", "time_ms", "timestamp_ms")
_INTERVALS = ("dt", "interval")
_QUALITIES = ("quality", "q")
_UNITS = ("unit", "units", "u")
_VALUES = (VALUE_KEY, "payload", "v", "val")
_IDENTIFIERS = ("topic", "name", "id", "tag", "tagname", "sensor", "device", "channel", "signal")
_GOOD = (True, 192, "good", "ok")  # 0 is good for some gateways and bad for others
_YEAR_2001 = 1e9


def json_guesses(documents: list[Any]) -> Iterator[tuple[dict[str, Any], Any]]:
    """The keys of a sensor, and an example of its value."""
    items = [item for each in documents for item in (each if _is_batch(each) else [each])]
    records = [dict(leaves(item)) for item in items if type(item) is dict]
    if 2 * len(records) < len(items):
        yield {}, next((item for item in items if item not in (None, "")), None)
        return
    identifiers, groups = _identifiers(records), dict[tuple[Any, ...], list[Record]]()
    for record in records:
        match = tuple((key, record[key]) for key in identifiers if _is_name(record.get(key)))
        groups.setdefault(match, []).append(record)
    for match, group in groups.items():
        examples = {path: v for record in group for path, v in record.items() if v is not None}
        for path, example in examples.items():
            if path not in identifiers and _is_signal(path, examples):
                keys = {"field": path, "match": dict(match), **_companions(path, examples, group)}
                yield keys, example


def _is_batch(document: Any) -> bool:
    return type(document) is list and bool(document) and type(document[0]) is dict


def _is_name(value: Any) -> bool:
    return type(value) in (str, int)


def _last_word(path: str) -> str:
    return path.rpartition(".")[2].lower()


def _identifiers(records: list[Record]) -> list[str]:
    """The keys that say which signal or device a record is about."""
    found = []
    for path in dict.fromkeys(path for record in records for path in record):
        word = _last_word(path).removesuffix("id").strip("_") or "id"
        names = [record[path] for record in records if _is_name(record.get(path))]
        if word not in _IDENTIFIERS or not names:
            continue
        names_a_value = type(names[0]) is str and any(_beside(path, r, _VALUES) for r in records)
        earlier, later = set(names[: len(names) // 2]), set(names[len(names) // 2 :])
        recurs = 2 * len(earlier & later) > len(later)  # unlike a message's own id
        if (names_a_value and (recurs or word != "id")) or (recurs and len(set(names)) > 1):
            found.append(path)
    return found


def _is_signal(path: str, examples: Record) -> bool:
    word, value = _last_word(path), examples[path]
    if word in _QUALITIES:
        return word == "q" and not _beside(path, examples, _VALUES)  # Q is also a flow
    if word in _INTERVALS:
        return not any(type(other) is list for other in examples.values())
    return not (word in ("time", "timestamp") or (word in _TIMES and _is_time(value)))


def _companions(path: str, examples: Record, group: list[Record]) -> dict[str, Any]:
    """The keys that other fields of the record call for."""
    keys: dict[str, Any] = {}
    times = {other: value for other, value in examples.items() if _is_time(value)}
    if (time := _beside(path, times, _TIMES) or _beside("", times, _TIMES)) not in TIME_KEYS:
        keys["time_field"] = time
    if type(examples[path]) is list:
        keys["interval_field"] = _beside(path, examples, _INTERVALS)
    if (quality := _beside(path, examples, _QUALITIES)) and not _is_signal(quality, examples):
        seen = [record.get(quality) for record in group]
        good = [v for v in seen if str(v).lower() in {str(word).lower() for word in _GOOD}]
        keys |= {"quality_field": quality, "good_quality": good[:1]}
    if _last_word(path) in _VALUES:
        keys["unit"] = examples.get(_beside(path, examples, _UNITS) or "")
    elif _last_word(path) == "temperature":  # Tasmota
        keys["unit"] = examples.get("TempUnit")
    return keys


def _beside(path: str, record: Record, words: tuple[str, ...]) -> str | None:
    """The path of a sibling that has one of these names."""
    parent = path[: path.rfind(".") + 1]
    spellings = (parent + each for w in words for each in (w, w.title(), w.upper()))
    return next((other for other in spellings if other in record and other != path), None)


def _is_time(value: Any) -> bool:
    try:
        return parse_time(value) > _YEAR_2001
    except PayloadError:
        return False
