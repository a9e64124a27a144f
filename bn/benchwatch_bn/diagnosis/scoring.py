"""The fitted network, as the tracker scores it."""

from dataclasses import dataclass

from knobs import K

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.causes import Catalogue, Cause, catalogue
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.noise import Noise
from benchwatch_bn.diagnosis.patterns.forms import Patterns
from benchwatch_bn.diagnosis.shifts import Graph
from benchwatch_bn.diagnosis.tilts import Tilts
from benchwatch_bn.features.maps import Maps

_JUMP_CHANCE, _JUMP_SIZE = (
    K("jc", 0.1),
    K("js", 1.5),
)  # at an onset in health; in units of the sensor's wander


@dataclass(frozen=True)
class Parameters:
    maps: Maps
    graph: Graph
    noise: Noise
    jumps: Floats  # [sensor, octave]; the variance of a shift in health that lasts 2^octave steps
    causes: list[Cause]  # named faults and regimes of health
    strangers: Floats  # [state]; its share of what has no name, for want of effects and cases
    tilts: Tilts | None  # None unless a labelled fault tilts
    patterns: Patterns | None  # None until a fault is labelled

    def catalogue(self, layout: Layout) -> Catalogue:
        return catalogue(self.causes, layout, self.noise.wander, self.jumps)
