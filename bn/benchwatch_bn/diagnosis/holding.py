"""Belief holds where the evidence is silent: a boost leak does not show at idle.

So a fault that stops showing is taken to be there still, until the engine has run for a while
much as it did when the fault last showed.
"""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, kernel
from benchwatch_bn.diagnosis.belief import Belief
from benchwatch_bn.diagnosis.layout import Layout

_SETTLING = 12.0  # steps in which a belief becomes established
_CLEARING, _LONGEST = 2.0, 3000.0  # steps in which it fades: where it showed, and anywhere else
_NEAR = 0.5  # standard deviations of the operating points


class Holding:
    def __init__(self, layout: Layout) -> None:
        self._bounds = np.cumsum([1, len(layout.keys), len(layout.evidence)])
        self._held = np.zeros(self._bounds[-1] + len(layout.evidence) + 1)
        self._where = np.zeros(len(layout.points))

    def apply(self, belief: Belief, points: Floats, starts: Flags) -> Belief:
        """`points` are the scaled operating points, [step, point]."""
        if not len(self._where):
            return belief
        healthy, wrong = belief.healthy.copy(), np.column_stack(belief[1:])
        _hold(wrong, healthy, np.ascontiguousarray(points), starts, self._held, self._where)
        unnamed, *others = np.split(wrong, self._bounds, axis=1)
        return Belief(healthy, unnamed[:, 0], *others)


@kernel
def _hold(
    beliefs: Floats, healthy: Floats, points: Floats, starts: Flags, held: Floats, where: Floats
) -> None:
    """The last of `held` is the belief that anything is wrong."""
    for step in range(len(starts)):
        showing, distance = 1 - healthy[step], 0.0
        rate = showing**4 / _SETTLING
        for point in range(len(where)):
            distance += (points[step, point] - where[point]) ** 2 / (len(where) * _NEAR**2)
            where[point] += rate * (points[step, point] - where[point])
        fading = healthy[step] * (np.exp(-(distance**2)) / _CLEARING + 1 / _LONGEST)
        kept = 0.0 if starts[step] else 1 - fading - rate
        held[-1] = kept * held[-1] + rate * showing
        silent = healthy[step] * held[-1] ** 3
        for each in range(len(held) - 1):
            held[each] = kept * held[each] + rate * beliefs[step, each]
            beliefs[step, each] += silent * held[each]
        healthy[step] -= silent * held[-1]
