"""XMLBIF 0.3, as Weka, JavaBayes, AIspace, pgmpy and aGrUM write it."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from benchwatch_adapters.networks.builder import NetworkBuilder, numbers, refuse_kinds
from benchwatch_bn.errors import InputError
from benchwatch_bn.network import DiscreteNode, Network


def read_xmlbif(root: Element) -> Network:
    if len(list(root.iter("network"))) > 1:
        raise InputError("it holds several networks; save one to a file")
    if root.find(".//probability") is not None:  # whose tables run in another order
        raise InputError("it has <PROBABILITY> elements, from before XMLBIF 0.3; save it as 0.3")
    variables = list(root.iter("variable"))
    kinds = [(_one(v, "name"), v.get("type", "nature").lower()) for v in variables]
    refuse_kinds([(name, kind) for name, kind in kinds if kind not in ("nature", "chance")])
    builder = NetworkBuilder()
    for variable in variables:
        builder.declare(_one(variable, "name"), _texts(variable, "outcome"))
    for definition in root.iter("definition"):
        name = _one(definition, "for")
        values = numbers(name, " ".join(_texts(definition, "table")))
        builder.set_table(name, _texts(definition, "given"), values)
    return builder.network()


def write_xmlbif(nodes: Sequence[DiscreteNode]) -> str:
    root = Element("BIF", VERSION="0.3")
    network = SubElement(root, "NETWORK")
    _add(network, "NAME", "unknown")
    for node in nodes:
        variable = SubElement(network, "VARIABLE", TYPE="nature")
        _add(variable, "NAME", node.name)
        _add(variable, "OUTCOME", *node.states)
    for node in nodes:
        definition = SubElement(network, "DEFINITION")
        _add(definition, "FOR", node.name)
        _add(definition, "GIVEN", *node.parents)
        _add(definition, "TABLE", " ".join(map(repr, node.table.ravel().tolist())))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(parent: Element, tag: str, *texts: str) -> None:
    for text in texts:
        if text != text.strip() or not text.isprintable():
            raise InputError(f"XMLBIF cannot spell the name {text!r}; write JSON")
        SubElement(parent, tag).text = text


def _texts(parent: Element, tag: str) -> list[str]:
    return [(child.text or "").strip() for child in parent.findall(tag)]


def _one(parent: Element, tag: str) -> str:
    texts = _texts(parent, tag)
    if len(texts) != 1:
        raise InputError(f"a <{parent.tag.upper()}> needs one <{tag.upper()}>, but has {texts[:5]}")
    return texts[0]
