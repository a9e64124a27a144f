"""What every system of the engine is made of."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from math import exp
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats

STANDARD_AMBIENT = 20.0  # °C

Signals = Mapping[str, Floats]
Lag = Callable[[str, Floats, float], Floats]  # name, steady value, time constant in seconds


class Sensor(NamedTuple):
    unit: str
    noise: float  # standard deviation


class Conditions(NamedTuple):
    """How the engine is being run, one value per step."""

    speed: Floats  # share of the rated speed
    load: Floats  # share of the rated torque
    ambient: Floats  # °C
    warmth: Floats  # 0 cold, 1 at working temperature

    def warmed(self, working_temperature: Floats) -> Floats:
        """The temperature that a part tends to, given how far the engine has warmed up."""
        return self.ambient + self.warmth * (working_temperature - self.ambient)


class System(NamedTuple):
    sensors: Mapping[str, Sensor]
    faults: tuple[str, ...]
    respond: Callable[[Conditions, Signals, Lag], Signals]  # given each fault's severity


class Lags:
    """First-order lags by name. Each starts settled and carries on from block to block."""

    def __init__(self, step: float) -> None:
        self._step = step
        self._last: dict[str, float] = {}

    def __call__(self, name: str, steady: Floats, seconds: float) -> Floats:
        keep = exp(-self._step / seconds)
        start = self._last.get(name, float(steady[0]))
        values = list(accumulate(steady.tolist(), lambda y, x: x + keep * (y - x), initial=start))
        self._last[name] = values[-1]
        return np.array(values[1:])
