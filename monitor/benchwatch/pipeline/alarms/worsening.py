"""Whether `unexplained` has come to mean more than what was acknowledged."""

from collections.abc import Sequence

import numpy as np

from benchwatch.pipeline.events import AlarmStatus, Suspicion

GROWTH = 3.0  # times the acknowledged size
_SURE = 0.9


class Acknowledged:
    """Each sensor's largest departure that an operator has seen while the alarm has been on."""

    def __init__(self) -> None:
        self._sizes: dict[str, float] = {}

    def add(self, alarm: AlarmStatus) -> None:
        leading = {reading.sensor: alarm.size for reading in alarm.evidence[:1]}
        for sensor, size in (leading | {s.sensor: s.size for s in alarm.suspects}).items():
            self._sizes[sensor] = max(self._sizes.get(sensor, 0.0), abs(size or np.inf))

    def is_exceeded(self, suspicion: Suspicion, row: int, names: Sequence[str]) -> bool:
        known = np.array([self._sizes.get(name, np.nan) for name in names])
        is_new = np.isnan(known) & (suspicion.probabilities[row] >= _SURE)
        return bool((is_new | (np.abs(suspicion.shifts[row]) > GROWTH * known)).any())
