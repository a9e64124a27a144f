"""Samples as payload decoders and log readers hand them on."""

from typing import NamedTuple

from benchwatch_bn.arrays import Floats, Ints


class Readings(NamedTuple):
    """Samples in order of arrival."""

    times: Floats  # Unix seconds
    channels: Ints  # which source, by its place in the config
    values: Floats  # in the sensor's unit, or a state index; NaN when the source reports it bad
