"""What each healthy sensor reads at an operating point, and how far that can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.features.basis import Basis, unknown
from benchwatch_bn.features.history import AGE

_STEPS_AT_ONCE = 512
LARGEST_DEPARTURE = 1e4
_SETTLING = 200.0  # steps


class Expectation(NamedTuple):
    """[step, sensor]. `values` are on the maps' scale, and `doubt` in units of departure."""

    values: Floats
    doubt: Floats  # the standard deviation of the map's error
    remote: Floats  # the part of it that comes from points beyond the range seen
    turn: Floats  # half the mean square by which that error may have changed since the step before
    onward: Floats  # the variance that a move further beyond the range has added since
    moved: Floats  # how far `values` have

    def take(self, rows: Flags | slice) -> "Expectation":
        return Expectation(*(part[rows] for part in self))


@dataclass(frozen=True)
class Maps:
    """A sensor whose readings span a wide ratio is mapped as asinh(reading / knee).

    On that scale a gain is an offset, noise that grows with the reading is even, and products
    such as air flow = speed × manifold pressure are sums, which linear edges can hold.
    """

    basis: Basis
    knees: Floats  # [sensor]; 0 for one that is mapped as it reads
    weights: Floats  # [function, sensor]
    draws: Floats  # [function, draw, sensor]; from the weights' posterior, about its mean
    swings: Floats  # [point, sensor]; the signed standard deviation that a point causes
    slopes: Floats  # [point, sensor]; doubt for each scaled unit beyond the range seen
    lagging: Floats  # [sensor]; doubt as a run starts, since nobody knows what came before
    units: Floats  # [sensor]; the standard deviation of a healthy departure
    floor: Floats  # [sensor]; the noise of its resolution, in those units
    known: Flags  # [sensor]; whether enough of its health has been seen

    def expect(self, history: Floats, before: Floats | None = None) -> Expectation:
        """`before` is the history's row before its first."""
        history = np.concatenate([history[:1] if before is None else before[None], history])
        firsts = range(0, max(len(history) - 1, 1), _STEPS_AT_ONCE)
        parts = [self._expect(history[first : first + _STEPS_AT_ONCE + 1]) for first in firsts]
        return Expectation._make(map(np.concatenate, zip(*parts, strict=True)))

    def _expect(self, history: Floats) -> Expectation:
        """Of all steps but the first."""
        functions, (size, draws, sensors) = self.basis.functions(history), self.draws.shape
        errors = functions @ (self.draws / self.units).reshape(size, -1)
        outside, remote = self.basis.beyond(history) ** 2 @ (self.slopes / self.units) ** 2
        errors, history = errors.reshape(len(history), draws, sensors), history[1:]
        change, values = np.diff(errors, axis=0), functions @ self.weights
        variance, turn = (np.einsum("tds,tds->ts", a, a) / draws for a in (errors[1:], change))
        if len(self.slopes):
            settling = np.outer(np.exp(-history[:, AGE, 0] / _SETTLING), self.lagging)
            variance += (
                outside[1:] + (unknown(history) @ self.swings**2 + settling**2) / self.units**2
            )
        return Expectation(
            values[1:],
            np.sqrt(variance),
            np.sqrt(remote[1:]),
            turn / 2,
            np.diff(outside, axis=0).clip(0),
            np.diff(values, axis=0),
        )

    def departures(self, readings: Floats, expected: Floats) -> Floats:
        departures = (compressed(readings, self.knees) - expected) / self.units
        return np.where(self.known, departures.clip(-LARGEST_DEPARTURE, LARGEST_DEPARTURE), np.nan)

    def readings(self, departures: Floats | float, expected: Floats) -> Floats:
        """The inverse of `departures`."""
        return expanded(expected + departures * self.units, self.knees)

    def reading_units(self, expected: Floats) -> Floats:
        """What one unit of departure from `expected` is, as a reading."""
        return self.readings(0.5, expected) - self.readings(-0.5, expected)


def compressed(readings: Floats, knees: Floats) -> Floats:
    bent, values = knees > 0, readings.copy()
    values[..., bent] = np.arcsinh(readings[..., bent] / knees[bent])
    return values


def expanded(values: Floats, knees: Floats) -> Floats:
    bent, readings = knees > 0, values.copy()
    readings[..., bent] = np.sinh(values[..., bent].clip(-100, 100)) * knees[bent]
    return readings
