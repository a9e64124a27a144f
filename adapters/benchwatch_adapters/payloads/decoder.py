"""Messages in, readings out."""

from collections.abc import Callable, Iterable, Sequence
from math import inf, nan
from typing import Literal, NamedTuple

import numpy as np

from benchwatch_adapters.mqtt.messages import MAX_PAYLOAD, Message
from benchwatch_adapters.mqtt.topics import has_wildcard, widest
from benchwatch_adapters.payloads.points import RawSample
from benchwatch_adapters.payloads.routes import Reader, Routes
from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.readings import Readings
from benchwatch_adapters.rejections import PayloadError, RejectionCause
from benchwatch_adapters.timestamps import parse_time

_RIVAL_MEMORY = 60.0  # seconds for which an earlier origin of a channel counts as still alive
_MAX_RIVALS = 64


class RejectedMessage(NamedTuple):
    topic: str
    cause: RejectionCause
    detail: str
    channel: int | None = None


class Decoder:
    """Under the data clock a sample has its payload's time, or NaN if there is none.

    Under the arrival clock it has the time of arrival, less its age within its own message.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        clock: Literal["arrival", "data"],
        previous: "Decoder | None" = None,
    ) -> None:
        """What `previous` knows of Sparkplug's births is kept."""
        self.topics = widest(source.subscription for source in sources if source.topic)
        # A broker keeps a backlog only at QoS 1, and by arrival it would look fresh.
        self.qos = int(clock == "data")
        self._sources, self._by_data = list(sources), clock == "data"
        self._routes: Routes = Routes(sources, previous._routes if previous else None)
        self._wild = [has_wildcard(s.topic or "") and s.format != "sparkplug" for s in sources]
        self._origins: list[dict[str, float]] = [{} for _ in sources]  # latest last
        self.requests: Callable[[float], list[tuple[str, bytes]]] = self._routes.requests

    def decode(self, messages: Iterable[Message]) -> tuple[Readings, list[RejectedMessage]]:
        rows: list[float] = []  # time, channel, value, time, …
        rejections: list[RejectedMessage] = []
        errors: list[PayloadError] = []
        for message in messages:
            for read in self._routes[message.topic]:
                self._decode_one(message, read, rows, errors)
            if errors:
                distinct = {(error.cause, error.channel): error for error in reversed(errors)}
                for error in reversed(distinct.values()):
                    rejections.append(
                        RejectedMessage(message.topic, error.cause, str(error), error.channel)
                    )
                errors.clear()
        times, channels, values = np.array(rows, np.float64).reshape(-1, 3).T.copy()
        return Readings(times, channels.astype(np.int64), values), rejections

    def _decode_one(
        self, message: Message, read: Reader, rows: list[float], errors: list[PayloadError]
    ) -> None:
        try:
            if len(message.payload) > MAX_PAYLOAD:
                raise PayloadError("too_large", f"more than {MAX_PAYLOAD} bytes")
            samples = read(message, errors)
        except PayloadError as error:
            errors.append(error)
            return
        times = self._times(message, samples, errors)
        first = len(rows)
        for at, (channel, raw, _, _, series) in enumerate(samples):
            if (time := times[at]) is None:
                continue
            source = self._sources[channel]
            try:
                if series or self._wild[channel]:
                    self._check_origin(channel, message, series)
                rows += time, channel, source.convert(raw)
            except PayloadError as error:
                errors.append(error.about(channel))
                if source.send_on_change:  # the value held is no longer the source's
                    rows += time, channel, nan
        if len(samples) > 1 and times.count(times[0]) < len(times):
            _sort_by_time(rows, first)

    def _times(
        self, message: Message, samples: list[RawSample], errors: list[PayloadError]
    ) -> list[float | None]:
        """When each sample was taken; None for one that is no evidence."""
        now = message.time
        if self._by_data or message.retained:
            stamps = self._stamps(message, samples, errors)
            return stamps if self._by_data else [t if t is None else min(t, now) for t in stamps]
        if len(samples) == 1:
            return [now + min(samples[0][3], 0.0)]
        if len({sample[0] for sample in samples}) == len(samples):
            return [now + min(sample[3], 0.0) for sample in samples]
        # The sender's clock is not trusted, but its spacing of one channel's samples is.
        stamps, newest = self._stamps(message, samples, []), dict[int, float]()
        for sample, stamp in zip(samples, stamps, strict=True):
            if stamp is not None and stamp == stamp:
                newest[sample[0]] = max(stamp, newest.get(sample[0], -inf))
        lead = dict[int, float]()
        for channel, _, _, offset, _ in samples:
            lead[channel] = max(offset, lead.get(channel, 0.0))
        return [
            now + offset - lead[channel]
            if stamp is None or stamp != stamp
            else now - (newest[channel] - stamp)
            for (channel, _, _, offset, _), stamp in zip(samples, stamps, strict=True)
        ]

    def _stamps(
        self, message: Message, samples: list[RawSample], errors: list[PayloadError]
    ) -> list[float | None]:
        """The payload's own times: NaN where it has none, and None where they are unusable."""
        stamps: list[float | None] = []
        last, seconds = None, nan
        for channel, value, raw, offset, _ in samples:
            source = self._sources[channel]
            try:
                if raw is None:
                    _allow_unstamped(message, source, value)
                    stamps.append(nan)
                    continue
                if (spelling := (raw, source.epoch_unit, source.time_zone)) != last:
                    seconds, last = parse_time(*spelling, message.time), spelling
                stamps.append(seconds + offset)
            except PayloadError as error:
                errors.append(error.about(channel))
                stamps.append(None)
        return stamps

    def _check_origin(self, channel: int, message: Message, series: str | None) -> None:
        """A sensor may move to another topic or series, but two that take turns are two sensors."""
        origin = f"{message.topic} {series or ''}".strip() if self._wild[channel] else series or ""
        heard = self._origins[channel]
        latest = next(reversed(heard), origin)
        before = heard.pop(origin, -inf)
        heard[origin] = message.time
        if len(heard) > _MAX_RIVALS:
            del heard[next(iter(heard))]
        if origin != latest and message.time - before < _RIVAL_MEMORY:
            both = f"{origin[:200]!r} and {latest[:200]!r}"
            raise PayloadError("ambiguous_topic", f"both {both} match; narrow topic or match")


def _allow_unstamped(message: Message, source: Source, value: object) -> None:
    if message.retained:
        raise PayloadError("retained", "retained without a timestamp, so of unknown age")
    if source.time_field and value is not None:  # a failed reading often has no time
        raise PayloadError("bad_time", f"no {source.time_field} in the payload")


def _sort_by_time(rows: list[float], first: int) -> None:
    """Arrays come channel by channel; in that order the second would look late."""
    block = np.array(rows[first:]).reshape(-1, 3)
    rows[first:] = block[np.argsort(block[:, 0], kind="stable")].ravel().tolist()
