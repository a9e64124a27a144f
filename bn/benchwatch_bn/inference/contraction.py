"""Which tables to multiply, two at a time: a tree from variable elimination, then annealed.

The work of a product is the number of joint states of its two tables: once on the way up, and
again on the way down to each that holds a target. Constants are multiplied when compiling.
Annealing by local rotations often leaves a third of a greedy order's work.
"""

from bisect import insort
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from math import prod
from random import Random
from typing import Self

from benchwatch_bn.inference.elimination import MAX_CIRCUIT_SIZE, TooLargeError, elimination_order

MAX_ROTATIONS = 300_000
CONSTANT, INPUT, TARGET = 0, 1, 3  # what a table holds; a product holds the bitwise or
_PASSES = [[0.05 + (a | b > 0) + a // 2 + b // 2 for b in range(4)] for a in range(4)]
_SPREAD_CANDIDATES = 10


class ContractionTree:
    """Tables 0, 1, … are the given ones, and each later one is the product of two others.

    A variable is summed out as soon as no other table has it. Scopes are held as bit masks.
    """

    def __init__(
        self, sizes: Sequence[int], scopes: Sequence[Sequence[int]], kinds: Sequence[int]
    ) -> None:
        self._sizes, self._kinds = sizes, list(kinds)
        by_size: Counter[int] = Counter()
        for v, size in enumerate(sizes):
            by_size[size] += 1 << v
        self._entries = cache(
            lambda m: prod(n ** (m & of).bit_count() for n, of in by_size.items())
        )
        self._masks = [sum(1 << v for v in scope) for scope in scopes]
        self._pairs: dict[int, tuple[int, int]] = {}
        self._uses = Counter(v for scope in scopes for v in scope)
        self.root = 0

    @classmethod
    def greedy(
        cls, sizes: Sequence[int], scopes: Sequence[Sequence[int]], kinds: Sequence[int]
    ) -> Self:
        tree = cls(sizes, scopes, kinds)
        tree.root = tree._eliminate(elimination_order(sizes, scopes))
        return tree

    def anneal(self, most_rotations: int = MAX_ROTATIONS) -> None:
        """Rotate at random, ever less willing to add work, and keep the best tree found."""
        random, work = Random(0), sum(map(self._work, self._pairs))
        best = work, dict(self._pairs), list(self._masks), list(self._kinds)
        # The time spent here follows the time there is to save.
        sweeps = min(int(work), most_rotations) // max(len(self._pairs), 1)
        for sweep in range(sweeps):
            heat = 1 / (5 + 25 * sweep / sweeps)
            work += sum(self._rotate(table, heat, random) for table in self._pairs)
            if work < best[0]:
                best = work, dict(self._pairs), list(self._masks), list(self._kinds)
        _, self._pairs, self._masks, self._kinds = best

    def check_size(self) -> None:
        if sum(self._entries(self._union(table)) for table in self._pairs) > MAX_CIRCUIT_SIZE:
            raise TooLargeError

    def spread(self, lanes: int, least_gain: float) -> list[int]:
        """Take out the variables that save most work if each of their joint states has a lane.

        That is cutset conditioning. None are taken if the work would shrink by too small a factor.
        """
        works = [(self._union(table), self._work(table)) for table in self._pairs]

        def work_left(variables: Sequence[int]) -> float:
            mask = sum(1 << v for v in variables)
            return sum(work / self._entries(union & mask) for union, work in works)

        alone = sorted((work_left([v]), v) for v, n in enumerate(self._sizes) if 1 < n <= lanes)
        likely = [v for _, v in alone[:_SPREAD_CANDIDATES]]
        choices = (c for count in range(lanes.bit_length()) for c in combinations(likely, count))
        best = min((c for c in choices if prod(self._sizes[v] for v in c) <= lanes), key=work_left)
        if work_left(best) * least_gain > work_left(()):
            return []
        self._masks = [mask & ~sum(1 << v for v in best) for mask in self._masks]
        return list(best)

    def products(self) -> Iterator[tuple[int, int, int, list[int]]]:
        """(table, left, right, variables summed out), each after its operands, depth first."""
        order, waiting = [], [self.root]
        while waiting:
            if (table := waiting.pop()) in self._pairs:
                order.append(table)
                waiting += self._pairs[table]
        for table in reversed(order):
            yield table, *self._pairs[table], _variables(self._union(table) & ~self._masks[table])

    def _union(self, table: int) -> int:
        left, right = self._pairs[table]
        return self._masks[left] | self._masks[right]

    def _work(self, table: int) -> float:
        left, right = self._pairs[table]
        return self._entries(self._union(table)) * _PASSES[self._kinds[left]][self._kinds[right]]

    def _eliminate(self, order: list[int]) -> int:
        rank = {v: position for position, v in enumerate(order)}
        buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]

        def place(table: int) -> None:
            shared = [rank[v] for v in _variables(self._masks[table]) if self._uses[v] > 1]
            buckets[min(shared, default=-1)].append(table)

        for table in range(len(self._masks)):
            place(table)
        for bucket in filter(None, buckets[:-1]):
            place(self._multiply(bucket))
        return self._multiply(buckets[-1])

    def _multiply(self, bucket: list[int]) -> int:
        """The smallest table first, with whichever of the next few adds least to it."""
        masks, entries = self._masks, self._entries
        waiting = sorted(bucket, key=lambda table: -entries(masks[table]))
        while len(waiting) > 1:
            left = waiting.pop()
            near = range(len(waiting))[:-17:-1]
            right = waiting.pop(min(near, key=lambda i: entries(masks[left] | masks[waiting[i]])))
            self._uses.subtract(_variables(masks[left] & masks[right]))
            self._pairs[len(masks)] = left, right
            self._kinds.append(self._kinds[left] | self._kinds[right])
            masks.append(
                sum(1 << v for v in _variables(masks[left] | masks[right]) if self._uses[v] > 1)
            )
            insort(waiting, len(masks) - 1, key=lambda table: -entries(masks[table]))
        return waiting[0]

    def _rotate(self, table: int, heat: float, random: Random) -> float:
        """Perhaps turn (a·b)·c into (a·c)·b. Returns the change in work."""
        pairs, masks, entries = self._pairs, self._masks, self._entries
        sides = random.getrandbits(2)
        inner, c = pairs[table][:: 1 if sides & 1 else -1]
        if inner not in pairs:
            inner, c = c, inner
        if inner not in pairs:
            return 0
        a, b = pairs[inner][:: 1 if sides & 2 else -1]
        kept = (masks[a] | masks[c]) & (masks[b] | masks[table])
        kinds, kind = self._kinds, self._kinds[a] | self._kinds[c]
        old = entries(masks[a] | masks[b]) * _PASSES[kinds[a]][kinds[b]]
        old += entries(masks[inner] | masks[c]) * _PASSES[kinds[inner]][kinds[c]]
        new = entries(masks[a] | masks[c]) * _PASSES[kinds[a]][kinds[c]]
        new += entries(kept | masks[b]) * _PASSES[kind][kinds[b]]
        if new * random.random() ** heat > old:
            return 0
        pairs[inner], pairs[table], masks[inner], kinds[inner] = (a, c), (inner, b), kept, kind
        return new - old


def _variables(mask: int) -> list[int]:
    variables = []
    while mask:
        variables.append(mask.bit_length() - 1)
        mask ^= 1 << variables[-1]
    return variables
