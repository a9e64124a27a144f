"""Where one signal comes from, and how its raw value becomes a reading."""

from __future__ import annotations

from bisect import bisect_right
from itertools import pairwise
from math import isfinite, nan
from typing import TYPE_CHECKING, Literal, Self

import msgspec
from msgspec.structs import replace

from benchwatch_adapters.mqtt.topics import check_filter
from benchwatch_adapters.payloads.sparkplug_topics import data_topic, node_filter, split_topic
from benchwatch_adapters.rejections import PayloadError, shown
from benchwatch_adapters.timestamps import TimeUnit, find_zone
from benchwatch_bn.errors import InputError, suggestion

if TYPE_CHECKING:
    from benchwatch_bn.arrays import Floats

Format = Literal["json", "telegraf", "influx", "kepware", "senml", "sparkplug"]
Scalar = bool | float | str

MISSING_WORDS = frozenset({"", "null", "none", "nil", "na", "n/a", "unavailable", "unknown", "-"})
SWITCH_WORDS = {"false": 0.0, "off": 0.0, "no": 0.0, "true": 1.0, "on": 1.0, "yes": 1.0}

_EPOCH_UNITS: dict[Format, TimeUnit] = {"kepware": "ms", "sparkplug": "ms", "senml": "s"}
# The formats in which a key means something. Elsewhere it would be ignored without a word.
_KEY_FORMATS = {
    "measurement": ("telegraf", "influx"),
    "match": ("json", "telegraf", "influx"),
    "time_field": ("json",),
    "interval": ("json",),
    "interval_field": ("json",),
    "quality_field": ("json", "telegraf", "influx"),
    "rebirth": ("sparkplug",),
}


