"""What every format but plain JSON boils down to: named values at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from benchwatch_adapters.mqtt.topics import covers
from benchwatch_adapters.payloads.quality import QUALITY_KEYS, is_among, is_good, is_marked_bad
from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.rejections import PayloadError

# Channel; raw value; raw timestamp or None; seconds after that; which series it came from, if
# the source could match several.
RawSample = tuple[int, Any, Any, float, str | None]
Channels = Sequence[tuple[int, Source]]

MAX_BAD_PARTS = 2_000  # of one message, after which the rest is not read


class Point(msgspec.Struct, gc=False):
    fields: Mapping[str, Any] | None  # None says that every field is now unknown
    time: Any = None
    measurement: str | None = None  # for Sparkplug, the topic of the device's data
    tags: Mapping[str, Any] = {}
    offset: float = 0.0
    quality: int | None = None
    unit: str | None = None


Parsed = Iterator[Point | PayloadError]  # one bad part does not lose the others


class PointReader:
    """Picks the configured signals out of points."""

    def __init__(self, channels: Channels) -> None:
        self._by_field: dict[str, list[tuple[int, Source]]] = {}
        self._has_quality = channels[0][1].format in ("telegraf", "influx")
        self._last_series: dict[tuple[int, str], str | None] = {}  # by channel and field
        for channel, source in channels:
            self._by_field.setdefault(source.field or "", []).append((channel, source))

    def read(self, parsed: Parsed, errors: list[PayloadError]) -> list[RawSample]:
        samples: list[RawSample] = []
        for point in parsed:
            if isinstance(point, PayloadError):
                errors.append(point)
                if len(errors) > MAX_BAD_PARTS:
                    break
                continue
            fields = dict.fromkeys(self._by_field) if point.fields is None else point.fields
            series = f"{point.measurement} {point.tags}" if point.tags else point.measurement
            is_bad = self._has_quality and any(is_marked_bad(h, "") for h in (fields, point.tags))
            if is_bad and point.tags and fields.keys() <= {*QUALITY_KEYS, "DataType"}:
                # A bad OPC UA node may have no value, and then only its tags say which it is.
                lost = (field for (_, field), last in self._last_series.items() if last == series)
                fields = {**dict.fromkeys(lost), **fields}
            for field, raw in fields.items():
                for channel, source in self._by_field.get(field, ()):
                    if _selects(source, point):
                        self._last_series[channel, field] = series
                        value = raw if _is_good(source, point, fields, is_bad) else None
                        samples.append((channel, value, point.time, point.offset, series))
        return samples


def _selects(source: Source, point: Point) -> bool:
    if source.format == "sparkplug":
        return covers(source.data_topic, point.measurement or "")
    return source.measurement in (None, point.measurement) and all(
        key in point.tags and is_among(point.tags[key], [value])
        for key, value in source.match.items()
    )


def _is_good(source: Source, point: Point, fields: Mapping[str, Any], is_bad: bool) -> bool:
    if key := source.quality_field:
        return is_good(fields.get(key, point.tags.get(key)), source.good_quality)
    if is_bad and source.field not in QUALITY_KEYS:
        return False
    return point.quality is None or is_among(point.quality, source.good_quality or [192])
