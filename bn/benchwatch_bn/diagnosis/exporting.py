"""The scored network as a plain `Network`, for other tools: straight maps, and no time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.bench import BenchSpec, Edge
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.structure import network_cases, network_of
from benchwatch_bn.diagnosis.summary import EdgeEffect
from benchwatch_bn.learning.table_fit import fit_table
from benchwatch_bn.network import DiscreteNode, Effect, GaussianNode, Network, Node

_FAULTY = 0.05  # a fault's prior chance


def plain_network(
    spec: BenchSpec, edges: Sequence[Edge], effects: Sequence[EdgeEffect], memory: Memory
) -> Network:
    """Weights between sensors and the faults' effects are those scored. The rest is fitted."""
    blank, rows = network_of(spec, edges), memory.labelled
    values = network_cases(spec, blank, memory.readings[rows], memory.faults[rows])
    cases, health = (
        dict(zip(blank.names, each.T, strict=True))
        for each in (values, values[memory.healthy[rows]])
    )
    sizes = {
        (effect.parent, effect.child, effect.state): effect.size
        for effect in effects
        if effect.kind != "swing"
    }
    faults = {fault.name: fault.states for fault in spec.faults}
    nodes = list[Node]()
    for node in blank.nodes:
        if isinstance(node, GaussianNode):
            nodes.append(_gaussian(node, blank, health, sizes, faults))
        elif node.name in faults:
            chances = np.r_[
                1 - _FAULTY, np.full(len(node.states) - 1, _FAULTY / max(len(node.states) - 1, 1))
            ]
            nodes.append(
                replace(
                    node, table=np.broadcast_to(chances / chances.sum(), node.table.shape).copy()
                )
            )
        else:
            nodes.append(_table(node, cases))
    return Network(nodes)


def _table(node: DiscreteNode, cases: dict[str, Floats]) -> DiscreteNode:
    family = np.column_stack([cases[name] for name in (*node.parents, node.name)])
    counts = np.zeros_like(node.table, np.int64)
    np.add.at(counts, tuple(family[~np.isnan(family).any(axis=1)].astype(int).T), 1)
    return replace(node, table=fit_table(counts, node.table))


def _gaussian(
    node: GaussianNode,
    blank: Network,
    health: dict[str, Floats],
    sizes: dict[tuple[str, str, str | None], float],
    faults: dict[str, tuple[str, ...]],
) -> GaussianNode:
    slopes = {
        p: sizes[p, node.name, None] for p in node.regressors if (p, node.name, None) in sizes
    }
    points = [name for name in node.regressors if name not in slopes]
    switches = {name: blank.sizes[blank.index(name)] for name in node.effects if name not in faults}
    left = health[node.name] - sum(slope * health[name] for name, slope in slopes.items())
    blocks = [health[name][:, None] == np.arange(1, size) for name, size in switches.items()]
    design = np.column_stack([np.ones(len(left)), *(health[name] for name in points), *blocks])
    whole = np.isfinite(left) & np.isfinite(design).all(axis=1)
    solution = np.linalg.lstsq(design[whole], left[whole])[0]
    errors = left[whole] - design[whole] @ solution
    sigma = max(
        float(np.sqrt(errors @ errors / max(len(errors), 1))), 1e-6 * abs(solution[0]), 1e-9
    )
    slopes |= zip(points, solution[1:], strict=False)
    shifts = np.split(
        solution[1 + len(points) :], np.cumsum([size - 1 for size in switches.values()])
    )
    effects = {
        name: Effect(np.r_[0, own], np.zeros(len(own) + 1))
        for name, own in zip(switches, shifts, strict=False)
    }
    for fault in node.effects.keys() & faults.keys():
        moves = {
            name: np.array([sizes.get((fault, name, s), 0) for s in faults[fault]])
            for name in (node.name, *slopes)
        }
        shift = moves[node.name] - sum(slope * moves[name] for name, slope in slopes.items())
        effects[fault] = Effect(shift, np.log(np.hypot(1, 0.5 * shift / sigma)))  # its size varies
    weights = np.array([slopes[name] for name in node.regressors], float)
    effects = {name: effects[name] for name in node.effects}
    return GaussianNode(node.name, float(solution[0]), sigma, node.regressors, weights, effects)
