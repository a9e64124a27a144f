"""Faults that are known only as departures, placed on the present maps."""

from dataclasses import replace

import numpy as np

from benchwatch_bn.diagnosis.departures import Departures
from benchwatch_bn.diagnosis.layout import Layout


def anchored(departures: Departures, layout: Layout, relative: int) -> Departures:
    """The steps with a serial below `relative` hold departures in place of readings."""
    memory, maps, columns = departures.memory, departures.maps, layout.evidence
    if not (rows := memory.serials < relative).any():
        return departures
    readings, values, own = memory.readings.copy(), departures.values.copy(), ~columns.discrete
    expected = departures.expected[rows]
    healthy = np.where(maps.known, maps.readings(0.0, expected), np.nan)
    readings[np.ix_(rows, columns.sensor[own])] += healthy[:, own]
    values[rows] = maps.departures(columns.encode(readings[rows]), expected)
    return replace(departures, memory=replace(memory, readings=readings), values=values)
