"""Gaussian nodes as independent standard residuals of the readings, with missing ones removed.

Given the discrete states, k families are k standard residuals z = A·x − b. If m of the x are
missing, take the QR decomposition of their columns of A. Integrating them out leaves the k − m
residuals in Q's other columns, and the factor 1 / |det R|. This equals arc reversal, but needs
no covariance matrix, so a tiny σ beside a wide range keeps its precision.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.graph import GaussianNode, Graph
from benchwatch_bn.inference.arithmetic import Scope, aligned
from benchwatch_bn.inference.compiler import ancestors
from benchwatch_bn.inference.elimination import MAX_CIRCUIT_SIZE, TooLargeError


class Residuals(NamedTuple):
    """log p = constant − ½·precision·Σ z², where z = gain·(weights·x) − centre.

    Every array starts with one axis for each of `scope`, of length 1 where it has no effect.
    """

    scope: Scope
    columns: list[int]  # the nodes that make up x
    weights: Floats  # [*scope, residual, column]
    gain: Floats  # [*scope, residual]
    centre: Floats  # [*scope, residual]
    constant: Floats  # [*scope]
    precision: Floats  # [*scope]: from parents that only scale all the noise alike


def linked_families(network: Graph, present: Collection[int]) -> Iterator[tuple[Scope, Scope]]:
    """(Gaussian nodes, the missing among them), for each set that missing readings tie together."""
    nodes = {
        v: n for v in ancestors(network, present) if isinstance(n := network.nodes[v], GaussianNode)
    }
    links: dict[int, set[int]] = {v: set() for v in sorted(nodes)}
    for v, node in nodes.items():
        for parent in map(network.index, node.regressors):
            if parent not in present:
                links[v].add(parent)
                links[parent].add(v)
    while links:
        found, frontier = set(), {next(iter(links))}
        while frontier:
            found |= frontier
            frontier = set().union(*map(links.pop, frontier)) - found
        yield tuple(sorted(found)), tuple(v for v in sorted(found) if v not in present)


def residuals(network: Graph, members: Scope, missing: Scope) -> Residuals:
    nodes = [node for v in members if isinstance(node := network.nodes[v], GaussianNode)]
    scope = tuple(sorted({network.index(parent) for node in nodes for parent in node.effects}))
    read = {*members, *(network.index(name) for node in nodes for name in node.regressors)}
    columns = [*missing, *sorted(read - set(missing))]
    scales = [v for v in scope if _only_scales(network.names[v], nodes)]
    _check_size(network, nodes, scope, scales, len(columns))
    families = [_family(network, node, scope, scales, columns) for node in nodes]
    weights, mean, log_sigma = (
        np.stack(np.broadcast_arrays(*parts), axis=len(scope))
        for parts in zip(*families, strict=True)
    )
    gain, constant = np.exp(-log_sigma), -log_sigma.sum(axis=-1)
    centre = mean * gain
    if gone := len(missing):
        weights, centre, log_determinant = _integrate(weights * gain[..., None], centre, gone)
        gain, constant = np.ones_like(centre), constant - log_determinant
    log_scale = np.zeros((1,) * len(scope))
    for v in scales:
        log_scale = log_scale + aligned(nodes[0].effects[network.names[v]].log_sigma, (v,), scope)
    constant = constant - (len(members) - gone) * (log_scale + np.log(2 * np.pi) / 2)
    return Residuals(scope, columns[gone:], weights, gain, centre, constant, np.exp(-2 * log_scale))


def _only_scales(parent: str, nodes: Sequence[GaussianNode]) -> bool:
    effects = [node.effects[parent] for node in nodes if parent in node.effects]
    return len(effects) == len(nodes) and all(
        e.weights is None and not e.shift.any() and (e.log_sigma == effects[0].log_sigma).all()
        for e in effects
    )


def _check_size(
    network: Graph, nodes: Sequence[GaussianNode], scope: Scope, scales: list[int], columns: int
) -> None:
    def states(parents: Iterable[int]) -> int:
        return prod(network.sizes[v] for v in set(parents) - set(scales))

    reshaping = (
        network.index(parent)
        for node in nodes
        for parent, effect in node.effects.items()
        if effect.weights is not None or effect.log_sigma.any()
    )
    matrices, centres = states(reshaping) * len(nodes) * columns, states(scope) * len(nodes)
    size = max(matrices, centres, prod(network.sizes[v] for v in scope))
    if size > MAX_CIRCUIT_SIZE:
        others = f" with the {len(nodes) - 1} nodes that missing readings tie to it" * (
            len(nodes) > 1
        )
        raise TooLargeError(f"node {nodes[0].name!r}{others}")


def _family(
    network: Graph, node: GaussianNode, scope: Scope, scales: list[int], columns: list[int]
) -> tuple[Floats, Floats, Floats]:
    """The weights [*scope, column] of x − w·regressors, and its mean and log σ [*scope]."""
    ones = np.ones((1,) * len(scope))
    slopes = ones[..., None] * node.weights
    mean, log_sigma = ones * node.intercept, ones * np.log(node.sigma)
    for parent, effect in node.effects.items():
        if (v := network.index(parent)) in scales:
            continue
        mean = mean + aligned(effect.shift, (v,), scope)
        if effect.log_sigma.any():
            log_sigma = log_sigma + aligned(effect.log_sigma, (v,), scope)
        if effect.weights is not None:
            slopes = slopes + aligned(effect.weights, (v,), scope)
    weights = np.zeros((*slopes.shape[:-1], len(columns)))
    weights[..., [columns.index(network.index(name)) for name in node.regressors]] = -slopes
    weights[..., columns.index(network.index(node.name))] = 1
    return weights, mean, log_sigma


def _integrate(weights: Floats, centre: Floats, gone: int) -> tuple[Floats, Floats, Floats]:
    """Remove the first `gone` columns. Returns the new weights and centre, and log |det R|."""
    q, r = np.linalg.qr(weights[..., :gone], mode="complete")
    rest = q[..., gone:].swapaxes(-1, -2)
    log_determinant = np.log(abs(r.diagonal(axis1=-2, axis2=-1))).sum(axis=-1)
    return rest @ weights[..., gone:], (rest @ centre[..., None])[..., 0], log_determinant
