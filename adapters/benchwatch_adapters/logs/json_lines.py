"""JSON Lines: one object a line. Nested keys become dotted column names."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.table import MAX_COLUMNS, Chunk, Table
from benchwatch_adapters.logs.text import Block, text_blocks
from benchwatch_bn.errors import InputError

MAX_DEPTH = 16


def json_lines_table(path: Path, encoding: str) -> Table:
    def chunks() -> Iterator[Chunk]:
        return (_parse(path, block) for block in text_blocks(path, encoding))

    def read(names: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        for chunk in chunks():
            frame, absent = chunk.frame, pl.Series([None] * len(chunk.places), dtype=pl.String)
            columns = {name: frame.get_column(name, default=absent) for name in names}
            yield chunk._replace(frame=pl.DataFrame(columns))

    names: dict[str, None] = {}
    for chunk in chunks():  # any line may bring a new key
        names |= dict.fromkeys(chunk.frame.columns)
        if len(names) > MAX_COLUMNS:
            break
    return Table(path, list(names), read, place="line")


def _parse(path: Path, block: Block) -> Chunk:
    columns: dict[str, list[object]] = {}
    places: list[int] = []
    lines = block.text.split("\n")
    for place, line in enumerate(lines, block.first_line):
        if not line.strip():
            continue
        try:
            for name, value in _flattened(_decode(line), "", 0):
                column = columns.setdefault(name, [])
                if len(column) != len(places):
                    _pad(column, len(places), name, len(columns))
                column.append(value)
        except (ValueError, RecursionError) as error:
            if place > 1 and place == block.first_line + len(lines) - 1 and line[-1] != "}":
                warn(f"{path}: the last line ({place}) is cut short, and was left out")
                break
            problem = f"not one JSON object a line ({getattr(error, 'msg', error)})"
            raise InputError(f"{path}, line {place}: {problem}") from None
        places.append(place)
    series = [_series(name, column, len(places)) for name, column in columns.items()]
    return Chunk(pl.DataFrame(series), np.array(places, np.int64), block.fraction)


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


def _pad(column: list[object], rows: int, name: str, width: int) -> None:
    if len(column) > rows:
        raise ValueError(f"{name!r} stands twice")
    if width > MAX_COLUMNS or width * rows > 50_000_000:
        raise ValueError("too many different keys")
    column.extend([None] * (rows - len(column)))


def _series(name: str, column: list[object], rows: int) -> pl.Series:
    name = _whole(name)
    if set(map(type, column)) <= {float, type(None)}:
        series = pl.Series(name, column, pl.Float64)
    else:
        series = pl.Series(name, [None if v is None else _whole(str(v)) for v in column], pl.String)
    return series.extend_constant(None, rows - len(column))


def _whole(text: str) -> str:
    """JSON may escape half of a surrogate pair, which is not text."""
    return text if text.isascii() else text.encode(errors="replace").decode()
