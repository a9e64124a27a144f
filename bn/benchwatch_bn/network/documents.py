"""Nodes as plain data, ready for JSON. docs/python.md describes the format."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec
import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError
from benchwatch_bn.graph.nodes import DiscreteNode, Effect, GaussianNode, Node

VERSION = 1


class _Effect(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    shift: list[float]
    log_sigma: list[float]
    weights: list[list[float]] | None = None


class _Discrete(msgspec.Struct, forbid_unknown_fields=True, tag="discrete", kw_only=True):
    name: str
    states: list[str]
    parents: list[str] = []
    table: list[Any]


class _Gaussian(msgspec.Struct, forbid_unknown_fields=True, tag="gaussian"):
    name: str
    intercept: float
    sigma: float
    regressors: list[str] = []
    weights: list[float] = []
    effects: dict[str, _Effect] = {}


class _Header(msgspec.Struct):
    format: Literal["benchwatch-network"]
    version: int


class _Document(_Header, forbid_unknown_fields=True):
    nodes: list[_Discrete | _Gaussian]


def to_document(nodes: Iterable[Node]) -> dict[str, Any]:
    document = _Document("benchwatch-network", VERSION, [_plain(node) for node in nodes])
    return dict(msgspec.to_builtins(document))


def from_document(document: object) -> list[Node]:
    try:
        if (version := msgspec.convert(document, _Header).version) != VERSION:
            raise InputError(f"the network has format version {version}; this reads {VERSION}")
        return [_node(plain) for plain in msgspec.convert(document, _Document).nodes]
    except msgspec.ValidationError as error:
        raise InputError(f"not a benchwatch network: {error}") from None


def _plain(node: Node) -> _Discrete | _Gaussian:
    if isinstance(node, DiscreteNode):
        states, parents, table = list(node.states), list(node.parents), node.table.tolist()
        return _Discrete(name=node.name, states=states, parents=parents, table=table)
    effects = {
        parent: _Effect(
            effect.shift.tolist(),
            effect.log_sigma.tolist(),
            None if effect.weights is None else effect.weights.tolist(),
        )
        for parent, effect in node.effects.items()
    }
    intercept, sigma, weights = float(node.intercept), float(node.sigma), node.weights.tolist()
    return _Gaussian(node.name, intercept, sigma, list(node.regressors), weights, effects)


def _node(plain: _Discrete | _Gaussian) -> Node:
    def array(values: list[Any]) -> Floats:
        try:
            return np.array(values, dtype=float)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"node {plain.name!r}: expected equally long lists of numbers"
            ) from None

    name = plain.name
    if isinstance(plain, _Discrete):
        return DiscreteNode(name, tuple(plain.states), tuple(plain.parents), array(plain.table))
    effects = {
        parent: Effect(
            array(effect.shift),
            array(effect.log_sigma),
            None if effect.weights is None else array(effect.weights),
        )
        for parent, effect in plain.effects.items()
    }
    regressors, weights = tuple(plain.regressors), array(plain.weights)
    return GaussianNode(name, plain.intercept, plain.sigma, regressors, weights, effects)
