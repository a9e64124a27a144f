"""How far a sensor shifts in health, and for how long: a fuel trim's new cell, a regeneration.

A shift counts against health only if it is larger, or lasts longer, than those.
"""

import math

import numpy as np

from benchwatch_bn.arrays import Floats, inner_kernel

OCTAVES = 10  # of duration; the last is 512 steps and more
# What is followed of each sensor's shift: its estimate, that estimate's variance, the variance of
# a jump that health allows, and for how long and about what mean it has been much as it is.
ESTIMATE, VARIANCE, ALLOWED, LASTED, MEAN = range(5)

_ALIKE = 0.6  # a shift that changes by less than this share is the same one
_GLITCH = 2.0  # steps, over which the chance fades that a shift of any size is a glitch
_VAGUE = 6.0  # a shift whose variance is within this ratio of the map's may be the map's error
_LEAST_OF_WANDER, _LEAST_OF_SPREAD = 1.2, 0.75  # a jump's least standard deviation
_LARGEST_SEEN = 2.5  # in standard deviations of a jump
_LONGER = 1.5  # health may hold a jump so much longer than it was seen to
_WILDER = 0.2  # the power by which a sensor that has strayed far is expected to stray further
_BLOCK = 32  # steps


@inner_kernel
def follow_shift(shifts: Floats, sensor: int, is_young: bool, doubt: float, jumps: Floats) -> None:
    """Bring a column of [row, sensor] up to date with its estimate. `doubt` is a variance."""
    shift, variance, mean = shifts[ESTIMATE, sensor], shifts[VARIANCE, sensor], shifts[MEAN, sensor]
    # A young estimate is rough, and must differ by more than its noise to count as new.
    alike = abs(shift - mean) < max(_ALIKE * abs(mean), 2 * np.sqrt(variance) * is_young)
    steps = shifts[LASTED, sensor] = shifts[LASTED, sensor] + 1 if alike else 1.0
    shifts[MEAN, sensor] += (shift - mean) / min(steps, 64.0)
    allowed = jumps[sensor, min(math.frexp(steps)[1], OCTAVES) - 1] + min(_VAGUE * variance, doubt)
    shifts[ALLOWED, sensor] = allowed + (shift**2 * np.exp(-steps / _GLITCH) if steps < 99 else 0)


def healthy_jumps(shifts: Floats, residuals: Floats, wander: Floats) -> Floats:
    """[sensor, octave]: variances, from held-out healthy steps' [step, row, sensor] shifts."""
    blocks = residuals[: len(residuals) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, len(wander))
    spread = np.sqrt((np.nan_to_num(blocks).mean(axis=1) ** 2).mean(axis=0))
    least = np.maximum(_LEAST_OF_WANDER * wander, _LEAST_OF_SPREAD * spread) ** 2
    sizes = (shifts[:, ESTIMATE] ** 2 - 4 * shifts[:, VARIANCE]) / _LARGEST_SEEN**2
    lasted = _LONGER * shifts[:, LASTED]
    seen = np.array([sizes.max(axis=0, where=lasted >= 2**n, initial=0) for n in range(OCTAVES)])
    return np.ascontiguousarray((least * np.maximum(seen / least, 1) ** (1 + _WILDER)).T)
