"""The test cell: the dynamometer, the weather and the coolant, which set the operating points."""

from functools import cache, partial

import numpy as np

from benchwatch.simulator.cooling import WORKING_TEMPERATURE, Cooling
from benchwatch.simulator.parts import DAY, Conditions, Lags, Sensor, Signals
from benchwatch.simulator.programme import RATED_SPEED, Programme
from benchwatch.simulator.variation import Drifts, tolerance
from benchwatch_bn.arrays import Floats

SENSORS = {
    "speed": Sensor("rpm", 4, 1),
    "load": Sensor("%", 0.3, 0.5),
    "ambient_temperature": Sensor("°C", 0.2, 0.5, period=10),
    "coolant_temperature": Sensor("°C", 0.3, 1, period=2),
}
USUAL_AMBIENT, AMBIENT_SPREAD = 22.0, 3.0  # °C; the spread is between days
WARMEST_AT = 7 * 3600  # seconds after the first step, which is in the morning


class Cell:
    """Follows the programme, unless a point is held or the engine is stopped."""

    def __init__(self, seed: int, programme: Programme, warm: bool, sister: int) -> None:
        self.running = warm
        self.held: tuple[float, float] | None = None  # rpm and %
        self.programme = programme
        self._drifts, self._tolerance = Drifts(seed), cache(partial(tolerance, sister))
        coolant = WORKING_TEMPERATURE if warm else float(self._weather(np.zeros(1))[0])
        self._cooling = Cooling(coolant, self._tolerance("radiator"))

    def advance(self, times: Floats, cooling_failure: Floats, lag: Lags) -> Conditions:
        set_speed, set_load = self._set_points(len(times)).T
        drift = partial(self._drifts, times)
        # The dynamometer's control is not perfect.
        speed = lag("speed", set_speed * (1 + 0.003 * drift("governor", 4)), 0.8)
        load = lag("load", set_load * (1 + 0.008 * drift("brake", 3)), 0.5)
        power = speed * load
        spool = lag("spool", power, 1.2 / (0.25 + power))  # little exhaust turns it up slowly
        heat = 0.05 * self.running + 0.2 * speed + 0.8 * power
        ambient = self._weather(times) + lag("cell air", 3 * heat, 600)
        coolant = self._cooling.advance(heat, ambient, cooling_failure, lag.step)
        return Conditions(speed, load, spool, ambient, coolant, drift, self._tolerance)

    def _weather(self, times: Floats) -> Floats:
        by_day = AMBIENT_SPREAD * self._drifts(times, "weather", DAY)
        by_hour = 2 * np.cos(2 * np.pi * (times - WARMEST_AT) / DAY)
        draught = 0.5 * self._drifts(times, "draught", 400)
        return np.asarray(USUAL_AMBIENT + by_day + by_hour + draught)

    def _set_points(self, steps: int) -> Floats:
        if not self.running:
            return np.zeros((steps, 2))
        if self.held:
            return np.tile(np.divide(self.held, (RATED_SPEED, 100)), (steps, 1))
        return self.programme.take(steps)


def read(now: Conditions) -> Signals:
    return {
        "speed": RATED_SPEED * now.speed,
        "load": 100 * now.load,
        "ambient_temperature": now.ambient,
        "coolant_temperature": now.coolant,
    }
