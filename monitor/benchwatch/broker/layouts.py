"""Guessing, from the messages of one topic, the sources that would read them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from benchwatch.broker.json_layouts import Guess, json_guesses
from benchwatch_adapters.mqtt.messages import Message
from benchwatch_adapters.payloads.documents import parse_json
from benchwatch_adapters.payloads.influx import parse_influx
from benchwatch_adapters.payloads.points import Point
from benchwatch_adapters.payloads.routes import PARSERS
from benchwatch_adapters.payloads.source import Format
from benchwatch_adapters.payloads.sparkplug.host import SparkplugHost
from benchwatch_adapters.payloads.sparkplug_topics import NAMESPACE
from benchwatch_adapters.rejections import PayloadError

_LOOKED_AT = 300  # messages of one topic
_SPARKPLUG_OWN = ("bdSeq", "Node Control/", "Device Control/", "Properties/", "Node Info/")


def guess_sources(messages: Sequence[Message]) -> tuple[list[Guess], dict[str, str]]:
    """The guesses, and what was wrong with the messages of each topic that had a fault."""
    by_topic, problems = defaultdict[str, list[Message]](list), dict[str, str]()
    host, points = SparkplugHost([]), defaultdict[str, list[Point]](list)
    for message in messages:
        if not message.topic.startswith(f"{NAMESPACE}/"):
            by_topic[message.topic].append(message)
            continue
        for point in _points(host.parse(message), message.topic, problems):
            points[point.measurement or ""].append(point)
    guesses = [
        guess
        for topic, heard in points.items()
        for guess in _point_guesses(topic, "sparkplug", heard)
        if not guess.keys["field"].startswith(_SPARKPLUG_OWN)
    ]
    for topic, heard_there in by_topic.items():
        guesses += _topic_guesses(topic, [m.payload for m in heard_there[:_LOOKED_AT]], problems)
    return guesses, problems


def _topic_guesses(topic: str, payloads: list[bytes], problems: dict[str, str]) -> Iterator[Guess]:
    documents = []
    for payload in payloads:
        try:
            documents.append((parse_json(payload), payload))
        except PayloadError as error:
            problems[topic] = str(error)
    if not documents:
        return
    kind = Counter(_format(*document) for document in documents).most_common(1)[0][0]
    if kind == "json":
        for guess in json_guesses([document for document, _ in documents]):
            yield guess._replace(keys={"topic": topic} | guess.keys)
    else:
        parsed = (p for raw in payloads for p in _points(PARSERS[kind](raw), topic, problems))
        yield from _point_guesses(topic, kind, list(parsed))


def _format(document: Any, payload: bytes) -> Format:
    match document:
        case {"name": str(), "fields": dict()} | {"metrics": [{"fields": dict()}, *_]}:
            return "telegraf"
        case {"values": [{"id": str(), "v": _}, *_]}:
            return "kepware"
        case [{"bn": str()} | {"bt": _} | {"n": str(), "v": _} | {"n": str(), "vb": _}, *_]:
            return "senml"
        case str() if isinstance(next(parse_influx(payload), None), Point):
            return "influx"
    return "json"


def _points(parsed: Iterator[Any], topic: str, problems: dict[str, str]) -> Iterator[Point]:
    try:
        for item in parsed:
            if isinstance(item, PayloadError):
                problems[topic] = str(item)
            else:
                yield item
    except PayloadError as error:
        problems[topic] = str(error)


def _point_guesses(topic: str, kind: Format, points: list[Point]) -> Iterator[Guess]:
    """One for each field of each series. Only the tags that tell series apart are matched."""
    series: dict[tuple[str | None, str], dict[str, tuple[Point, Any]]] = defaultdict(dict)
    for point in points:
        for field, value in (point.fields or {}).items():
            known = series[point.measurement, field]
            if known.get(tags := repr(point.tags), (None, None))[1] is None:
                known[tags] = point, value
    for (measurement, field), known in series.items():
        every = [point.tags for point, _ in known.values()]
        telling = {k for tags in every for k, v in tags.items() if every[0].get(k) != v}
        for point, value in known.values():
            keys = {"topic": topic, "format": kind, "field": field, "unit": point.unit}
            if kind == "sparkplug":
                yield Guess(keys | {"send_on_change": True}, value)
                continue
            match = {key: tag for key, tag in point.tags.items() if key in telling}
            yield Guess(keys | {"measurement": measurement, "match": match}, value)
