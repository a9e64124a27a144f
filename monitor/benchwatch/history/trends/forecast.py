"""The drifting sensors, each with the running time that it has left until a limit."""

import math
from collections.abc import Mapping

import msgspec
import numpy as np

from benchwatch.config import Config
from benchwatch.history.trends.drift import LEAST_HOURS, Lines, Points, drift_lines
from benchwatch.history.trends.record import HOUR, Periods
from benchwatch_bn.arrays import Flags, Floats

DRAWS = 400
RANGE = 0.05, 0.95
RECENT = 0.5  # of the drift's duration; how the engine was run then stands for the future
NOVELTY = 0.8  # of the difference between a usual period and a hard one
CURVATURE = 0.15  # of the time left: no wear is quite straight


class Trend(msgspec.Struct, frozen=True, kw_only=True):
    sensor: str
    departure: float  # from the healthy reading, now, on average over how the engine is run
    rate_per_hour: float  # of running
    hours_to_limit: tuple[float, float] | None  # None without a limit on that side
    unit: str


def find_trends(
    config: Config, periods: Periods | None, zeroed: Mapping[str, float] | None = None
) -> list[Trend]:
    """The most urgent first. A sensor's record counts from its time in `zeroed`."""
    if periods is None:
        return []
    ages = np.cumsum(periods.hours) - periods.hours / 2 - periods.hours.sum()
    trends = []
    for place, (name, sensor) in enumerate(config.sensors.items()):
        own = np.isfinite(periods.departures[:, place])
        own &= periods.times >= (zeroed or {}).get(name, -math.inf)
        if not (own & (ages > -LEAST_HOURS)).any():
            continue
        points, random = _hourly(periods, ages, place, own), np.random.default_rng(0)
        if abs(points.departures[-2:]).max() < points.spreads[-2:].min():
            continue
        if not (lines := drift_lines(points, DRAWS, random)):
            continue
        departure, rate = float(np.median(lines.departures)), float(np.median(lines.rates))
        if departure * rate <= 0:  # on its way back to health
            continue
        shares = (periods.to_high if rate > 0 else periods.to_low)[own, place]
        trends.append(
            Trend(
                sensor=name,
                departure=departure,
                rate_per_hour=rate,
                hours_to_limit=_hours_to_limit(lines, ages[own], shares, random),
                unit=sensor.unit,
            )
        )
    return sorted(trends, key=lambda trend: trend.hours_to_limit or (math.inf,))


def _hourly(periods: Periods, ages: Floats, place: int, own: Flags) -> Points:
    """A point for each hour of running, which ends early where the engine then rested."""
    times, hours, ages = periods.times[own], periods.hours[own], ages[own]
    rested = np.abs(np.diff(times, prepend=-np.inf)) > HOUR + hours.max() * HOUR
    since_rest = ages - np.maximum.accumulate(np.where(rested, ages, -np.inf))
    firsts = np.flatnonzero(rested | (np.diff(since_rest // 1, prepend=0) != 0))
    totals = np.add.reduceat(hours, firsts)
    columns = times, ages, periods.departures[own, place], periods.spreads[own, place]
    when, age, departure, spread = (np.add.reduceat(hours * c, firsts) / totals for c in columns)
    return Points(when, age, totals, departure, spread)


def _hours_to_limit(
    lines: Lines, ages: Floats, shares: Floats, random: np.random.Generator
) -> tuple[float, float] | None:
    """A limit is first met under the worst duty, not on average.

    Each recent period went a share of the way to the limit. That share grows with the departure,
    which says from when such a period would go all the way; and it comes again at random.
    """
    window = -RECENT * float(np.median(lines.onsets))
    recent = (ages >= -window) & (shares > 0)
    if not recent.any():
        return None
    needed = lines.at(ages[recent]) / shares[recent]
    # The more the periods differ, the likelier is one that is harder than any so far.
    hard, usual = np.quantile(np.log(np.abs(needed).mean(axis=0)), [0.1, 0.5])
    needed *= np.exp(NOVELTY * (usual - hard) * random.standard_normal(needed.shape))
    due = (needed - lines.departures[:, None]) / lines.rates[:, None]
    hours = (due.clip(0) + random.exponential(window, due.shape)).min(axis=1)
    hours *= np.exp(CURVATURE * random.standard_normal(len(hours)))
    earliest, latest = np.quantile(hours, RANGE).tolist()
    return (0.0, 0.0) if shares[recent].max() >= 1 else (round(earliest, 2), round(latest, 2))
