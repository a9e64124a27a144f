"""What every file format is read into: named columns, a chunk of rows at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchwatch_adapters.logs.headings import Headings, split_unit
from benchwatch_adapters.logs.options import DecimalMark
from benchwatch_adapters.rejections import shown
from benchwatch_bn.arrays import Flags, Ints
from benchwatch_bn.errors import InputError, suggestion

CHUNK_CELLS = 500_000
MAX_COLUMNS = 10_000
POLARS_ERRORS = pl.exceptions.PolarsError, pl.exceptions.PanicException


class Chunk(NamedTuple):
    frame: pl.DataFrame
    places: Ints  # each row's line or row number, for messages
    fraction: float  # of the file, read so far


# Given the columns wanted and those of them expected to hold numbers, yields the whole table.
ChunkReader = Callable[[Sequence[str], Collection[str]], Iterator[Chunk]]


@dataclass(eq=False)
class ColumnNames:
    """The names in a file, found however they are spelt."""

    path: Path
    names: list[str]

    @cached_property
    def headings(self) -> Headings:
        return Headings(self.names)

    def find(self, *names: str) -> str | None:
        """The one column that the best of `names` means, if any."""
        found = self.headings.matching(*names)
        if len(found) > 1:
            listed = " and ".join(map(repr, found[:4]))
            raise InputError(
                f"{self.path} has {len(found)} columns of one name: {listed}; rename them"
            )
        return found[0] if found else None

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.path} has no column {name!r}; {suggestion(name, self.names)}")
        return found


@dataclass(eq=False)
class Table(ColumnNames):
    read: ChunkReader
    units: dict[str, str] = field(default_factory=dict)
    decimal: DecimalMark | None = "."
    place: str = "row"
    time_column: str | None = None  # where the format itself says which it is

    def __post_init__(self) -> None:
        if len(self.names) > MAX_COLUMNS:
            raise InputError(f"{self.path} has more than {MAX_COLUMNS} columns")

    @cached_property
    def head(self) -> Chunk:
        """The first rows of every column."""
        for frame, places, fraction in self.read(list(dict.fromkeys(self.names)), ()):
            if frame.height:
                return Chunk(frame.head(2000), places[:2000], fraction)
        raise InputError(f"{self.path} has no rows of data")

    def unit(self, name: str) -> str:
        return self.units.get(name) or split_unit(name)[1]

    def cells(self, chunk: Chunk, name: str) -> "ColumnCells":
        return ColumnCells(self, name, chunk.frame[name], chunk.places)


@dataclass(frozen=True)
class ColumnCells:
    """Part of one column, which knows where each cell stands in the file."""

    table: Table
    name: str
    series: pl.Series
    places: Ints

    def text(self) -> pl.Series:
        """The cells as trimmed text, null where empty."""
        try:
            text = self.series.cast(pl.String).str.strip_chars(" \t\n\0\xa0")
        except POLARS_ERRORS:
            return pl.repeat(f"({self.series.dtype.base_type()})", len(self.series), eager=True)
        return text.replace("", None) if (text == "").any() else text

    def error(self, row: int, problem: str) -> InputError:
        cell = self.text()[int(row)]
        where = f"{self.table.path}, {self.table.place} {self.places[row]}, column {self.name!r}"
        return InputError(f"{where}: {'an empty cell' if cell is None else shown(cell)} {problem}")

    def refuse(self, wrong: Flags | pl.Series, problem: str) -> None:
        """Raise for the first cell that is `wrong`."""
        flags = wrong.fill_null(False).to_numpy() if isinstance(wrong, pl.Series) else wrong
        if flags.any():
            raise self.error(int(np.argmax(flags)), problem)


def unnested(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Each field of a struct as a column with a dotted name."""
    while nested := [
        at for at, kind in enumerate(frame.collect_schema().values()) if kind == pl.Struct
    ]:
        frame = frame.unnest(pl.selectors.by_index(nested), separator=".")
    return frame


def row_windows(rows: int, width: int) -> Iterator[tuple[int, int]]:
    """Start and end of each chunk of a table that can be read from any row."""
    size = max(CHUNK_CELLS // max(width, 1), 100)
    return ((start, min(start + size, rows)) for start in range(0, rows, size))
