"""How each source fares on a sample of real messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Literal

import numpy as np

from benchwatch_adapters.mqtt.messages import Message
from benchwatch_adapters.payloads.decoder import Decoder, RejectedMessage
from benchwatch_adapters.payloads.source import Source


@dataclass
class SourceSamples:
    times: list[float] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)

    @property
    def good(self) -> list[float]:
        return [value for value in self.values if value == value]

    @property
    def period(self) -> float:
        """The usual time between samples; NaN with too few to tell."""
        times = np.where(np.isnan(self.times), self.arrivals, self.times)
        gaps = np.diff(np.sort(times))
        if not gaps.any():
            return nan
        usual = float(np.median(gaps))
        return usual if usual > gaps.mean() / 3 else float(gaps.mean())  # they come in bursts

    @property
    def lag(self) -> float:
        """How old the freshest samples are on arrival; NaN if any has no time."""
        return float(np.min(np.subtract(self.arrivals, self.times))) if self.times else nan

    def rate_text(self) -> str:
        return f"{1 / self.period:.3g} Hz" if self.period > 0 else "once" if self.times else "-"

    def last_text(self, source: Source) -> str:
        if not (good := self.good):
            return "-"
        return source.states[int(good[-1])] if source.states else f"{good[-1]:.6g}"


def measure(
    sources: Sequence[Source], clock: Literal["arrival", "data"], messages: Sequence[Message]
) -> tuple[list[SourceSamples], list[RejectedMessage]]:
    """Run the daemon's own decoder over the messages."""
    decoder, heard, rejected = Decoder(sources, clock), [SourceSamples() for _ in sources], []
    for message in messages:
        readings, rejections = decoder.decode([message])
        rejected += rejections
        for time, channel, value in zip(*(column.tolist() for column in readings), strict=True):
            heard[channel].times.append(time)
            heard[channel].arrivals.append(message.time)
            heard[channel].values.append(value)
    return heard, rejected
