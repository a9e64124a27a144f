"""Faults as the expert describes them: `effects` as causes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.causes import EITHER, EXPERT_ODDS, INSTRUMENT, Cause
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.weighing import SIGNED, STATED

_FOLLOWING = {1.0: 0.4, EITHER: 0.2, INSTRUMENT: 0.4}  # whether children follow, and the chance
_RELATED_SIDE, _OTHER_SIDE = 0.2, 0.03  # the chance of a side effect that the expert left out
_ABSENCE = 0.01  # the chance that one of three or more effects does not show


def expert_causes(
    spec: BenchSpec, reach: Flags, links: Floats, wander: Floats, units: Floats
) -> Iterator[Cause]:
    """`reach` is [state, sensor]: the faults' edges. `units` are of departure, as readings."""
    names = Layout(spec).evidence.names
    effects = [fault.effects.get(state, {}) for fault in spec.faults for state in fault.states]
    named = np.array([[bool(own.get(name)) for name in names] for own in effects], bool)
    named = named.reshape(reach.shape) & reach
    # Side effects are likeliest in the sensors of faults that share one, and in neighbours.
    related = (named @ named.T @ named) | (named @ (links + links.T) > 0)
    sides = np.where(related, _RELATED_SIDE, _OTHER_SIDE) * ~named
    for state in np.flatnonzero(named.any(axis=1)).tolist():
        columns = np.flatnonzero(named[state]).tolist()
        stated = [effects[state][names[column]] for column in columns]
        kinds = [SIGNED if isinstance(effect, str) else STATED for effect in stated]
        sizes = [
            float(wander[c] * (1 if e == "high" else -1) if isinstance(e, str) else e / units[c])
            for c, e in zip(columns, stated, strict=True)
        ]
        cause = Cause(EXPERT_ODDS, columns, kinds, sizes, states=(state,))
        cause = replace(cause, absence=_ABSENCE * (len(columns) > 2), sides=sides[state].tolist())
        for follows, share in _FOLLOWING.items() if links[:, columns].any() else [(1.0, 1.0)]:
            yield replace(cause, odds=EXPERT_ODDS * share, follows=follows)
