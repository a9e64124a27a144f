"""A panel's opinions, with what they read and what they tell apart."""

from dataclasses import dataclass

from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.features.maps import Maps
from benchwatch_bn.opinions.conditions import Condition
from benchwatch_bn.opinions.panel.features import Features
from benchwatch_bn.opinions.panel.opinion import Opinion


@dataclass(frozen=True, eq=False)
class Members:
    spec: BenchSpec  # as it was at training, like the maps
    maps: Maps
    conditions: list[Condition]
    features: Features
    opinions: dict[str, Opinion]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.opinions)
