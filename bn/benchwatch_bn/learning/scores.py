"""The score that the search climbs: the evidence, the price of each edge, and the constraints."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.learning.evidence import Evidence
from benchwatch_bn.learning.settings import Constraints
from benchwatch_bn.learning.structure import Families, Parents, Structure, edge_matrix

EDGE_COST = 4.0  # nats
TRUST = 10.0  # nats in favour of each of the prior's edges, halved after TRUST_CASES
TRUST_CASES = 200


class Scores:
    """Family scores for one round. Matrices are [child, parent]."""

    def __init__(self, evidence: Evidence, constraints: Constraints, current: Structure) -> None:
        self.evidence = evidence
        seen = np.outer(evidence.observed, evidence.observed)
        independent = len(evidence.rows) * evidence.shares[:, None] * seen
        trust = evidence.prior.edges * TRUST * TRUST_CASES / (TRUST_CASES + independent)
        # Filled values echo the noise of the observed ones, so their edges cost more.
        cost = EDGE_COST / (evidence.shares[:, None] * np.maximum(seen, 1e-6))
        self._worth = evidence.noise_gains + trust - np.where(evidence.prior.edges, EDGE_COST, cost)
        untested = self._untested(constraints.faults) | (seen == 0)
        kept = constraints.required | (untested & edge_matrix(current))
        self._adding = np.where(constraints.allowed & (seen > 0), self._worth, -np.inf)
        self._deleting = np.where(kept, -np.inf, -self._worth)
        self._kept = kept
        self._cache: dict[tuple[int, Parents], tuple[float, Floats]] = {}

    def respects(self, structure: Structure) -> bool:
        """Whether it has every edge that must stay."""
        return not (self._kept & ~edge_matrix(structure)).any()

    def neighbours(self, child: int, parents: Parents) -> tuple[float, Floats]:
        """The family's score, and the gain of adding or deleting each node as a parent."""
        if (child, parents) not in self._cache:
            self._cache[child, parents] = self._neighbours(child, parents)
        return self._cache[child, parents]

    def total(self, families: Families) -> float:
        return sum(self.neighbours(child, parents)[0] for child, parents in families.items())

    def _neighbours(self, child: int, parents: Parents) -> tuple[float, Floats]:
        scores = self.evidence.neighbours(child, parents)
        if continuity := self.evidence.continuity[child]:
            apart = {*parents} ^ {*self.evidence.prior.structure[child]}
            if len(apart) <= 1:
                scores[apart.pop() if apart else -1] += continuity
        score = own = scores[-1]
        gains = scores[:-1] - own + self._adding[child]
        for parent in parents:
            gains[parent] = scores[parent] - own + self._deleting[child, parent]
            score += self._worth[child, parent]
        return float(score), gains

    def _untested(self, faults: list[int]) -> Flags:
        """Edges that the cases cannot speak against, as they do not show the fault's states."""
        evidence = self.evidence
        untested = np.zeros_like(evidence.prior.edges)
        for fault in faults:
            labelled = ~evidence.memory.missing[evidence.rows.start :, fault]
            states = len(np.unique(evidence.memory.values[evidence.rows.start :, fault][labelled]))
            if states < evidence.sizes[fault]:
                untested[:, fault] = evidence.prior.edges[:, fault] | (states < 2)
        return untested
