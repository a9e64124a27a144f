"""What a sensor's readings show of its scale: whether to read them as ratios, and their steps."""

import numpy as np

from benchwatch_bn.arrays import Floats

_WIDE_RATIO = 1.5  # of the highest usual reading to the lowest
_KNEE = 0.5  # as a share of the lowest
_CLEAR_GAIN = 0.1  # nats a step


def knee_of(readings: Floats) -> float:
    """For `Maps.knees`: above 0 if the readings' moves are plainly more even as ratios."""
    low, high = np.quantile(readings, [0.01, 0.99]) if len(readings) else (0, 0)
    if low <= 0 or high <= _WIDE_RATIO * low:
        return 0.0
    knee = float(_KNEE * low)
    plain, bent = (np.abs(np.diff(each)).mean() for each in (readings, np.arcsinh(readings / knee)))
    gain = np.log(plain / bent) - np.log(np.hypot(readings, knee)).mean()  # Laplace, with Jacobian
    return knee if gain > _CLEAR_GAIN else 0.0


def rounding_of(values: Floats) -> float:
    """The standard deviation of rounding to the finest step that the readings show."""
    levels = np.unique(values)
    if len(levels) > 1:
        step = max(np.diff(levels).min(), 1e-9 * np.abs(levels).max(), 1e-30)
    else:  # a constant shows its resolution only by its last decimal
        value = abs(float(levels.sum()))
        decimals = next((places for places in range(6) if round(value, places) == value), 6)
        step = max(min(10.0**-decimals, max(value / 100, 0.01)), 1e-6 * value)
    return float(step / np.sqrt(12))
