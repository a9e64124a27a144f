"""Scores of Gaussian families, from the cross-products of all the columns."""

import math

import numpy as np

from benchwatch_bn.arrays import Floats, Ints, kernel
from benchwatch_bn.learning.structure import Parents

MAX_REGRESSORS = 12
PRECISION = 1e-6  # of a column's spread: below this, cross-products hold only rounding
SAMPLE_CASES = 2048  # enough to tell a column's range and resolution


class Regressions:
    """The design has a row of ones, one for each Gaussian, and one for each state but the first."""

    def __init__(self, values: Floats, sizes: Ints) -> None:
        self.sizes = sizes
        self._first = 1 + np.append(0, np.cumsum(np.where(sizes, sizes - 1, 1)))
        sample = np.sort(values[:: len(values) // SAMPLE_CASES + 1], axis=0)
        steps = np.diff(sample, axis=0, append=np.inf)
        resolution = np.where(steps > 0, steps, np.inf).min(axis=0)
        constant = resolution == np.inf
        self.centre = sample[len(sample) // 2]
        self.scale = np.where(constant, np.maximum(abs(self.centre), 1), sample.std(axis=0))
        rounding = np.where(constant, 0, resolution / self.scale) / np.sqrt(12)
        self.floor = np.maximum(rounding, PRECISION) ** 2  # of the variance, in the design's units
        self.design = np.zeros((self._first[-1], len(values)))
        _lay_out(values, sizes, self._first, self.centre, self.scale, self.design)
        self._prefixes = {0: np.zeros((len(self.design), len(self.design)))}
        self._grams: dict[range, Floats] = {}

    def columns(self, *nodes: int) -> list[int]:
        return [c for node in nodes for c in range(self._first[node], self._first[node + 1])]

    def gram(self, rows: range) -> Floats:
        if rows not in self._grams:
            self._grams[rows] = -self._prefix(rows.start) + self._prefix(rows.stop)
        return self._grams[rows]

    def score(self, child: int, parents: Parents, rows: range, share: float = 1.0) -> float:
        """The log-likelihood, less the BIC penalty of as many cases as are independent."""
        return float(self._scores(child, parents, rows, share, 0)[-1])

    def neighbours(self, child: int, parents: Parents, rows: range, share: float) -> Floats:
        """The score with each node added as a parent or deleted; last, the family's own."""
        return self._scores(child, parents, rows, share, len(self.sizes))

    def _scores(
        self, child: int, parents: Parents, rows: range, share: float, nodes: int
    ) -> Floats:
        scores = np.full(nodes + 1, -np.inf)
        family, penalty = np.array((*parents, child)), parameter_cost(len(rows), share)
        _score(self.gram(rows), self._first, self.sizes, family, self.floor[child], penalty, scores)
        return scores

    def _prefix(self, stop: int) -> Floats:
        if stop not in self._prefixes:
            known = min(self._prefixes, key=lambda other: abs(other - stop))
            block = self.design[:, min(known, stop) : max(known, stop)]
            self._prefixes[stop] = self._prefixes[known] + np.sign(stop - known) * (block @ block.T)
        return self._prefixes[stop]


def parameter_cost(cases: int, share: float) -> float:
    """BIC's price of a parameter, in nats, when only a share of the cases are independent."""
    return 0.5 * math.log(max(cases * share, 8.0)) / share


@kernel
def _lay_out(
    values: Floats, sizes: Ints, first: Ints, centre: Floats, scale: Floats, design: Floats
) -> None:
    for start in range(0, len(values), 64):  # in tiles, since this transposes
        for node in range(len(sizes)):
            for row in range(start, min(start + 64, len(values))):
                design[0, row] = 1.0
                if sizes[node] == 0:
                    design[first[node], row] = (values[row, node] - centre[node]) / scale[node]
                elif values[row, node] > 0:
                    design[first[node] + int(values[row, node]) - 1, row] = 1.0


@kernel
def _extend(gram: Floats, factor: Floats, used: Ints, rank: int, start: int, stop: int) -> int:
    """Grow a Cholesky factor by the columns that add something, and return its rank.

    The factor's last row belongs to the target, column `used[-1]`.
    """
    for column in range(start, stop):
        rest, shared = gram[column, column], gram[column, used[-1]]
        for i in range(rank):
            entry = gram[column, used[i]]
            for j in range(i):
                entry -= factor[i, j] * factor[rank, j]
            entry *= factor[i, i]
            factor[rank, i] = entry
            rest -= entry * entry
            shared -= entry * factor[-1, i]
        if rest > PRECISION**2 * (gram[column, column] + gram[0, 0]):
            factor[rank, rank] = 1 / math.sqrt(rest)  # the diagonal is kept inverted
            factor[-1, rank], used[rank] = shared * factor[rank, rank], column
            rank += 1
    return rank


@kernel
def _score(
    gram: Floats, first: Ints, sizes: Ints, family: Ints, floor: float, penalty: float, out: Floats
) -> None:
    room, widest, regressors, cases = 2, 1, -1, gram[0, 0]
    for node in family:
        room += first[node + 1] - first[node]
        regressors += sizes[node] == 0
    for size in sizes:
        widest = max(widest, size)
    factor, used = np.empty((room + widest, room + widest)), np.empty(room + widest, np.int64)
    used[-1], nothing = first[family[-1]], len(family) * 0
    base = -1  # the rank of the family as it is, while its factor stands
    for node in range(-1, len(out) - 1):
        deleted = False
        for parent in family[:-1]:
            deleted |= parent == node
        if deleted or base < 0:
            base = _extend(gram, factor, used, nothing, nothing, nothing + 1)
            for parent in family[:-1]:
                if parent != node:
                    base = _extend(gram, factor, used, base, first[parent], first[parent + 1])
        rank = base
        if deleted:
            base = -1
        elif node >= 0:
            if sizes[node] == 0 and regressors >= MAX_REGRESSORS:
                continue
            rank = _extend(gram, factor, used, base, first[node], first[node + 1])
        squares = gram[used[-1], used[-1]]
        for i in range(rank):
            squares -= factor[-1, i] ** 2
        # Each parameter costs more as the cases run out, as in the corrected AIC.
        cost = penalty * (rank + 1) * cases / max(cases - rank - 2, 0.05)
        out[node] = -0.5 * cases * math.log(max(squares / cases, floor)) - cost
