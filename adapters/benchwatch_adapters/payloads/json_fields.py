"""Bare values, and fields of JSON in any layout."""

from typing import Any, NamedTuple

from benchwatch_adapters.payloads import quality
from benchwatch_adapters.payloads.documents import ABSENT, find
from benchwatch_adapters.payloads.points import Channels, RawSample
from benchwatch_adapters.payloads.records import JsonRecord, is_name_key, key_words
from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.rejections import PayloadError, shown

VALUE_KEY = "value"
TIME_KEYS = ("time", "timestamp", "ts")
MAX_ARRAY = 100_000


class _Field(NamedTuple):
    """The sources that read one path, by the values that their `match` asks of `keys`."""

    path: str | None
    keys: tuple[str, ...]
    channels: dict[tuple[str, ...], list[tuple[int, Source]]]


class FieldReader:
    """Reads the document, and each object in its lists as if that had come alone."""

    def __init__(self, channels: Channels) -> None:
        fields: dict[tuple[str | None, tuple[str, ...]], _Field] = {}
        for channel, source in channels:
            key = source.field, tuple(source.match)
            wanted = tuple(map(quality.spelling, source.match.values()))
            field = fields.setdefault(key, _Field(*key, {}))
            field.channels.setdefault(wanted, []).append((channel, source))
        self._fields = list(fields.values())
        # The usual case, worth a short cut: each source is one number at the document's top.
        is_plain = not any(s.match or s.quality_field or s.time_field for _, s in channels)
        self._keys = [(at, s.field or VALUE_KEY) for at, s in channels] if is_plain else []

    def read(
        self, document: Any, may_be_marked: bool, errors: list[PayloadError]
    ) -> list[RawSample]:
        """`may_be_marked` is false if the document has no word of a quality or a status."""
        samples: list[RawSample] = []
        if self._keys and type(document) is dict and not may_be_marked:
            time = _own_time(document)
            for channel, key in self._keys:
                if type(raw := document.get(key)) not in (float, int):
                    break
                samples.append((channel, raw, time, 0.0, None))
            else:
                return samples
            samples.clear()
        top, unread = JsonRecord(document), []
        for field in self._fields:
            if not _read(top, field, may_be_marked, samples, errors):
                unread.append(field)
        if unread and type(document) in (dict, list):
            records = list(top.inner())
            for field in unread:
                samples += _read_records(records, field, may_be_marked, errors)
        return samples


def _read_records(
    records: list[JsonRecord], field: _Field, may_be_marked: bool, errors: list[PayloadError]
) -> list[RawSample]:
    samples: list[RawSample] = []
    unchosen: dict[int, list[JsonRecord]] = {}  # by channel; those that no `match` picked
    for record in records:
        is_chosen = any(record.own(key) is not ABSENT for key in field.keys)
        if is_chosen or (field.path or "").startswith(record.prefix):
            first = len(samples)
            if _read(record, field, may_be_marked, samples, errors) and record.prefix:
                for channel in () if is_chosen else {sample[0] for sample in samples[first:]}:
                    unchosen.setdefault(channel, []).append(record)
    for channel, found in unchosen.items():
        times = {repr(sample[2]) for sample in samples if sample[0] == channel}
        if len(found) > 1 and not _are_one_signal(found, len(times)):
            problem = f"{len(found)} records hold {field.path!r}; choose one with match"
            errors.append(PayloadError("ambiguous_topic", problem).about(channel))
            samples = [sample for sample in samples if sample[0] != channel]
    return samples


def _are_one_signal(records: list[JsonRecord], distinct_stamps: int) -> bool:
    """Samples of one signal have one name, and each a time of its own."""
    names, times = set(), set()
    for record in records:
        names.add(repr([value for key, value in record.node.items() if is_name_key(key)]))
        times.add(repr([value for key, value in record.node.items() if _is_time_key(key)]))
    return len(names) == 1 and max(len(times), distinct_stamps) == len(records)


def _is_time_key(key: str) -> bool:
    return not {*TIME_KEYS, "t", "date", "datetime"}.isdisjoint(key_words(key))


def _read(
    record: JsonRecord,
    field: _Field,
    may_be_marked: bool,
    samples: list[RawSample],
    errors: list[PayloadError],
) -> bool:
    """Add the samples that this record has of the field, and say whether it has any."""
    raw, path = _value(record, field.path), field.path or VALUE_KEY
    is_bad = may_be_marked and _is_marked_bad(record, path, has_value=raw is not ABSENT)
    if raw is ABSENT and not is_bad:
        return False
    found = tuple([quality.spelling(record.get(key)) for key in field.keys]) if field.keys else ()
    channels = field.channels.get(found, ())
    for channel, source in channels:
        is_usable = _is_good(record, source, is_bad) if source.quality_field else not is_bad
        value = raw if is_usable and raw is not ABSENT else None
        time = record.get(source.time_field) if source.time_field else _usual_time(record)
        time = None if time is ABSENT else time
        if type(value) is not list:
            samples.append((channel, value, time, 0.0, None))
            continue
        try:
            step = _interval(record, source, value)
            samples += [(channel, each, time, at * step, None) for at, each in enumerate(value)]
        except PayloadError as error:
            errors.append(error.about(channel))
    return bool(channels)


def _own_time(node: dict[str, Any]) -> Any:
    for key in TIME_KEYS:
        if key in node:
            return node[key]
    return None


def _usual_time(record: JsonRecord) -> Any:
    time = _own_time(record.node) if type(record.node) is dict else None
    return _usual_time(record.parent) if time is None and record.parent else time


def _value(record: JsonRecord, path: str | None) -> Any:
    node = record.node
    if path is not None:
        return record.own(path)
    if type(node) is dict:
        return node.get(VALUE_KEY, ABSENT)
    return ABSENT if type(node) is list and node and type(node[0]) is dict else node


def _is_good(record: JsonRecord, source: Source, is_marked_bad: bool) -> bool:
    found = record.get(path := source.quality_field or "")
    if quality.is_omitted_status(found, path):
        return not is_marked_bad
    return quality.is_good(found, source.good_quality)


def _is_marked_bad(record: JsonRecord, path: str, has_value: bool) -> bool:
    """By any object on the way to the value. A bad value may itself be left out."""
    keys = path.removeprefix(record.prefix).split(".")
    for at, key in enumerate(keys):
        if has_value or all(rest.lower() in quality.VALUE_WORDS for rest in keys[at:]):
            holder = find(record.node, ".".join(keys[:at])) if at else record.node
            if type(holder) is dict and quality.is_marked_bad(holder, key):
                return True
    outer = record.parent if has_value and record.prefix else None
    return outer is not None and _is_marked_bad(outer, record.prefix[:-1], True)


def _interval(record: JsonRecord, source: Source, values: list[Any]) -> float:
    if len(values) > MAX_ARRAY:
        raise PayloadError("too_large", f"an array of more than {MAX_ARRAY} samples")
    if source.interval_field is None:
        if source.interval is None and len(values) != 1:
            raise PayloadError("bad_value", f"{shown(values)} is a list; set interval")
        return source.interval or 0.0
    seconds = record.get(source.interval_field)
    if type(seconds) not in (int, float) or not 0 < seconds < 1e6:
        raise PayloadError("bad_time", f"{source.interval_field} is not a number of seconds")
    return float(seconds)
