"""Everything that may shift the sensors: the named faults, and each sensor itself."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout
from benchwatch_bn.diagnosis.weighing import ANY, Causes

# The chance that a sensor's children follow its reading. A learned edge need not be causal.
INSTRUMENT, EITHER, ENGINE = 0.0, 0.5, 0.85
# Against health, at an onset: a fault that has been labelled, one that an expert has described,
# one sensor's instrument or quantity, and something that moves many sensors.
LABELLED_ODDS, EXPERT_ODDS, _SENSOR_ODDS, _MANY_ODDS = 0.05, 0.006, 3e-4, 1e-5
_MANY_STILL = 0.6


@dataclass(frozen=True)
class Cause:
    """How the sensors in `columns` move. `weighing.Causes` describes the fields."""

    odds: float
    columns: list[int]
    kinds: list[int]
    sizes: list[float]
    variances: list[float] = field(default_factory=list)
    states: Hypothesis = ()  # none for what has no name
    follows: float = 1.0
    absence: float = 0.0
    sides: list[float] = field(default_factory=list)  # [sensor]
    tilts: list[float] = field(default_factory=list)  # [sensor]


class Catalogue(NamedTuple):
    """The fitted causes; each sensor's instrument, then each one's engine; last, many sensors."""

    causes: Causes
    states: Floats  # [cause, state]; 1 where a faulty state holds
    tilts: Floats  # [cause, sensor]
    fitted: int
    keys: list[Hashable]  # by which a cause is known again in another model
    named: list[Hypothesis]  # by cause

    def of(self, hypotheses: Sequence[Hypothesis]) -> Flags:
        """[cause]"""
        return np.array([states in hypotheses for states in self.named])


def catalogue(fitted: Sequence[Cause], layout: Layout, wander: Floats, jumps: Floats) -> Catalogue:
    every = [*fitted, *_unnamed(wander)]
    kinds = np.zeros((len(every), len(wander)), np.int64)
    sizes, variances, sides, tilts = np.zeros((4, *kinds.shape))
    states, keys = np.zeros((len(every), len(layout.fault_of))), list[Hashable]()
    for row, cause in enumerate(every):
        kinds[row, cause.columns], sizes[row, cause.columns] = cause.kinds, cause.sizes
        variances[row, cause.columns], states[row, list(cause.states)] = cause.variances or 0, 1
        sides[row], tilts[row] = cause.sides or 0, cause.tilts or 0
        names: list[Hashable] = [layout.keys[state] for state in cause.states]
        keys.append((*(names or [layout.evidence.keys[c] for c in cause.columns]), cause.follows))
    unknown = np.arange(len(every)) >= len(fitted)
    faults = states @ (layout.fault_of[:, None] == np.arange(len(layout.sizes)))
    subjects = np.column_stack([faults, kinds * unknown[:, None]])
    causes = Causes(
        kinds=kinds,
        sizes=sizes,
        variances=variances,
        sides=sides,
        follows=np.array([cause.follows for cause in every]),
        absences=np.array([cause.absence for cause in every]),
        priors=np.log([cause.odds for cause in every]),
        clashes=subjects @ subjects.T > 0,
        unknown=unknown,
        wander=wander,
        jumps=jumps,
    )
    return Catalogue(causes, states, tilts, len(fitted), keys, [cause.states for cause in every])


def _unnamed(wander: Floats) -> Iterator[Cause]:
    sizes = wander.tolist()
    for follows in (INSTRUMENT, ENGINE):
        for column, size in enumerate(sizes):
            yield Cause(_SENSOR_ODDS, [column], [ANY], [size], follows=follows)
    yield Cause(_MANY_ODDS, [*range(len(sizes))], [ANY] * len(sizes), sizes, absence=_MANY_STILL)
