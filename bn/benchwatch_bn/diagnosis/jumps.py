"""How far a sensor shifts in health, and for how long: a fuel trim's new cell, a regeneration.

A shift counts against health only if it is larger, sharper or longer-lasting than those. It is
sharp if it is large against its own estimate's noise, as a step in a smooth signal is.
"""

import math

import numpy as np

from benchwatch_bn.arrays import Floats, inner_kernel, kernel

OCTAVES = 10  # of duration; the last is 512 steps and more
# What is followed of each sensor's shift: its estimate, that estimate's variance, the variance of
# a jump that health allows, and for how long and about what mean it has been much as it is.
ESTIMATE, VARIANCE, ALLOWED, LASTED, MEAN = range(5)

_ALIKE = 0.6  # a shift that changes by less than this share is the same one
_GLITCH = 2.0  # steps, over which the chance fades that a shift of any size is a glitch
_VAGUE = 4.0  # a shift whose variance is within this ratio of the map's may be the map's error
_SUDDEN = 0.06  # the share of the map's variance by which its error may change at once
_LEAST_OF_WANDER, _LEAST_OF_SPREAD = 1.2, 0.75  # a jump's least standard deviation
_LARGEST_SEEN = 2.5  # in standard deviations of a jump
_LONGER = 1.5  # health may hold a jump so much longer than it was seen to
_WILDER = 0.2  # the power by which a sensor that has strayed far is expected to stray further
_SHARPER = 2.0  # as a variance: sharpness varies more between runs than size does
_UNTRIED = 15_000  # steps of health below which it may well make sharper jumps than were seen
_BLOCK = 32  # steps


@inner_kernel
def follow_shift(shifts: Floats, sensor: int, is_young: bool, doubt: float, jumps: Floats) -> None:
    """Bring a column of [row, sensor] up to date with its estimate. `doubt` is a variance."""
    shift, variance, mean = shifts[ESTIMATE, sensor], shifts[VARIANCE, sensor], shifts[MEAN, sensor]
    # A young estimate is rough, and must differ by more than its noise to count as new.
    alike = abs(shift - mean) < max(_ALIKE * abs(mean), 2 * np.sqrt(variance) * is_young)
    steps = shifts[LASTED, sensor] = shifts[LASTED, sensor] + 1 if alike else 1.0
    shifts[MEAN, sensor] += (shift - mean) / min(steps, 64.0)
    allowed = _allowed(jumps, sensor, steps, variance) + min(
        _VAGUE * variance + _SUDDEN * doubt, doubt
    )
    shifts[ALLOWED, sensor] = allowed + (shift**2 * np.exp(-steps / _GLITCH) if steps < 99 else 0)


@inner_kernel
def _allowed(jumps: Floats, sensor: int, lasted: float, variance: float) -> float:
    octave = min(math.frexp(lasted)[1], OCTAVES) - 1
    return float(min(jumps[0, sensor, octave], variance * jumps[1, sensor, octave]))


@kernel
def allow_jumps(shifts: Floats, jumps: Floats) -> None:
    """Add them to [step, row, sensor] shifts that were followed without any."""
    for step in range(len(shifts)):
        for sensor in range(shifts.shape[2]):
            lasted, variance = shifts[step, LASTED, sensor], shifts[step, VARIANCE, sensor]
            shifts[step, ALLOWED, sensor] += _allowed(jumps, sensor, lasted, variance)


def no_jumps(sensors: int) -> Floats:
    """[(size, sharpness), sensor, octave]: variances, the second in units of the estimate's."""
    return np.zeros((2, sensors, OCTAVES))


def healthy_jumps(shifts: Floats, residuals: Floats, wander: Floats) -> Floats:
    """Shaped as `no_jumps`, from held-out healthy steps' [step, row, sensor] shifts."""
    blocks = residuals[: len(residuals) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, len(wander))
    spread = np.sqrt((np.nan_to_num(blocks).mean(axis=1) ** 2).mean(axis=0))
    least = np.maximum(_LEAST_OF_WANDER * wander, _LEAST_OF_SPREAD * spread) ** 2
    sizes = (shifts[:, ESTIMATE] ** 2 - 4 * shifts[:, VARIANCE]) / _LARGEST_SEEN**2
    lasted, jumps = _LONGER * shifts[:, LASTED], []
    for each, floor in (
        (sizes, least),
        (_SHARPER * sizes / shifts[:, VARIANCE], 1 + _UNTRIED / (len(shifts) + 1)),
    ):
        seen = [each.max(axis=0, where=lasted >= 2**n, initial=0) for n in range(OCTAVES)]
        jumps.append((floor * np.maximum(np.array(seen) / floor, 1) ** (1 + _WILDER)).T)
    return np.array(jumps, order="C")
