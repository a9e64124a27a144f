"""Samples at mixed rates become one row per step."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from benchwatch.config.schema import GAP_STEPS, Config
from benchwatch.pipeline.events import Rejection
from benchwatch_adapters.readings import Readings
from benchwatch_bn.arrays import Floats, Ints, kernel

SILENT_STEPS = 10  # the shortest silence that is a sensor's fault
ROUNDING = 1e-6  # seconds; a Unix time's own precision must not move a sample a step back

# Why a sensor is of no use in a step. An overdue one is merely missing.
SOUND, SILENT, BAD_QUALITY, OUT_OF_RANGE, STUCK, OVERRULED = range(6)

# What is kept per sensor: its settings, its newest sample, and the open step's tally.
_MAX_AGE, _DISCRETE, _LOW, _HIGH, _TIME, _VALUE, _TROUBLE = range(7)
_HEARD, _CADENCE, _TOUCHED, _COUNT, _SUM, _LEAST, _MOST = range(7, 14)
# What is kept for the bench.
_STEP, _OPEN, _CLOSED, _NEWEST, _RUN_START, _PREVIOUS, _STAMPED, _LATE, _DUPLICATE = range(9)


class Rows(NamedTuple):
    times: Floats  # [step]
    values: Floats  # [step, sensor]; the step's mean, or the value held, or NaN
    least: Floats
    most: Floats
    troubles: Ints
    quiet_since: Floats  # when a silent sensor was last heard; for any other, the step's time


class Stepper:
    def __init__(self, config: Config, after: float = -math.inf, stamped: bool = True) -> None:
        """Steps up to the one that holds the time `after` are over already.

        Unless they are `stamped` by their source, samples may share a time and not be repeats.
        """
        self._sensors = np.full((len(config.sensors), 14), np.nan)
        self._sensors[:, [_TIME, _HEARD]] = -np.inf
        self._sensors[:, [_TROUBLE, _TOUCHED, _COUNT]] = 0
        for own, sensor in zip(self._sensors, config.sensors.values(), strict=True):
            own[_MAX_AGE] = sensor.max_age or (math.inf if sensor.send_on_change else math.nan)
            own[_DISCRETE] = bool(sensor.states)
            own[_LOW] = sensor.range.low if sensor.range else -math.inf
            own[_HIGH] = sensor.range.high if sensor.range else math.inf
        closed = np.floor((after + ROUNDING) / config.step)
        self._bench = np.array([config.step, np.nan, closed, after, after, -np.inf, stamped, 0, 0])
        self._signals = [
            (name, replace(sensor, limits=None, max_age=None, unit=""))
            for name, sensor in config.sensors.items()
        ]

    def take_over(self, other: "Stepper") -> None:
        """Keep what was heard of each unchanged signal, as it may not be sent again."""
        for own, signal in zip(self._sensors, self._signals, strict=True):
            if signal in other._signals:
                own[_TIME:] = other._sensors[other._signals.index(signal), _TIME:]

    @property
    def open_until(self) -> float | None:
        """When the step that has samples but is not over ends."""
        end = float((self._bench[_OPEN] + 1) * self._bench[_STEP])
        return None if math.isnan(end) else end

    @property
    def newest(self) -> float:
        return float(self._bench[_NEWEST])

    @property
    def has_lost_a_value(self) -> bool:
        """Whether a value that was held long has gone bad, and no open step is to show that."""
        if self.open_until is not None:
            return False
        own = self._sensors.T
        is_withdrawn = (own[_TOUCHED] > 0) & (own[_TROUBLE] == BAD_QUALITY)
        return bool((is_withdrawn & ~np.isnan(own[_MAX_AGE])).any())

    def add(self, readings: Readings, rejected: Counter[Rejection]) -> Rows:
        """Take samples, and return the steps that they end."""
        slots = np.floor((readings.times + ROUNDING) / self._bench[_STEP])
        rows = self._empty(int(np.count_nonzero(slots[1:] > slots[:-1])) + 1)
        times, channels, values = readings
        count = _add(times, slots, channels, values, self._sensors, self._bench, *rows)
        rejected["late"] += int(self._bench[_LATE])
        rejected["duplicate"] += int(self._bench[_DUPLICATE])
        self._bench[_LATE:] = 0
        return Rows(*(column[:count] for column in rows))  # type: ignore[arg-type]

    def presume(self, readings: Readings) -> None:
        """Give a send-on-change sensor that has no value yet its last word, however old."""
        for channel, value in zip(
            readings.channels.tolist(), readings.values.tolist(), strict=True
        ):
            own = self._sensors[channel]
            is_wanted = math.isinf(own[_MAX_AGE]) and math.isinf(own[_TIME])
            if is_wanted and own[_LOW] <= value <= own[_HIGH]:
                own[_VALUE], own[_TOUCHED], own[_TROUBLE] = value, 1, SOUND

    def close(self) -> Rows:
        """End the open step, if there is one."""
        rows = self._empty(0 if self.open_until is None else 1)
        if len(rows.times):
            _close(0, self._sensors, self._bench, *rows)
        return rows

    def _empty(self, steps: int) -> Rows:
        shape = steps, len(self._sensors)
        values, least, most, since = np.empty((4, *shape))
        return Rows(np.empty(steps), values, least, most, np.empty(shape, np.int64), since)


@kernel
def next_cadence(cadence: float, interval: float) -> float:
    """Follow a source's longest usual pause, which one outage at most doubles."""
    if math.isnan(cadence):
        return interval
    return max(min(interval, 2 * cadence), 0.95 * cadence)


