"""Carrying a learner's state over to other nodes and states."""

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.learning.filling import seeded
from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.learning.prior import Prior
from benchwatch_bn.learning.rounds import State
from benchwatch_bn.learning.settings import Constraints, Settings
from benchwatch_bn.network import DiscreteNode, Network, Node


def adapted(
    state: State, before: Settings, network: Network, settings: Settings, constraints: Constraints
) -> State:
    """Learned edges stay, and the network's edges that are new join them."""
    old = state.prior.network
    learned = [
        (old.names[parent], name)
        for name, parents in zip(old.names, state.structure, strict=True)
        for parent in parents
        if name in network and old.names[parent] in network
    ]
    known = set(old.edges)
    structure = constraints.admit([edge for edge in network.edges if edge not in known] + learned)
    memory = _carried(state.memory, old, before.faults, network, settings.faults)
    memory = memory.bounded(settings.memory, constraints.faults)
    memory = seeded(memory, network, np.random.default_rng(settings.seed))
    epoch = state.prior.epoch
    prior = Prior(network, epoch, np.full(len(structure), epoch))
    return State(memory, prior, structure, structure, {}, state.experience, epoch, state.rounds)


def _carried(
    memory: RecentCases,
    old: Network,
    old_faults: tuple[str, ...],
    new: Network,
    faults: tuple[str, ...],
) -> RecentCases:
    """A new sensor was not read and a new fault was absent. Cases of a dropped fault go."""
    columns = dict(zip(old.names, np.where(memory.missing, np.nan, memory.values).T, strict=True))
    values = np.full((len(memory.ids), len(new.nodes)), np.nan)
    for index, node in enumerate(new.nodes):
        if node.name in old:
            values[:, index] = _translated(columns[node.name], old[node.name], node)
        elif node.name in faults:
            values[:, index] = 0
    keep = np.ones(len(values), np.bool_)
    for name in old_faults:
        lost = np.isnan(values[:, new.index(name)]) if name in new else True
        keep &= ~((columns[name] > 0) & lost)
    return RecentCases(values, np.isnan(values), memory.runs, memory.ids).take(keep)


def _translated(column: Floats, old: Node, new: Node) -> Floats:
    if isinstance(old, DiscreteNode) and isinstance(new, DiscreteNode):
        indices = [new.states.index(s) if s in new.states else np.nan for s in old.states]
        return np.take([*indices, np.nan], np.nan_to_num(column, nan=-1).astype(int))
    return column if type(old) is type(new) else np.full(len(column), np.nan)
