"""A node's distribution given its parents' values, for many cases at once."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.graph.nodes import DiscreteNode, GaussianNode, Node

Columns = Mapping[str, Floats]  # node name: [case]


def draw(node: Node, columns: Columns, n: int, random: np.random.Generator) -> Floats:
    if isinstance(node, GaussianNode):
        mean, log_sigma = moments(node, columns, n)
        return mean + np.exp(log_sigma) * random.standard_normal(n)
    bounds = node.table.cumsum(axis=-1)[_states(node.parents, columns)]
    states: Floats = (bounds <= random.random((n, 1)) * bounds[..., -1:]).sum(axis=1, dtype=float)
    return states


def log_density(node: Node, columns: Columns) -> Floats:
    """log p(node | parents), where none of them is missing."""
    if isinstance(node, DiscreteNode):
        with np.errstate(divide="ignore"):
            return np.log(node.table[_states((*node.parents, node.name), columns)])
    values = columns[node.name]
    mean, log_sigma = moments(node, columns, len(values))
    z = (values - mean) * np.exp(-log_sigma)
    density: Floats = -0.5 * (z * z + np.log(2 * np.pi)) - log_sigma
    return density


def marginal_nodes(nodes: Sequence[Node], cases: Floats) -> Iterator[Node]:
    """Each node without parents, fitted to complete cases. A root stays as it is."""
    for node, column in zip(nodes, cases.T, strict=True):
        if not node.parents:
            yield node
        elif isinstance(node, GaussianNode):
            yield GaussianNode(node.name, float(column.mean()), float(column.std()))
        else:
            counts = np.bincount(column.astype(int), minlength=len(node.states)) + 0.5
            yield DiscreteNode(node.name, node.states, (), counts / counts.sum())


def moments(node: GaussianNode, columns: Columns, n: int) -> tuple[Floats, Floats]:
    """The mean and log σ."""
    regressors = np.array([columns[name] for name in node.regressors]).reshape(len(node.weights), n)
    mean = node.intercept + node.weights @ regressors
    log_sigma = np.full(n, np.log(node.sigma))
    for effect, state in zip(
        node.effects.values(), _states(tuple(node.effects), columns), strict=True
    ):
        mean += effect.shift[state]
        log_sigma += effect.log_sigma[state]
        if effect.weights is not None:
            mean += np.einsum("cr,rc->c", effect.weights[state], regressors)
    return mean, log_sigma


def _states(names: Sequence[str], columns: Columns) -> tuple[Ints, ...]:
    return tuple(columns[name].astype(np.int64) for name in names)
