"""A sensor that jumps about more than it ever did in health: a loose wire, a pump that surges."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, kernel

_SPAN = 24.0  # steps
_LARGEST_JUMP = 30.0  # times the usual: one wild sample is no unrest
_LEAST_LIMIT, _MARGIN, _SOFTNESS = 1.15, 0.35, 0.04  # white noise has an unrest of 0.53


def no_unrest(sensors: int) -> Floats:
    """[(the last residual, unrest), sensor]"""
    return np.array([np.full(sensors, np.nan), np.zeros(sensors)])


@kernel
def unrest_of(residuals: Floats, usual: Floats, starts: Flags, state: Floats) -> Floats:
    """[step, sensor]: the moving average of log(1 + jump / usual jump). `state` is moved on."""
    unrest = np.empty(residuals.shape)
    for step in range(len(starts)):
        for i in range(residuals.shape[1]):
            jump = abs(residuals[step, i] - state[0, i]) / usual[step, i]
            value = 0.0 if np.isnan(jump) else np.log1p(min(jump, _LARGEST_JUMP))
            state[1, i] = 0.0 if starts[step] else state[1, i] + (value - state[1, i]) / _SPAN
            state[0, i], unrest[step, i] = residuals[step, i], state[1, i]
    return unrest


def unrest_limits(healthy: Floats) -> Floats:
    return np.asarray(np.maximum(healthy.max(axis=0, initial=0) + _MARGIN, _LEAST_LIMIT))


def restless(unrest: Floats, limits: Floats) -> Floats:
    """[step, sensor]: the belief that it is."""
    return np.asarray((1 + np.tanh((unrest - limits) / _SOFTNESS)) / 2)
