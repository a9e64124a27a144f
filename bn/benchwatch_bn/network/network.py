"""An immutable, validated Bayesian network."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.network.checks import check_node, first_repeat
from benchwatch_bn.network.distributions import draw, marginal_nodes
from benchwatch_bn.network.documents import from_document, to_document
from benchwatch_bn.network.nodes import DiscreteNode, GaussianNode, Node


class Network:
    """Discrete and Gaussian nodes on an acyclic graph. No discrete node has a Gaussian parent.

    A case is a row with one column per node: a value, a state's index, or NaN for missing.

    >>> network = Network.empty({"pump": ("healthy", "worn"), "pressure": None})
    >>> network.names, network.sizes
    (('pump', 'pressure'), (2, 0))
    """

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = tuple(nodes)
        self.names = tuple(node.name for node in self.nodes)
        if (repeat := first_repeat(self.names)) is not None:
            raise InputError(f"two nodes are named {repeat!r}")
        self._indices = {name: index for index, name in enumerate(self.names)}
        by_name = dict(zip(self.names, self.nodes, strict=True))
        for node in self.nodes:
            check_node(node, by_name)
        self.order = _parents_first(self.nodes)

    @classmethod
    def empty(cls, states: Mapping[str, Sequence[str] | None]) -> Self:
        """No edges: uniform discrete nodes, and standard Gaussians where the states are None."""
        return cls(
            GaussianNode(name)
            if own is None
            else DiscreteNode(name, tuple(own), (), np.ones(len(own)) / len(own))
            for name, own in states.items()
        )

    @classmethod
    def from_dict(cls, document: object) -> Self:
        """The inverse of `to_dict`."""
        return cls(from_document(document))

    def to_dict(self) -> dict[str, Any]:
        """The whole network, ready for JSON."""
        return to_document(self.nodes)

    @cached_property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """(parent, child) pairs."""
        return tuple((parent, node.name) for node in self.nodes for parent in node.parents)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """Each node's number of states; 0 for a Gaussian."""
        return tuple(len(n.states) if isinstance(n, DiscreteNode) else 0 for n in self.nodes)

    def index(self, name: str) -> int:
        """The node's column in a case."""
        if name not in self._indices:
            raise InputError(f"no node is named {name!r}; {suggestion(str(name), self.names)}")
        return self._indices[name]

    def __getitem__(self, name: str) -> Node:
        return self.nodes[self.index(name)]

    def __contains__(self, name: object) -> bool:
        return name in self._indices

    def __repr__(self) -> str:
        return f"<Network of {len(self.nodes)} nodes and {len(self.edges)} edges>"

    def replace(self, *nodes: Node) -> "Network":
        """A copy with these nodes in place of their namesakes."""
        changed = list(self.nodes)
        for node in nodes:
            changed[self.index(node.name)] = node
        return Network(changed)

    def without_edges(self) -> "Network":
        """The same nodes, independent, each near its marginal distribution."""
        return Network(marginal_nodes(self.nodes, self.sample(4096, seed=0)))

    def sample(self, n: int, seed: int | np.random.Generator | None = None) -> Floats:
        """`n` complete cases, drawn parents first."""
        random = np.random.default_rng(seed)
        columns: dict[str, Floats] = {}
        for name in self.order:
            columns[name] = draw(self[name], columns, n, random)
        cases = np.empty((n, len(self.names)))
        for name, column in columns.items():
            cases[:, self.index(name)] = column
        return cases

    def log_likelihood(self, cases: ArrayLike) -> Floats:
        """log p(what each case holds), with its missing values integrated out."""
        from benchwatch_bn.inference import log_likelihood  # inference builds on this module

        return log_likelihood(self, cases)


def _parents_first(nodes: Sequence[Node]) -> tuple[str, ...]:
    try:
        return tuple(TopologicalSorter({n.name: n.parents for n in nodes}).static_order())
    except CycleError as error:
        raise InputError("the edges make a cycle: " + " → ".join(error.args[1])) from None
