"""What a set of cases says of any family, discrete or Gaussian."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.learning.gaussian_fit import fit_gaussian, noise_gains, solve
from benchwatch_bn.learning.memory import Memory
from benchwatch_bn.learning.prior import Prior
from benchwatch_bn.learning.regressions import Regressions, parameter_cost
from benchwatch_bn.learning.structure import Parents, Structure
from benchwatch_bn.learning.table_fit import fit_table
from benchwatch_bn.learning.tables import Tables
from benchwatch_bn.network import DiscreteNode, Network, Node

MIN_SHARE = 0.05
CORRELATION_PAIRS = 1024
SLIGHT_CORRELATION = 0.15  # costs under 5% of the cases


class Evidence:
    """Filled cases, and the families of one structure that tell how independent they are."""

    def __init__(self, memory: Memory, prior: Prior, structure: Structure) -> None:
        self.memory, self.prior = memory, prior
        self.rows = memory.rows_from(prior.epoch)
        self.sizes = np.array(prior.network.sizes)
        self.shares = np.ones(len(structure))  # of the cases, that count as independent
        self.noise_gains = np.zeros((len(structure), len(structure)))  # [child, parent]
        self._fits: dict[tuple[int, Parents, range], Node] = {}
        if len(self.rows) > 1:
            self._examine_residuals(structure)

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.memory.values, self.sizes)

    @cached_property
    def regressions(self) -> Regressions:
        return Regressions(self.memory.values, self.sizes)

    @cached_property
    def observed(self) -> Floats:
        """By node: the share of the current cases that hold a reading of it."""
        missing = self.memory.missing[self.rows.start :]
        return 1 - missing.mean(axis=0) if missing.any() else np.ones(len(self.sizes))

    def score(self, child: int, parents: Parents, rows: range) -> float:
        return self._scorer(child).score(child, parents, rows, self.shares[child])

    def neighbours(self, child: int, parents: Parents) -> Floats:
        return self._scorer(child).neighbours(child, parents, self.rows, self.shares[child])

    @cached_property
    def continuity(self) -> Floats:
        """By node: the nats by which the prior's family gains from the cases before the change."""
        gains = np.zeros(len(self.sizes))
        for child, parents in enumerate(self.prior.structure if self.rows.start else ()):
            whole = self.memory.rows_from(self.prior.since[child])
            if whole.start < self.rows.start and self.rows:
                gains[child] = -self.split_gain(child, parents, whole, self.rows.start)
        return np.maximum(gains, 0)

    def split_gain(self, child: int, parents: Parents, rows: range, cut: int) -> float:
        """The log Bayes factor for other parameters from row `cut` on."""
        halves = range(rows.start, cut), range(cut, rows.stop)
        apart = sum(self.score(child, parents, half) for half in halves)
        return apart - self.score(child, parents, rows)

    def valid_rows(self, child: int, parents: Parents) -> range:
        """A family that a change left alone keeps its older cases."""
        if self.continuity[child] and parents == self.prior.structure[child]:
            return self.memory.rows_from(self.prior.since[child])
        return self.rows

    def fit(self, child: int, parents: Parents, stop: int | None = None) -> Node:
        """The node with these parents, fitted to its valid rows before `stop`."""
        rows = self.valid_rows(child, parents)
        rows = rows if stop is None else range(rows.start, stop)
        if (child, parents, rows) not in self._fits:
            self._fits[child, parents, rows] = self._fit(child, parents, rows)
        return self._fits[child, parents, rows]

    def network(self, structure: Structure, stop: int | None = None) -> Network:
        return Network(self.fit(child, parents, stop) for child, parents in enumerate(structure))

    def _fit(self, child: int, parents: Parents, rows: range) -> Node:
        node = self.prior.node(child, parents)
        if not rows or self.observed[child] == 0:
            return node
        if isinstance(node, DiscreteNode):
            counts = self.tables.counts(child, parents, rows)[..., 0]
            return replace(node, table=fit_table(counts, node.table))
        family = {self.prior.network.names[i]: i for i in (child, *parents)}
        share = self.shares[child]
        return fit_gaussian(self.regressions, self.memory.values, family, rows, share, node)

    def _scorer(self, child: int) -> Tables | Regressions:
        return self.tables if self.sizes[child] else self.regressions

    def _examine_residuals(self, structure: Structure) -> None:
        pairs = self.memory.neighbours(self.rows)
        pairs = pairs[:: len(pairs) // CORRELATION_PAIRS + 1]
        before, after = self.memory.values[pairs], self.memory.values[pairs + 1]
        raw = _independent_share(before, after)
        for child, parents in enumerate(structure):
            if not self.sizes[child]:
                self._examine_gaussian(child, parents, pairs - self.rows.start)
            elif raw[child] < 1:
                table = self.tables.counts(child, parents, self.rows)[..., 0]
                means = table @ np.arange(self.sizes[child]) / np.maximum(table.sum(axis=-1), 1)
                self.shares[child] = _independent_share(
                    *(x[:, child] - means[*x[:, parents].T.astype(int)] for x in (before, after))
                )

    def _examine_gaussian(self, child: int, parents: Parents, pairs: Ints) -> None:
        residuals = solve(self.regressions, child, parents, self.rows)[1]
        self.shares[child] = _independent_share(residuals[pairs], residuals[pairs + 1])
        if self.sizes.any():
            cost = parameter_cost(len(self.rows), self.shares[child])
            gains = noise_gains(self.regressions, residuals, child, self.rows, cost)
            self.noise_gains[child] = gains


def _independent_share(before: Floats, after: Floats) -> Floats:
    """(1 − ρ²)/(1 + ρ²), where ρ is the lag-1 correlation of each column."""
    if len(before) < 2:
        return np.ones(before.shape[1:])
    spread = before.var(axis=0) + after.var(axis=0)
    rho = 1 - ((after - before).var(axis=0) + 1e-300) / (spread + 1e-300)
    share = np.maximum((1 - rho**2) / (1 + rho**2), MIN_SHARE)
    return np.where(abs(rho) < SLIGHT_CORRELATION, 1.0, share)
