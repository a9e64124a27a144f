"""From a label on each row to ranges of time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from benchwatch.config.checks import MAX_FAULTS, MAX_STATES
from benchwatch.logs.words import States
from benchwatch_adapters.logs.table import ColumnCells
from benchwatch_adapters.readings import Readings
from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.errors import InputError

_MOST_LABELS = MAX_FAULTS * MAX_STATES


class LabelRange(NamedTuple):
    """Both ends are included. Faults that `states` leaves out were healthy."""

    start: float
    end: float
    states: dict[str, str]


class LabelColumn:
    """Turns a column's labels into codes, which travel with the readings. Code 0 is no label."""

    def __init__(self, meaning: Callable[[str], States | None]) -> None:
        self._meaning = meaning
        self._codes: dict[str, float] = {}
        self.meanings: list[States | None] = [None]

    def read(self, cells: ColumnCells) -> tuple[Floats, Flags]:
        text = cells.text()
        for row in text.arg_unique():
            if text[row] is not None and text[row] not in self._codes:
                self._codes[text[row]] = self._code(cells, row, text[row])
        codes = text.replace_strict(self._codes, default=0.0, return_dtype=pl.Float64)
        return codes.to_numpy(), np.ones(len(text), np.bool_)

    def _code(self, cells: ColumnCells, row: int, label: str) -> float:
        if len(self._codes) >= _MOST_LABELS:
            raise cells.error(
                row, f"is one of over {_MOST_LABELS} labels; is this the right column?"
            )
        try:
            meaning = self._meaning(label)
        except InputError as error:
            raise cells.error(row, str(error)) from None
        if meaning not in self.meanings:
            self.meanings.append(meaning)
        return float(self.meanings.index(meaning))


def combined(meanings: Sequence[States | None]) -> dict[str, str] | None:
    """Several columns' labels for one row. It is healthy only if every one says so."""
    states = {fault: state for meaning in meanings for fault, state in (meaning or {}).items()}
    return states if states or None not in meanings else None


class RangeBuilder:
    """Label channels follow the sensors'. A label holds until the next, and a gap ends a range."""

    def __init__(self, columns: Sequence[LabelColumn], first_channel: int, gap: float) -> None:
        self._columns, self._first_channel, self._gap = columns, first_channel, gap
        self._held = np.zeros(len(columns))
        self._open: LabelRange | None = None

    def add(self, readings: Readings) -> list[LabelRange]:
        """The ranges that end within these readings, which are in time order."""
        if not self._columns or not len(readings.times):
            return []
        times = readings.times[np.append(True, readings.times[1:] != readings.times[:-1])]
        codes = self._codes_at(times, readings)
        changes = (codes[:, 1:] != codes[:, :-1]).any(axis=0) | (np.diff(times) > self._gap)
        firsts = np.flatnonzero(np.append(True, changes))
        ended = []
        for first, last in zip(firsts, np.append(firsts[1:], len(times)) - 1, strict=True):
            columns = zip(self._columns, codes[:, first], strict=True)
            states = combined([column.meanings[int(code)] for column, code in columns])
            ended += self._extend(float(times[first]), float(times[last]), states)
        return ended

    def finish(self) -> list[LabelRange]:
        ended, self._open = self._open, None
        return [ended] if ended else []

    def _codes_at(self, times: Floats, readings: Readings) -> Floats:
        labels = np.flatnonzero(readings.channels >= self._first_channel)
        stamps, channels, values = readings.picked(labels)
        codes = np.empty((len(self._columns), len(times)))
        for at, held in enumerate(self._held):
            own = channels == self._first_channel + at
            codes[at] = np.append(held, values[own])[np.searchsorted(stamps[own], times, "right")]
        self._held = codes[:, -1]
        return codes

    def _extend(self, start: float, end: float, states: dict[str, str] | None) -> list[LabelRange]:
        if self._open and self._open.states == states and start - self._open.end <= self._gap:
            self._open = self._open._replace(end=end)
            return []
        ended = self.finish()
        self._open = None if states is None else LabelRange(start, end, states)
        return ended