@kernel
def _holding_time(own: Floats, step: float) -> float:
    if not math.isnan(own[_MAX_AGE]):
        return float(own[_MAX_AGE])
    return 1.5 * (own[_CADENCE] if own[_CADENCE] > step else step)


@kernel
def _add(
    sample_times: Floats,
    slots: Floats,
    channels: Ints,
    samples: Floats,
    sensors: Floats,
    bench: Floats,
    times: Floats,
    values: Floats,
    least: Floats,
    most: Floats,
    troubles: Ints,
    quiet_since: Floats,
) -> int:
    count: Any = np.int64(0)  # a literal 0 would compile `_close` a second time
    for i in range(len(slots)):
        time, value, own = sample_times[i], samples[i], sensors[channels[i]]
        slot = slots[i]
        if not bench[_STAMPED] and 0 < own[_TIME] - time < bench[_STEP]:
            # Batches that were read together seem to overlap, but they came in order.
            time, slot = own[_TIME], np.floor((own[_TIME] + ROUNDING) / bench[_STEP])
        if bench[_STAMPED] and time == own[_TIME] and value == own[_VALUE]:
            bench[_DUPLICATE] += 1
            continue
        is_over = slot <= bench[_CLOSED] or slot < bench[_OPEN]
        lag = bench[_NEWEST] - time
        if time < own[_TIME] or (is_over and lag > bench[_STEP] + _holding_time(own, bench[_STEP])):
            bench[_LATE] += 1
            continue
        if slot > bench[_OPEN]:
            _close(count, sensors, bench, times, values, least, most, troubles, quiet_since)
            count += 1
        # A sample from a gateway that lags a little is held for the next step.
        is_sound = own[_LOW] <= value <= own[_HIGH]
        own[_TIME], own[_VALUE], own[_TOUCHED] = time, value, 1
        own[_TROUBLE] = SOUND if is_sound else BAD_QUALITY if math.isnan(value) else OUT_OF_RANGE
        if is_over:
            continue
        bench[_OPEN], bench[_NEWEST] = slot, max(bench[_NEWEST], time)
        if is_sound:
            if own[_COUNT] == 0 or own[_DISCRETE]:
                own[_COUNT], own[_SUM], own[_LEAST], own[_MOST] = 1, value, value, value
            else:
                own[_COUNT] += 1
                own[_SUM] += value
                own[_LEAST], own[_MOST] = min(own[_LEAST], value), max(own[_MOST], value)
    return int(count)


@kernel
def _close(
    row: int,
    sensors: Floats,
    bench: Floats,
    times: Floats,
    values: Floats,
    least: Floats,
    most: Floats,
    troubles: Ints,
    quiet_since: Floats,
) -> None:
    step, time = bench[_STEP], bench[_NEWEST]
    if time - bench[_PREVIOUS] > GAP_STEPS * step:
        bench[_RUN_START] = time
    times[row] = bench[_PREVIOUS] = time
    bench[_CLOSED], bench[_OPEN] = bench[_OPEN], np.nan
    for s in range(len(sensors)):
        own = sensors[s]
        if own[_TOUCHED]:
            if own[_HEARD] >= bench[_RUN_START]:
                own[_CADENCE] = next_cadence(own[_CADENCE], time - own[_HEARD])
            own[_HEARD] = time
        holds = math.isfinite(own[_HEARD]) and time - own[_HEARD] <= _holding_time(own, step)
        low = high = mean = own[_VALUE] if holds and own[_TROUBLE] == SOUND else np.nan
        trouble = int(own[_TROUBLE]) if holds else SOUND
        if own[_COUNT]:
            low, high, trouble = own[_LEAST], own[_MOST], SOUND
            mean = min(max(own[_SUM] / own[_COUNT], low), high)  # exact for a frozen signal
        elif not holds and time - max(own[_HEARD], bench[_RUN_START]) > _silence(own, step):
            trouble = SILENT
        values[row, s], least[row, s], most[row, s], troubles[row, s] = mean, low, high, trouble
        quiet_since[row, s] = max(own[_HEARD], bench[_RUN_START]) if trouble == SILENT else time
        own[_TOUCHED] = own[_COUNT] = 0


@kernel
def _silence(own: Floats, step: float) -> float:
    """How long a sensor may go unheard before that is its fault."""
    if math.isfinite(own[_MAX_AGE]):
        return float(own[_MAX_AGE])
    if math.isnan(own[_CADENCE]):
        return GAP_STEPS * step
    return max(SILENT_STEPS * step, 3 * float(own[_CADENCE]))
