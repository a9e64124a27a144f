"""The fitted network, as the tracker scores it."""

from dataclasses import dataclass

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.causes import Catalogue, Cause, catalogue
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.noise import Noise
from benchwatch_bn.diagnosis.patterns.forms import Patterns
from benchwatch_bn.diagnosis.shifts import Graph
from benchwatch_bn.diagnosis.tilts import Tilts
from benchwatch_bn.features.maps import Maps


@dataclass(frozen=True)
class Parameters:
    maps: Maps
    graph: Graph
    noise: Noise
    jumps: Floats  # the shifts that health makes, shaped as `jumps.no_jumps`
    unrest: Floats  # [sensor]; the most that health allows
    point_kinds: Ints  # [point]; as in `point_checks`
    strangers: Floats  # [state]; its share of what has no name, for want of effects and cases
    causes: tuple[Cause, ...] = ()  # of the named faults
    tilts: Tilts | None = None  # where a labelled fault has one
    patterns: Patterns | None = None  # where shifts do not tell the labelled conditions apart

    def catalogue(self, layout: Layout) -> Catalogue:
        return catalogue(self.causes, layout, self.noise.wander, self.jumps)
