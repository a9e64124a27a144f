"""The test programme and the test cell: speed, load, ambient temperature and warm-up."""

from math import ceil, sqrt

import numpy as np

from benchwatch.simulator.parts import STANDARD_AMBIENT, Conditions, Lags, Sensor, Signals
from benchwatch_bn.arrays import Floats

RATED_SPEED = 3000.0  # rpm
SENSORS = {
    "speed": Sensor("rpm", 4),
    "load": Sensor("%", 0.3),
    "ambient_temperature": Sensor("°C", 0.2),
    "coolant_temperature": Sensor("°C", 0.4),
}
DWELL_SECONDS = (20, 90)
AMBIENT_SD, AMBIENT_SECONDS = 3.0, 600.0


class Duty:
    """Moves between random operating points, unless one is held or the engine is stopped."""

    def __init__(self, random: np.random.Generator, step: float, warm: bool) -> None:
        self.running = True
        self.held: tuple[float, float] | None = None
        self._points, self._weather = random.spawn(2)
        self._step = step
        self._upcoming = np.empty((0, 2))
        self._lag = Lags(step)
        self._lag("ambient", self._weather.normal(0, AMBIENT_SD, 1), 1)
        self._lag("warmth", np.array([float(warm)]), 1)

    def advance(self, steps: int) -> Conditions:
        speed, load = self._set_points(steps).T * self.running
        # White noise of this size comes out of the lag with a spread of AMBIENT_SD.
        gusts = self._weather.normal(0, AMBIENT_SD * sqrt(2 * AMBIENT_SECONDS / self._step), steps)
        drift = self._lag("cell air", self._lag("ambient", gusts, AMBIENT_SECONDS), 30)
        heating = np.full(steps, float(self.running))
        return Conditions(
            speed=self._lag("speed", speed, 3),
            load=self._lag("load", load, 2),
            ambient=STANDARD_AMBIENT + drift,
            warmth=self._lag("warmth", heating, 120 if self.running else 1500),
        )

    def read(self, now: Conditions) -> Signals:
        return {
            "speed": RATED_SPEED * now.speed,
            "load": 100 * now.load,
            "ambient_temperature": now.ambient,
            "coolant_temperature": self._lag("coolant", now.warmed(82 + 6 * now.load), 30),
        }

    def _set_points(self, steps: int) -> Floats:
        if self.held:
            return np.tile(self.held, (steps, 1))
        stretches, planned = [self._upcoming], len(self._upcoming)
        while planned < steps:
            dwell = ceil(self._points.uniform(*DWELL_SECONDS) / self._step)
            stretches.append(np.tile(self._points.uniform((0.7, 0.2), 1), (dwell, 1)))
            planned += dwell
        points, self._upcoming = np.split(np.concatenate(stretches), [steps])
        return points
