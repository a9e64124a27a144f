"""The β-maturity criterion: which of the challenger's moves the network takes."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.graph.distributions import Columns, draw, log_density
from benchwatch_bn.learning.moves import Edit, Rule, is_acyclic, moves_towards, steps
from benchwatch_bn.learning.scores import Scores
from benchwatch_bn.learning.settings import Constraints
from benchwatch_bn.learning.structure import Families, Structure, replaced
from benchwatch_bn.network import Node

Credits = dict[str, float]  # by `_key` of a move

DISTANCE_CASES = 2048
FULL_ROUND = 1000  # cases; a smaller round earns credit in proportion
# Nats, times β, by which a move must win: a near tie is not worth an edit. An edge that once
# earned its place is more often faint than false, so deleting takes more.
MARGINS = {"add": 2.0, "reverse": 2.0, "delete": 6.0}
_FINDINGS = {
    "add": "{a} helps to predict {b}",
    "delete": "{b} is predicted as well without {a}",
    "reverse": "the cases fit better with {b} depending on {a}",
}


class Contest:
    """One round of the network against its challenger."""

    def __init__(
        self, scores: Scores, structure: Structure, beta: float, random: np.random.Generator
    ) -> None:
        self.structure = structure
        self.edits: list[Edit] = []
        self._scores, self._evidence = scores, scores.evidence
        self._beta, self._random = beta, random
        self._names = self._evidence.prior.network.names

    def credited(self, credits: Credits, challenger: Structure, unseen: range) -> Credits:
        """Add each move's lead on cases that neither side has been fitted to."""
        cases = self._columns(slice(unseen.start, None))
        earned = {}
        for move in self._moves(challenger):
            ours, theirs = (self._fit(side, unseen.start) for side in (self._own(move), move))
            lead = _log_ratio(theirs, ours, cases).sum() / max(len(unseen), FULL_ROUND)
            earned[_key(move)] = max(credits.get(_key(move), 0.0) + float(lead), 0.0)
        return earned

    def adopt(self, challenger: Structure, credits: Credits, constraints: Constraints) -> None:
        """Take moves, the greatest gain first, while any passes."""
        union = tuple(tuple({*a, *b}) for a, b in zip(self.structure, challenger, strict=True))
        roomy = self.structure == challenger or constraints.affordable(union, self.structure)
        refused = set()
        while True:
            before = self.structure
            moves = self._moves(challenger)
            for move in sorted(moves[:-1], key=self._nats, reverse=True) + moves[-1:]:
                if _key(move) in refused or any(self.structure[c] == move[c] for c in move):
                    continue
                result = replaced(self.structure, move)
                if is_acyclic(result, move):
                    affordable = roomy or constraints.affordable(result, self.structure)
                    if not (affordable and self._try(move, credits.get(_key(move), 0.0))):
                        refused.add(_key(move))
            if self.structure == before:
                return

    def _moves(self, challenger: Structure) -> list[Families]:
        """Each independent move; last, all as one, for those that only gain together."""
        moves = moves_towards(self.structure, challenger)
        whole = {child: parents for move in moves for child, parents in move.items()}
        return [*moves, whole] if len(moves) > 1 else moves

    def _try(self, move: Families, credit: float) -> bool:
        nats, cases, names = self._nats(move), len(self._evidence.rows), self._names
        if nats <= 0:
            return False
        step = slice(self._evidence.rows.start, None, cases // DISTANCE_CASES + 1)
        apart = distance(
            self._fit(self._own(move)), self._fit(move), self._columns(step), self._random
        )
        made = [(rule, names[a], names[b]) for rule, a, b in steps(self.structure, move)]
        if edits := mature_edits(made, nats, cases, apart, self._beta, credit):
            self.edits += edits
            self.structure = replaced(self.structure, move)
        return bool(edits)

    def _nats(self, move: Families) -> float:
        return self._scores.total(move) - self._scores.total(self._own(move))

    def _own(self, move: Families) -> Families:
        return {child: self.structure[child] for child in move}

    def _fit(self, families: Families, stop: int | None = None) -> list[Node]:
        return [self._evidence.fit(child, parents, stop) for child, parents in families.items()]

    def _columns(self, rows: slice) -> Columns:
        return dict(zip(self._names, self._evidence.memory.values[rows].T, strict=True))


def mature_edits(
    made: Sequence[tuple[Rule, str, str]],
    nats: float,
    cases: int,
    apart: float,
    beta: float,
    credit: float = 0.0,
) -> list[Edit]:
    """A move's edits if its gain, or its lead on unseen cases, outweighs β·d; else none."""
    gain, price = nats / cases, beta * apart
    margin = beta * max(MARGINS[rule] for rule, _, _ in made)
    if gain > price + margin / cases:
        verdict = f"a gain of {gain:.2g} nats a case outweighs β·d = {price:.2g}"
    elif credit > price + margin / FULL_ROUND:
        verdict = f"a lead of {credit:.2g} nats on unseen cases outweighs β·d = {price:.2g}"
    else:
        return []
    if len(made) > 1:
        verdict = f"as one of {len(made)} edits made together, {verdict}"
    return [
        Edit(rule, a, b, gain, apart, beta, f"{_FINDINGS[rule].format(a=a, b=b)}: {verdict}")
        for rule, a, b in made
    ]


def distance(
    old: Sequence[Node], new: Sequence[Node], cases: Columns, random: np.random.Generator
) -> float:
    """d = 2·Σ(√P′ − √P)² over the changed families, with the other nodes as in the cases.

    It equals 4·E[1 − sech(½·log P′/P)] under an even mixture of P and P′. That term is bounded
    and never negative, so a small sample estimates it well.
    """
    total = 0.0
    for side in (old, new):
        drawn, nodes = dict(cases), {node.name: node for node in side}
        for name in TopologicalSorter({n.name: n.parents for n in side}).static_order():
            if name in nodes:
                drawn[name] = draw(nodes[name], drawn, len(drawn[name]), random)
        odds = np.exp(-abs(_log_ratio(new, old, drawn)) / 2)
        total += 2 * float(np.mean((1 - odds) ** 2 / (1 + odds**2)))
    return total


def _log_ratio(new: Sequence[Node], old: Sequence[Node], cases: Columns) -> Floats:
    # An inherited table may hold zeros.
    logs = [sum(np.maximum(log_density(n, cases), -1e12) for n in side) for side in (new, old)]
    return np.asarray(logs[0] - logs[1])


def _key(move: Families) -> str:
    return str(sorted(move.items()))
