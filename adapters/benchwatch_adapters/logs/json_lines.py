"""JSON Lines: one object a line. Nested keys become dotted column names.

polars reads a block of strict JSON. `json` takes the NaN that Python writes, and finds a bad line.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.table import MAX_COLUMNS, POLARS_ERRORS, Chunk, Table, unnested
from benchwatch_adapters.logs.text import Block, text_blocks
from benchwatch_bn.errors import InputError

MAX_DEPTH = 16
_MOST_CELLS = 20_000_000  # in a block, counting the keys that a line lacks
_MOST_BRACKETS = 500  # in a line for polars, which recurses without a limit
_KEY = re.compile(rb'"[^"]*+"\s*:')
_NO_BRACKETS = bytes(set(range(256)) - set(b"{[\n"))


def json_lines_table(path: Path, encoding: str) -> Table:
    names: dict[str, None] = {}
    schemas: list[pl.Schema | None] = []  # of each block; None where polars cannot read it

    def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        for schema, block in zip(schemas, text_blocks(path, encoding), strict=False):
            chunk = (schema and _at_once(block, schema, wanted)) or _line_by_line(path, block)
            absent = pl.repeat(None, len(chunk.places), dtype=pl.String, eager=True)
            columns = {name: chunk.frame.get_column(name, default=absent) for name in wanted}
            yield chunk._replace(frame=pl.DataFrame(columns))

    for block in text_blocks(path, encoding):  # any line may bring a new key
        _line_by_line(path, block._replace(text=block.text[: block.text.find("\n") + 1]))
        schema = _schema(block)
        keys = _keys(schema) if schema else _line_by_line(path, block).frame.columns
        schemas.append(schemas[-1] if schemas and schemas[-1] == schema else schema)
        names |= dict.fromkeys(keys)
        if len(names) > MAX_COLUMNS:
            break
    return Table(path, list(names), read, place="line")


def _keys(schema: pl.Schema) -> list[str]:
    return unnested(pl.LazyFrame(schema=schema)).collect_schema().names()


def _schema(block: Block) -> pl.Schema | None:
    data = block.text.encode()
    brackets = data.translate(None, _NO_BRACKETS).split(b"\n")
    if max(map(len, brackets)) <= _MOST_BRACKETS and _has_steady_keys(data):
        with suppress(*POLARS_ERRORS):
            schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
            keys = _keys(schema)
            shallow = all(key.count(".") <= MAX_DEPTH for key in keys)
            return schema if shallow and len(keys) * len(brackets) <= _MOST_CELLS else None
    return None


def _has_steady_keys(data: bytes) -> bool:
    """polars takes quadratic time over a schema that grows with each line."""
    lines = data.split(b"\n")
    keys = [set(_KEY.findall(line)) for line in lines[:: len(lines) // 100 + 1]]
    return len(set().union(*keys)) < max(map(len, keys)) + 40


def _at_once(block: Block, schema: pl.Schema, wanted: Sequence[str]) -> Chunk | None:
    roots = {name.split(".")[0] for name in wanted}
    needed = {key: kind for key, kind in schema.items() if key.split(".")[0] in roots}
    with suppress(*POLARS_ERRORS):
        frame = unnested(pl.scan_ndjson(block.text.encode(), schema=needed or schema)).collect()
        places = block.first_line + np.arange(frame.height)
        if frame.height != block.text.count("\n"):
            lines = enumerate(block.text.split("\n"), block.first_line)
            places = np.array([place for place, line in lines if line.strip()])
        if len(places) == frame.height:
            return Chunk(frame, places, block.fraction)
    return None


def _line_by_line(path: Path, block: Block) -> Chunk:
    records, places, names = [], [], dict[str, None]()
    lines = block.text.split("\n")
    for place, line in enumerate(lines, block.first_line):
        try:
            if line.strip():
                records.append(_unique_keys(list(_flattened(_decode(line), "", 0))))
                places.append(place)
                names |= dict.fromkeys(records[-1])
            if len(names) * len(records) > _MOST_CELLS or len(names) > MAX_COLUMNS:
                raise ValueError("too many different keys")
        except (ValueError, RecursionError) as error:
            if place > 1 and place == block.first_line + len(lines) - 1 and line[-1:] != "}":
                warn(f"{path}: the last line ({place}) is cut short, and was left out")
                break
            problem = f"not one JSON object a line ({getattr(error, 'msg', error)})"
            raise InputError(f"{path}, line {place}: {problem}") from None
    columns = {_whole(name): _series([record.get(name) for record in records]) for name in names}
    return Chunk(pl.DataFrame(columns), np.array(places, np.int64), block.fraction)


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")
    return record


_decode = json.JSONDecoder(parse_int=float, object_pairs_hook=_unique_keys).decode


def _flattened(record: object, prefix: str, depth: int) -> Iterator[tuple[str, object]]:
    if not isinstance(record, dict) or depth > MAX_DEPTH:
        raise ValueError("no object" if not depth else f"nested over {MAX_DEPTH} deep")
    for key, value in record.items():
        if type(value) is dict:
            yield from _flattened(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


def _series(column: list[object]) -> pl.Series:
    if set(map(type, column)) <= {float, type(None)}:
        return pl.Series(column, dtype=pl.Float64)
    return pl.Series(
        [None if cell is None else _whole(str(cell)) for cell in column], dtype=pl.String
    )


def _whole(text: str) -> str:
    """JSON may escape half of a surrogate pair, which is not text."""
    return text if text.isascii() else text.encode(errors="replace").decode()
