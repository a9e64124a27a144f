"""Belief holds where the evidence is silent: a boost leak does not show at idle.

So a fault that stops showing is taken to be there still, until the engine has run for a while
much as it did when the fault last showed.
"""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, kernel

_SETTLING = 12.0  # steps in which a belief becomes established
_CLEARING, _LONGEST = 2.0, 3000.0  # steps in which it fades: where it showed, and anywhere else
_NEAR = 0.5  # standard deviations of the operating points


class Holding:
    def __init__(self, beliefs: int, points: int) -> None:
        self._held, self._where = np.zeros(beliefs + 1), np.zeros(points)

    def apply(self, beliefs: Floats, healthy: Floats, points: Floats, starts: Flags) -> Floats:
        """Move [step, belief] and `healthy` on in place. `points` are scaled; returns `beliefs`."""
        if len(self._where):
            _hold(beliefs, healthy, np.ascontiguousarray(points), starts, self._held, self._where)
        return beliefs


@kernel
def _hold(
    beliefs: Floats, healthy: Floats, points: Floats, starts: Flags, held: Floats, where: Floats
) -> None:
    """The last of `held` is the belief that anything is wrong."""
    for step in range(len(starts)):
        showing, distance = 1 - healthy[step], 0.0
        for point in range(len(where)):
            distance += (points[step, point] - where[point]) ** 2 / (len(where) * _NEAR**2)
            where[point] += showing**4 * (points[step, point] - where[point]) / _SETTLING
        fading = healthy[step] * (np.exp(-(distance**2)) / _CLEARING + 1 / _LONGEST)
        kept = 0.0 if starts[step] else 1 - fading - showing / _SETTLING
        held[-1] = kept * held[-1] + showing**2 / _SETTLING
        silent = healthy[step] * held[-1] ** 3
        for each in range(len(held) - 1):
            held[each] = kept * held[each] + showing * beliefs[step, each] / _SETTLING
            beliefs[step, each] += silent * held[each]
        healthy[step] -= silent * held[-1]
