"""A saved learner of format 1, with its cases, edges and β."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import unpack
from benchwatch_bn.diagnosis.bench import Edge
from benchwatch_bn.diagnosis.learner import DiagnosisLearner
from benchwatch_bn.diagnosis.point_edges import admitted
from benchwatch_bn.diagnosis.structure import learner_settings, network_of, without_points
from benchwatch_bn.diagnosis.upgrading.cases import memory_of
from benchwatch_bn.diagnosis.upgrading.format_1 import OldState
from benchwatch_bn.learning import OnlineLearner
from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.storage import decode


def upgraded_learner(data: bytes) -> DiagnosisLearner:
    learner, structure = remembering(data)
    if learner.spec.imported is None:
        take_edges(learner, structure)
    else:
        learner._structure = structure
    return learner


def remembering(data: bytes) -> tuple[DiagnosisLearner, OnlineLearner]:
    """A learner that has the cases alone, and the saved learner of edges."""
    old, arrays = decode(data, tuple[OldState, bytes])
    learner, structure = DiagnosisLearner(old.spec), OnlineLearner.from_arrays(unpack(arrays))
    state = learner._state
    state.memory, state.past = memory_of(old, structure.cases)
    state.steps, state.cases, state.run_began = old.steps, structure.cases, old.run_began
    state.relative = int(old.memory.serials[old.memory.relative].max(initial=-1)) + 1
    return learner, structure


def take_edges(learner: DiagnosisLearner, structure: OnlineLearner) -> None:
    """Its edges and maturity, for a learner that has cases and has learned no edge.

    In format 1 every operating point and fault reached every sensor, with or without an edge.
    So those edges are added that the cases call for.
    """
    spec, state = without_points(learner.spec), replace(learner._state)
    found: Sequence[Edge] = ()
    if learner._knows_health():
        learner._revise()
        faults = {fault.name for fault in spec.faults}
        shifts = [edge for edge in learner._structure.edges if edge[0] in faults]
        found = [*learner._state.point_edges, *shifts]
    edges = tuple(dict.fromkeys([*structure.edges, *found]))
    # The network that a learner is adapted to counts as the expert's.
    given = {*spec.edges, *set(found).difference(structure.edges)}
    points = {sensor.name for sensor in learner.spec.sensors if sensor.operating_point}
    network = network_of(spec, [e for e in edges if e in given and points.isdisjoint(e)])
    learner._structure = structure.adapt(network, **learner_settings(spec, network))
    # It is given departures from now on, and must not keep its raw readings.
    learner._structure.revise(
        RecentCases.of(np.zeros((0, len(network.names))), np.zeros(0, int), 0)
    )
    learner._state = replace(state, point_edges=admitted(learner.spec, edges))
    learner._departures = None
