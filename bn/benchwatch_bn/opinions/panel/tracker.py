"""A panel following a stream, beside the network's tracker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.features.history import follow, no_past
from benchwatch_bn.features.maps import Maps
from benchwatch_bn.opinions.conditions import Condition, membership
from benchwatch_bn.opinions.panel.features import Features, trusted
from benchwatch_bn.opinions.panel.opinion import Opinion, amend, average

if TYPE_CHECKING:
    from benchwatch_bn.diagnosis import Verdicts


@dataclass(frozen=True, eq=False)
class Members:
    """A panel's opinions, with what they read and what they tell apart."""

    spec: BenchSpec  # as it was at training, like the maps
    maps: Maps
    conditions: list[Condition]
    features: Features
    opinions: dict[str, Opinion]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.opinions)


class Pooled(NamedTuple):
    probabilities: Floats  # [step, state]
    opinions: dict[str, Floats]  # the same, with NaN where one abstains


class PanelTracker:
    """Gives the same answers however the stream is cut into blocks."""

    def __init__(
        self,
        panel: Members,
        weights: dict[str, float],
        stored: bytes,
        spec: BenchSpec,
        previous: PanelTracker | None,
    ) -> None:
        """It goes on where `previous` was, if their panels have the same `stored` form."""
        self._panel, self._layout, self._stored = panel, Layout(panel.spec), stored
        self._order = np.array([spec.sensors.index(one) for one in panel.spec.sensors])
        self._membership = membership(spec, panel.conditions)
        self._weights = np.array([weights[name] for name in panel.names])
        columns = [opinion.columns for opinion in panel.opinions.values()]
        self._columns, self._ends = np.concatenate(columns), np.cumsum([0, *map(len, columns)])
        self._past, self._inputs = no_past(len(self._layout.points)), panel.features.inputs()
        self._beliefs = np.full((len(columns), len(panel.conditions)), 1 / len(panel.conditions))
        if previous is not None and previous._stored == stored:
            self._past, self._inputs = previous._past, previous._inputs
            self._beliefs = previous._beliefs

    def pool(self, readings: Floats, starts: Flags, verdicts: Verdicts) -> Pooled:
        opinions = amend(verdicts, self.beliefs(readings, starts), self._membership)
        pooled = average(verdicts.probabilities, opinions, self._weights)
        return Pooled(pooled, dict(zip(self._panel.names, opinions, strict=True)))

    def beliefs(self, readings: Floats, starts: Flags) -> Floats:
        """[opinion, step, condition], without regard to the network."""
        x = self._table(readings[:, self._order], starts)
        beliefs = np.empty((len(self._beliefs), len(x), self._beliefs.shape[1]))
        for i, opinion in enumerate(self._panel.opinions.values()):
            scores = opinion.scores(x[:, self._ends[i] : self._ends[i + 1]])
            beliefs[i] = opinion.filter.run(scores, starts, self._beliefs[i])
        return beliefs

    def _table(self, readings: Floats, starts: Flags) -> Floats:
        panel, points = self._panel, self._layout.points.encode(readings)
        history = follow(points, starts, self._past)
        expected = panel.maps.expect(history)
        values = panel.maps.departures(self._layout.evidence.encode(readings), expected.values)
        values = trusted(values, expected.doubt)
        layers = panel.features.layers(self._inputs, values, points, starts)
        return panel.features.take(layers, self._columns)
