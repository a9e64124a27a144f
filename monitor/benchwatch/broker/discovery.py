"""Listening to a broker, and drafting a sensor for each signal heard."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite, log
from statistics import median_low
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from benchwatch.broker.bookkeeping import bookkeeping
from benchwatch.broker.json_layouts import Guess
from benchwatch.broker.layouts import guess_sources
from benchwatch.broker.listening import Progress, collect
from benchwatch.broker.measuring import SourceSamples, measure
from benchwatch.broker.naming import own_name, sensor_names
from benchwatch.config import duration_text
from benchwatch.config.checks import MAX_SENSORS
from benchwatch.config.drafts import TomlTable, render_config
from benchwatch.config.schema import SensorConfig
from benchwatch.logs.counters import ColumnMotion
from benchwatch_adapters.mqtt.client import Message, MqttClient
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.mqtt.topics import check_filter
from benchwatch_adapters.payloads.records import key_words
from benchwatch_adapters.payloads.source import SWITCH_WORDS
from benchwatch_adapters.payloads.sparkplug.host import SparkplugHost
from benchwatch_adapters.payloads.sparkplug_topics import NAMESPACE
from benchwatch_adapters.rejections import PayloadError, shown
from benchwatch_bn.errors import InputError

OWN_TOPICS = "benchwatch/"
_STEPS = (0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 30, 60)
_SKIPPED_SHOWN = 20


class Signal(NamedTuple):
    name: str
    keys: dict[str, Any]
    rate: str
    example: str

    @property
    def note(self) -> str:
        return f"Heard: {self.rate}, last {self.example}."


@dataclass
class Discovery:
    signals: list[Signal]
    step: float
    clock: Literal["arrival", "data"]
    skipped: dict[str, str]  # why, by topic and field

    def rows(self) -> list[tuple[str, ...]]:
        return [
            (name, keys["topic"], keys.get("format", "json"), keys.get("field", "-"), rate, example)
            for name, keys, rate, example in self.signals
        ]

    def config_text(self, bench: str, broker: Mapping[str, object]) -> str:
        top = {"bench": bench, "step": duration_text(self.step), "clock": self.clock}
        heading = TomlTable((), top, "Drafted by `benchwatch init` from a broker's traffic.")
        sensors = [TomlTable(("sensors", each.name), each.keys, each.note) for each in self.signals]
        return render_config([heading, TomlTable(("broker",), broker), *sensors])


def discover(
    settings: BrokerSettings,
    topic: str = "#",
    seconds: float = 10.0,
    progress: Progress = lambda _: None,
    rebirth: bool = False,
) -> Discovery:
    """With `rebirth`, Sparkplug nodes are asked to name their metrics, now and by the daemon."""
    check_filter(topic)
    messages = asyncio.run(_listen(settings, topic, seconds, progress, rebirth))
    if not messages:
        hint = "listen for longer, or check the topic and what the broker's ACL lets this user read"
        raise InputError(f"heard nothing on {topic} in {seconds:g} s; {hint}")
    return draft(messages, rebirth)


async def _listen(
    settings: BrokerSettings, topic: str, seconds: float, progress: Progress, rebirth: bool
) -> list[Message]:
    host = SparkplugHost(["+/+"] if rebirth else [])
    async with MqttClient(settings, readings=[topic]) as client:

        def ask_for_births(batch: list[Message]) -> None:
            for message in batch if rebirth else ():
                with suppress(PayloadError):
                    list(host.parse(message))
            for request in host.requests(time.time()):
                client.send(*request)

        messages = await collect(client, seconds, progress, ask_for_births)
        if client.health.refused_topics:
            raise InputError(f"the broker refused to subscribe to {topic}; try another --topic")
    return [message for message in messages if not message.topic.startswith(OWN_TOPICS)]


def draft(messages: Sequence[Message], rebirth: bool = False) -> Discovery:
    """Each guess is tried on the messages, and kept only if it gave live readings."""
    live = [m for m in messages if not m.retained or m.topic.startswith(f"{NAMESPACE}/")]
    guesses, skipped = guess_sources(live)
    for topic in dict.fromkeys(m.topic for m in messages).keys() - {m.topic for m in live}:
        skipped[topic] = "only a retained message, nothing live"
    tried = _sensors(guesses, skipped, rebirth)
    heard, rejections = measure([sensor for sensor, _ in tried], "arrival", live)
    kept = []
    causes = {rejection.channel: rejection.detail for rejection in rejections}
    for channel, ((sensor, guess), each) in enumerate(zip(tried, heard, strict=True)):
        if not each.good:
            nothing = f"gave no reading of good quality, as in {shown(guess.example)}"
            skipped[_place(guess)] = causes.get(channel, nothing)
        elif _is_counter(sensor, guess, each):
            skipped[_place(guess)] = "a counter or a clock, which never returns to a healthy value"
        else:
            kept.append((sensor, guess, each))
    if not kept:
        raise InputError("\n".join(["heard no readings", *skipped_lines(skipped)]))
    sensors, heard = [sensor for sensor, _, _ in kept], [each for _, _, each in kept]
    stamped, _ = measure(sensors, "data", live)
    clock = _clock(heard, stamped, _step(sensors, stamped))
    heard = stamped if clock == "data" else heard
    names = sensor_names([guess for _, guess, _ in kept])
    signals = [
        Signal(name, guess.keys, each.rate_text(), each.last_text(sensor))
        for name, (sensor, guess, _), each in zip(names, kept, heard, strict=True)
    ]
    return Discovery(signals, _step(sensors, heard), clock, skipped)


def _sensors(
    guesses: list[Guess], skipped: dict[str, str], rebirth: bool
) -> list[tuple[SensorConfig, Guess]]:
    sensors = []
    for keys, example, within, objection in guesses:
        extra = {"rebirth": rebirth and keys.get("format") == "sparkplug"}
        states = ["off", "on"] if str(example).casefold() in SWITCH_WORDS else None
        keys = {k: v for k, v in (keys | extra | {"states": states}).items() if v}
        guess = Guess(keys, example, within)
        try:
            # A status that is on or off is a switch.
            is_switch = states and keys.get("field", keys["topic"]).lower().endswith("status")
            if why := objection or (
                not is_switch and bookkeeping(keys.get("field") or keys["topic"])
            ):
                raise msgspec.ValidationError(why)
            written = msgspec.json.encode(guess.keys)  # fails for text that no file can hold
            sensors.append((msgspec.json.decode(written, type=SensorConfig), guess))
        except (msgspec.ValidationError, UnicodeError) as error:
            skipped[_place(guess)] = str(error)
    if len(sensors) > MAX_SENSORS:
        raise InputError(f"heard {len(sensors)} signals, over {MAX_SENSORS}; narrow --topic")
    return sensors


def _is_counter(sensor: SensorConfig, guess: Guess, heard: SourceSamples) -> bool:
    course = ColumnMotion()
    course.follow(np.array(heard.values))
    name = " ".join(key_words(own_name(guess)))
    return not sensor.states and course.is_counter(name, sensor.unit)


def _step(sensors: list[SensorConfig], heard: list[SourceSamples]) -> float:
    regular = (each for s, each in zip(sensors, heard, strict=True) if not s.send_on_change)
    periods = [each.period for each in regular if isfinite(each.period)]
    usual = median_low(periods) if periods else 1.0
    return min(_STEPS, key=lambda step: abs(log(step / usual)))


def _clock(
    heard: list[SourceSamples], stamped: list[SourceSamples], step: float
) -> Literal["arrival", "data"]:
    """The data clock needs a stamp on everything, and senders that agree on the time."""
    whole = all(len(a.times) == len(b.times) for a, b in zip(heard, stamped, strict=True))
    lags = [each.lag for each in stamped]
    distinct = all(len(set(each.times)) == len(each.times) for each in stamped)
    agreed = all(map(isfinite, lags)) and max(lags) - min(lags) < step / 2
    return "data" if whole and distinct and agreed else "arrival"


def _place(guess: Guess) -> str:
    chosen = "".join(f" {key}={value}" for key, value in guess.keys.get("match", {}).items())
    return f"{guess.keys['topic']} {guess.keys.get('field', '')}{chosen}".strip()


def skipped_lines(skipped: dict[str, str]) -> list[str]:
    """The text is a stranger's, so nothing is left in it for a terminal to act on."""
    lines = [f"left out {place}: {why}" for place, why in sorted(skipped.items())]
    lines = [line if line.isprintable() else repr(line) for line in lines]
    more = [f"and {len(lines) - _SKIPPED_SHOWN} more"] if len(lines) > _SKIPPED_SHOWN else []
    return lines[:_SKIPPED_SHOWN] + more
