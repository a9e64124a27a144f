"""Tell a stuck sensor from a steady or saturated one, by its own history."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.steps.running import RunningWatch
from benchwatch_bn.arrays import Flags, Floats, kernel

CHANGES_TO_KNOW = 30  # a sensor that has changed less often may simply be constant
FLAT_STEPS = 20  # a signal that never repeats a value is stuck after this many equal ones
TOGETHER = 3  # this many frozen at once are a process event

_CHANGES, _LONGEST, _LOW, _HIGH, _VALUE, _FLAT, _WATCHED = range(7)


class SignalStats(msgspec.Struct, frozen=True):
    """How one sensor behaves in health."""

    changes: float
    longest: float  # run of equal values, in steps
    low: float
    high: float
    follows: float = 0.0  # how closely it follows the `running` sensor


class Frozen(NamedTuple):
    stuck: Flags  # [step, sensor]
    together: Flags  # [step, sensor]; frozen with many others, so still evidence


class StuckWatch:
    def __init__(self, config: Config) -> None:
        self._config, self._names = config, list(config.sensors)
        self._follows = dict.fromkeys(self._names, 0.0)
        start = [[0, 1, np.inf, -np.inf, np.nan, 0, 0]]
        self._state = np.repeat(np.array(start), len(self._names), axis=0)
        self._state[:, _WATCHED] = [
            not (sensor.states or sensor.send_on_change) for sensor in config.sensors.values()
        ]

    def load_stats(self, signal_stats: dict[str, SignalStats]) -> None:
        for own, name in zip(self._state, self._names, strict=True):
            if stats := signal_stats.get(name):
                own[_CHANGES] = max(own[_CHANGES], stats.changes)
                own[_LONGEST] = max(own[_LONGEST], stats.longest)
                own[_LOW], own[_HIGH] = stats.low, stats.high
                self._follows[name] = stats.follows

    def restore_frozen(self, frozen: dict[str, float]) -> None:
        """These sensors froze at these values before the watch began."""
        for own, name in zip(self._state, self._names, strict=True):
            if name in frozen:
                own[_CHANGES] = max(own[_CHANGES], CHANGES_TO_KNOW)
                own[_VALUE], own[_FLAT] = frozen[name], math.inf

    def learn(self, healthy: Floats) -> dict[str, SignalStats]:
        """Add steps known to be healthy to what is known, and return all of that."""
        self.check(healthy, np.ones(len(healthy), np.bool_))
        state = self._state
        state[:, _LOW] = np.fmin(state[:, _LOW], np.fmin.reduce(healthy, initial=np.inf))
        state[:, _HIGH] = np.fmax(state[:, _HIGH], np.fmax.reduce(healthy, initial=-np.inf))
        follows = map(max, self._follows.values(), RunningWatch(self._config).learn(healthy))
        return {
            name: SignalStats(
                own[_CHANGES], max(own[_LONGEST], own[_FLAT]), own[_LOW], own[_HIGH], r
            )
            for name, own, r in zip(self._names, state.tolist(), follows, strict=True)
            if own[_LOW] <= own[_HIGH]
        }

    def check(self, values: Floats, running: Flags) -> Frozen:
        stuck, together = np.zeros((2, *values.shape), np.bool_)
        _check(np.ascontiguousarray(values), running, self._state, stuck, together)
        return Frozen(stuck, together)


@kernel
def _is_overlong(own: Floats) -> bool:
    # A coarse sensor's flat stretches have a long tail, so its allowance grows faster.
    allowed = FLAT_STEPS * own[_LONGEST] ** 1.5
    return bool(own[_CHANGES] >= CHANGES_TO_KNOW and own[_FLAT] >= allowed)


@kernel
def _is_ordinary(own: Floats) -> bool:
    """A reading that froze at zero, or far from health, may be true: it stays evidence."""
    margin = 0.25 * (own[_HIGH] - own[_LOW])
    is_near = own[_LOW] > own[_HIGH] or own[_LOW] - margin <= own[_VALUE] <= own[_HIGH] + margin
    return bool(is_near and own[_VALUE] != 0)


@kernel
def _check(values: Floats, running: Flags, state: Floats, stuck: Flags, together: Flags) -> None:
    for row in range(len(values)):
        flat_sensors = watched = 0
        for s in range(len(state)):
            own, value = state[s], values[row, s]
            if not own[_WATCHED] or math.isnan(value):
                continue
            if not running[row]:  # at rest nothing gets stuck, but what was stays so
                stuck[row, s] = value == own[_VALUE] and _is_overlong(own) and _is_ordinary(own)
                continue
            watched += 1
            if value == own[_VALUE]:
                own[_FLAT] += 1
                flat_sensors += own[_CHANGES] >= CHANGES_TO_KNOW and own[_FLAT] > 3 * own[_LONGEST]
                continue
            if own[_FLAT] > own[_LONGEST] and not _is_overlong(own):
                own[_LONGEST] = own[_FLAT]
            own[_VALUE], own[_FLAT] = value, 1
            own[_CHANGES] += 1
        if flat_sensors == 0:
            continue
        are_many = flat_sensors >= max(2, min(TOGETHER, watched))
        for s in range(len(state)):
            own = state[s]
            if own[_WATCHED] and not math.isnan(values[row, s]) and _is_overlong(own):
                together[row, s] = are_many
                stuck[row, s] = not are_many and _is_ordinary(own)
