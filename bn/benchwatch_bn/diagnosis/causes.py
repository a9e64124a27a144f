"""Everything that may shift the sensors: the named faults, and each sensor itself."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from knobs import K

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout
from benchwatch_bn.diagnosis.weighing import ANY, SIGNED, Causes

INSTRUMENT, ENGINE = 0.0, 1.0  # whether a sensor's children follow its reading
FAULT_ODDS = K("fault", 0.05)  # against health, at an onset
EXPERT_ODDS = K("expert", 0.01)
SENSOR_ODDS = K("sensor", 0.0003)
_MANY_ODDS, _MANY_STILL = (
    K("many", 1e-5),
    0.6,
)  # an unknown fault of many sensors; the share it leaves


@dataclass(frozen=True)
class Cause:
    """How the sensors in `columns` move. `weighing` describes the kinds."""

    odds: float
    columns: list[int]
    kinds: list[int]
    sizes: list[float]
    variances: list[float] = field(default_factory=list)
    states: Hypothesis = ()  # none for what has no name
    follows: float = ENGINE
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


def catalogue(
    fitted: Sequence[Cause], layout: Layout, wander: Floats, jumps: Floats, levels: Floats
) -> Catalogue:
    everything = [*fitted, *_unnamed(wander)]
    kinds = np.zeros((len(everything), len(wander)), np.int64)
    sizes, variances, sides, tilts = np.zeros((4, *kinds.shape))
    states = np.zeros((len(everything), len(layout.fault_of)))
    for row, cause in enumerate(everything):
        kinds[row, cause.columns], sizes[row, cause.columns] = cause.kinds, cause.sizes
        variances[row, cause.columns], sides[row] = cause.variances or 0, cause.sides or 0
        tilts[row] = cause.tilts or 0
        states[row, list(cause.states)] = 1
    unknown = np.arange(len(everything)) >= len(fitted)
    absences = np.zeros(len(everything))
    faults = states @ (layout.fault_of[:, None] == np.arange(len(layout.sizes)))
    subjects = np.column_stack([faults, kinds * unknown[:, None]])
    absences[-1] = _MANY_STILL
    absences[: len(fitted)] = [K("ab", 0.05) * (cause.kinds.count(SIGNED) > 2) for cause in fitted]
    causes = Causes(
        kinds,
        sizes,
        variances,
        sides,
        np.array([cause.follows for cause in everything]),
        absences,
        np.log([cause.odds for cause in everything]),
        subjects @ subjects.T > 0,
        unknown,
        wander,
        jumps,
        float(K("ss", 0.15)),
        float(K("vs", 0.0)),
        float(K("gl", 3)),
        np.array(
            [K("on", 6.0), K("sh", 0.02), K("ng", 9.0), K("ht", 1.0), K("R", 15), K("hk", 6)], float
        ),
        levels,
    )
    names = layout.evidence.keys
    keys: list[Hashable] = [
        (*(layout.keys[state] for state in cause.states), cause.follows)
        + (() if cause.states else tuple(names[column] for column in cause.columns))
        for cause in everything
    ]
    return Catalogue(
        causes, states, tilts, len(fitted), keys, [cause.states for cause in everything]
    )


def _unnamed(wander: Floats) -> Iterator[Cause]:
    for follows in (INSTRUMENT, K("ef", 0.85)):
        for column, size in enumerate(wander.tolist()):
            yield Cause(SENSOR_ODDS, [column], [ANY], [size], follows=follows)
    yield Cause(_MANY_ODDS, list(range(len(wander))), [ANY] * len(wander), wander.tolist())
