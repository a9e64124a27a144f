"""The operating points' past, since temperatures and levels lag behind them."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, kernel

LAGS = np.array([0.0, 1, 3, 10, 30, 100, 300, 1000])  # time constants, in steps
# A history is [step, row, point]. Its rows are a moving average for each lag, then these two.
SILENCE, AGE = len(LAGS), len(LAGS) + 1  # steps since the last reading, and since the run began
_RATES = np.r_[1.0, -np.expm1(-1 / LAGS[1:])]


def no_past(points: int) -> Floats:
    """[row, point]: the state before any step."""
    state = np.full((AGE + 1, points), np.nan)
    state[SILENCE:] = 0
    return state


def follow(points: Floats, starts: Flags, state: Floats) -> Floats:
    """The history of [step, point] readings. `state`, the row before the first, is moved on.

    The averages start from a run's first reading, and a silent point holds its last.
    """
    return _follow(np.ascontiguousarray(points), starts, _RATES, state)


@kernel
def _follow(points: Floats, starts: Flags, rates: Floats, state: Floats) -> Floats:
    history = np.empty((len(points), AGE + 1, points.shape[1]))
    for step in range(len(points)):
        for point in range(points.shape[1]):
            value = points[step, point]
            state[AGE, point] = 0 if starts[step] else state[AGE, point] + 1
            state[SILENCE, point] = state[SILENCE, point] + 1 if np.isnan(value) else 0
            fresh = starts[step] or np.isnan(state[0, point])
            if np.isnan(value) and not fresh:
                value = state[0, point]
            for lag in range(len(rates)):
                past = value if fresh else state[lag, point]
                state[lag, point] = past + rates[lag] * (value - past)
            for row in range(AGE + 1):
                history[step, row, point] = state[row, point]
    return history
