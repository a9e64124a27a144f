"""The two kinds of node in a conditional linear Gaussian network."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from benchwatch_bn.arrays import Floats


@dataclass(frozen=True, eq=False)
class DiscreteNode:
    """P(node | parents) as a table [*parent states, own state]. Every parent is discrete."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Floats


@dataclass(frozen=True, eq=False)
class Effect:
    """What each state of one discrete parent adds to a Gaussian node."""

    shift: Floats  # [state]
    log_sigma: Floats  # [state]
    weights: Floats | None = None  # [state, regressor]


@dataclass(frozen=True, eq=False)
class GaussianNode:
    """x = intercept + Σ shift + (weights + Σ weights)·regressors + N(0, (sigma·exp Σ log_sigma)²).

    The sums run over `effects`, each at its parent's state. Effects add, so two faults never
    seen together are still diagnosed. A hidden mode is an effect that shifts; a hidden noise
    scale is one that changes `log_sigma`.
    """

    name: str
    intercept: float = 0.0
    sigma: float = 1.0
    regressors: tuple[str, ...] = ()
    weights: Floats = field(default_factory=lambda: np.zeros(0))  # [regressor]
    effects: Mapping[str, Effect] = field(default_factory=dict)

    @property
    def parents(self) -> tuple[str, ...]:
        return (*self.effects, *self.regressors)


Node = DiscreteNode | GaussianNode
