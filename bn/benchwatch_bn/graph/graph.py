"""Checked nodes on an acyclic graph: all that inference needs of a network."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.graph.checks import check_node, first_repeat
from benchwatch_bn.graph.nodes import DiscreteNode, Node


class Graph:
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


def _parents_first(nodes: Sequence[Node]) -> tuple[str, ...]:
    try:
        return tuple(TopologicalSorter({n.name: n.parents for n in nodes}).static_order())
    except CycleError as error:
        raise InputError("the edges make a cycle: " + " → ".join(error.args[1])) from None
