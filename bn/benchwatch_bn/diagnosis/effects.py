"""Faults as the expert describes them: `effects` as causes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.causes import EITHER, EXPERT_ODDS, INSTRUMENT, Cause
from benchwatch_bn.diagnosis.episodes import Episodes
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.weighing import SIGNED, STATED

_FOLLOWING = {1.0: 0.4, EITHER: 0.2, INSTRUMENT: 0.4}  # whether children follow, and the chance
_RELATED_SIDE, _OTHER_SIDE = 0.2, 0.03  # the chance of a side effect that the expert left out
_ABSENCE = 0.01  # the chance that one of three or more effects does not show
_REPEATING = 0.93  # the weight of an edge between two readings of one quantity
_PLAIN = 4.0  # standard deviations


def expert_causes(
    spec: BenchSpec, reach: Flags, weights: Floats, wander: Floats, units: Floats
) -> Iterator[Cause]:
    """`reach` is [state, sensor]: the faults' edges. `units` are of departure, as readings."""
    names, links = Layout(spec).evidence.names, weights != 0
    effects = [fault.effects.get(state, {}) for fault in spec.faults for state in fault.states]
    named = np.array([[bool(own.get(name)) for name in names] for own in effects], bool)
    named = named.reshape(reach.shape) & reach
    # Side effects are likeliest in the sensors of faults that share one, and in neighbours.
    related = (named @ named.T @ named) | (named @ (links | links.T))
    sides = np.where(related, _RELATED_SIDE, _OTHER_SIDE) * ~named
    for state in np.flatnonzero(named.any(axis=1)).tolist():
        kinds, sizes = dict[int, int](), dict[int, float]()
        for own in np.flatnonzero(named[state]).tolist():
            effect, (column, gain) = effects[state][names[own]], _source(weights, own)
            if isinstance(effect, str):
                sign = np.sign(gain) * (1 if effect == "high" else -1)
                kinds[column], sizes[column] = SIGNED, float(sign * wander[column])
            else:
                kinds[column], sizes[column] = STATED, float(effect / units[own] / gain)
        columns = [*kinds]
        cause = Cause(EXPERT_ODDS, columns, [*kinds.values()], [*sizes.values()], states=(state,))
        cause = replace(cause, absence=_ABSENCE * (len(columns) > 2), sides=sides[state].tolist())
        for follows, share in _FOLLOWING.items() if links[:, columns].any() else [(1.0, 1.0)]:
            yield replace(cause, odds=EXPERT_ODDS * share, follows=follows)


def _source(weights: Floats, column: int) -> tuple[int, float]:
    """The sensor that this one repeats, or itself, and the gain from there. Both move as one."""
    gain = 1.0
    while (
        np.abs(weights[column]).max() > _REPEATING
        and np.abs(weights[column]).sum() < 2 - _REPEATING
    ):
        parent = int(np.abs(weights[column]).argmax())
        column, gain = parent, gain * float(weights[column, parent])
    return column, gain


def is_contradicted(cause: Cause, episodes: Episodes | None, spreading: Floats) -> bool:
    """Whether a sensor plainly moved the other way in the fault's labelled episodes."""
    if episodes is None:
        return False
    moves = spreading[cause.columns] @ episodes.mean * np.sign(cause.sizes)
    errors = spreading[cause.columns] ** 2 @ episodes.errors.mean(axis=0)
    return bool((moves < -_PLAIN * np.sqrt(errors)).any())
