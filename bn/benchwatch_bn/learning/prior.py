"""What was known before the current cases: the starting network, or the one before a change."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.learning.rules import add_parent, delete_parent
from benchwatch_bn.learning.structure import Parents, Structure, edge_matrix, structure_of
from benchwatch_bn.network import DiscreteNode, Network, Node

JOINT_CASES = 4096


@dataclass(frozen=True, eq=False)
class Prior:
    network: Network
    epoch: int  # the id of the first case since the system last changed
    since: Ints  # [node]; the id of the first case that this network's family describes
    _latest: dict[int, tuple[Parents, Node]] = field(default_factory=dict, init=False)

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.network)

    @cached_property
    def edges(self) -> Flags:
        return edge_matrix(self.structure)

    def node(self, child: int, parents: Parents) -> Node:
        """The node carried to these parents by the add and delete rules."""
        if child not in self._latest or self._latest[child][0] != parents:
            self._latest[child] = parents, self._carry(child, parents)
        return self._latest[child][1]

    def _carry(self, child: int, parents: Parents) -> Node:
        nodes, own = self.network.nodes, self.structure[child]
        node = nodes[child]
        for parent in sorted({*own} - {*parents}):
            node = delete_parent(node, nodes[parent].name, self._joint, np.ones(JOINT_CASES))
        for parent in sorted({*parents} - {*own}):
            node = add_parent(node, nodes[parent])
        if not isinstance(node, DiscreteNode):
            return node
        names = tuple(nodes[parent].name for parent in parents)
        table = node.table.transpose(*map(node.parents.index, names), -1)
        return replace(node, parents=names, table=table)

    @cached_property
    def _joint(self) -> dict[str, Floats]:
        return dict(zip(self.network.names, self.network.sample(JOINT_CASES, 0).T, strict=True))