class Source(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The keys are described in docs/payloads.md."""

    topic: str | None = None
    format: Format = "json"
    field: str | None = None
    measurement: str | None = None
    match: dict[str, Scalar] = {}
    time_field: str | None = None
    time_unit: TimeUnit | None = None
    time_zone: str | None = None
    interval: float | None = None
    interval_field: str | None = None
    quality_field: str | None = None
    good_quality: tuple[Scalar, ...] = ()
    sentinels: tuple[float | str, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    states: tuple[str, ...] = ()
    codes: dict[str, str] = {}
    thresholds: tuple[float, ...] = ()
    send_on_change: bool = False
    rebirth: bool = False

    def __post_init__(self) -> None:
        if self.topic is not None:
            check_filter(self.topic)
            if self.format == "sparkplug":
                split_topic(self.topic)
        if self.time_zone is not None:
            find_zone(self.time_zone)
        if not (isfinite(self.scale) and self.scale and isfinite(self.offset)):
            raise InputError("scale and offset must be finite, and scale not 0")
        self._check_layout()
        self._check_states()

    @property
    def subscription(self) -> str:
        topic = self.topic or ""
        return node_filter(split_topic(topic)[0]) if self.format == "sparkplug" else topic

    @property
    def data_topic(self) -> str:
        topic = self.topic or ""
        return data_topic(*split_topic(topic)) if self.format == "sparkplug" else topic

    @property
    def epoch_unit(self) -> TimeUnit | None:
        """None where it is guessed from the size of each timestamp."""
        return self.time_unit or _EPOCH_UNITS.get(self.format)

    def as_sent(self) -> Self:
        """This source without its arithmetic, so that its readings are what a log holds."""
        states = () if self.thresholds else self.states
        codes = self.codes if states else {}
        return replace(self, scale=1.0, offset=0.0, thresholds=(), states=states, codes=codes)

    def _check_layout(self) -> None:
        for key, formats in _KEY_FORMATS.items():
            if getattr(self, key) and self.format not in formats:
                raise InputError(f"{key} applies only to format {' or '.join(formats)}")
        if self.format != "json" and not self.field:
            raise InputError(f"format {self.format} needs a field")
        if self.interval is not None and not (isfinite(self.interval) and self.interval > 0):
            raise InputError("interval must be a positive number of seconds")
        if self.quality_field and not self.good_quality:
            raise InputError("quality_field needs good_quality, such as [192], [0] or [true]")
        if self.good_quality and not self.quality_field and self.format != "sparkplug":
            raise InputError("good_quality needs quality_field")

    def _check_states(self) -> None:
        if len({state.casefold() for state in self.states}) != len(self.states):
            raise InputError("states must differ by more than letter case")
        if self.thresholds and len(self.states) != len(self.thresholds) + 1:
            raise InputError("give one more state than thresholds, from low to high")
        if self.states and not self.thresholds and (self.scale, self.offset) != (1, 0):
            raise InputError("with states, scale and offset apply only to thresholds")
        if not all(low < high for low, high in pairwise(self.thresholds)):
            raise InputError("thresholds must rise")
        for state in self.codes.values():
            if state not in self.states:
                raise InputError(f"codes: no state {state!r}; {suggestion(state, self.states)}")

    def convert(self, raw: object) -> float:
        """The reading in the sensor's unit, or its state's index; NaN when it is missing."""
        if isinstance(raw, str):
            return self._convert_text(raw.strip())
        if raw is None:
            return nan
        if type(raw) is not float and not isinstance(raw, int | float):  # the first is quicker
            raise PayloadError("bad_value", f"{shown(raw)} is not a single value")
        if raw in self.sentinels or not abs(raw) < 1e300:
            return nan
        if self.states and not self.thresholds:
            return self._state_of_number(raw)
        value = raw * self.scale + self.offset
        if not isfinite(value):
            return nan
        return float(bisect_right(self.thresholds, value)) if self.thresholds else value

    def convert_array(self, raw: Floats) -> Floats:
        """`convert` for a column of numbers."""
        import numpy as np

        if self.states:
            distinct, places = np.unique(raw, return_inverse=True)
            return np.array([self.convert(number) for number in distinct.tolist()])[places]
        sentinels = [number for number in self.sentinels if not isinstance(number, str)]
        with np.errstate(over="ignore"):
            values = raw * self.scale + self.offset
        good = (np.abs(raw) < 1e300) & np.isfinite(values) & ~np.isin(raw, sentinels)
        return np.where(good, values, nan)

    def _convert_text(self, text: str) -> float:
        if text in self.sentinels:
            return nan
        word = text.casefold()
        try:
            return self.convert(float(word))
        except PayloadError:
            raise
        except ValueError:
            pass
        for name, index in self._state_names():
            if name.casefold() == word:
                return float(index)
        if word in MISSING_WORDS:
            return nan
        if word in SWITCH_WORDS:
            return self.convert(bool(SWITCH_WORDS[word]))
        if self.states:
            raise self._unknown_state(text)
        raise PayloadError("bad_value", f"{shown(text)} is not a number")

    def _state_names(self) -> list[tuple[str, int]]:
        coded = [(code, self.states.index(state)) for code, state in self.codes.items()]
        return coded + [(state, index) for index, state in enumerate(self.states)]

    def _state_of_number(self, number: float) -> float:
        """The state that the number names or, where none is named by another, its place."""
        named = {
            meaning: index
            for name, index in reversed(self._state_names())
            if (meaning := _as_number(name)) is not None
        }
        if number in named:
            return float(named[number])
        if number in range(len(self.states)) and all(key == at for key, at in named.items()):
            return float(number)
        raise self._unknown_state(number)

    def _unknown_state(self, raw: object) -> PayloadError:
        hint = suggestion(str(raw)[:80], [name for name, _ in self._state_names()])
        return PayloadError("unknown_state", f"{shown(raw)} is not a state; {hint}")


def _as_number(name: str) -> float | None:
    try:
        return float(name)
    except ValueError:
        return SWITCH_WORDS.get(name.casefold())
