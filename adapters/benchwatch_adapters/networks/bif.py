"""The Bayesian Interchange Format 0.15, as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from benchwatch_adapters.networks.builder import NetworkBuilder, numbers, shaped
from benchwatch_adapters.networks.scanner import Scanner
from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.network import DiscreteNode, Network

COMMENT = r"//[^\r\n]*+|/\*.*?(?:\*/|\Z)"
_TEXT = rf'((?:[^{{}};"/]++|"[^"]*+"|{COMMENT}|/)*+)'  # up to a brace or semicolon
_PROPERTY = r'property\b(?:"[^"\n]*+"|[^;])*+;'


def read_bif(text: str) -> Network:
    scanner, builder = Scanner(text, COMMENT), NetworkBuilder()
    blocks = []
    while not scanner.at_end():
        kind = scanner.expect(r"(network|variable|probability)\b", "variable or probability")[1]
        head = _text_before(scanner, "{")
        if kind.lower() == "variable":
            _declare(builder, head.strip('"'), scanner)
        elif kind.lower() == "probability":
            blocks.append((head, [_text_before(scanner, ";") for _ in _statements(scanner)]))
        else:
            for _ in _statements(scanner):
                _text_before(scanner, ";")
    for head, statements in blocks:
        name, *parents = _family(head)
        builder.set_table(name, parents, _table(builder, name, parents, statements))
    return builder.network()


def write_bif(nodes: Sequence[DiscreteNode]) -> str:
    states = {node.name: [_quoted(node.name, state) for state in node.states] for node in nodes}
    lines = ["network unknown {", "}"]
    for node in nodes:
        kind = f"  type discrete [ {len(node.states)} ] {{ {', '.join(states[node.name])} }};"
        lines += [f"variable {_quoted(node.name, node.name)} {{", kind, "}"]
    for node in nodes:
        given = " | " + ", ".join(_quoted(p, p) for p in node.parents) if node.parents else ""
        lines.append(f"probability ( {_quoted(node.name, node.name)}{given} ) {{")
        rows = node.table.reshape(-1, len(node.states)).tolist()
        for key, row in zip(product(*(states[p] for p in node.parents)), rows, strict=True):
            lead = f"({', '.join(key)})" if key else "table"
            lines.append(f"  {lead} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _quoted(node: str, name: str) -> str:
    if '"' in name or not name.isprintable():
        raise InputError(f"node {node!r}: BIF cannot spell {name!r}; write XMLBIF or JSON")
    return name if re.fullmatch(r"(?:[^\s,;{}()|/]|/(?![/*]))+", name) else f'"{name}"'


def _text_before(scanner: Scanner, mark: str) -> str:
    text = scanner.expect(_TEXT, "text")[1]
    scanner.expect(re.escape(mark), repr(mark))
    if "/" in text:
        text = re.sub(rf'(?s)("[^"]*+")|{COMMENT}', lambda found: found[1] or " ", text)
    return text.strip()


def _statements(scanner: Scanner) -> Iterator[None]:
    """Stop at each statement of a block that is not a property, until its closing brace."""
    while not scanner.take(r"\};?"):
        if not scanner.take(_PROPERTY):
            yield


def _declare(builder: NetworkBuilder, name: str, scanner: Scanner) -> None:
    states: list[str] = []
    for _ in _statements(scanner):
        kind = r"type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+\{"
        count = int(scanner.expect(kind, f"'type discrete [n] {{' for {name!r}")[1])
        states = _names(_text_before(scanner, "}"), count)
        scanner.take(";")
        if len(states) != count:
            raise InputError(f"node {name!r} declares {count} states, but lists {len(states)}")
    builder.declare(name, states)


def _names(text: str, count: int | None = None) -> list[str]:
    """Names are separated by commas or, without any, by spaces."""
    if '"' in text:
        return [quoted or bare for quoted, bare in re.findall(r'"([^"]*+)"|([^\s,"]++)', text)]
    if "," in text or count == 1:
        return [name.strip() for name in text.split(",") if name.strip()]
    return text.split()


def _family(head: str) -> list[str]:
    """`( child | parent, parent )`, or the same without the bar and commas."""
    found = re.fullmatch(r'(?s)\(((?:"[^"]*+"|[^|"])*)(?:\|(.*))?\)', head)
    child = _names(found[1], None if found[2] is None else 1) if found else []
    if not found or not child or (found[2] is not None and len(child) > 1):
        raise InputError(f"expected ( child | parents ) after probability, not {head[:60]!r}")
    return child + _names(found[2] or "")


def _table(builder: NetworkBuilder, name: str, parents: list[str], statements: list[str]) -> Floats:
    *rows, size = builder.shape(name, parents)
    table, default = np.full((*rows, size), np.nan), np.full(size, np.nan)
    indices = [{state: i for i, state in enumerate(builder.states(p))} for p in parents]
    for statement in statements:
        if statement.startswith("("):
            key, _, values = statement[1:].rpartition(")")
            row = _row(name, _names(key, len(parents)), indices)
            if not np.isnan(table[row][0]):
                raise InputError(f"node {name!r}: the row ({key}) is given twice")
            table[row] = shaped(name, numbers(name, values), (size,))
        elif statement.startswith("default"):
            default = shaped(name, numbers(name, statement.removeprefix("default")), (size,))
        else:  # in a whole table it is the node's own state that varies slowest
            whole = shaped(name, numbers(name, statement.removeprefix("table")), (size, *rows))
            table = np.moveaxis(whole, 0, -1)
    table = np.where(np.isnan(table), default, table)
    if np.isnan(table).any():
        gap = np.unravel_index(np.isnan(table).argmax(), table.shape)
        key = ", ".join(builder.states(p)[i] for p, i in zip(parents, gap, strict=False))
        raise InputError(f"node {name!r} has no probabilities for ({key})")
    return table


def _row(name: str, key: list[str], indices: list[dict[str, int]]) -> tuple[int, ...]:
    if len(key) != len(indices):
        raise InputError(f"node {name!r}: the row {key} must name {len(indices)} parent states")
    for state, known in zip(key, indices, strict=True):
        if state not in known:
            hint = suggestion(state, known)
            raise InputError(f"node {name!r}: its parent has no state {state!r}; {hint}")
    return tuple(known[state] for state, known in zip(key, indices, strict=True))
