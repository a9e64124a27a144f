"""Samples as payload decoders and log readers hand them on."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints


class Readings(NamedTuple):
    """Samples in order of arrival."""

    times: Floats  # Unix seconds
    channels: Ints  # which source, by its place in the config
    values: Floats  # in the sensor's unit, or a state index; NaN when the source reports it bad

    def picked(self, which: Flags | Ints | slice) -> "Readings":
        return Readings(self.times[which], self.channels[which], self.values[which])

    @staticmethod
    def joined(parts: Iterable["Readings"]) -> "Readings":
        empty = np.empty(0), np.empty(0, np.int64), np.empty(0)
        return Readings(*map(np.concatenate, zip(empty, *parts, strict=True)))
