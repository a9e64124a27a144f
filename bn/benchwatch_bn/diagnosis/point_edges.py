"""Which operating points each sensor's map reads: edges added and deleted under β."""

import math
from functools import cache

import numpy as np

from benchwatch_bn.arrays import Flags
from benchwatch_bn.diagnosis.bench import BenchSpec, Edge
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.features.mapping import Candidate
from benchwatch_bn.learning import Edit
from benchwatch_bn.learning.maturity import mature_edits
from benchwatch_bn.learning.moves import Rule
from benchwatch_bn.learning.scores import EDGE_COST


def admitted(spec: BenchSpec, edges: tuple[Edge, ...]) -> tuple[Edge, ...]:
    """Those of these and of the required edges that may lead from a point into a map."""
    is_point = {sensor.name: sensor.operating_point for sensor in spec.sensors}
    wanted = {*edges, *spec.required} - {*spec.forbidden}
    return tuple(sorted(e for e in wanted if is_point.get(e[0]) and is_point.get(e[1]) is False))


class PointEdges:
    """`choose` is for `fit_maps`. Without a β it leaves the edges as they are."""

    def __init__(self, spec: BenchSpec, edges: tuple[Edge, ...], beta: float | None) -> None:
        self.edges, self.edits = set(edges), list[Edit]()
        self._spec, self._layout, self._beta = spec, Layout(spec), beta

    def choose(self, column: int, candidate: Candidate) -> Flags:
        sensors = self._layout.evidence.names.tolist()
        if self._beta is not None:
            # A sensor with several columns keeps what any of them needs.
            self._revise(sensors[column], candidate, self._beta, sensors.count(sensors[column]) > 1)
        return self._flags(self._parents(sensors[column]))

    def _revise(self, child: str, candidate: Candidate, beta: float, only_adds: bool) -> None:
        @cache
        def score(parents: frozenset[str]) -> float:
            return candidate.evidence(self._flags(parents)) - EDGE_COST * len(parents)

        points, own = self._layout.points.names.tolist(), self._parents(child)
        challenger = frozenset(p for p in points if (p, child) not in self._spec.forbidden)
        free = sorted(p for p in challenger if (p, child) not in self._spec.required)
        # From all points downwards, since two may tell together what neither tells alone.
        while fewer := [challenger - {point} for point in free if point in challenger]:
            if score(best := max(fewer, key=score)) < score(challenger):
                break
            challenger = best
        challenger |= own if only_adds else set()
        for move in (own ^ challenger, *(frozenset([point]) for point in sorted(own ^ challenger))):
            if move and move <= own ^ challenger and (nats := score(own ^ move) - score(own)) > 0:
                squares = candidate.apart(self._flags(own), self._flags(own ^ move))
                apart = -4 * math.expm1(-squares / 8)  # `distance`, for Gaussians of equal noise
                rules: dict[str, Rule] = {p: "delete" if p in own else "add" for p in sorted(move)}
                made = [(rule, point, child) for point, rule in rules.items()]
                if edits := mature_edits(made, nats, candidate.cases, apart, beta):
                    self.edits += edits
                    self.edges ^= {(point, child) for point in move}
                    own = self._parents(child)

    def _parents(self, child: str) -> frozenset[str]:
        return frozenset(parent for parent, own in self.edges if own == child)

    def _flags(self, parents: frozenset[str]) -> Flags:
        return np.isin(self._layout.points.names, list(parents))
