"""Reading a network file by its content, and writing one by its suffix."""

import gzip
import re
import zlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import msgspec

from benchwatch_adapters.files import replacing
from benchwatch_adapters.networks import bif, hugin
from benchwatch_adapters.networks.builder import tables_only
from benchwatch_adapters.networks.dot import write_dot
from benchwatch_adapters.networks.scanner import Scanner
from benchwatch_adapters.networks.xdsl import read_xdsl
from benchwatch_adapters.networks.xml import parse_xml
from benchwatch_adapters.networks.xmlbif import read_xmlbif, write_xmlbif
from benchwatch_bn.errors import InputError
from benchwatch_bn.network import Network

MAX_BYTES = 64 * 2**20
_READABLE = "BIF, XMLBIF, GeNIe XDSL, Hugin NET or benchwatch's JSON"
_NETICA = f"Netica's files cannot be read; save or convert the network as {_READABLE}"


def read_network(path: str | PathLike[str]) -> Network:
    """Read BIF, XMLBIF, GeNIe XDSL, Hugin NET or our JSON, gzipped if the name ends in `.gz`."""
    file = Path(path)
    try:
        if file.suffix.lower() == ".neta":
            raise InputError(_NETICA)
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        return parse_network(data)
    except (InputError, OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {file}: {cause}") from None


def write_network(network: Network, path: str | PathLike[str]) -> str | None:
    """Write the format that the suffix names, and return what it leaves out, if anything.

    BIF and XMLBIF refuse a network with continuous nodes.
    """
    file = Path(path)
    if (write := _WRITERS.get(file.suffix.lower())) is None:
        raise InputError(f"cannot write {file}: its name must end in one of {', '.join(_WRITERS)}")
    text = write(network)
    with replacing(file) as aside:
        aside.write_text(text, encoding="utf-8")
    return "DOT holds only the graph: no states or parameters" if write is write_dot else None


def parse_network(data: bytes) -> Network:
    if len(data) > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
    text = data.decode("utf-8-sig", errors="replace")  # only names must be UTF-8, not comments
    start = Scanner(text, f"{bif.COMMENT}|{hugin.COMMENT}")
    if start.take("\N{REPLACEMENT CHARACTER}{0,2}\0?<"):  # XML names its own encoding
        return _read_xml(data)
    if start.take(r"\{"):
        return _read_json(text)
    if start.take(r"(network|variable|probability)\b"):
        return bif.read_bif(text)
    if start.take(r"(net|class|node|discrete|continuous|potential)\b"):
        return hugin.read_hugin(text)
    if start.take(r"bnet\b") or re.search(r"->\[DNET", text[:200]):
        raise InputError(_NETICA)
    raise InputError("it is empty" if start.at_end() else f"it is not UTF-8 text in {_READABLE}")


def _read_xml(data: bytes) -> Network:
    root = parse_xml(data)
    if root.tag == "smile":
        return read_xdsl(root)
    if root.tag in ("bif", "network"):
        return read_xmlbif(root)
    raise InputError(f"it is XML with the root <{root.tag}>, which is neither XMLBIF nor XDSL")


def _read_json(text: str) -> Network:
    try:
        return Network.from_dict(msgspec.json.decode(text))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"broken JSON: {error}") from None


def _write_json(network: Network) -> str:
    return msgspec.json.format(msgspec.json.encode(network.to_dict())).decode() + "\n"


_WRITERS: dict[str, Callable[[Network], str]] = {
    ".bif": lambda network: bif.write_bif(tables_only(network, "BIF")),
    **dict.fromkeys(
        (".xml", ".xmlbif", ".bifxml"), lambda n: write_xmlbif(tables_only(n, "XMLBIF"))
    ),
    **dict.fromkeys((".dot", ".gv"), write_dot),
    ".json": _write_json,
}
