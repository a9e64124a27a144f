"""An immutable, validated Bayesian network."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from benchwatch_bn.arrays import Floats
from benchwatch_bn.graph.distributions import draw, marginal_nodes
from benchwatch_bn.graph.graph import Graph
from benchwatch_bn.graph.nodes import DiscreteNode, GaussianNode, Node
from benchwatch_bn.network.documents import from_document, to_document


class Network(Graph):
    """Discrete and Gaussian nodes on an acyclic graph. No discrete node has a Gaussian parent.

    A case is a row with one column per node: a value, a state's index, or NaN for missing.

    >>> network = Network.empty({"pump": ("healthy", "worn"), "pressure": None})
    >>> network.names, network.sizes
    (('pump', 'pressure'), (2, 0))
    """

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
        from benchwatch_bn.inference import log_likelihood  # here, since it loads slowly

        return log_likelihood(self, cases)
