"""Hugin's continuous nodes: one `normal(mean, variance)` for each state of the discrete parents."""

import re

import numpy as np

from benchwatch_adapters.networks.builder import NetworkBuilder, shaped
from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError
from benchwatch_bn.network import Effect, GaussianNode

_NUMBER = r"(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+"
_TERM = re.compile(rf"([-+]*+)(?:({_NUMBER})(?:\*([\w.]++))?+|([^\W\d][\w.]*+))(?=[-+]|\Z)")
MAX_REGRESSORS = 200


def gaussian_node(
    builder: NetworkBuilder, name: str, parents: list[str], data: str
) -> GaussianNode:
    regressors = [parent for parent in parents if builder.is_continuous(parent)]
    switches = [parent for parent in parents if not builder.is_continuous(parent)]
    if len(regressors) > MAX_REGRESSORS:
        raise InputError(f"node {name!r} has more than {MAX_REGRESSORS} continuous parents")
    shape = builder.shape(name, switches, entries=len(regressors) + 2)
    normals = re.findall(r"normal\(([^(),]*+),([^(),]*+)\)", "".join(data.split()))
    if len(normals) != np.prod(shape[:-1]):
        raise InputError(f"node {name!r} needs normal(mean, variance) for each parent state")
    rows = [[_log_sigma(name, v), *_linear(name, mean, regressors)] for mean, v in normals]
    base, steps = _additive(name, shaped(name, np.array(rows), shape))
    effects = {
        parent: Effect(step[:, 1], step[:, 0], step[:, 2:] if step[:, 2:].any() else None)
        for parent, step in zip(switches, steps, strict=True)
    }
    return GaussianNode(name, base[1], np.exp(base[0]), tuple(regressors), base[2:], effects)


def _log_sigma(name: str, variance: str) -> float:
    (value,) = _linear(name, variance, [])
    if value <= 0:
        raise InputError(f"node {name!r}: a variance must be above 0, not {variance}")
    return float(np.log(value) / 2)


def _linear(name: str, expression: str, regressors: list[str]) -> list[float]:
    """The constant and each regressor's weight in, say, `1.5+0.2*x-y`."""
    weights = dict.fromkeys(["", *regressors], 0.0)
    position = 0
    while position < len(expression) or not position:
        term = _TERM.match(expression, position)
        if not term or (parent := term[3] or term[4] or "") not in weights:
            raise InputError(f"node {name!r}: {expression[:60]!r} is not linear in its parents")
        weights[parent] += (-1) ** term[1].count("-") * float(term[2] or 1)
        position = term.end()
    if not all(abs(weight) < 1e100 for weight in weights.values()):
        raise InputError(f"node {name!r}: a number in {expression[:60]!r} is too large")
    return list(weights.values())


def _additive(name: str, table: Floats) -> tuple[Floats, list[Floats]]:
    """Split [*parent states, parameter] into a base and each parent's [state, parameter] step."""
    first = (0,) * (table.ndim - 1)
    base = rebuilt = table[first]
    steps = [np.moveaxis(table, axis, -2)[first[1:]] - base for axis in range(len(first))]
    for step in steps:
        rebuilt = rebuilt[..., None, :] + step
    if not np.allclose(rebuilt, table, rtol=1e-9, atol=1e-12):
        raise InputError(
            f"cannot represent node {name!r}: the effects of its discrete parents do not add up"
        )
    return base, steps
