"""Derived inputs: each sensor's moving average, slope and spread.

They depend on the last `WINDOW` steps alone, and are NaN until there are that many. A start-up
value would tell how far into a run a step lies, and in most logs that gives the label away.
"""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, kernel

LAYERS = ("reading", "average", "slope", "spread")
READING, AVERAGE, SLOPE, SPREAD = range(4)
WINDOW = 24

_SPIKE_SHARE = 0.35  # of all movement in a window; in white noise that takes about 7 σ


def _taps() -> Floats:
    """[layer, step]: weights on a window's values or, for the spread, on its jumps."""
    steps = np.arange(WINDOW)
    newest, average, spread = steps == WINDOW - 1, 0.75 ** steps[::-1], 0.9 ** steps[::-1]
    centred = steps - steps.mean()
    slope = centred / np.abs(centred).sum()
    return np.array([newest, average / average.sum(), slope, spread / spread[1:].sum()])


_TAPS = _taps()


@kernel
def _drop_spike(window: Floats) -> None:
    """One wild sample is a glitch: it counts at its own step, not for a whole window after."""
    movement, height, where = abs(window[-1] - window[-2]), 0.0, 0
    for step in range(1, len(window) - 1):
        rise, fall = window[step] - window[step - 1], window[step] - window[step + 1]
        movement += abs(rise)
        if rise * fall > 0 and min(abs(rise), abs(fall)) > height:
            height, where = min(abs(rise), abs(fall)), step
    if 2 * height > _SPIKE_SHARE * movement:
        window[where] = (window[where - 1] + window[where + 1]) / 2
    if abs(window[0] - window[1]) > _SPIKE_SHARE * movement:
        window[0] = window[1]


@kernel
def _derive(values: Floats, starts: Flags, first: int, taps: Floats) -> Floats:
    layers = np.full((len(values) - first, len(taps), values.shape[1]), np.nan)
    window, age = np.empty(WINDOW), 0
    for row in range(len(values)):
        age = 1 if starts[row] else age + 1
        for sensor in range(values.shape[1] if row >= first else 0):
            held = layers[row - first, READING, sensor] = values[row, sensor]
            if age < WINDOW or np.isnan(held):
                continue
            present = 0
            for back in range(WINDOW):
                if not np.isnan(values[row - back, sensor]):
                    held, present = values[row - back, sensor], present + 1
                window[WINDOW - 1 - back] = held
            if 4 * present < 3 * WINDOW:
                continue
            _drop_spike(window)
            average, slope, spread = taps[AVERAGE, 0] * window[0], taps[SLOPE, 0] * window[0], 0.0
            for step in range(1, WINDOW):
                average += taps[AVERAGE, step] * window[step]
                slope += taps[SLOPE, step] * window[step]
                spread += taps[SPREAD, step] * abs(window[step] - window[step - 1])
            layers[row - first, AVERAGE, sensor] = average
            layers[row - first, SLOPE, sensor] = slope
            layers[row - first, SPREAD, sensor] = spread
    return layers


class Inputs:
    """Derives the layers of a stream; the result does not depend on how it is cut into blocks."""

    def __init__(self, sensors: int) -> None:
        self._values, self._starts = np.empty((0, sensors)), np.empty(0, bool)

    def derive(self, readings: Floats, starts: Flags) -> Floats:
        """[step, layer, sensor], in the order of `LAYERS`."""
        first = len(self._values)
        values = np.ascontiguousarray(np.concatenate([self._values, readings]))
        starts = np.concatenate([self._starts, starts])
        self._values, self._starts = values[-WINDOW:], starts[-WINDOW:]
        return _derive(values, starts, first, _TAPS)
