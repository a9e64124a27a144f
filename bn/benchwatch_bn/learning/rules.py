"""What the add and delete rules do to a node's distribution. Reverse is delete, then add."""

from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.graph.distributions import Columns, moments
from benchwatch_bn.network import DiscreteNode, Effect, GaussianNode, Node


def add_parent(node: Node, parent: Node) -> Node:
    """The same distribution at every value of the new parent, so the joint is unchanged."""
    if isinstance(node, DiscreteNode):
        assert isinstance(parent, DiscreteNode)
        table = np.repeat(node.table[..., None, :], len(parent.states), axis=-2)
        return replace(node, parents=(*node.parents, parent.name), table=table)
    if isinstance(parent, DiscreteNode):
        none = np.zeros(len(parent.states))
        return replace(node, effects={**node.effects, parent.name: Effect(none, none)})
    effects = {
        name: e if e.weights is None else replace(e, weights=np.pad(e.weights, ((0, 0), (0, 1))))
        for name, e in node.effects.items()
    }
    regressors, weights = (*node.regressors, parent.name), np.append(node.weights, 0.0)
    return replace(node, regressors=regressors, weights=weights, effects=effects)


def delete_parent(node: Node, parent: str, joint: Columns, mass: Floats) -> Node:
    """Marginalise the parent out, under a joint distribution given as cases and their mass."""
    if isinstance(node, GaussianNode):
        return _moment_matched(node, parent, joint, mass / mass.sum())
    axis = node.parents.index(parent)
    shares = np.full(node.table.shape[:-1], 1e-15 * mass.sum())
    np.add.at(shares, tuple(joint[name].astype(int) for name in node.parents), mass)
    shares /= shares.sum(axis=axis, keepdims=True)
    parents = tuple(name for name in node.parents if name != parent)
    return replace(node, parents=parents, table=(shares[..., None] * node.table).sum(axis=axis))


def _moment_matched(node: GaussianNode, parent: str, joint: Columns, mass: Floats) -> GaussianNode:
    """Project the mean on the other parents; what they cannot carry becomes variance."""
    regressors = tuple(name for name in node.regressors if name != parent)
    kept = {name: effect for name, effect in node.effects.items() if name != parent}
    states = {name: joint[name].astype(int) for name in kept}
    blocks = [np.ones((len(mass), 1)), *(joint[name][:, None] for name in regressors)]
    blocks += [np.eye(len(effect.shift))[states[name], 1:] for name, effect in kept.items()]
    design, root = np.hstack(blocks), np.sqrt(mass)
    mean, log_sigma = moments(node, joint, len(mass))
    solution = np.linalg.lstsq(design * root[:, None], mean * root)[0]
    variance = mass @ (np.exp(2 * log_sigma) + (mean - design @ solution) ** 2)
    kept_log_sigma = sum((kept[name].log_sigma[states[name]] for name in kept), 0 * mass)
    sigma = float(np.sqrt(variance / (mass @ np.exp(2 * kept_log_sigma))))
    effects, at = {}, 1 + len(regressors)
    for name, effect in kept.items():
        shift = np.append(0.0, solution[at : at + len(effect.shift) - 1])
        effects[name], at = Effect(shift, effect.log_sigma), at + len(shift) - 1
    weights = solution[1 : 1 + len(regressors)]
    return GaussianNode(node.name, float(solution[0]), sigma, regressors, weights, effects)
