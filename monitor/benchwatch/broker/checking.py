"""Trying a config on real messages, and saying what is wrong with each sensor."""

import time
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple, TypeVar

from benchwatch.broker.layouts import guess_sources
from benchwatch.broker.listening import Progress, collect
from benchwatch.broker.measuring import SourceSamples, measure
from benchwatch.config import Config, duration_text
from benchwatch_adapters.mqtt.client import Message, MqttClient
from benchwatch_adapters.mqtt.topics import covers
from benchwatch_adapters.payloads.decoder import Decoder, RejectedMessage
from benchwatch_adapters.payloads.json_fields import VALUE_KEY
from benchwatch_adapters.payloads.source import Source
from benchwatch_bn.errors import suggestion

_Topical = TypeVar("_Topical", Message, RejectedMessage)
_LOOK_AROUND = 3.0  # seconds spent on all topics, to find a misspelt one


class Finding(NamedTuple):
    name: str
    verdict: str  # ok, silent, unreadable, missing, mistimed or no topic
    rate: str
    last: str
    why: str = ""


async def check_live(config: Config, seconds: float, report: Progress) -> list[Finding]:
    decoder = Decoder(config.channels, config.clock)
    async with MqttClient(config.broker, readings=decoder.topics) as client:
        await client.require_connection()
        for request in decoder.requests(time.time()):
            client.send(*request)
        messages = await collect(client, seconds, report)
        refused, topics = set(client.health.refused_topics), {m.topic for m in messages}
        if not all(any(covers(wanted, topic) for topic in topics) for wanted in decoder.topics):
            client.resubscribe(["#"])
            around = await collect(client, min(seconds, _LOOK_AROUND), lambda _: None)
            topics |= {message.topic for message in around}
    return check_messages(config, messages, sorted(topics), refused)


def check_messages(
    config: Config,
    messages: Sequence[Message],
    topics: Sequence[str] = (),
    refused: Collection[str] = (),
) -> list[Finding]:
    """One finding for each sensor and label topic. `topics` are all that the broker carries."""
    sources, findings = config.channels, []
    heard, rejections = measure(sources, config.clock, messages)
    by_topic, faults = _by_topic(messages), _by_topic(rejections)
    lags = sorted(lag for each in heard if (lag := each.lag) == lag)
    names = [*config.sensors, *config.signalled_faults]
    for channel, (name, source, own) in enumerate(zip(names, sources, heard, strict=True)):
        wanted = [
            topic for topic in by_topic if source.topic and covers(source.subscription, topic)
        ]
        errors = [r for t in wanted for r in faults.get(t, ()) if r.channel in (None, channel)]
        if source.topic is None:
            verdict, why = "no topic", "it is read only from logs"
        elif not wanted:
            verdict, why = "silent", _why_silent(source, topics, refused)
        elif not own.values or any(error.channel == channel for error in errors):
            verdict, why = _why_unread(
                source, [m for t in wanted for m in by_topic[t]], errors, own
            )
        else:
            verdict, why = _judge(config, own, lags, is_label=channel >= len(config.sensors))
            why = why or (f"{len(errors)} of its messages: {errors[0].detail}" if errors else "")
        findings.append(Finding(name, verdict, own.rate_text(), own.last_text(source), why))
    return findings


def _by_topic(items: Sequence[_Topical]) -> dict[str, list[_Topical]]:
    groups: dict[str, list[_Topical]] = {}
    for item in items:
        groups.setdefault(item.topic, []).append(item)
    return groups


def _why_silent(source: Source, topics: Sequence[str], refused: Collection[str]) -> str:
    if any(covers(each, source.subscription) for each in refused):
        return f"the broker refused to subscribe to {source.subscription}"
    why = f"nothing came on {source.topic}"
    if any(covers(source.subscription, topic) for topic in topics):
        return f"{why} in time; listen for longer"
    if near := get_close_matches(source.topic or "", topics, 1, 0.75):
        return f"{why}; did you mean {near[0]!r}?"
    return f"{why}; it may be slow or off, or the broker's ACL may hide it"


def _why_unread(
    source: Source, messages: list[Message], errors: list[RejectedMessage], own: SourceSamples
) -> tuple[str, str]:
    if own.good and all(error.cause == "retained" for error in errors):
        return "ok", ""
    if all(message.retained for message in messages):
        return "silent", "only a retained message came, nothing live"
    guesses = [guess.keys for guess in guess_sources(messages)[0]]
    formats = {keys.get("format", "json") for keys in guesses}
    if formats and source.format not in formats and not own.values:
        return "unreadable", f'the messages look like format = "{min(formats)}"'
    if telling := [error for error in errors if error.cause not in ("missing_field", "retained")]:
        return "unreadable", min(telling, key=lambda error: error.channel is None).detail
    fields = [keys["field"] for keys in guesses if keys.get("field")]
    if source.field in fields:
        return (
            "unreadable",
            f"{source.field!r} comes, but not with this topic, measurement or match",
        )
    if not fields:
        return "unreadable", "the messages hold no fields; for a bare value, leave out field"
    wanted = source.field or VALUE_KEY
    return "unreadable", f"no field {wanted!r}; {suggestion(wanted, fields)}"


def _judge(
    config: Config, own: SourceSamples, lags: list[float], is_label: bool
) -> tuple[str, str]:
    if not own.good:
        return "missing", "each value is null, a sentinel or of bad quality"
    if config.clock == "arrival" or is_label:
        return "ok", ""
    if not lags:
        return "mistimed", 'no payload has a time; set time_field, or clock = "arrival"'
    if (apart := abs(own.lag - lags[len(lags) // 2])) > config.gap:
        return "mistimed", f"its clock is {duration_text(round(apart))} away from the others'"
    return "ok", ""
