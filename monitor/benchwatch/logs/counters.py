"""Tell a counter, an index or a clock from a sensor. It never returns to the values it had."""

from collections import Counter

import numpy as np

from benchwatch_adapters.logs.headings import fold, known_unit
from benchwatch_bn.arrays import Floats

_NAMES = frozenset(
    {"hour", "elapsed", "mileage", "distance", "used", "consumed"}
    | {"count", "cnt", "cycle", "cycles", "total", "totalizer", "totaliser", "starts"}
    | {"index", "idx", "id", "seq", "sequence", "sample", "frame", "record", "run", "number"}
    | {"time", "timer", "clock", "tick", "ticks", "stunden", "zähler"}
)
_NAMES_AT_REST = frozenset(
    {"hours", "hrs", "hourmeter", "runtime", "uptime", "odometer", "counter", "since"}
    | {"traveled", "travelled", "betriebsstunden"}
)
_QUANTITIES = frozenset({"temp", "temperature", "temperatur", "pressure", "speed", "rpm", "load"})
_TIME_UNITS = ("s", "ms", "us", "min", "h")
_ACCUMULATING_UNITS = (*_TIME_UNITS, "l", "kg", "g", "m", None)
_MANY = 30  # changes, all one way; the noise of a measurement would turn some of them
_MOST_SIZES = 1000


class ColumnMotion:
    """How a column's value moves from row to row."""

    def __init__(self) -> None:
        self._last = np.empty(0)
        self._rises = self._falls = self._rows = 0
        self._changed_at = self._longest_pause = 0
        self._sizes: Counter[float] = Counter()

    def follow(self, values: Floats) -> None:
        values = np.append(self._last, values[np.isfinite(values)])
        changes, self._last = np.diff(values), values[-1:]
        self._rises += int((changes > 0).sum())
        self._falls += int((changes < 0).sum())
        moves = np.append(self._changed_at, self._rows + np.flatnonzero(changes))
        self._longest_pause = int(np.diff(moves).max(initial=self._longest_pause))
        self._changed_at, self._rows = int(moves[-1]), self._rows + len(changes)
        if len(self._sizes) < _MOST_SIZES:
            sizes, counts = np.unique(changes[changes != 0].round(6), return_counts=True)
            self._sizes.update(dict(zip(sizes.tolist(), counts.tolist(), strict=True)))

    def is_counter(self, name: str, unit: str) -> bool:
        words, kind = set(fold(name).split("_")), known_unit(unit)
        most, fewest = max(self._rises, self._falls), min(self._rises, self._falls)
        if not most:
            return bool(words & _NAMES_AT_REST) or kind == "h"
        if kind not in _ACCUMULATING_UNITS or words & _QUANTITIES:
            return False  # a temperature or a speed may well rise all through a short log
        if (
            words & (_NAMES | _NAMES_AT_REST) or kind in _TIME_UNITS
        ) and fewest <= most / 10:  # it may be reset
            return True
        is_even = max(self._sizes.values(), default=0) >= 0.9 * (most + fewest)  # it may wrap
        # A warm-up also goes one way, but ever more slowly.
        pause = max(self._longest_pause, self._rows - self._changed_at)
        is_steady = pause <= 2 * self._rows / most
        return most >= _MANY and is_steady and (not fewest or is_even)
