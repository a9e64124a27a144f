"""A bench as the structure learner sees it: nodes, starting edges and settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec, Edge, FaultSpec, SensorSpec
from benchwatch_bn.errors import InputError
from benchwatch_bn.graph.nodes import Node
from benchwatch_bn.network import DiscreteNode, Effect, GaussianNode, Network


def starting_network(spec: BenchSpec) -> Network:
    """The imported network, or else the expert's edges and one for each effect."""
    if spec.imported is not None:
        return spec.imported
    return network_of(spec, _expert_edges(spec))


def network_of(spec: BenchSpec, edges: Sequence[Edge]) -> Network:
    """The bench's nodes with these edges."""
    states = {part.name: part.states for part in _parts(spec)}
    return Network(_node(name, [p for p, c in edges if c == name], states) for name in states)


def without_points(spec: BenchSpec) -> BenchSpec:
    """The bench whose readings are departures from the maps, and so owe nothing to the points."""
    points = {sensor.name for sensor in spec.sensors if sensor.operating_point}

    def kept(edges: tuple[Edge, ...]) -> tuple[Edge, ...]:
        return tuple(edge for edge in edges if points.isdisjoint(edge))

    return replace(
        spec,
        sensors=tuple(sensor for sensor in spec.sensors if not sensor.operating_point),
        faults=tuple(FaultSpec(fault.name, fault.states) for fault in spec.faults),
        edges=kept(_expert_edges(spec)),
        required=kept(spec.required),
        forbidden=kept(spec.forbidden),
    )


def learner_settings(spec: BenchSpec, network: Network) -> dict[str, Any]:
    return {
        "max_beta": spec.max_beta,
        "memory": spec.memory,
        "seed": spec.seed,
        "required": spec.required,
        "forbidden": spec.forbidden,
        "faults": [fault.name for fault in spec.faults if fault.name in network],
        "operating_points": [
            sensor.name
            for sensor in spec.sensors
            if sensor.operating_point and sensor.name in network
        ],
    }


def network_cases(
    spec: BenchSpec, network: Network, readings: Floats, faults: Ints | None
) -> Floats:
    """[case, node], with states matched by name; NaN for what the bench does not observe."""
    cases = np.full((len(readings), len(network.names)), np.nan)
    labels = np.full((len(readings), len(spec.faults)), np.nan) if faults is None else faults
    for part, column in zip(_parts(spec), [*labels.T, *readings.T], strict=True):
        if part.name not in network:
            continue
        node, known = network[part.name], ~np.isnan(column)
        if isinstance(node, DiscreteNode):
            cases[known, network.index(part.name)] = states_in(node, part)[
                column[known].astype(int)
            ]
        else:
            cases[:, network.index(part.name)] = column
    return cases


def states_in(node: DiscreteNode, part: FaultSpec | SensorSpec) -> Ints:
    """Each state's index in the node. A fault's health may go by another name there."""
    names = list(part.states)
    spare = [state for state in node.states if state not in names]
    if isinstance(part, FaultSpec) and names[0] not in node.states and len(spare) == 1:
        names[0] = spare[0]
    if sorted(names) != sorted(node.states):
        raise InputError(
            f"{part.name} has the states {', '.join(node.states)} in the imported network,"
            f" but {', '.join(part.states) or 'none'} in the config"
        )
    return np.array([node.states.index(name) for name in names])


def _expert_edges(spec: BenchSpec) -> tuple[Edge, ...]:
    effects = [(f.name, name) for f in spec.faults for each in f.effects.values() for name in each]
    return tuple(dict.fromkeys([*effects, *spec.edges]))


def _parts(spec: BenchSpec) -> list[FaultSpec | SensorSpec]:
    return [*spec.faults, *spec.sensors]


def _node(name: str, parents: list[str], states: dict[str, tuple[str, ...]]) -> Node:
    """Its parameters say nothing yet. A discrete node cannot have a continuous parent."""
    sizes = {parent: len(states[parent]) for parent in parents if states[parent]}
    if own := states[name]:
        return DiscreteNode(
            name, own, tuple(sizes), np.full((*sizes.values(), len(own)), 1 / len(own))
        )
    regressors = tuple(parent for parent in parents if parent not in sizes)
    effects = {parent: Effect(np.zeros(size), np.zeros(size)) for parent, size in sizes.items()}
    return GaussianNode(name, 0.0, 1.0, regressors, np.zeros(len(regressors)), effects)
