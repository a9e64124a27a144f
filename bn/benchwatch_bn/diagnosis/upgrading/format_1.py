"""The parts of format 1 that an upgrade reads."""

from dataclasses import dataclass

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.layout import Hypothesis
from benchwatch_bn.network import Network
from benchwatch_bn.storage import decode

OLD_LAGS = np.array([0.2, 1.5, 5, 15, 45, 135])


@dataclass(frozen=True)
class OldMemory:
    readings: Floats
    history: Floats  # [step, (mean, weight unseen), lag, point]
    faults: Ints
    labelled: Flags
    runs: Ints
    serials: Ints
    ranks: Floats
    relative: Flags  # departures from a health that a rebaseline dropped; they come first


@dataclass(frozen=True)
class OldState:
    spec: BenchSpec
    memory: OldMemory
    steps: int
    run_began: int


@dataclass(frozen=True)
class Baseline:
    """A quadratic in the points' lags, each scaled from −1 to 1 over the range seen."""

    low: Floats  # [point]
    high: Floats
    weights: Floats  # [feature, sensor]: a constant, the lags, then products
    noise: Floats  # [sensor]; the unit of a departure


@dataclass(frozen=True)
class Gauge:
    baseline: Baseline
    floor: Floats
    known: Flags


@dataclass(frozen=True)
class Cells:
    """A mixture of departures."""

    shares: Floats  # [cell]
    means: Floats  # [cell, sensor]
    covariances: Floats  # [cell, sensor, sensor]


@dataclass(frozen=True)
class Form:
    layer: int
    kind: str  # "own" has one cell for each condition, and "modes" one for each hidden mode
    seen: list[Cells | None]  # by condition


@dataclass(frozen=True)
class OldParameters:
    gauge: Gauge
    strangers: Floats  # [state]; above 0 for one with few cases and no effects
    conditions: list[Hypothesis]  # health first
    trust: Floats  # [condition]; 1 − 1 / (1 + episodes)²
    forms: list[Form]

    def cells(self, condition: int, layer: int, kind: str) -> Cells | None:
        forms = (form for form in self.forms if (form.layer, form.kind) == (layer, kind))
        return next((form.seen[condition] for form in forms), None)


@dataclass(frozen=True)
class OldModel:
    spec: BenchSpec
    network: Network
    beta: float
    cases: int
    parameters: OldParameters | None


@dataclass(frozen=True)
class _Specified:
    spec: BenchSpec


def stored_spec(model: bytes) -> BenchSpec:
    """Of a model of any format, without fitting it."""
    return decode(model, _Specified).spec
