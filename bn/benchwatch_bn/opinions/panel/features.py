"""The network's derived inputs, frozen so that an opinion outlives further learning.

A column is one form of one layer (reading, average, slope, spread) of one stream. The streams are
each sensor's departure from its map, its residual given the other sensors, the
linear discriminants of the conditions, and the operating points.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.tracker import SERIOUS_DOUBT
from benchwatch_bn.features.modes import find_modes
from benchwatch_bn.features.windows import AVERAGE, LAYERS, READING, SPREAD, Inputs

# As it is; compressed about health; the size of that; compressed about its mode's health.
FORMS = PLAIN, DEPARTURE, SIZE, IN_MODE = range(4)
MODES = 5
_LINEAR_SIGMAS = 3.0  # beyond this a departure grows as its logarithm


@dataclass(frozen=True, eq=False)
class Features:
    sensors: Annotated[Ints, "sensor"]  # those that were there to learn from
    origin: Annotated[Floats, "sensor"]
    unit: Annotated[Floats, "sensor"]
    mixes: Annotated[Floats, "sensor mix"]  # a residual for each sensor, then the discriminants
    least_spread: Annotated[Floats, "stream"]
    modes: Annotated[Floats, "mode sensor"]
    centres: Annotated[Floats, "mode+1 layer stream"]  # of all health, then of each mode
    scales: Annotated[Floats, "mode+1 layer stream"]

    def inputs(self) -> Inputs:
        return Inputs(len(self.least_spread))

    def layers(self, inputs: Inputs, departures: Floats, points: Floats, starts: Flags) -> Floats:
        """[step, layer, stream], with the spread on a log scale."""
        z = (departures[:, self.sensors] - self.origin) / self.unit
        layers = inputs.derive(np.concatenate([z, z @ self.mixes, points], axis=1), starts)
        layers[:, SPREAD] = np.log(layers[:, SPREAD] + self.least_spread)
        return layers

    def take(self, layers: Floats, columns: Ints) -> Floats:
        """[step, column]; NaN where a reading is missing or a window has not filled."""
        form, layer, stream = np.unravel_index(columns, (len(FORMS), *layers.shape[1:]))
        plain = layers[:, layer, stream]
        about = (form == IN_MODE) * (1 + self.mode_of(layers)[:, None]), layer, stream
        departure = np.arcsinh((plain - self.centres[about]) / self.scales[about])
        return np.where(form == PLAIN, plain, np.where(form == SIZE, np.abs(departure), departure))

    def mode_of(self, layers: Floats) -> Ints:
        gaps = _levels(layers, len(self.sensors))[:, None] - self.modes
        return np.asarray(np.fmax(gaps**2, 0).sum(axis=2).argmin(axis=1))  # fmax drops a NaN


def trusted(departures: Floats, doubt: Floats) -> Floats:
    """NaN where the network would not judge the sensor either."""
    return np.where(doubt > SERIOUS_DOUBT, np.nan, departures)


def fit_features(
    departures: Floats,
    points: Floats,
    starts: Flags,
    sensors: Ints,
    y: Ints,
    healthy: Flags,
    seed: int,
) -> tuple[Features, Floats]:
    """Features of `sensors`, and the layers of every step. `y` is −1 on steps not to learn from."""
    values = departures[:, sensors]
    origin, unit = _moments(values[healthy], floor=1e-3 * _moments(values, 0)[1])
    z = np.nan_to_num((values - origin) / unit)
    precision = np.linalg.inv(_covariance(z[healthy]))
    whole = (y >= 0) & np.isfinite(values).all(axis=1)
    mixes = np.c_[precision / np.sqrt(precision.diagonal()), _discriminants(z[whole], y[whole])]
    noise = np.abs(np.diff(np.c_[z, z @ mixes, np.nan_to_num(points)][healthy], axis=0))
    unscaled = np.empty(0), np.empty(0), np.empty(0)
    features = Features(sensors, origin, unit, mixes, 0.1 * noise.mean(axis=0) + 1e-3, *unscaled)
    layers = features.layers(features.inputs(), departures, points, starts)
    return _scaled(features, layers[healthy], seed), layers


def _covariance(centred: Floats) -> Floats:
    """Hardly shrunk, since faults live in small residuals; but few cases correlate by chance."""
    cases, sensors = centred.shape
    covariance = centred.T @ centred / max(cases, 1)
    ridge = (1e-7 + (sensors / max(cases, 1)) ** 4) * np.maximum(covariance.diagonal(), 1)
    return np.asarray(covariance + np.diag(ridge))


def _discriminants(z: Floats, y: Ints) -> Floats:
    """[sensor, condition]: Fisher's direction from the first condition to each other one.

    They are not made orthogonal: standardising would then inflate the weak ones, which drift.
    """
    classes, index = np.unique(y, return_inverse=True)
    means = np.array([z[y == k].mean(axis=0) for k in classes]).reshape(-1, z.shape[1])
    gaps = (means[1:] - means[:1]).T
    directions = np.linalg.solve(_covariance(z - means[index]), gaps)
    return np.asarray(directions / np.sqrt((directions * gaps).sum(axis=0) + 1e-12))


def _scaled(features: Features, healthy: Floats, seed: int) -> Features:
    levels = np.nan_to_num(_levels(healthy, len(features.sensors)))
    modes = find_modes(levels, MODES, np.random.default_rng(seed))
    members = [modes == mode for mode in np.unique(modes)]
    whole = _moments(healthy, floor=1e-3)
    each = [_moments(healthy[rows], floor=1e-3 * whole[1]) for rows in members]
    centres, scales = np.array([whole, *each]).swapaxes(0, 1)
    means = np.array([levels[rows].mean(axis=0) for rows in members])
    return replace(features, modes=means, centres=centres, scales=_LINEAR_SIGMAS * scales)


def _levels(layers: Floats, sensors: int) -> Floats:
    reading, average = layers[:, READING, :sensors], layers[:, AVERAGE, :sensors]
    return np.where(np.isnan(average), reading, average)


def _moments(values: Floats, floor: Floats | float) -> tuple[Floats, Floats]:
    """Mean and standard deviation of what is present; 0 and the floor where nothing is."""
    count = np.maximum(np.isfinite(values).sum(axis=0), 1)
    mean = np.nansum(values, axis=0) / count
    return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / count) + floor + 1e-12


def column_numbers(features: Features) -> Ints:
    """[form, layer, stream]."""
    shape = len(FORMS), len(LAYERS), len(features.least_spread)
    return np.arange(np.prod(shape)).reshape(shape)
