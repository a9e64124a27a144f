"""A network's edges alone, by node index."""

from collections.abc import Iterable, Mapping

import numpy as np

from benchwatch_bn.arrays import Flags
from benchwatch_bn.network import Network

Edge = tuple[str, str]  # parent, child
Parents = tuple[int, ...]  # ascending
Structure = tuple[Parents, ...]  # by child
Families = Mapping[int, Parents]  # a part of a structure


def structure_of(network: Network) -> Structure:
    return tuple(tuple(sorted(map(network.index, node.parents))) for node in network.nodes)


def toggled(parents: Parents, parent: int) -> Parents:
    """The parents with this one added, or deleted if it is among them."""
    return tuple(sorted({*parents} ^ {parent}))


def replaced(structure: Structure, families: Families) -> Structure:
    return tuple(families.get(child, parents) for child, parents in enumerate(structure))


def ancestors(structure: Structure, node: int) -> set[int]:
    """They include the node itself only if it lies on a cycle."""
    found: set[int] = set()
    frontier = {node}
    while frontier:
        frontier = {parent for child in frontier for parent in structure[child]} - found
        found |= frontier
    return found


def with_edges(structure: Structure, edges: Iterable[tuple[int, int]]) -> Structure:
    """Add each (parent, child) in turn, unless it would close a cycle."""
    for parent, child in edges:
        if parent not in (child, *structure[child]) and child not in ancestors(structure, parent):
            structure = replaced(structure, {child: toggled(structure[child], parent)})
    return structure


def edge_matrix(structure: Structure) -> Flags:
    """[child, parent]"""
    edges = np.zeros((len(structure), len(structure)), np.bool_)
    for child, parents in enumerate(structure):
        edges[child, list(parents)] = True
    return edges
