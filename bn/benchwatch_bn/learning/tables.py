"""Counts and scores of discrete families, from cases packed 64 to a word."""

from functools import lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.arrays import Floats, Ints, kernel
from benchwatch_bn.learning.regressions import parameter_cost
from benchwatch_bn.learning.structure import Parents

Words = NDArray[np.uint64]

MAX_TABLE_SIZE = 4096
UNITS = 16  # pseudo-counts are whole sixteenths, so that every log-gamma is a look-up
FLAT = 3  # in units, for each state
CENTRED = (1, 8, 64)  # in cases, shared among the states as the node's own frequencies are


class Tables:
    """Column 0 of the bits is all ones; each state of each discrete node has one more."""

    def __init__(self, values: Floats, sizes: Ints) -> None:
        self._sizes = sizes
        self._first = 1 + np.cumsum(sizes) - sizes
        self._bits = np.zeros((-(-len(values) // 64), 1 + sizes.sum()), np.uint64)
        _pack(values, sizes, self._first, self._bits)
        self._log_gamma = _log_gamma(1 << int(len(values) + sizes.max() + 128).bit_length())
        self._totals = np.bitwise_count(self._bits).sum(axis=0)
        self._priors: dict[int, Ints] = {}

    def counts(self, child: int, parents: Parents, rows: range, width: int = 1) -> Ints:
        """Cases by [*parent states, own state, column of the bits]."""
        family = np.array((*parents, child))
        shape = self._sizes[family].tolist()
        counts = np.zeros((prod(shape), width), np.int64)
        _count(self._bits, self._first, self._sizes, family, rows.start, rows.stop, counts)
        return counts.reshape(*shape, width)

    def score(self, child: int, parents: Parents, rows: range, share: float) -> float:
        """The log marginal likelihood, under the Dirichlet prior that suits the table best."""
        return float(self._scores(child, self.counts(child, parents, rows), len(rows), share)[-1])

    def neighbours(self, child: int, parents: Parents, rows: range, share: float) -> Floats:
        """The score with each node added as a parent or deleted; last, the family's own."""
        can_grow = 2 * prod(self._sizes[[child, *parents]].tolist()) <= MAX_TABLE_SIZE
        counts = self.counts(child, parents, rows, self._bits.shape[1] if can_grow else 1)
        scores = self._scores(child, counts, len(rows), share)
        for axis, parent in enumerate(parents):
            scores[parent] = self._scores(child, counts[..., :1].sum(axis), len(rows), share)[-1]
        return scores

    def _scores(self, child: int, counts: Ints, cases: int, share: float) -> Floats:
        """By added parent, where the counts are wide enough to tell; last, with none added."""
        scores = np.full(len(self._sizes) + 1, -np.inf)
        rows = counts.reshape(-1, *counts.shape[-2:])
        _dirichlet(rows, self._prior(child), self._log_gamma, self._first, self._sizes, scores)
        if share < 1:
            parameters = len(rows) * (self._sizes[child] - 1) * np.append(self._sizes, 1)
            scores -= (1 - share) * parameter_cost(cases, share) * parameters
        return scores

    def _prior(self, child: int) -> Ints:
        if child not in self._priors:
            own = self._totals[self._first[child] :][: self._sizes[child]] + 1.0
            centred = np.ceil(np.outer(CENTRED, UNITS * own / own.sum()))
            flat = np.full(len(own), FLAT)
            self._priors[child] = np.vstack([flat, centred]).astype(np.int64)
        return self._priors[child]


@lru_cache(maxsize=2)
def _log_gamma(cases: int) -> Floats:
    from scipy.special import gammaln  # here, as diagnosing alone need not load SciPy

    table: Floats = gammaln(np.arange(cases * UNITS) / UNITS)
    return table


@kernel
def _pack(values: Floats, sizes: Ints, first: Ints, bits: Words) -> None:
    for row in range(len(values)):
        word, bit = row >> 6, np.uint64(1) << np.uint64(row & 63)
        bits[word, 0] |= bit
        for node in range(len(sizes)):
            if sizes[node]:
                bits[word, first[node] + int(values[row, node])] |= bit


@kernel
def _ones(x: np.uint64) -> int:
    """The compiler knows this idiom, and makes one instruction of it."""
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def _count(
    bits: Words, first: Ints, sizes: Ints, family: Ints, start: int, stop: int, counts: Ints
) -> None:
    """Split each word by the family's states, and count every part against every column."""
    masks, cells = np.empty((2, 65), np.uint64), np.empty((2, 65), np.int64)
    for word in range(start >> 6, (stop + 63) >> 6):
        below, above = max(start - 64 * word, 0), max(64 * word + 64 - stop, 0)
        masks[0, 0] = (~np.uint64(0) << np.uint64(below)) & (~np.uint64(0) >> np.uint64(above))
        cells[0, 0], parts, side = 0, 1, 0
        for node in family:
            split = 0
            for part in range(parts):
                for state in range(sizes[node]):
                    mask = masks[side, part] & bits[word, first[node] + state]
                    masks[1 - side, split] = mask
                    cells[1 - side, split] = cells[side, part] * sizes[node] + state
                    split += mask != 0
            parts, side = split, 1 - side
        for part in range(parts):
            mask, cell = masks[side, part], cells[side, part]
            for column in range(counts.shape[1]):
                counts[cell, column] += _ones(mask & bits[word, column])


@kernel
def _dirichlet(
    counts: Ints, priors: Ints, log_gamma: Floats, first: Ints, sizes: Ints, out: Floats
) -> None:
    rows, states, width = counts.shape
    by_column, cases = np.empty(width), np.empty(width, np.int64)
    for prior in priors:
        by_column[:] = 0.0
        for row in range(rows):
            cases[:] = 0
            strength = 0
            for state in range(states):
                strength += prior[state]
                if counts[row, state, 0]:
                    empty = log_gamma[prior[state]]
                    for column in range(width):
                        count = counts[row, state, column]
                        cases[column] += count
                        by_column[column] += (
                            log_gamma[np.uint64(UNITS * count + prior[state])] - empty
                        )
            if cases[0]:
                empty = log_gamma[strength]
                for column in range(width):
                    by_column[column] -= (
                        log_gamma[np.uint64(UNITS * cases[column] + strength)] - empty
                    )
        out[-1] = max(out[-1], by_column[0])
        for node in range(len(sizes) if width > 1 else 0):
            if 1 < sizes[node] <= MAX_TABLE_SIZE // (rows * states):
                score = 0.0
                for state in range(sizes[node]):
                    score += by_column[first[node] + state]
                out[node] = max(out[node], score)
