"""A labelled fault whose episodes look like one sensor's instrument error takes that form.

It is then recognised at any size and with either sign.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.causes import EITHER, INSTRUMENT, LABELLED_ODDS, Cause
from benchwatch_bn.diagnosis.episodes import Episodes
from benchwatch_bn.diagnosis.weighing import ANY, STATED

_CLEAR = 9.0  # a χ² beyond chance
_SLACK = 0.1  # of a shift
_SIDE_EFFECT = 0.1  # the chance that a controller which reads the sensor moves another


class _Error(NamedTuple):
    misfit: float
    column: int
    size: float
    state: int


def instrument_causes(
    episodes: Mapping[int, Episodes], reach: Flags, weights: Floats, wander: Floats
) -> Iterator[Cause]:
    """`episodes` are by state. A sensor's error is one thing, so only the best fit takes it."""
    errors = (_error(state, own, reach[state], weights, wander) for state, own in episodes.items())
    best = {error.column: error for error in sorted(filter(None, errors), reverse=True)}
    for _, column, size, state in best.values():
        sides = (_SIDE_EFFECT * reach[state] * (np.arange(len(wander)) != column)).tolist()
        seen = Cause(LABELLED_ODDS, [column], [STATED], [size], [], (state,), INSTRUMENT, 0, sides)
        yield from (seen, replace(seen, sizes=[-size]))
        any_size = replace(seen, kinds=[ANY], sizes=[float(wander[column])])
        yield replace(any_size, odds=LABELLED_ODDS / 2, follows=EITHER)


def _error(
    state: int, own: Episodes, moved: Flags, weights: Floats, wander: Floats
) -> _Error | None:
    """The one sensor whose error would give every episode, if the engine could not have."""
    variances, count = own.errors + (_SLACK * own.means) ** 2, len(weights)
    patterns, whole = np.eye(count) - weights, (own.means**2 / variances).sum(axis=1)
    pulls, firmness = own.means / variances @ patterns, 1 / variances @ patterns**2
    left = whole[:, None] - pulls**2 / firmness
    column = int(np.where(moved, left.sum(axis=0), np.inf).argmin())
    shown, misfit = (pulls / np.sqrt(firmness))[:, column], float(left[:, column].mean())
    both_ways, strength = min(shown.max(), -shown.min()) > np.sqrt(_CLEAR), np.mean(shown**2)
    # Two signs are what no leak or blockage gives, so they outweigh some misfit.
    allowed = count + 3 * np.sqrt(2 * count) + both_ways * strength / 2
    if not moved[column] or misfit > allowed or strength < _CLEAR:
        return None
    # Had the quantity really moved, its neighbours would have too, as they do in health.
    spreading, sizes = np.linalg.inv(patterns)[column], (pulls / firmness)[:, column]
    along = wander**2 * spreading / (wander**2 @ spreading**2)
    as_engine = ((own.means - np.outer(sizes, along)) ** 2 / variances).sum()
    if not both_ways and as_engine - left[:, column].sum() < _CLEAR:
        return None
    return _Error(misfit, column, float(np.abs(sizes).mean()), state)
