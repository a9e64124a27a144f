"""What each healthy sensor reads at an operating point, and how far that can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.features.basis import Basis, unknown
from benchwatch_bn.features.history import AGE

LARGEST_DEPARTURE = 1e4
_SETTLING = 200.0  # steps


class Expectation(NamedTuple):
    """[step, sensor]. `values` are on the maps' scale, and `doubt` in units of departure."""

    values: Floats
    doubt: Floats  # the standard deviation of the map's error
    remote: Floats  # the part of it that comes from points beyond the range seen
    errors: Floats  # [step, draw, sensor]; errors that the map may have, each as likely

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

    def expect(self, history: Floats) -> Expectation:
        functions, (size, draws, sensors) = self.basis.functions(history), self.draws.shape
        errors = (functions @ self.draws.reshape(size, -1)).reshape(len(history), draws, sensors)
        variance = np.einsum("tds,tds->ts", errors, errors) / draws
        outside, remote = self.basis.beyond(history) ** 2 @ self.slopes**2
        if len(self.slopes):
            variance += (
                unknown(history) @ self.swings**2
                + np.outer(np.exp(-history[:, AGE, 0] / _SETTLING), self.lagging) ** 2
            )
        return Expectation(
            functions @ self.weights,
            np.sqrt(variance + outside) / self.units,
            np.sqrt(remote) / self.units,
            errors / self.units,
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
