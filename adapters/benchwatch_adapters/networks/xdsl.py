"""GeNIe's XDSL. Deterministic and noisy-MAX nodes are expanded into tables."""

from xml.etree.ElementTree import Element

import numpy as np

from benchwatch_adapters.networks.builder import (
    ROUNDING,
    NetworkBuilder,
    numbers,
    refuse_kinds,
    shaped,
)
from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.network import Network


def read_xdsl(root: Element) -> Network:
    nodes = [(node.get("id", ""), node) for node in root.iterfind("nodes/*")]
    refuse_kinds(
        [(name, node.tag) for name, node in nodes if node.tag not in _TABLES]
        + [(node.get("id", ""), "temporal") for node in root.iterfind("dynamic/*")]
    )
    builder = NetworkBuilder()
    for name, node in nodes:
        builder.declare(name, [state.get("id", "") for state in node.iterfind("state")])
    for name, node in nodes:
        parents = node.findtext("parents", "").split()
        if len(parents) > 1 and _lists_parents_backwards(root):
            parents.reverse()
        builder.set_table(
            name, parents, _TABLES[node.tag](name, node, builder.shape(name, parents))
        )
    return builder.network()


def _lists_parents_backwards(root: Element) -> bool:
    """In GeNIe's tables the last parent varies fastest, and in those of aGrUM 3.3 the first."""
    genie = root.find("extensions/genie")
    app = "" if genie is None else genie.get("app", "")
    if app.startswith("aGrUM") and not app.startswith("aGrUM 3.3."):
        raise InputError(f"the order of the tables in XDSL from {app} is unknown; save it as BIF")
    return app.startswith("aGrUM")


def _plain(name: str, node: Element, shape: tuple[int, ...]) -> Floats:
    return shaped(name, numbers(name, node.findtext("probabilities", "")), shape)


def _deterministic(name: str, node: Element, shape: tuple[int, ...]) -> Floats:
    states = {state.get("id", ""): i for i, state in enumerate(node.iterfind("state"))}
    results = node.findtext("resultingstates", "").split()
    for result in results:
        if result not in states:
            raise InputError(f"node {name!r} has no state {result!r}; {suggestion(result, states)}")
    chosen = shaped(name, np.array([states[result] for result in results], float), shape[:-1])
    return np.equal.outer(chosen, np.arange(shape[-1])).astype(float)


def _noisy_max(name: str, node: Element, shape: tuple[int, ...]) -> Floats:
    """Each parent, and the leak, draws a state alone, and the strongest of these wins.

    The node's states run from strongest to absent, so P(state ≥ s) is a product over the causes.
    A parent's rows come in the order of its `strengths`, which are indices of its states.
    """
    *sizes, size = shape
    strengths = shaped(name, numbers(name, node.findtext("strengths", "")), (sum(sizes),))
    rows = shaped(name, numbers(name, node.findtext("parameters", "")), (sum(sizes) + 1, size))
    if abs(rows.sum(axis=1) - 1).max() > ROUNDING:
        raise InputError(f"node {name!r}: a row of its noisy-MAX parameters does not sum to 1")
    tails = rows[:, ::-1].cumsum(axis=1)[:, ::-1]
    tails /= tails[:, :1]
    tail, start = tails[-1], 0
    for count in sizes:
        order = strengths[start : start + count]
        if sorted(order) != list(range(count)):
            raise InputError(f"node {name!r}: its strengths do not order each parent's states")
        tail = tail[..., None, :] * tails[start + order.argsort()]
        start += count
    table: Floats = abs(np.diff(tail, append=0))
    return table


_TABLES = {"cpt": _plain, "deterministic": _deterministic, "noisymax": _noisy_max}
