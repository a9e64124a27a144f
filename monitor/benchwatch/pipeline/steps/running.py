"""Whether the engine runs: by the `running` sensor, unless the sensors that follow it disagree."""

import math
from typing import NamedTuple

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.steps.stepper import SOUND, Rows
from benchwatch_bn.arrays import Flags, Floats, Ints, kernel

# A sensor follows the `running` sensor if they depart together from their moving averages.
FOLLOWS = 0.4  # the least correlation
AVERAGE = 8.0  # seconds, and at least 2 steps; too short for oil and coolant to follow
AVERAGES_TO_KNOW = 5  # spent rising, and as many falling
RUN_DOWN = 10.0  # seconds, and at least 5 steps, for which a stopping engine may still look alive

_NEVER_HEARD, _OFF, _ON = -1, 0, 1
# Kept per sensor, of the steps that ran. Then come the sums, once for rising and once for falling.
_BEFORE, _MEAN, _LOW, _HIGH, _KNOWN, _MAY_VOTE, _SUMS = range(7)
_AVERAGES, _XX, _YY, _XY = range(4)  # X is the `running` sensor's departure, and Y this one's
# Kept for the bench.
_ABOVE, _WEIGHT, _DELAY, _ENGINE, _DOUBT, _OVERRULED = range(6)


class EngineStates(NamedTuple):
    idle: Flags  # [step]; the engine is known to be off
    running: Flags  # [step]; neither is true while that is unknown
    overruled: Flags  # [step]; it runs, though its sensor says otherwise


class RunningWatch:
    def __init__(self, config: Config) -> None:
        self._names = list(config.sensors)
        self.switch = self._names.index(config.running.sensor) if config.running else None
        start = [[np.nan, np.nan, np.inf, -np.inf, 0, 0, *[0] * 8]]
        self._sensors = np.repeat(np.array(start), len(self._names), axis=0)
        # A command stays where it was when the engine stalls.
        self._sensors[:, _MAY_VOTE] = [s.role == "evidence" for s in config.sensors.values()]
        above = config.running.above if config.running else 0
        weight, delay = min(config.step / AVERAGE, 0.5), max(RUN_DOWN / config.step, 5)
        self._bench = np.array([above, weight, delay, _NEVER_HEARD, 0, 0])

    def load_stats(self, name: str, follows: float, low: float, high: float) -> None:
        """What was seen of a sensor in health."""
        own = self._sensors[self._names.index(name)]
        own[_KNOWN], own[_LOW], own[_HIGH] = follows, min(own[_LOW], low), max(own[_HIGH], high)

    def learn(self, healthy: Floats) -> list[float]:
        """How closely each sensor follows the `running` sensor in these steps."""
        self._watch(healthy, np.zeros(healthy.shape, np.int64))
        return [_correlation(own) for own in self._sensors]

    def check(self, rows: Rows) -> EngineStates:
        """A lost speed signal never stops diagnosis, nor leaves the bench looking idle."""
        return self._watch(rows.values, rows.troubles)

    def _watch(self, values: Floats, troubles: Ints) -> EngineStates:
        states = np.zeros((3, len(values)), np.bool_)
        if self.switch is None:
            states[1] = True
        else:
            values = np.ascontiguousarray(values)
            _watch(values, troubles, self.switch, self._sensors, self._bench, states)
        return EngineStates(states[0], states[1], states[2])


@kernel
def _correlation(own: Floats) -> float:
    """The lesser of rising and falling: a temperature rises with the speed too, in a warm-up."""
    least = 1.0
    for start in (_SUMS, _SUMS + 4):
        sums = own[start:]
        if sums[_AVERAGES] < AVERAGES_TO_KNOW or sums[_XY] <= 0:
            return 0.0
        least = min(least, sums[_XY] / math.sqrt(sums[_XX] * sums[_YY]))
    return least


@kernel
def _learn(readings: Floats, switch: int, weight: float, sensors: Floats) -> None:
    x = readings[switch] - sensors[switch, _MEAN]
    for s in range(len(sensors)):
        own, value = sensors[s], readings[s]
        if math.isnan(value):
            continue
        y = value - own[_MEAN]
        own[_LOW], own[_HIGH] = min(own[_LOW], value), max(own[_HIGH], value)
        own[_MEAN] = value if math.isnan(y) else own[_MEAN] + weight * y
        if not math.isnan(x * y):
            sums = own[_SUMS + 4 * (x < 0) :]
            sums[_AVERAGES] += weight
            sums[_XX] += x * x
            sums[_YY] += y * y
            sums[_XY] += x * y


@kernel
def _votes(readings: Floats, switch: int, sensors: Floats) -> int:
    """One for each follower that moves well within its running range, less two for each at zero."""
    votes = 0
    for s in range(len(sensors)):
        own, value = sensors[s], readings[s]
        if s == switch or not own[_LOW] < own[_HIGH]:
            continue
        follows = max(own[_KNOWN], _correlation(own)) >= FOLLOWS
        zero, margin = 0.03 * own[_HIGH], 0.1 * (own[_HIGH] - own[_LOW])
        if abs(value) <= zero:
            votes -= 2 * (follows or own[_LOW] > zero)
        elif follows and own[_MAY_VOTE] and value != own[_BEFORE]:
            votes += own[_LOW] + margin < value < own[_HIGH] - margin
    return votes


@kernel
def _watch(
    values: Floats, troubles: Ints, switch: int, sensors: Floats, bench: Floats, states: Flags
) -> None:
    for row in range(len(values)):
        readings, is_sound = values[row], troubles[row, switch] == SOUND
        value = readings[switch]
        if value > bench[_ABOVE]:
            bench[_ENGINE], bench[_DOUBT], bench[_OVERRULED] = _ON, 0, 0
            _learn(readings, switch, bench[_WEIGHT], sensors)
        elif not math.isnan(value):
            sensors[:, _MEAN] = np.nan
            votes = _votes(readings, switch, sensors)
            # At idle no follower stands out, so once overruled the sensor is believed only slowly.
            change = 1 if votes > 0 else -0.05 if votes == 0 and bench[_OVERRULED] else -1
            doubt = bench[_DOUBT] + change
            bench[_DOUBT] = min(max(doubt, 0), bench[_DELAY])
            if doubt <= 0 or doubt >= bench[_DELAY]:
                bench[_OVERRULED] = doubt > 0
            bench[_ENGINE] = _ON if bench[_OVERRULED] else _OFF
        elif not is_sound and bench[_ENGINE] == _NEVER_HEARD:
            bench[_ENGINE] = _ON
        sensors[:, _BEFORE] = readings
        states[0, row] = bench[_ENGINE] == _OFF and is_sound
        states[1, row] = bench[_ENGINE] == _ON
        states[2, row] = bench[_OVERRULED] > 0 and not math.isnan(value)
