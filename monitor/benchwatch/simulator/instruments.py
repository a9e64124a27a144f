"""From true values to readings: errors, noise, resolution and each sensor's own rate."""

from collections.abc import Mapping

import numpy as np

from benchwatch.simulator.parts import DAY, Conditions, Sensor, Signals
from benchwatch_bn.arrays import Flags, Floats

ERROR_KINDS = ("offset", "gain")
ZERO_DRIFT = 0.4  # between days, as a share of the sensor's noise


class Instruments:
    def __init__(
        self, sensors: Mapping[str, Sensor], random: np.random.Generator, step: float
    ) -> None:
        self.errors = tuple(f"{name}.{kind}" for name in sensors for kind in ERROR_KINDS)
        self._names, self._random = list(sensors), random
        self._noise, self._resolution, periods = np.transpose([s[1:] for s in sensors.values()])
        self._strides = np.maximum(np.round(periods / step), 1).astype(np.int64)
        self._held = np.zeros(len(sensors))
        self._steps = 0

    def switch_on(self) -> None:
        """Every sensor is sampled in the next step."""
        self._steps = 0

    def read(self, true: Signals, errors: Signals, now: Conditions) -> tuple[Floats, Flags]:
        """[step, sensor]: each sensor's latest sample, and whether that step took it."""
        shown = np.column_stack(
            [
                true[name] * (1 + errors.get(f"{name}.gain", 0))
                + errors.get(f"{name}.offset", 0)
                + ZERO_DRIFT * noise * now.drift(f"zero of {name}", DAY)
                for name, noise in zip(self._names, self._noise, strict=True)
            ]
        )
        vibration = 0.5 + 0.75 * now.speed[:, None]
        shown += vibration * self._noise * self._random.standard_normal(shown.shape)
        samples = (np.round(shown / self._resolution) * self._resolution).round(6) + 0.0  # no -0.0
        rows = np.arange(len(shown))[:, None]
        ages = (self._steps + rows) % self._strides
        taken = np.maximum(rows - ages + 1, 0)  # row 0 is what the last block left
        readings = np.take_along_axis(np.vstack([self._held, samples]), taken, axis=0)
        self._held, self._steps = readings[-1].copy(), self._steps + len(shown)
        return readings, ages == 0
