"""Bare values, and fields of JSON in any layout."""

from typing import Any

from benchwatch_adapters.payloads.documents import ABSENT, find
from benchwatch_adapters.payloads.errors import PayloadError, shown
from benchwatch_adapters.payloads.points import Channels, Sample, is_among
from benchwatch_adapters.payloads.source import Source

VALUE_KEY = "value"
TIME_KEYS = ("time", "timestamp", "ts")
MAX_ARRAY = 100_000


def read_fields(document: Any, channels: Channels, errors: list[PayloadError]) -> list[Sample]:
    """A list of objects is a batch, each read as if it had come alone."""
    samples: list[Sample] = []
    records = [document]
    if type(document) is list and document and type(document[0]) is dict:
        records += document
    for record in records:
        usual_time = _usual_time(record)
        for channel, source in channels:
            raw = _value(record, source, is_batch=record is document and len(records) > 1)
            if raw is ABSENT or (source.match and not _matches(record, source)):
                continue
            if source.quality_field and not _is_good(record, source):
                raw = None
            time = find(record, source.time_field) if source.time_field else usual_time
            if type(raw) is not list:
                samples.append((channel, raw, None if time is ABSENT else time, 0.0, None))
                continue
            try:
                step, start = _interval(record, source, raw), None if time is ABSENT else time
                samples += [(channel, each, start, at * step, None) for at, each in enumerate(raw)]
            except PayloadError as error:
                errors.append(error.about(channel))
    return samples


def _usual_time(record: Any) -> Any:
    if type(record) is dict:
        for key in TIME_KEYS:
            if key in record:
                return record[key]
    return None


def _value(record: Any, source: Source, is_batch: bool) -> Any:
    if source.field is not None:
        return find(record, source.field)
    if type(record) is dict:
        return record.get(VALUE_KEY, ABSENT)
    return ABSENT if is_batch else record


def _matches(record: Any, source: Source) -> bool:
    return all(is_among(find(record, path), [value]) for path, value in source.match.items())


def _is_good(record: Any, source: Source) -> bool:
    return is_among(find(record, source.quality_field or ""), source.good_quality)


def _interval(record: Any, source: Source, values: list[Any]) -> float:
    if len(values) > MAX_ARRAY:
        raise PayloadError("too_large", f"an array of more than {MAX_ARRAY} samples")
    if source.interval_field is None:
        if source.interval is None:
            raise PayloadError("bad_value", f"{shown(values)} is a list; set interval")
        return source.interval
    seconds = find(record, source.interval_field)
    if type(seconds) not in (int, float) or not 0 < seconds < 1e6:
        raise PayloadError("bad_time", f"{source.interval_field} is not a number of seconds")
    return float(seconds)
