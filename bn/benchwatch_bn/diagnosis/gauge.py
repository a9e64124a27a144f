"""Readings as departures from health, in units of each sensor's healthy spread."""

from dataclasses import dataclass

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.baseline import Baseline, Expectation
from benchwatch_bn.diagnosis.inputs import SPREAD, Inputs

_DOUBTS_EXPLAINED = 3.5
_LARGEST_DEPARTURE = 1e6
_SWITCH_NOISE = 0.15  # so that a switch in a state never seen counts as about 7 σ
_LEAST_SPREAD_NOISE = 0.05


@dataclass(frozen=True)
class Gauge:
    baseline: Baseline
    floor: Floats  # [sensor]; the noise of its resolution, in units of its spread
    calm: Floats  # [sensor]; a spread too small to tell from none
    known: Flags  # [sensor]; whether enough of its health has been seen

    def departures(self, values: Floats, expected: Expectation) -> Floats:
        """NaN where doubt about the expectation could explain the departure."""
        noise, departures = self.baseline.noise, values - expected.values
        explicable = np.abs(departures) < _DOUBTS_EXPLAINED * np.hypot(expected.doubt, noise)
        doubted = explicable & (expected.doubt > noise)
        scaled = (departures / noise).clip(-_LARGEST_DEPARTURE, _LARGEST_DEPARTURE)
        return np.where(self.known & ~doubted, scaled, np.nan)

    def layers(self, inputs: Inputs, departures: Floats, starts: Flags) -> Floats:
        """[layer, step, sensor]. The spread is logged, which makes it nearly Gaussian."""
        layers = inputs.derive(departures, starts).swapaxes(0, 1)
        layers[SPREAD] = np.log(layers[SPREAD] / self.calm + 1)
        return layers

    def least_noise(self, layer: int) -> Floats:
        if layer == SPREAD:
            return np.where(self.floor > 0.1, 6.0, 1.0) * _LEAST_SPREAD_NOISE
        return self.floor * (1.0, 1.0, 0.3)[layer] + 1e-5


def resolution_noise(values: Floats, discrete: Flags) -> Floats:
    """[sensor]: the standard deviation of rounding to the finest step that the readings show."""
    steps = [_finest_step(np.unique(column[~np.isnan(column)])) for column in values.T]
    return np.where(discrete, _SWITCH_NOISE, np.array(steps) / np.sqrt(12))


def _finest_step(levels: Floats) -> float:
    if len(levels) > 1:
        return float(max(np.diff(levels).min(), 1e-9 * np.abs(levels).max(), 1e-30))
    # A constant shows its resolution only by its last decimal.
    value = abs(float(levels.sum()))
    decimals = next((places for places in range(6) if round(value, places) == value), 6)
    return max(min(10.0**-decimals, max(value / 100, 0.01)), 1e-6 * value)


def without_glitches(values: Floats) -> Floats:
    """NaN for rare readings so wild that one of them would swamp a variance."""
    ordered, columns = np.sort(values, axis=0), np.arange(values.shape[1])
    last = (~np.isnan(values)).sum(axis=0) - 1
    trimmed = (last + 99) // 100
    low, high = ordered[trimmed, columns], ordered[last - trimmed, columns]
    margin = 5 * np.abs(high - low) + 0.01 * np.abs(high)
    return np.where((values < low - margin) | (values > high + margin), np.nan, values)
