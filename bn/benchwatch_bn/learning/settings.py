"""The learner's settings, and the edges that they allow."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from benchwatch_bn.arrays import Flags
from benchwatch_bn.errors import InputError
from benchwatch_bn.inference import circuit_size
from benchwatch_bn.learning.structure import Edge, Structure, edge_matrix, structure_of, with_edges
from benchwatch_bn.network import Network

MAX_BETA = 0.8
MEMORY = 50_000
MIN_MEMORY = 20
CIRCUIT_BUDGET = 1_000_000


@dataclass(frozen=True)
class Settings:
    max_beta: float
    memory: int
    seed: int
    required: tuple[Edge, ...]
    forbidden: tuple[Edge, ...]
    faults: tuple[str, ...]
    operating_points: tuple[str, ...]

    def __post_init__(self) -> None:
        if not 0 <= self.max_beta < np.inf:
            raise InputError(f"max_beta must be a number from 0 up, not {self.max_beta}")
        if not isinstance(self.memory, int | np.integer) or self.memory < MIN_MEMORY:
            raise InputError(f"memory must be {MIN_MEMORY} or more whole cases, not {self.memory}")
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise InputError(f"seed must be a whole number from 0 up, not {self.seed}")


class Constraints:
    """The settings by node index. Matrices are [child, parent]."""

    def __init__(self, network: Network, settings: Settings) -> None:
        self._network = network
        self.faults = [network.index(name) for name in settings.faults]
        self.operating_points = [network.index(name) for name in settings.operating_points]
        discrete, start = np.array(network.sizes) > 0, structure_of(network)
        if continuous := [network.names[i] for i in self.faults if not discrete[i]]:
            raise InputError(f"the fault {continuous[0]!r} must be a discrete node")
        self.allowed = np.ones((len(start), len(start)), np.bool_)
        self._required = [self._indices(edge) for edge in settings.required]
        self._bar(np.eye(len(start), dtype=np.bool_), "joins a node to itself")
        self._bar(np.outer(discrete, ~discrete), "gives a discrete node a continuous parent")
        is_point = np.isin(np.arange(len(start)), self.operating_points)
        self._bar(np.outer(is_point, ~is_point), "makes an operating point depend on the bench")
        forbidden = np.zeros_like(self.allowed)
        for parent, child in map(self._indices, settings.forbidden):
            forbidden[child, parent] = True
        self._bar(forbidden, "is also forbidden")
        self.required = edge_matrix(with_edges(((),) * len(start), self._required))
        self._refuse(~self.required, "closes a cycle of required edges")
        self.allowed[self.faults] &= (edge_matrix(start) | self.required)[self.faults]

    def admit(self, edges: Iterable[Edge]) -> Structure:
        """The required edges, then as many of these as the rules allow."""
        wanted = [(p, c) for p, c in map(self._indices, edges) if self.allowed[c, p]]
        return with_edges(((),) * len(self.allowed), self._required + wanted)

    def affordable(self, structure: Structure, current: Structure) -> bool:
        """Whether its circuit is within the budget, or at least no larger than the current one."""
        size = _circuit_size(self._network.sizes, structure)
        return size <= CIRCUIT_BUDGET or size <= _circuit_size(self._network.sizes, current)

    def _indices(self, edge: Edge) -> tuple[int, int]:
        if isinstance(edge, str) or len(edge) != 2:
            raise InputError(f"an edge is a (parent, child) pair, not {edge!r}")
        return self._network.index(edge[0]), self._network.index(edge[1])

    def _bar(self, edges: Flags, why: str) -> None:
        self._refuse(edges, why)
        self.allowed &= ~edges

    def _refuse(self, edges: Flags, why: str) -> None:
        for parent, child in self._required:
            if edges[child, parent]:
                names = self._network.names
                raise InputError(f"the required edge {names[parent]} → {names[child]} {why}")


@lru_cache(maxsize=8)
def _circuit_size(sizes: tuple[int, ...], structure: Structure) -> int:
    return circuit_size(sizes, [(child, *parents) for child, parents in enumerate(structure)])
