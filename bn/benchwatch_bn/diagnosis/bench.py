"""What the expert says of a bench, and the cases that it is learned from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.network import Network

UNLABELLED = -1

Edge = tuple[str, str]
ExpertEffect = float | Literal["low", "high"]


@dataclass(frozen=True)
class SensorSpec:
    name: str
    operating_point: bool = False
    states: tuple[str, ...] = ()  # empty for a continuous sensor


@dataclass(frozen=True)
class FaultSpec:
    name: str
    states: tuple[str, ...]  # the first is health
    # By state, then sensor: how the reading itself moves.
    effects: Mapping[str, Mapping[str, ExpertEffect]] = field(default_factory=dict)


@dataclass(frozen=True)
class BenchSpec:
    sensors: tuple[SensorSpec, ...]
    faults: tuple[FaultSpec, ...]
    edges: tuple[Edge, ...] = ()
    required: tuple[Edge, ...] = ()
    forbidden: tuple[Edge, ...] = ()
    max_beta: float | None = None  # None takes the learner's default, as does `memory`
    memory: int | None = None
    seed: int = 0
    imported: Network | None = None  # an expert's discrete network, which diagnoses unlearned


class Cases(NamedTuple):
    """Steps in time order. Unlabelled rows only lead up to labelled ones, and teach nothing."""

    readings: Floats  # [case, sensor]; a value or state index, NaN where missing
    faults: Ints  # [case, fault]; a state index, or UNLABELLED in every column
    runs: Ints  # [case]; equal ids mark one unbroken recording, also across calls
