"""Table algebra on symbols: it records the sums of products that it would have computed.

A table holds numbered slots in place of values. Products with zero vanish, equal sums are
recorded once, and whatever depends on no input is computed on the spot. A slot stands for one
number in each of the tape's lanes.
"""

from collections.abc import Collection, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.arrays import Flags, Floats, Ints, distinct_rows

ZERO, ONE = 0, 1  # the slots of these constants

Scope = tuple[int, ...]
Terms = NDArray[np.uint32]  # [term, 3]: slot 0 += slot 1 × slot 2


class Factor(NamedTuple):
    scope: Scope
    slots: Ints  # [*scope]
    known: Floats  # [*scope, lane]: the value, or NaN where it depends on an input


class Tape:
    """The slots and terms so far. The terms of a step read only slots of earlier steps."""

    def __init__(self, sizes: Sequence[int], lanes: int) -> None:
        self.sizes, self.lanes = sizes, lanes
        self.slot_count = 2
        self.constants = [(np.array([ZERO, ONE]), np.repeat([[0.0], [1.0]], lanes, axis=1))]
        self.steps: list[Terms] = [np.zeros((0, 3), np.uint32)]

    def reserve(self, count: int) -> Ints:
        self.slot_count += count
        return np.arange(self.slot_count - count, self.slot_count)

    def entries(self, scope: Collection[int]) -> int:
        return prod(self.sizes[v] for v in scope)

    def factor(self, scope: Scope, slots: Ints, known: Floats | None = None) -> Factor:
        shape = [self.sizes[v] for v in scope]
        known = np.full([*shape, self.lanes], np.nan) if known is None else known
        return Factor(scope, slots.reshape(shape), known.reshape(*shape, self.lanes))

    def constant(self, scope: Scope, table: Floats) -> Factor:
        return self.factor(scope, self._constant_slots(table.reshape(-1, self.lanes)), table)

    def contract(self, left: Factor, right: Factor, summed: Collection[int]) -> Factor:
        """Σ left·right over the `summed` variables."""
        kept = tuple(v for v in dict.fromkeys(left.scope + right.scope) if v not in summed)
        axes = (*kept, *summed)
        a, b = (
            table.reshape(self.entries(kept), -1)
            for table in np.broadcast_arrays(
                *(aligned(f.slots, f.scope, axes) for f in (left, right))
            )
        )
        known_a, known_b = (aligned(f.known, f.scope, axes) for f in (left, right))
        shape, vanishes = (*a.shape, self.lanes), (a == ZERO) | (b == ZERO)
        known = np.where(vanishes[..., None], 0, (known_a * known_b).reshape(shape)).sum(axis=1)
        is_positive = ((known_a != 0) & (known_b != 0)).reshape(shape).any(axis=1)
        # What is tiny is left to the underflow guard.
        unknown = (np.isnan(known) | ((known < 1e-100) & is_positive)).any(axis=1)
        known[unknown] = np.nan
        pairs = np.where(vanishes, 0, np.minimum(a, b) << 32 | np.maximum(a, b))
        slots = np.empty(len(known), np.int64)
        slots[unknown] = self._sum_slots(pairs[unknown])
        slots[~unknown] = self._constant_slots(known[~unknown])
        return self.factor(kept, slots, known)

    def differentiate(self, root: int) -> Ints:
        """Record the reverse pass (Darwiche, 2003). Returns each slot's slot of ∂root/∂slot."""
        self.prune(np.array([root]))
        derivative = self.reserve(self.slot_count)
        derivative[root] = ONE
        for out, a, b in [step.T for step in reversed(self.steps)]:
            self._record(derivative[a], derivative[out], b)
            self._record(derivative[b], derivative[out], a)
        return derivative

    def prune(self, outputs: Ints) -> Flags:
        """Drop the terms that no output needs. Returns which slots are still in use."""
        live = np.zeros(self.slot_count, bool)
        live[outputs] = True
        for index in reversed(range(len(self.steps))):
            step = self.steps[index] = self.steps[index][live[self.steps[index][:, 0]]]
            live[step[:, 1:]] = True
        return live

    def _constant_slots(self, values: Floats) -> Ints:
        if not values.size:
            return np.zeros(0, np.int64)
        distinct, inverse = distinct_rows(values)
        slots = self.reserve(len(distinct))
        self.constants.append((slots, distinct))
        is_zero, is_one = (distinct == 0).all(axis=1), (distinct == 1).all(axis=1)
        return np.where(is_zero, ZERO, np.where(is_one, ONE, slots))[inverse]

    def _sum_slots(self, pairs: Ints) -> Ints:
        """A slot for each row of packed pairs of slots, in which 0 is no pair."""
        pairs, inverse = distinct_rows(np.sort(pairs, axis=1).astype(">i8"))  # so, in order
        a, b = pairs >> 32, pairs & 0xFFFFFFFF
        is_copy = (a[:, -1] == ONE) & (np.count_nonzero(pairs, axis=1) == 1)
        slots = np.where(is_copy, b[:, -1], self.reserve(len(pairs)))
        row, column = np.nonzero((pairs != 0) & ~is_copy[:, None])
        self._record(slots[row], a[row, column], b[row, column])
        return slots[inverse]

    def _record(self, out: Ints, a: Ints, b: Ints) -> None:
        self.steps.append(np.stack([out, a, b], axis=1, dtype=np.uint32, casting="unsafe"))


def aligned(table: NDArray[Any], scope: Sequence[int], axes: Sequence[int]) -> NDArray[Any]:
    """A view of [*scope, …] that broadcasts against [*axes, …]."""
    order = [scope.index(v) for v in axes if v in scope] + list(range(len(scope), table.ndim))
    return table.transpose(order)[*(slice(None) if v in scope else None for v in axes), ...]
