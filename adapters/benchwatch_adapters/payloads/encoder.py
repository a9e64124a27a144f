"""Readings in, messages out: the decoder's inverse, for sending a log or a simulation."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from benchwatch_adapters.payloads.gateways import SENML_ABSOLUTE
from benchwatch_adapters.payloads.influx import influx_line
from benchwatch_adapters.payloads.json_fields import TIME_KEYS, VALUE_KEY
from benchwatch_adapters.payloads.points import Point
from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.readings import Readings
from benchwatch_adapters.timestamps import PER_SECOND, TimeUnit, guess_unit
from benchwatch_bn.errors import InputError

STAND_IN = "benchwatch"  # for a wildcard, or for a measurement that the config leaves open

Values = list[tuple[Source, Any]]


class Encoder:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = list(sources)
        self._layouts = [_layout(source) for source in sources]
        self._edge = None
        if any(source.format == "sparkplug" for source in sources):
            from benchwatch_adapters.payloads.sparkplug.edge import EdgeNodes  # loads protobuf

            self._edge = EdgeNodes()

    def encode(self, readings: Readings) -> Iterator[tuple[float, str, bytes]]:
        """Time, topic and payload. Readings of one instant share a message where they can."""
        rows = zip(*(column.tolist() for column in readings), strict=True)
        for time, samples in groupby(rows, itemgetter(0)):
            messages: dict[tuple[str, str], dict[int, float]] = {}
            for _, channel, value in samples:
                if layout := self._layouts[channel]:
                    if channel in messages.get(layout, ()):
                        yield from self._messages(time, messages)
                        messages = {}
                    messages.setdefault(layout, {})[channel] = value
            yield from self._messages(time, messages)

    def _messages(
        self, time: float, messages: dict[tuple[str, str], dict[int, float]]
    ) -> Iterator[tuple[float, str, bytes]]:
        for (topic, _), by_channel in messages.items():
            values = [(s := self._sources[at], _raw(s, value)) for at, value in by_channel.items()]
            first = values[0][0]
            if self._edge and first.format == "sparkplug":
                stamp = int(_stamp(time, first, "ms"))
                yield time, topic, self._edge.payload(topic, stamp, values)
            elif first.format == "influx":
                point = Point(_fields(values), _stamp(time, first, "ns"))
                point.measurement, point.tags = first.measurement or STAND_IN, _tags(first)
                yield time, topic, influx_line(point).encode()
            else:
                yield time, topic, msgspec.json.encode(_WRITERS[first.format](time, values))


def _layout(source: Source) -> tuple[str, str] | None:
    """The topic, and all else that sources must have in common to share a message."""
    if source.topic is None:
        return None
    topic = source.data_topic.replace("+", STAND_IN).replace("#", STAND_IN)
    timing = source.time_field, source.time_unit
    return topic, repr((source.format, source.measurement, source.match, timing))


def _raw(source: Source, value: float) -> float | str | None:
    if value != value:
        return None
    return source.states[int(value)] if source.states else (value - source.offset) / source.scale


def _stamp(time: float, source: Source, usual: TimeUnit = "s") -> float:
    unit = source.epoch_unit or usual
    stamp = time if unit == "s" else round(time * 1e6) * PER_SECOND[unit] // 10**6
    if source.format == "influx":
        stamp = round(stamp)
    guessed_wrong = not source.epoch_unit and guess_unit(stamp) != unit
    if time < 0 or guessed_wrong or (source.format == "senml" and time < SENML_ABSOLUTE):
        raise InputError(
            f"a {source.format} payload cannot hold the time {time:g}; it needs a date"
        )
    return stamp


def _fields(values: Values) -> dict[str, Any]:
    fields = {source.field or VALUE_KEY: raw for source, raw in values}
    return {s.quality_field: s.good_quality[0] for s, _ in values if s.quality_field} | fields


def _tags(source: Source) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else str(value).lower().removesuffix(".0")
        for key, value in source.match.items()
    }


def _json(time: float, values: Values) -> Any:
    """Paths are written as plain keys, dots and all, which the decoder tries first."""
    source, fields = values[0][0], _fields(values)
    return {source.time_field or TIME_KEYS[0]: _stamp(time, source), **source.match, **fields}


def _telegraf(time: float, values: Values) -> Any:
    source = values[0][0]
    head = {"name": source.measurement or STAND_IN, "tags": _tags(source)}
    return {**head, "fields": _fields(values), "timestamp": _stamp(time, source)}


def _kepware(time: float, values: Values) -> Any:
    tags = [{"id": s.field, "v": v, "q": v is not None, "t": _stamp(time, s)} for s, v in values]
    return {"values": tags}


def _senml(time: float, values: Values) -> Any:
    return [
        {"n": source.field, "t": _stamp(time, source), "vs" if source.states else "v": raw}
        for source, raw in values
    ]


_WRITERS = {"json": _json, "telegraf": _telegraf, "kepware": _kepware, "senml": _senml}
