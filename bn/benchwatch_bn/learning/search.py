"""Hill climbing by add, delete and reverse, and the compound moves that leave a local optimum."""

from collections.abc import Callable

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, kernel
from benchwatch_bn.learning.structure import Parents, Structure, toggled

# A family's score, and the gain of adding or deleting each node as a parent: -inf if barred.
Neighbours = Callable[[int, Parents], tuple[float, Floats]]

MIN_SHAKES = 24
SLACK = 4.0  # nats below the best that exploring may wander, to cross ties such as covered edges
MIN_GAIN = 1e-3  # nats; below this, two structures are a tie


class Search:
    """A structure, with the gain of every single edit kept up to date."""

    def __init__(self, structure: Structure, neighbours: Neighbours) -> None:
        size = len(structure)
        self._neighbours = neighbours
        self._parents: list[Parents] = [()] * size
        self._scores = [0.0] * size
        self._lists = np.zeros((size, size), np.int64)  # for the kernel: a count, then the parents
        self._gains = np.empty((size, size))  # [child, parent]
        self._edit = np.empty(3, np.int64)
        self._barred = np.zeros((size, size), np.bool_)
        for child, parents in enumerate(structure):
            self._set(child, parents)

    @property
    def structure(self) -> Structure:
        return tuple(self._parents)

    def climb(self, accept: Callable[[Structure], bool] | None = None) -> None:
        """Take the best single edit until none gains. An edge that `accept` refuses is barred."""
        while _best_edit(self._lists, self._gains, self._barred, self._edit):
            parent, child, reverse = self._edit.tolist()
            before = accept and self.structure
            self._toggle(parent, child)
            if reverse:
                self._toggle(child, parent)
            head, tail = (parent, child) if reverse else (child, parent)
            if accept and before and tail in self._parents[head] and not accept(self.structure):
                self._barred[head, tail] = True
                self._restore(before)

    def explore(self, random: np.random.Generator) -> bool:
        """Shake the structure at each node and climb again. Says whether it found a better one."""
        best, start, size = self.structure, sum(self._scores), len(self._parents)
        record = start
        for turn in random.permutation(max(size, MIN_SHAKES)).tolist():
            before = self.structure
            self._shake(turn % size, random)
            self.climb()
            if (score := sum(self._scores)) > record + MIN_GAIN:
                best, record = self.structure, score
            elif score < record - SLACK:
                self._restore(before)
        self._restore(best)
        return record > start

    def _shake(self, node: int, random: np.random.Generator) -> None:
        """Clear the node's edges; then some neighbours' too, or regrow them in one direction."""
        near = self._parents[node] + self._children(node)
        self._clear(node)
        kind = random.integers(3)
        if kind == 0:
            for other in random.permutation(near)[: random.integers(3)].tolist():
                self._clear(other)
        else:
            (self._barred if kind == 1 else self._barred.T)[node] = True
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

    def _children(self, node: int) -> Parents:
        return tuple(child for child, parents in enumerate(self._parents) if node in parents)

    def _toggle(self, parent: int, child: int) -> None:
        self._set(child, toggled(self._parents[child], parent))

    def _set(self, child: int, parents: Parents) -> None:
        self._lists[child, : 1 + len(parents)] = len(parents), *parents
        self._parents[child] = parents
        self._scores[child], self._gains[child] = self._neighbours(child, parents)


@kernel
def _best_edit(parents: Ints, gains: Floats, barred: Flags, edit: Ints) -> bool:
    """Write (parent, child, is a reversal) of the best edit that makes no cycle, if one gains."""
    size, best = len(gains), MIN_GAIN
    above = _ancestors(parents)
    for child in range(size):
        own = parents[child, 1 : 1 + parents[child, 0]]
        for parent in own:
            gain = gains[child, parent]
            if gain > best:
                best, edit[0], edit[1], edit[2] = gain, parent, child, 0
            gain += gains[parent, child]
            if gain > best and not barred[parent, child]:
                detours = 0
                for other in own:
                    detours |= above[other, parent >> 6] >> (parent & 63) & 1
                if not detours:
                    best, edit[0], edit[1], edit[2] = gain, parent, child, 1
        for parent in range(size):  # a deletion cannot pass here, having had its turn
            gain = gains[child, parent]
            if gain > best and not (
                barred[child, parent] or above[parent, child >> 6] >> (child & 63) & 1
            ):
                best, edit[0], edit[1], edit[2] = gain, parent, child, 0
    return best > MIN_GAIN


@kernel
def _ancestors(parents: Ints) -> Ints:
    """A bit for each of each node's ancestors, by a depth-first walk."""
    size = len(parents)
    above = np.zeros((size, (size + 63) >> 6), np.int64)
    merged, path = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for start in range(size):
        path[0], depth = start, 0
        while depth >= 0:
            node = path[depth]
            if merged[node] == parents[node, 0]:
                depth -= 1
                continue
            parent = parents[node, 1 + merged[node]]
            if merged[parent] < parents[parent, 0]:
                depth += 1
                path[depth] = parent
                continue
            for word in range(above.shape[1]):
                above[node, word] |= above[parent, word]
            above[node, parent >> 6] |= 1 << (parent & 63)
            merged[node] += 1
    return above
