"""The graph in Graphviz's DOT: discrete nodes as boxes, continuous ones as ellipses."""

from benchwatch_bn.network import Network


def write_dot(network: Network) -> str:
    shapes = ("box" if size else "ellipse" for size in network.sizes)
    lines = [f"{_quoted(n)} [shape={s}]" for n, s in zip(network.names, shapes, strict=True)]
    lines += [f"{_quoted(parent)} -> {_quoted(child)}" for parent, child in network.edges]
    return "digraph network {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
