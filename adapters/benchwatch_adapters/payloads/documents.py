"""JSON as devices really write it, and paths into it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from benchwatch_adapters.rejections import PayloadError

MAX_DEPTH = 32
ABSENT: Any = object()

_decode = msgspec.json.Decoder().decode
# Python and C print these for a failed reading. Strings are matched only to be skipped.
_NOT_FINITE = re.compile(r'("(?:[^"\\]|\\.)*+"?)|[-+]?\b(?:nan|inf|infinity)\b', re.I | re.S)


def parse_json(payload: bytes) -> Any:
    """The document; or the text itself, if it is a bare word or number."""
    try:
        try:
            document = _decode(payload)
        except ValueError:
            document = _parse_loosely(payload.decode("utf-8-sig", "replace").strip(" \t\r\n\0"))
    except RecursionError:
        raise _too_deep() from None
    if len(payload) > 2 * MAX_DEPTH and payload.count(b"{") + payload.count(b"[") > MAX_DEPTH:
        _check_depth(document)
    return document


def find(node: Any, path: str) -> Any:
    """The value at a dotted path, or ABSENT. A key may hold dots, and a number indexes a list."""
    if type(node) is list:
        head, dot, rest = path.partition(".")
        if not (head.isdecimal() and int(head) < len(node)):
            return ABSENT
        return find(node[int(head)], rest) if dot else node[int(head)]
    if type(node) is not dict:
        return ABSENT
    if path in node:
        return node[path]
    cut = -1
    while (cut := path.find(".", cut + 1)) >= 0:
        if (found := find(node.get(path[:cut]), path[cut + 1 :])) is not ABSENT:
            return found
    return ABSENT


def leaves(node: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each path that does not end in an object, with its value."""
    for key, value in node.items():
        if type(value) is dict:
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _parse_loosely(text: str) -> Any:
    if not text.startswith(("{", "[", '"')):
        return text
    try:
        return json.loads(_NOT_FINITE.sub(lambda word: word[1] or "null", text))
    except ValueError as error:
        raise PayloadError("malformed", f"not JSON: {error}") from None


def _check_depth(document: Any) -> None:
    level = [document]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            if type(node) in (dict, list)
            for child in (node.values() if type(node) is dict else node)
            if type(child) in (dict, list)
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> PayloadError:
    return PayloadError("too_deep", f"nested more than {MAX_DEPTH} deep")
