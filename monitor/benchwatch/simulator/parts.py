"""What every system of the engine is made of."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats, kernel

DAY = 86_400.0

Signals = Mapping[str, Floats]
Lag = Callable[[str, Floats, float | Floats], Floats]  # name, steady value, time constant in s


class Sensor(NamedTuple):
    unit: str
    noise: float  # standard deviation, at two thirds of the rated speed
    resolution: float
    period: float = 0.0  # seconds between samples; 0 for every step


class Conditions(NamedTuple):
    """How the engine is being run, one value per step, and what no sensor tells about it."""

    speed: Floats  # share of the rated speed
    load: Floats  # share of the rated torque
    spool: Floats  # share of the rated power that the turbocharger has caught up with
    ambient: Floats  # °C
    coolant: Floats  # °C
    drift: Callable[[str, float], Floats]  # by name and time scale in seconds; spread near 1
    tolerance: Callable[[str], float]  # a part's size against the reference engine's
    has_fresh_oil: bool = False

    @property
    def power(self) -> Floats:
        return self.speed * self.load

    @property
    def coldness(self) -> Floats:
        """1 with the coolant at 20 °C, and 0 from 70 °C."""
        return np.maximum(70 - self.coolant, 0) / 50


class System(NamedTuple):
    sensors: Mapping[str, Sensor]
    faults: tuple[str, ...]
    respond: Callable[[Conditions, Signals, Lag], Signals]  # given each fault's severity
    unnamed_faults: tuple[str, ...] = ()  # those that the engine profile does not know


def relieved(unrelieved: Floats, opening: float, slope: float) -> Floats:
    """Past a valve that opens at `opening`, and then passes on only `slope` of any more."""
    rounding = 0.02 * opening
    return unrelieved - (1 - slope) * rounding * np.logaddexp(0, (unrelieved - opening) / rounding)


class Lags:
    """First-order lags by name. Each starts settled and carries on from block to block."""

    def __init__(self, step: float) -> None:
        self.step = step
        self._last: dict[str, float] = {}

    def __call__(self, name: str, steady: Floats, seconds: float | Floats) -> Floats:
        keep = np.full(len(steady), np.exp(-self.step / seconds))
        values = _follow(np.ascontiguousarray(steady), keep, self._last.get(name, steady[0]))
        self._last[name] = values[-1]
        return values


@kernel
def _follow(steady: Floats, keep: Floats, value: float) -> Floats:
    values = np.empty(len(steady))
    for step in range(len(steady)):
        value = values[step] = steady[step] + keep[step] * (value - steady[step])
    return values
