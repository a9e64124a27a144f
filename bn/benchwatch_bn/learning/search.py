"""Hill climbing by add, delete and reverse, and the compound moves that leave a local optimum."""

from collections.abc import Callable, Iterable

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, kernel
from benchwatch_bn.learning.structure import Parents, Structure, toggled

# A family's score, and the gain of adding or deleting each node as a parent: -inf if barred.
Neighbours = Callable[[int, Parents], tuple[float, Floats]]

MIN_GAIN = 1e-3  # nats; below this, two structures are a tie


class Search:
    """A structure, with the gain of every single edit kept up to date."""

    def __init__(self, structure: Structure, neighbours: Neighbours) -> None:
        size = len(structure)
        self._neighbours = neighbours
        self._parents: list[Parents] = [()] * size
        self._scores = [0.0] * size
        self._edges = np.zeros((size, size), np.bool_)  # [child, parent]
        self._gains = np.empty((size, size))
        self._edit = np.empty(3, np.int64)
        self._barred = np.zeros((size, size), np.bool_)
        for child, parents in enumerate(structure):
            self._set(child, parents)

    @property
    def structure(self) -> Structure:
        return tuple(self._parents)

    def climb(self, accept: Callable[[Structure], bool] | None = None) -> None:
        """Take the best single edit until none gains. An edge that `accept` refuses stays barred."""
        while _best_edit(self._edges, self._gains, self._barred, self._edit):
            parent, child, reverse = self._edit.tolist()
            before = accept and self.structure
            self._toggle(parent, child)
            if reverse:
                self._toggle(child, parent)
            head, tail = (parent, child) if reverse else (child, parent)
            if accept and before and self._edges[head, tail] and not accept(self.structure):
                self._barred[head, tail] = True
                self._restore(before)

    def explore(self, nodes: Iterable[int], random: np.random.Generator) -> bool:
        """Shake the structure at each node and climb again, keeping what is no worse."""
        start = sum(self._scores)
        for node in nodes:
            before, score = self.structure, sum(self._scores)
            self._flip_covered(node, random)
            self._shake(node, random)
            self.climb()
            if sum(self._scores) < score + MIN_GAIN:
                self._restore(before)
        return sum(self._scores) > start + MIN_GAIN

    def _shake(self, node: int, random: np.random.Generator) -> None:
        """Clear the node's edges; then a neighbour's too, or regrow them in one direction only."""
        near, kind = self._parents[node] + self._children(node), random.integers(4)
        self._clear(node)
        if kind == 1 and near:
            self._clear(near[random.integers(len(near))])
        elif kind > 1:
            (self._barred if kind == 2 else self._barred.T)[node] = True
            self.climb()
            self._barred[:] = False

    def _clear(self, node: int) -> None:
        self._set(node, tuple(p for p in self._parents[node] if self._gains[node, p] == -np.inf))
        for child in self._children(node):
            if self._gains[child, node] > -np.inf:
                self._toggle(node, child)

    def _restore(self, structure: Structure) -> None:
        for child, parents in enumerate(structure):
            if parents != self._parents[child]:
                self._set(child, parents)

    def _flip_covered(self, node: int, random: np.random.Generator) -> None:
        """Walk from the node, reversing edges whose direction the cases cannot tell."""
        for _ in range(4):
            edges = [(parent, node) for parent in self._parents[node]]
            edges += [(node, child) for child in self._children(node)]
            covered = [edge for edge in edges if self._is_covered(*edge)]
            if not covered:
                return
            parent, child = covered[random.integers(len(covered))]
            self._toggle(parent, child)
            self._toggle(child, parent)
            node = parent + child - node

    def _is_covered(self, parent: int, child: int) -> bool:
        same = {*self._parents[parent], parent} == set(self._parents[child])
        return same and self._gains[child, parent] + self._gains[parent, child] > -np.inf

    def _children(self, node: int) -> Parents:
        return tuple(self._edges[:, node].nonzero()[0].tolist())

    def _toggle(self, parent: int, child: int) -> None:
        self._set(child, toggled(self._parents[child], parent))

    def _set(self, child: int, parents: Parents) -> None:
        edges = self._edges[child]
        edges[:] = False
        for parent in parents:
            edges[parent] = True
        self._parents[child] = parents
        self._scores[child], self._gains[child] = self._neighbours(child, parents)


@kernel
def _best_edit(edges: Flags, gains: Floats, barred: Flags, edit: Ints) -> bool:
    """Write (parent, child, is a reversal) of the best edit that makes no cycle, if one gains."""
    size, best = len(edges), MIN_GAIN
    searched = np.full(size, -1)  # the last child that each node was found to descend from
    stack = np.empty(size + 1, np.int64)
    for child in range(size):
        for parent in range(size):
            gain, present = gains[child, parent], edges[child, parent]
            if present and gain > best:
                best, edit[0], edit[1], edit[2] = gain, parent, child, 0
            if present:
                gain += gains[parent, child]
            if gain <= best or (barred[parent, child] if present else barred[child, parent]):
                continue
            tail, head = (child, parent) if present else (parent, child)
            # The new edge tail → head closes a cycle if head is otherwise an ancestor of tail.
            mark, depth, stack[0] = child * size + parent, 1, tail
            while depth and searched[head] != mark:
                depth -= 1
                node = stack[depth]
                for other in range(size):
                    if edges[node, other] and searched[other] != mark:
                        if not (present and node == tail and other == head):
                            searched[other], stack[depth] = mark, other
                            depth += 1
            if searched[head] != mark:
                best, edit[0], edit[1], edit[2] = gain, parent, child, present
    return best > MIN_GAIN
