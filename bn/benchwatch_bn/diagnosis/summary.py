"""The scored network as users see it: each edge's direction and size, and the range seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.bench import BenchSpec, Edge
from benchwatch_bn.diagnosis.departures import Departures
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.residuals import spreading_of, weight_matrix
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.weighing import ANY, SEEN, SIGNED

_SAMPLE = 2000  # steps
_TYPICAL_SIZE = 6.0  # healthy standard deviations: stands for an effect that is only low or high


@dataclass(frozen=True)
class EdgeEffect:
    """What an edge does to its child, in the child's own unit, about the usual operating point.

    swing   from an operating point: the standard deviation that it causes, signed by its trend
    slope   from a sensor: for each unit of the parent's departure
    shift   from a fault's `state`, as stated or as labelled cases showed
    low, high, either   from a fault's `state`, by any amount; `size` is only a typical one
    """

    parent: str
    child: str
    kind: Literal["swing", "slope", "shift", "low", "high", "either"]
    size: float
    state: str | None = None


@dataclass(frozen=True)
class Coverage:
    """Where health has been seen."""

    points: tuple[str, ...]  # the continuous operating points, those that move the most first
    low: Floats  # [point]
    high: Floats
    sample: Floats  # [step, point]; evenly from the remembered health
    steps: int  # that the sample stands for


def edge_effects(
    spec: BenchSpec, parameters: Parameters, edges: Sequence[Edge], usual: Floats
) -> list[EdgeEffect]:
    """`usual` is each sensor's mean expectation."""
    layout, maps = Layout(spec), parameters.maps
    names, points = layout.evidence.names.tolist(), layout.points.names.tolist()
    units, weights = maps.reading_units(usual), weight_matrix(parameters.graph)
    effects = list[EdgeEffect]()
    for parent, child in edges:
        own = names.index(child)
        if parent in points:
            swing = maps.swings[points.index(parent), own] / maps.units[own]
            effects.append(EdgeEffect(parent, child, "swing", float(swing * units[own])))
        elif parent in names:
            slope = weights[own, names.index(parent)] * units[own] / units[names.index(parent)]
            effects.append(EdgeEffect(parent, child, "slope", float(slope)))
    joined = set(edges)
    return effects + [
        e for e in _fault_effects(layout, parameters, units) if (e.parent, e.child) in joined
    ]


def _fault_effects(layout: Layout, parameters: Parameters, units: Floats) -> Iterator[EdgeEffect]:
    names = layout.evidence.names.tolist()
    spreading = spreading_of(parameters.graph)
    for state, (fault, name) in enumerate(layout.keys):
        causes = [cause for cause in parameters.causes if cause.states == (state,)]
        if not causes:
            continue
        cause = max(causes, key=lambda each: (ANY in each.kinds, each.odds))
        sizes = np.zeros(len(names))
        sizes[cause.columns] = cause.sizes
        sizes = spreading @ sizes if SEEN in cause.kinds else sizes
        for column, kind in zip(cause.columns, cause.kinds, strict=True):
            size, child = float(sizes[column] * units[column]), names[column]
            if kind == ANY:
                yield EdgeEffect(fault, child, "either", _TYPICAL_SIZE * float(units[column]), name)
            elif kind == SIGNED:
                typical = float(np.copysign(_TYPICAL_SIZE * units[column], size))
                yield EdgeEffect(fault, child, "high" if size > 0 else "low", typical, name)
            else:
                yield EdgeEffect(fault, child, "shift", size, name)


def coverage_of(spec: BenchSpec, departures: Departures) -> Coverage:
    points, maps, memory = Layout(spec).points, departures.maps, departures.memory
    order = np.argsort(-np.abs(maps.swings / maps.units).sum(axis=1), kind="stable")
    order, health = order[~points.discrete[order]], memory.readings[memory.healthy]
    low, high = maps.basis.range
    sample = health[:: len(health) // _SAMPLE + 1, points.sensor[order]]
    return Coverage(
        tuple(points.names[order].tolist()), low[order], high[order], sample, len(health)
    )
