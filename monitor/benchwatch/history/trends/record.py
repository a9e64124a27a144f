"""Each sensor's departure from health, summed up in periods of ten minutes."""

from collections import deque
from typing import NamedTuple

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.events import Steps
from benchwatch.store.intervals import interval_width, merged
from benchwatch.store.series import durations
from benchwatch_bn.arrays import Floats

HOUR = 3600.0
PERIOD_INTERVALS = 60
MOST_PERIODS = 1200  # 200 running hours, about what a store keeps
PEAK_NOISE = 0.5  # spreads; the part of a peak that does not grow with a drift
RUNNING_STATES = "monitoring", "unfamiliar", "learning"


class Periods(NamedTuple):
    """[period], then [period, sensor] with NaN where a sensor had no expected reading."""

    times: Floats
    hours: Floats  # of running in it
    departures: Floats  # the mean of observed less expected
    spreads: Floats
    to_low: Floats  # the greatest share of the way from the expected reading to the limit
    to_high: Floats


class DepartureRecord:
    """Takes steps, or the store's intervals, to the same periods."""

    def __init__(self, config: Config) -> None:
        self._step, self._interval = float(config.step), interval_width(config)
        limits = [sensor.limits for sensor in config.sensors.values()]
        self._limits = np.array([(n.low, n.high) if n else (-np.inf, np.inf) for n in limits]).T
        self._closed = deque[Periods](maxlen=MOST_PERIODS)
        self._open: list[Floats] = []  # [row, time and seconds and series]
        self._period = self._newest = -np.inf

    def add_steps(self, steps: Steps) -> None:
        seconds = durations(steps.times, self._newest, self._step)[0]
        self._newest, running = steps.times[-1], np.isin(steps.states, RUNNING_STATES)
        self.add(steps.times, seconds * running, steps.observed, steps.expected, steps.spread)

    def add(
        self, times: Floats, seconds: Floats, observed: Floats, expected: Floats, spread: Floats
    ) -> None:
        """`seconds` are those of running that each row stands for."""
        rows = np.column_stack([times, seconds, observed, expected, spread])[seconds > 0]
        periods = rows[:, 0] // (PERIOD_INTERVALS * self._interval)
        firsts = np.flatnonzero(np.diff(periods, prepend=np.nan) != 0)
        for own, period in zip(np.split(rows, firsts)[1:], periods[firsts].tolist(), strict=True):
            if period != self._period and self._open:
                self._closed.append(self._summed())
                self._open = []
            self._period = period
            self._open.append(own)

    def periods(self) -> Periods | None:
        parts = [*self._closed, self._summed()] if self._open else []
        return Periods(*map(np.concatenate, zip(*parts, strict=True))) if parts else None

    def _summed(self) -> Periods:
        rows = np.vstack(self._open)
        firsts = np.flatnonzero(np.diff(rows[:, 0] // self._interval, prepend=np.nan) != 0)
        means = merged(["observed"] * (rows.shape[1] - 2), rows[:, 2:], firsts)
        observed, expected, spread = np.hsplit(means, 3)
        departures = _without_spikes(observed - expected)
        weights = np.where(np.isnan(departures), 0, 1 / spread)  # doubt widens the spread
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = np.nansum(weights * departures, axis=0) / weights.sum(axis=0)
            usual = np.count_nonzero(weights, axis=0) / weights.sum(axis=0)
            shares, noise = [], PEAK_NOISE * spread
            for sign, limit in zip((-1, 1), self._limits, strict=True):
                room = sign * (limit - expected) - noise
                share = np.where(room > spread, (sign * departures - noise) / room, np.nan)
                shares.append(np.fmax.reduce(share, keepdims=True))
        hours = rows[:, 1].sum(keepdims=True) / HOUR
        return Periods(rows[:1, 0].copy(), hours, mean[None], usual[None], *shares)


def _without_spikes(values: Floats) -> Floats:
    """The median of each row and its neighbours, so that one garbled reading counts for nothing."""
    before, after = np.roll(values, 1, axis=0), np.roll(values, -1, axis=0)
    return np.asarray(values.clip(np.minimum(before, after), np.maximum(before, after)))
