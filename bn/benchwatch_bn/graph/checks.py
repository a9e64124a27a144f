"""What makes a node valid. Every message names the node."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.graph.nodes import DiscreteNode, GaussianNode, Node

SUM_TOLERANCE = 1e-6


def check_node(node: Node, nodes: Mapping[str, Node]) -> None:
    """Raise unless the node's parameters are sound and fit its parents among `nodes`."""
    try:
        if not isinstance(node.name, str) or not node.name:
            raise InputError("a name must be text, and not empty")
        if (repeat := first_repeat(node.parents)) is not None:
            raise InputError(f"the parent {repeat!r} is listed twice")
        for parent in node.parents:
            if parent not in nodes:
                raise InputError(f"unknown parent {parent!r}; {suggestion(parent, nodes)}")
        if isinstance(node, DiscreteNode):
            _check_discrete(node, nodes)
        else:
            _check_gaussian(node, nodes)
    except InputError as error:
        raise InputError(f"node {node.name!r}: {error}") from None


def first_repeat(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _check_discrete(node: DiscreteNode, nodes: Mapping[str, Node]) -> None:
    if not node.states or not all(isinstance(state, str) for state in node.states):
        raise InputError("it needs at least one state, each named by text")
    if (repeat := first_repeat(node.states)) is not None:
        raise InputError(f"the state {repeat!r} is listed twice")
    parent_states = [_states(nodes[parent]) for parent in node.parents]
    _check_array("the table", node.table, (*map(len, parent_states), len(node.states)))
    if node.table.min() < 0:
        raise InputError("the table holds a negative probability")
    sums = node.table.sum(axis=-1)
    if abs(sums - 1).max() > SUM_TOLERANCE:
        row = np.unravel_index(abs(sums - 1).argmax(), sums.shape)
        given = [f"{p}={s[i]}" for p, s, i in zip(node.parents, parent_states, row, strict=True)]
        where = f" given {', '.join(given)}" if given else ""
        raise InputError(f"the probabilities{where} sum to {sums[row]:.7g}, not 1")


def _check_gaussian(node: GaussianNode, nodes: Mapping[str, Node]) -> None:
    if not np.isfinite(node.intercept):
        raise InputError("the intercept is not finite")
    if not 0 < node.sigma < np.inf:
        raise InputError(f"sigma must be positive and finite, not {node.sigma}")
    for regressor in node.regressors:
        if isinstance(nodes[regressor], DiscreteNode):
            raise InputError(f"the regressor {regressor!r} is discrete; give it an effect instead")
    _check_array("weights", node.weights, (len(node.regressors),))
    for parent, effect in node.effects.items():
        size = len(_states(nodes[parent]))
        _check_array(f"the shift by {parent!r}", effect.shift, (size,))
        _check_array(f"the log_sigma by {parent!r}", effect.log_sigma, (size,))
        if effect.weights is not None:
            _check_array(f"the weights by {parent!r}", effect.weights, (size, len(node.weights)))


def _states(parent: Node) -> tuple[str, ...]:
    if not isinstance(parent, DiscreteNode):
        raise InputError(f"the parent {parent.name!r} is continuous, so it can only be a regressor")
    return parent.states


def _check_array(what: str, array: Floats, shape: tuple[int, ...]) -> None:
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiu":
        raise InputError(f"{what} must be a numpy array of numbers")
    if array.shape != shape:
        raise InputError(f"{what} must have the shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"a value in {what} is not finite")
