"""Which sources listen to a topic, and the parser that their format needs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from benchwatch_adapters.mqtt.messages import INTERRUPTION, Message
from benchwatch_adapters.mqtt.topics import covers, has_wildcard
from benchwatch_adapters.payloads.documents import parse_json
from benchwatch_adapters.payloads.gateways import parse_kepware, parse_senml, parse_telegraf
from benchwatch_adapters.payloads.influx import parse_influx
from benchwatch_adapters.payloads.json_fields import VALUE_KEY, FieldReader
from benchwatch_adapters.payloads.points import Channels, Parsed, PointReader, RawSample
from benchwatch_adapters.payloads.source import Format, Source
from benchwatch_adapters.payloads.sparkplug_topics import split_topic
from benchwatch_adapters.rejections import PayloadError, shown

if TYPE_CHECKING:
    from benchwatch_adapters.payloads.sparkplug.host import SparkplugHost

Reader = Callable[[Message, list[PayloadError]], list[RawSample]]

PARSERS: dict[Format, Callable[[bytes], Parsed]] = {
    "telegraf": parse_telegraf,
    "influx": parse_influx,
    "kepware": parse_kepware,
    "senml": parse_senml,
}
_MAX_TOPICS = 10_000


class Routes(dict[str, list[Reader]]):
    """The readers of each topic, worked out when it is first heard."""

    def __init__(self, sources: Sequence[Source], previous: "Routes | None" = None) -> None:
        self._listeners: dict[str, list[tuple[int, Source]]] = {}
        for channel, source in enumerate(sources):
            if source.topic:
                self._listeners.setdefault(source.subscription, []).append((channel, source))
        self._wildcards = list(filter(has_wildcard, self._listeners))
        self._host: SparkplugHost | None = None
        self._sparkplug: dict[int, Source] = {
            at: s for at, s in enumerate(sources) if s.topic and s.format == "sparkplug"
        }
        if own := list(self._sparkplug.values()):
            from benchwatch_adapters.payloads.sparkplug import host  # loads protobuf

            self._host = host.SparkplugHost([_node(s) for s in own if s.rebirth])
            if previous is not None and previous._host:
                changed = [_node(s) for s in own if s not in previous._sparkplug.values()]
                self._host.take_over(previous._host, list(map(_node, own)), changed)

    def __missing__(self, topic: str) -> list[Reader]:
        if topic == INTERRUPTION:
            return [self._interrupt]
        by_format: dict[Format, list[tuple[int, Source]]] = {}
        for wanted in dict.fromkeys([topic, *(f for f in self._wildcards if covers(f, topic))]):
            for channel, source in self._listeners.get(wanted, ()):
                by_format.setdefault(source.format, []).append((channel, source))
        readers = [self._reader(*group) for group in by_format.items()]
        if len(self) >= _MAX_TOPICS:
            self.clear()
        if len(topic) < 1000:
            self[topic] = readers
        return readers

    def requests(self, now: float) -> list[tuple[str, bytes]]:
        return list(self._host.requests(now)) if self._host else []

    def _interrupt(self, _: Message, __: list[PayloadError]) -> list[RawSample]:
        """A host that was away takes every metric as stale (Sparkplug 3.0, chapter 5)."""
        if self._host:
            self._host.interrupt()
        return [(channel, None, None, 0.0, None) for channel in self._sparkplug]

    def _reader(self, kind: Format, channels: Channels) -> Reader:
        if kind == "json":
            # Where a topic is shared on purpose, a message for someone else is no error.
            shared = any(s.match or has_wildcard(s.topic or "") for _, s in channels)
            wanted = None if shared else channels[0][1].field or VALUE_KEY
            return partial(_read_json, FieldReader(channels), wanted)
        points, host = PointReader(channels), self._host
        if host and kind == "sparkplug":
            return lambda message, errors: points.read(host.parse(message), errors)
        return lambda message, errors: points.read(PARSERS[kind](message.payload), errors)


def _node(source: Source) -> str:
    return split_topic(source.topic or "")[0]


def _read_json(
    fields: FieldReader, wanted: str | None, message: Message, errors: list[PayloadError]
) -> list[RawSample]:
    payload = message.payload
    document = parse_json(payload)
    may_be_marked = payload.find(b"tatus") >= 0 or payload.find(b"uality") >= 0
    samples = fields.read(document, may_be_marked, errors)
    if wanted and not (samples or errors):
        raise PayloadError("missing_field", f"no {wanted!r} in {shown(document)}")
    return samples
