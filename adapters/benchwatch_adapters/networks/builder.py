"""What every reader fills in: nodes first, then their distributions, with none lost."""

from collections.abc import Sequence
from math import prod

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.network import DiscreteNode, Network, Node

MAX_ENTRIES = 10_000_000  # in all tables together; a short file can describe vast ones
MAX_PARENTS = 30
ROUNDING = 0.0201  # tools save 1/3 as 0.33 and 1/6 as 0.17


class NetworkBuilder:
    """A network being read."""

    def __init__(self) -> None:
        self._states: dict[str, tuple[str, ...] | None] = {}  # None: continuous
        self._nodes: dict[str, Node] = {}
        self._entries = 0

    def declare(self, name: str, states: Sequence[str] | None) -> None:
        if name in self._states:
            raise InputError(f"node {name!r} is declared twice")
        if states is not None and not states:
            raise InputError(f"node {name!r} has no states")
        if any("\N{REPLACEMENT CHARACTER}" in text for text in (name, *(states or ()))):
            raise InputError(f"node {name!r}: a name is not UTF-8; save the file as UTF-8")
        self._states[name] = None if states is None else tuple(states)

    def is_continuous(self, name: str) -> bool:
        if name not in self._states:
            raise InputError(f"node {name!r} is not declared; {suggestion(name, self._states)}")
        return self._states[name] is None

    def states(self, name: str) -> tuple[str, ...]:
        self.is_continuous(name)
        if (states := self._states[name]) is None:
            raise InputError(f"node {name!r} is continuous, so it cannot be part of a table")
        return states

    def shape(self, name: str, parents: Sequence[str], entries: int = 0) -> tuple[int, ...]:
        """[*parent states, own states or `entries`], once it is known to fit in memory."""
        if len(parents) > MAX_PARENTS:
            raise InputError(f"node {name!r} has {len(parents)} parents; at most {MAX_PARENTS}")
        shape = (*(len(self.states(p)) for p in parents), entries or len(self.states(name)))
        if self._entries + prod(shape) > MAX_ENTRIES:
            raise InputError(
                f"node {name!r}: its table of {prod(shape):,} entries takes the network past "
                f"the limit of {MAX_ENTRIES:,}"
            )
        return shape

    def set_table(self, name: str, parents: Sequence[str], values: Floats) -> None:
        """Take probabilities in the order [*parents, own state], and mend their rounding."""
        table = shaped(name, values, self.shape(name, parents))
        self._entries += table.size
        sums = table.sum(axis=-1, keepdims=True)
        rounded = (abs(sums - 1) > 1e-12) & (abs(sums - 1) < ROUNDING)
        table = table / np.where(rounded, sums, 1)
        self.define(DiscreteNode(name, self.states(name), tuple(parents), table))

    def define(self, node: Node) -> None:
        if node.name in self._nodes:
            raise InputError(f"node {node.name!r} has two distributions")
        self._nodes[node.name] = node

    def network(self) -> Network:
        if not self._states:
            raise InputError("it holds no nodes")
        if undefined := [name for name in self._states if name not in self._nodes]:
            raise InputError(f"no probabilities are given for {listed(undefined)}")
        return Network(self._nodes[name] for name in self._states)


def numbers(name: str, text: str) -> Floats:
    """Non-negative numbers separated by white space or commas."""
    try:
        values = np.array([float(word) for word in text.replace(",", " ").split()])
    except ValueError as error:
        raise InputError(f"node {name!r}: {str(error)[:100]}") from None
    if not ((values >= 0) & (values < 1e100)).all():
        raise InputError(f"node {name!r}: a probability is negative or not finite")
    return values


def shaped(name: str, values: Floats, shape: tuple[int, ...]) -> Floats:
    if values.size != prod(shape):
        raise InputError(f"node {name!r} needs {prod(shape)} numbers here, but has {values.size}")
    return values.reshape(shape)


def refuse_kinds(kinds: Sequence[tuple[str, str]]) -> None:
    """Raise if there is any (name, kind) of a node that a Bayesian network cannot hold."""
    if kinds:
        nodes = ", ".join(f"{name!r} ({kind})" for name, kind in kinds[:20])
        more = ", …" if len(kinds) > 20 else ""
        raise InputError(
            f"cannot represent {nodes}{more}; remove them or turn them into ordinary chance nodes"
        )


def tables_only(network: Network, holder: str) -> list[DiscreteNode]:
    """The nodes, for a format that holds only tables."""
    if lost := [node.name for node in network.nodes if not isinstance(node, DiscreteNode)]:
        raise InputError(
            f"{holder} would lose the continuous nodes {listed(lost)} and their edges; "
            "a .json file holds the whole network, and a .dot file its graph"
        )
    return [node for node in network.nodes if isinstance(node, DiscreteNode)]


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return ", ".join(map(repr, names[:20])) + more
