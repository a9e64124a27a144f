"""The remembered steps as departures from maps that are fitted to their health."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.folds import FOLDS, GAP, assign_folds, conditions_of
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.point_edges import PointEdges
from benchwatch_bn.features.mapping import LEAST_CASES, Health, fit_maps
from benchwatch_bn.features.maps import Maps, compressed, expanded
from benchwatch_bn.learning.filling import glitches

_LONE_BLOCKS = 12  # of a run that holds nearly all health


@dataclass(frozen=True)
class Departures:
    memory: Memory
    maps: Maps
    values: Floats  # [step, sensor]; in health, from maps that never saw the step's fold
    expected: Floats  # [step, sensor]; what the values depart from
    seams: Flags  # [step]; a stretch starts, or another fold's map takes over
    offsets: Floats  # [step, sensor]; an earlier level above the present one, on the maps' scale

    @cached_property
    def labels(self) -> Ints:
        """[condition, fault]: the combinations of states that are labelled; health is first."""
        return conditions_of(self.memory.faults[self.memory.labelled])[0]

    @cached_property
    def condition(self) -> Ints:
        """[step]; -1 where it is unlabelled."""
        condition = np.full(len(self.memory), -1)
        condition[self.memory.labelled] = conditions_of(self.memory.faults[self.memory.labelled])[1]
        return condition

    def on_present_levels(self, layout: Layout) -> Memory:
        """The steps, as they would read now."""
        columns, knees, readings = layout.evidence, self.maps.knees, self.memory.readings.copy()
        moved = expanded(compressed(columns.encode(readings), knees) - self.offsets, knees)
        own = ~columns.discrete & self.offsets.any(axis=0)
        readings[:, columns.sensor[own]] = moved[:, own]
        return replace(self.memory, readings=readings)


def enough_health(layout: Layout, memory: Memory, zeroed: Ints) -> bool:
    """`zeroed` is the serial from which each sensor has had its present level."""
    present = ~np.isnan(layout.evidence.encode(memory.readings[memory.healthy]))
    present &= memory.serials[memory.healthy, None] >= zeroed
    return bool((present.sum(axis=0) >= LEAST_CASES).any())


def departures_of(
    layout: Layout, memory: Memory, zeroed: Ints, edges: PointEdges, seed: int
) -> Departures:
    readings, history = layout.evidence.encode(memory.readings), memory.history.astype(float)
    distinct, condition = conditions_of(memory.faults)
    for rows in condition == np.arange(len(distinct))[:, None]:
        readings[rows] = np.where(glitches(readings[rows]), np.nan, readings[rows])
    healthy, earlier = memory.healthy, memory.serials[:, None] < zeroed
    folds = assign_folds(memory.faults[healthy], memory.runs[healthy])
    if is_lone := GAP in folds:  # in turns, so that no fold is all of a warm-up
        folds = np.arange(len(folds)) * _LONE_BLOCKS // len(folds) % FOLDS
    runs, discrete = memory.runs[healthy], layout.evidence.discrete
    health = Health(readings[healthy], history[healthy], runs, folds, earlier[healthy], discrete)
    maps, held_out, offsets = fit_maps(health, edges.choose, seed)
    expected, seams = np.empty(readings.shape), memory.starts
    expected[healthy] = held_out
    expected[~healthy] = maps.basis.functions(history[~healthy]) @ maps.weights
    expected[~healthy] += earlier[~healthy] * offsets
    if len(layout.points) and not is_lone:
        seams[np.flatnonzero(healthy)[1:]] |= np.diff(folds) != 0
    return Departures(
        memory, maps, maps.departures(readings, expected), expected, seams, earlier * offsets
    )
