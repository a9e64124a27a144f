"""Whether one sensor's departure grows steadily, and the straight lines that it may be following.

    departure = level + rate · (running hours since an onset) + weather + noise

Weather is shared by what is near in time, so a run counts about once however long it is. A drift
must explain the record better than a sudden shift does. Fits are by generalised least squares.
"""

from typing import NamedTuple

import numpy as np

from benchwatch.history.trends.record import HOUR
from benchwatch_bn.arrays import Floats

# As shares of the sensor's healthy spread, for the mean of an hour:
WEATHER, NOISE = 0.7, 0.4
WEATHER_SECONDS = 8 * HOUR
DUTY = 0.15  # of the departure itself, since wear shows more under some loads than others
PRIOR_POINTS = 4  # that those three are worth, against the scatter found
LEAST_RISE = 2.5  # spreads
LEAST_HOURS, LEAST_POINTS = 3.0, 3
CLEAR, BETTER = 25.0, 3.0  # χ² that a drift must gain over no change, and over a sudden shift
MISFIT = 3.0  # χ² for each point, beyond which older points are from another story
ONSETS = 60


class Points(NamedTuple):
    times: Floats
    ages: Floats  # running hours before now, so below 0
    hours: Floats
    departures: Floats
    spreads: Floats


class Lines(NamedTuple):
    """[draw], each as likely."""

    departures: Floats  # now
    rates: Floats
    onsets: Floats  # as ages

    def at(self, ages: Floats) -> Floats:
        """[draw, age]"""
        since = np.maximum(ages, self.onsets[:, None])
        return np.asarray(self.departures[:, None] + self.rates[:, None] * since)


class _Fits(NamedTuple):
    """[shape]: of a level plus a multiple of the shape."""

    misfits: Floats  # χ²
    sizes: Floats
    precisions: Floats  # of the sizes
    centres: Floats  # the shapes' means
    mean: float  # of the departures
    mean_precision: float
    flat: float  # χ² with no shape


def drift_lines(points: Points, draws: int, random: np.random.Generator) -> Lines | None:
    """From the longest recent stretch that one drift or one shift accounts for."""
    while len(points.ages) >= LEAST_POINTS:
        onsets = np.linspace(points.ages[0], points.ages[-1], ONSETS, endpoint=False)
        since = points.ages[:, None] - onsets
        shifted = points.ages[:, None] > points.ages[:-1]
        drifts, shifts = _fitted(points, since.clip(0), shifted.astype(np.float64))
        best, count = drifts.misfits.argmin(), len(points.ages)
        if min(drifts.misfits[best], shifts.misfits.min()) <= MISFIT * count:
            break
        points = Points(*(part[count // 5 + 1 :] for part in points))
    else:
        return None
    scatter = (PRIOR_POINTS + drifts.misfits[best]) / (PRIOR_POINTS + count - 3)
    gains = np.array([drifts.flat, shifts.misfits.min()]) - drifts.misfits[best]
    rise = abs(drifts.sizes[best] * onsets[best]) / np.median(points.spreads)
    is_long = -onsets[best] >= LEAST_HOURS and (since[:, best] > 0).sum() >= LEAST_POINTS
    if not (is_long and rise >= LEAST_RISE and (gains > scatter * np.array([CLEAR, BETTER])).all()):
        return None
    weights = np.exp((drifts.misfits[best] - drifts.misfits) / scatter / 2)
    own = random.choice(ONSETS, draws, p=weights / weights.sum())
    errors = np.sqrt(scatter) * random.standard_normal((2, draws))
    rates = drifts.sizes[own] + errors[0] / np.sqrt(drifts.precisions[own])
    means = drifts.mean + errors[1] / np.sqrt(drifts.mean_precision)
    return Lines(means - rates * (onsets[own] + drifts.centres[own]), rates, onsets[own])


def _fitted(points: Points, *families: Floats) -> list[_Fits]:
    """Each family is [point, shape]."""
    times, _, hours, departures, spreads = points
    nearness = np.exp(-np.abs(times[:, None] - times) / WEATHER_SECONDS)
    own = ((NOISE * spreads) ** 2 + (DUTY * departures) ** 2) / hours
    precision = np.linalg.inv(WEATHER**2 * np.outer(spreads, spreads) * nearness + np.diag(own))
    total = float(precision.sum())
    averaging = precision.sum(axis=0) / total
    mean = float(averaging @ departures)
    pull = precision @ (departures - mean)
    flat, fits = float(pull @ (departures - mean)), []
    for shapes in families:
        centres = averaging @ shapes
        precisions = ((precision @ (shapes - centres)) * (shapes - centres)).sum(axis=0)
        sizes = pull @ shapes / precisions
        misfits = flat - sizes**2 * precisions
        fits.append(_Fits(misfits, sizes, precisions, centres, mean, total, flat))
    return fits
