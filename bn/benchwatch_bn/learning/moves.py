"""The difference between two structures, as independent moves made of the three edits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from benchwatch_bn.learning.structure import Families, Structure, ancestors, replaced, toggled

Rule = Literal["add", "delete", "reverse"]
Step = tuple[Rule, int, int]  # the rule, and the edge's parent and child once it is applied

VERBS = {"add": "added", "delete": "deleted", "reverse": "reversed"}


@dataclass(frozen=True)
class Edit:
    """One change of an edge. The edits of a compound move share its gain and distance."""

    rule: Rule
    parent: str  # of a reversed edge: the new parent
    child: str
    gain: float  # G: penalised log-likelihood, in nats a case
    distance: float  # d
    beta: float
    reason: str

    def __str__(self) -> str:
        edge = f"{self.parent} → {self.child}"
        if self.rule == "reverse":
            edge = f"{self.child} → {self.parent} to {edge}"
        return f"{VERBS[self.rule]} {edge}, because {self.reason}"


def moves_towards(current: Structure, goal: Structure) -> list[Families]:
    """The goal's differing families, grouped so that each group can be adopted without the rest."""
    changed = [child for child, parents in enumerate(goal) if parents != current[child]]
    group = {child: {child} for child in changed}
    for child in changed:
        for parent in goal[child]:
            if child in current[parent]:  # a reversal changes both families at once
                merged = group[child] | group[parent]
                group.update(dict.fromkeys(merged, merged))
    groups = sorted({tuple(sorted(members)) for members in group.values()})
    return [{child: goal[child] for child in members} for members in groups]


def is_acyclic(structure: Structure, changed: Families) -> bool:
    return not any(child in ancestors(structure, child) for child in changed)


def steps(current: Structure, move: Families) -> Iterator[Step]:
    """Deletions, reversals, then additions: an order in which no step makes a cycle."""
    old = [(p, child) for child in move for p in current[child] if p not in move[child]]
    new = [(p, child) for child in move for p in move[child] if p not in current[child]]
    reversals = [edge for edge in new if edge[::-1] in old]
    for parent, child in old:
        if (child, parent) not in new:
            current = replaced(current, {child: toggled(current[child], parent)})
            yield "delete", parent, child
    while reversals:
        parent, child = reversals.pop(0)
        flip = {child: toggled(current[child], parent), parent: toggled(current[parent], child)}
        if is_acyclic(replaced(current, flip), flip):
            current = replaced(current, flip)
            yield "reverse", parent, child
        else:
            reversals.append((parent, child))
    yield from (("add", parent, child) for parent, child in new if (child, parent) not in old)
