"""Which sources listen to a topic, and the parser that their format needs."""

from collections.abc import Callable, Sequence
from functools import partial

from benchwatch_adapters.mqtt.messages import Message
from benchwatch_adapters.mqtt.topics import covers, has_wildcard
from benchwatch_adapters.payloads.documents import parse_json
from benchwatch_adapters.payloads.errors import PayloadError, shown
from benchwatch_adapters.payloads.gateways import parse_kepware, parse_senml, parse_telegraf
from benchwatch_adapters.payloads.influx import parse_influx
from benchwatch_adapters.payloads.json_fields import VALUE_KEY, read_fields
from benchwatch_adapters.payloads.points import Channels, Parsed, PointReader, Sample
from benchwatch_adapters.payloads.source import Format, Source
from benchwatch_adapters.payloads.sparkplug.topics import split_topic

Reader = Callable[[Message, list[PayloadError]], list[Sample]]

PARSERS: dict[Format, Callable[[bytes], Parsed]] = {
    "telegraf": parse_telegraf,
    "influx": parse_influx,
    "kepware": parse_kepware,
    "senml": parse_senml,
}
_MAX_TOPICS = 10_000


class Routes(dict[str, list[Reader]]):
    """The readers of each topic, worked out when it is first heard."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._listeners: dict[str, list[tuple[int, Source]]] = {}
        for channel, source in enumerate(sources):
            if source.topic:
                self._listeners.setdefault(source.subscription, []).append((channel, source))
        self._wildcards = list(filter(has_wildcard, self._listeners))
        self._host = None
        if any(source.format == "sparkplug" for source in sources):
            from benchwatch_adapters.payloads.sparkplug.host import SparkplugHost  # loads protobuf

            nodes = [split_topic(s.topic)[0] for s in sources if s.rebirth and s.topic]
            self._host = SparkplugHost(nodes)

    def __missing__(self, topic: str) -> list[Reader]:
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

    def _reader(self, kind: Format, channels: Channels) -> Reader:
        if kind == "json":
            # Where a topic is shared on purpose, a message for someone else is no error.
            shared = any(s.match or has_wildcard(s.topic or "") for _, s in channels)
            return partial(_read_json, channels, shared)
        points, host = PointReader(channels), self._host
        if host and kind == "sparkplug":
            return lambda message, errors: points.read(host.parse(message), errors)
        return lambda message, errors: points.read(PARSERS[kind](message.payload), errors)


def _read_json(
    channels: Channels, shared: bool, message: Message, errors: list[PayloadError]
) -> list[Sample]:
    document = parse_json(message.payload)
    samples = read_fields(document, channels, errors)
    if not (samples or errors or shared):
        wanted = channels[0][1].field or VALUE_KEY
        raise PayloadError("missing_field", f"no {wanted!r} in {shown(document)}")
    return samples
