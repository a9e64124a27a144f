"""Parquet, a slice of rows at a time."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch_adapters.logs.binary.libraries import reading
from benchwatch_adapters.logs.table import Chunk, Table, row_windows, unnested


def parquet_tables(path: Path, content: Path, _: ExitStack) -> list[Table]:
    with reading(path, "Parquet"):
        scan = unnested(pl.scan_parquet(content, glob=False))
        rows, columns = scan.select(pl.len()).collect().item(), scan.collect_schema().names()

    def read(names: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        wanted = scan.select(pl.nth([columns.index(name) for name in names]))
        for start, end in row_windows(rows, len(names) // 4):  # a slice decodes whole pages
            with reading(path, "Parquet"):
                frame = wanted.slice(start, end - start).collect()
            for first, last in row_windows(end - start, len(names)):
                places = start + np.arange(first, last) + 1
                yield Chunk(frame[first:last], places, (start + last) / rows)

    return [Table(path, [name for name in columns if not name.startswith("__index")], read)]
