"""Faults as the expert describes them: `effects` as causes."""

from collections.abc import Iterator

import numpy as np
from knobs import K

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.causes import ENGINE, EXPERT_ODDS, INSTRUMENT, Cause
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.weighing import SIGNED, STATED

# An edge between departures need not be causal, so children may or may not follow an effect.
_FOLLOWING = {ENGINE: 0.5, 0.5: 0.4, INSTRUMENT: 0.1}
_RELATED_SIDE, _OTHER_SIDE = (
    K("rel", 0.2),
    K("oth", 0.03),
)  # the chance of a side effect that the expert left out


def expert_causes(
    spec: BenchSpec, reach: Flags, links: Floats, wander: Floats, units: Floats
) -> Iterator[Cause]:
    """`reach` is [state, sensor]: the faults' edges. `units` are those of departure, as readings."""
    names = Layout(spec).evidence.names
    effects = [fault.effects.get(state, {}) for fault in spec.faults for state in fault.states]
    named = (
        np.array([[bool(own.get(n)) for n in names] for own in effects], bool).reshape(reach.shape)
        & reach
    )
    # Side effects are likeliest in the sensors of faults that share one, and in neighbours.
    related = (named @ named.T @ named) | (named @ (links + links.T) > 0)
    sides = np.where(related, _RELATED_SIDE, _OTHER_SIDE) * ~named
    for state in np.flatnonzero(named.any(axis=1)).tolist():
        columns = np.flatnonzero(named[state]).tolist()
        stated = [effects[state][names[column]] for column in columns]
        kinds = [SIGNED if isinstance(effect, str) else STATED for effect in stated]
        sizes = [
            wander[c] * (1 if e == "high" else -1) if isinstance(e, str) else e / units[c]
            for c, e in zip(columns, stated, strict=True)
        ]
        variants = _FOLLOWING if links[:, columns].any() else {ENGINE: 1.0}
        for follows, share in variants.items():
            yield Cause(
                EXPERT_ODDS * share,
                columns,
                kinds,
                sizes,
                states=(state,),
                follows=follows,
                sides=sides[state].tolist(),
            )
