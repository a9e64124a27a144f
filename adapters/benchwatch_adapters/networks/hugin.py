"""Hugin's NET language, which GeNIe, SamIam, bnlearn, pgmpy and aGrUM also write."""

import re
from itertools import pairwise

import numpy as np

from benchwatch_adapters.networks.builder import (
    NetworkBuilder,
    listed,
    numbers,
    refuse_kinds,
    shaped,
)
from benchwatch_adapters.networks.hugin_normal import gaussian_node
from benchwatch_adapters.networks.scanner import Scanner
from benchwatch_bn.errors import InputError
from benchwatch_bn.network import Network

COMMENT = r"%[^\r\n]*+"
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_NAME = r'[^\s{}()|;=%"]++'
_NODE = r"((?:(?:discrete|continuous|temporal)\s++)?(?:node|decision|utility|function|instance))\b"
_CHANCE = ("node", "discrete node", "continuous node")

Attributes = dict[str, str]


def read_hugin(text: str) -> Network:
    nodes, potentials = _blocks(Scanner(text, COMMENT))
    refuse_kinds([(name, kind) for kind, name, _ in nodes if kind not in _CHANCE])
    builder = NetworkBuilder()
    for kind, name, attributes in nodes:
        builder.declare(name, None if kind == "continuous node" else _states(attributes))
    for head, attributes in potentials:
        children, _, parents = head.partition("|")
        if len(children.split()) != 1:
            raise InputError(f"potential ({head[:60]}) must be for exactly one node")
        _define(builder, children.strip(), parents.split(), attributes)
    return builder.network()


def _blocks(
    scanner: Scanner,
) -> tuple[list[tuple[str, str, Attributes]], list[tuple[str, Attributes]]]:
    """Nodes as (kind, name, attributes), and potentials as (head, attributes)."""
    nodes, potentials = [], []
    in_class = scanner.take(rf"class\s++{_NAME}\s*+\{{")
    while not (scanner.take(r"\}") if in_class else scanner.at_end()):
        if in_class and _attribute(scanner):
            continue
        if scanner.take(rf"net\b\s*+(?:{_NAME})?"):
            _attributes(scanner)
        elif head := scanner.take(r"potential\s*+\(([^()]*+)\)"):
            potentials.append((head[1], _attributes(scanner)))
        else:
            kind = " ".join(scanner.expect(_NODE, "a node or a potential")[1].lower().split())
            name = scanner.expect(_NAME, "the node's name")[0]
            if kind == "instance":
                refuse_kinds([(name, "an instance of another network")])
            nodes.append((kind, name, _attributes(scanner)))
    scanner.expect(r"\Z", "one class only")
    return nodes, potentials


def _attributes(scanner: Scanner) -> Attributes:
    scanner.expect(r"\{", "'{'")
    attributes = {}
    while attribute := _attribute(scanner):
        attributes[attribute[0]] = attribute[1]
    scanner.expect(r"\}", "name = value; or '}'")
    return attributes


def _attribute(scanner: Scanner) -> tuple[str, str] | None:
    if not (key := scanner.take(rf"({_NAME})\s*+=")):
        return None
    value = scanner.expect(rf'(?:[^;"%{{}}]++|{_STRING}|{COMMENT})*+', "a value")[0]
    scanner.expect(";", "';'")
    return key[1], re.sub(rf"(?s)({_STRING})|{COMMENT}", lambda found: found[1] or " ", value)


def _states(attributes: Attributes) -> list[str]:
    """The states' labels. Numbered and interval nodes may have only values."""
    words = re.findall(rf'(?s){_STRING}|[^\s(),"]++', attributes.get("states", ""))
    labels = [re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word[0] == '"' else word for word in words]
    values = re.findall(r"[^\s()]++", attributes.get("state_values", ""))
    subtype = attributes.get("subtype", "").strip()
    if subtype == "interval":
        values = [f"{low} - {high}" for low, high in pairwise(values)]
    elif subtype == "boolean":
        values = ["false", "true"]
    if labels and len(values) != len(labels):
        values = [str(index) for index in range(len(labels))]
    return [label or value for label, value in zip(labels or values, values, strict=True)]


def _define(builder: NetworkBuilder, name: str, parents: list[str], attributes: Attributes) -> None:
    if builder.is_continuous(name):
        builder.define(gaussian_node(builder, name, parents, attributes.get("data", "")))
        return
    shape = builder.shape(name, parents)
    if "data" in attributes:
        weights = shaped(name, numbers(name, re.sub("[()]", " ", attributes["data"])), shape)
    elif "model_data" in attributes:
        raise InputError(f"node {name!r} has expressions but no table; save it with its table")
    elif attributes:
        raise InputError(
            f"node {name!r} has no data in its potential, only {listed([*attributes])}"
        )
    else:
        weights = np.ones(shape)  # the language's default
    sums = weights.sum(axis=-1, keepdims=True)  # Hugin takes weights, and normalises them itself
    builder.set_table(name, parents, weights / np.where(sums > 0, sums, 1))
