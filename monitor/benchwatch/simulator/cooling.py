"""The cooling circuit: the engine's mass, a thermostat and a radiator."""

from math import exp

import numpy as np

from benchwatch_bn.arrays import Floats, kernel

FAULT = "cooling_failed"
WORKING_TEMPERATURE = 86.0  # °C
THERMOSTAT = (82.0, 94.0)  # °C at which it begins to open, and is fully open
BOILING = 122.0  # °C under the pressure cap
# Heat is in shares of that at rated power: these are seconds of it per K, then shares per K.
HEAT_CAPACITY = 4.0
SURFACE, RADIATOR, VENTING = 0.0011, 0.024, 0.001


class Cooling:
    def __init__(self, temperature: float, radiator: float) -> None:
        self._temperature, self._radiator = temperature, RADIATOR * radiator

    def advance(self, heat: Floats, ambient: Floats, failure: Floats, step: float) -> Floats:
        """The coolant's temperature. A failure takes away most of the radiator's flow."""
        radiator = self._radiator * np.exp(-3.5 * failure)
        temperatures = _balance(heat, ambient, radiator, step, self._temperature)
        self._temperature = temperatures[-1]
        return temperatures


@kernel
def _balance(heat: Floats, ambient: Floats, radiator: Floats, step: float, now: float) -> Floats:
    temperatures = np.empty(len(heat))
    for at in range(len(heat)):
        opening = min(max((now - THERMOSTAT[0]) / (THERMOSTAT[1] - THERMOSTAT[0]), 0.0), 1.0)
        loss = SURFACE + radiator[at] * opening + VENTING * max(now - BOILING, 0.0)
        steady = ambient[at] + heat[at] / loss
        now = temperatures[at] = steady + exp(-step * loss / HEAT_CAPACITY) * (now - steady)
    return temperatures
