"""What a set of cases says of any family, discrete or Gaussian."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.graph.distributions import log_density
from benchwatch_bn.learning.gaussian_fit import fit_gaussian, noise_gains, solve
from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.learning.prior import Prior
from benchwatch_bn.learning.regressions import Regressions, parameter_cost
from benchwatch_bn.learning.structure import Parents, Structure
from benchwatch_bn.learning.table_fit import fit_table
from benchwatch_bn.learning.tables import Tables
from benchwatch_bn.network import DiscreteNode, Network, Node

FEW_CASES = 20  # for each parameter
MIN_SHARE = 0.05
CORRELATION_PAIRS = 1024
SLIGHT_CORRELATION = 0.15  # costs under 5% of the cases


class Evidence:
    """Filled cases, and how independent they are."""

    def __init__(self, memory: RecentCases, prior: Prior) -> None:
        nodes = len(prior.network.nodes)
        self.memory, self.prior = memory, prior
        self.rows = memory.rows_from(prior.epoch)
        self.sizes = np.array(prior.network.sizes)
        self.shares = np.ones(nodes)  # of the cases, that count as independent
        self.early_shares = self.shares.copy()  # in the older half, clear of any recent change
        self.noise_gains = np.zeros((nodes, nodes))  # [child, parent]
        self._fits: dict[tuple[int, Parents, range], Node] = {}

    @classmethod
    def under(cls, memory: RecentCases, prior: Prior, structure: Structure) -> Self:
        """With the cases counted as the residuals of this structure say."""
        evidence = cls(memory, prior)
        if len(evidence.rows) > 1:
            evidence._examine_residuals(structure)
        return evidence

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
        scorer, share = self._scorer(child), self.early_shares[child]
        apart = sum(scorer.score(child, parents, half, share) for half in halves)
        return apart - scorer.score(child, parents, rows, share)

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
        fitted = fit_gaussian(
            self.regressions, self.memory.values, family, rows, self.shares[child], node
        )
        parameters = len(parents) + 2
        if len(rows) > FEW_CASES * parameters:
            return fitted
        # A fit to few cases is rough, so it must beat the inherited node by more than chance.
        cases = {name: self.memory.values[rows.start : rows.stop, i] for name, i in family.items()}
        lead = (log_density(fitted, cases) - log_density(node, cases)).sum()
        return fitted if lead > 2 * parameters else node

    def _scorer(self, child: int) -> Tables | Regressions:
        return self.tables if self.sizes[child] else self.regressions

    def _examine_residuals(self, structure: Structure) -> None:
        values, pairs = self.memory.values, self.memory.neighbours(self.rows)
        pairs = pairs[:: len(pairs) // CORRELATION_PAIRS + 1]
        before, after = values[pairs], values[pairs + 1]
        slow = _independent_share(before, after) < 1
        for child, parents in enumerate(structure):
            if not self.sizes[child]:
                residuals = solve(self.regressions, child, parents, self.rows)[1]
                lagged = [residuals[pairs - self.rows.start + lag] for lag in (0, 1)]
            elif slow[child]:
                table = self.tables.counts(child, parents, self.rows)[..., 0]
                means = table @ np.arange(self.sizes[child]) / np.maximum(table.sum(axis=-1), 1)
                lagged = [
                    x[:, child] - means[*x[:, parents].T.astype(int)] for x in (before, after)
                ]
            else:
                continue
            self.shares[child] = _independent_share(*lagged)
            self.early_shares[child] = _independent_share(*(x[: len(x) // 2] for x in lagged))
            if not self.sizes[child]:
                cost = parameter_cost(len(self.rows), self.shares[child])
                gains = noise_gains(residuals, self._states, self.regressions.floor[child], cost)
                self.noise_gains[child, list(gains)] = list(gains.values())

    @cached_property
    def _states(self) -> dict[int, Ints]:
        """The current cases of each discrete node that varies in them."""
        current = self.memory.values[self.rows.start :]
        states = {
            node: current[:, node].astype(int) for node in np.flatnonzero(self.sizes).tolist()
        }
        return {node: own for node, own in states.items() if own.min() < own.max()}


def _independent_share(before: Floats, after: Floats) -> Floats:
    """(1 − ρ²)/(1 + ρ²), where ρ is the lag-1 correlation of each column."""
    if len(before) < 2:
        return np.ones(before.shape[1:])
    spread = before.var(axis=0) + after.var(axis=0)
    rho = 1 - ((after - before).var(axis=0) + 1e-300) / (spread + 1e-300)
    share = np.maximum((1 - rho**2) / (1 + rho**2), MIN_SHARE)
    return np.where(abs(rho) < SLIGHT_CORRELATION, 1.0, share)
