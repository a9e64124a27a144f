"""CSV and its kin. polars reads each regular block; `csv` reads the others row by row."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.layout import (
    TextLayout,
    TextRow,
    find_layout,
    split_rows,
    without_empty_end,
)
from benchwatch_adapters.logs.numbers import find_decimal
from benchwatch_adapters.logs.options import DecimalMark, LogOptions
from benchwatch_adapters.logs.table import Chunk, Table
from benchwatch_adapters.logs.text import Block, text_blocks
from benchwatch_adapters.rejections import shown
from benchwatch_bn.errors import InputError

_CELLS_ABOVE = 200  # with which the very last cell is compared
# Told of decimal commas, polars still reads 1.234 as a fraction.
_THOUSANDS_POINT = re.compile(rb"\.(?<!:\d\d\.)\d{3}(?!\d)")


def delimited_table(path: Path, options: LogOptions, start: str) -> Table:
    """The table in a file whose text begins with `start`."""
    try:
        layout = find_layout(start)
    except csv.Error as error:
        raise InputError(f"{path}, {error}") from None
    if layout is None:
        raise InputError(f"{path} is empty")
    if not layout.is_named:
        found = "found no row that names the columns, so they are column_1, column_2 and so on"
        warn(f"{path}: {found}; if they have names, put those in one row above the data")
    reader = _Reader(path, options.encoding, layout)
    units = dict(zip(layout.names, layout.units, strict=False))
    table = Table(path, [name for name in layout.names if name], reader.read, units, place="line")
    table.decimal = find_decimal(table.head.frame, layout.separator) or options.decimal
    reader.decimal = table.decimal
    return table


@dataclass
class _Reader:
    path: Path
    encoding: str
    layout: TextLayout
    decimal: DecimalMark | None = None
    regular: dict[tuple[int, int], int | None] = field(default_factory=dict)  # rows, by block
    warned: bool = False
    notes: set[int] = field(default_factory=set)  # the first line of each group told of

    def read(self, names: Sequence[str], numeric: Collection[str]) -> Iterator[Chunk]:
        columns = {name: self._places[name] for name in names}
        for block in text_blocks(self.path, self.encoding, self.layout.skip_lines):
            block = self._without_torn_end(block)
            yield self._at_once(block, columns, numeric) or self._row_by_row(block, columns)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.layout.names)}

    @cached_property
    def _unnamed(self) -> list[int]:
        """Cells here mean that the row has slipped. The first column may be a nameless index."""
        return [at for at, name in enumerate(self.layout.names) if at and not name]

    def _without_torn_end(self, block: Block) -> Block:
        """A logger that is still writing, or lost power, leaves its last line unfinished."""
        if block.text.endswith("\n"):
            return block
        whole, _, last = block.text.rpartition("\n")
        cells = last.count(self.layout.separator) + 1
        usual = min(self.layout.width, len(without_empty_end(self.layout.names)))
        if (
            not last.strip()
            or last.endswith('"')
            or (cells >= usual and not self._is_clipped(block))
        ):
            return block._replace(text=block.text + "\n")
        if not self.warned:
            line = block.first_line + block.text.count("\n")
            warn(f"{self.path}: the last line ({line}) is cut short, and was left out")
        self.warned = True
        return block._replace(text=whole + "\n")

    def _is_clipped(self, block: Block) -> bool:
        """Whether the very last cell is shorter than any above it, as 24 is of 240.3."""
        lines = block.text.rsplit("\n", _CELLS_ABOVE + 1)[1:]
        *above, last = (
            len(line.rpartition(self.layout.separator)[2].strip()) for line in lines or [""]
        )
        return len(above) >= _CELLS_ABOVE // 10 and 0 < last < min(filter(None, above), default=0)

    def _at_once(
        self, block: Block, columns: dict[str, int], numeric: Collection[str]
    ) -> Chunk | None:
        data, width = block.text.encode(), self.layout.width
        if not columns or max(columns.values()) >= width:
            return None
        if (key := (block.first_line, len(data))) not in self.regular:
            self.regular[key] = self._count_regular_rows(data)
        if (rows := self.regular[key]) is None:
            return None
        floats = {columns[name] for name in numeric if self.decimal}
        if floats and self.decimal == "," and _THOUSANDS_POINT.search(data):
            floats = set()
        unnamed = [at for at in self._unnamed if at < width]
        for typed in (floats, set()) if floats else (floats,):
            try:
                frame = pl.read_csv(
                    data,
                    has_header=False,
                    decimal_comma=self.decimal == ",",
                    separator=self.layout.separator,
                    schema={
                        str(at): pl.Float64 if at in typed else pl.String for at in range(width)
                    },
                    columns=sorted({*columns.values(), *unnamed}),
                )
            except pl.exceptions.PolarsError:
                continue
            if frame.height != rows or any(frame[str(at)].count() for at in unnamed):
                return None
            named = pl.DataFrame({name: frame[str(at)] for name, at in columns.items()})
            return Chunk(named, block.first_line + np.arange(rows), block.fraction)
        return None

    def _count_regular_rows(self, data: bytes) -> int | None:
        """The number of lines, if each is a full row of data. polars pads short rows silently."""
        separator, width = self.layout.separator.encode(), self.layout.width
        marks = data.translate(None, bytes(set(range(256)) - {separator[0], 10}))
        rows = len(marks) // width
        if separator == b" " or marks != (separator * (width - 1) + b"\n") * rows:
            return None
        codes = np.frombuffer(data, np.uint8)
        starts = np.append(0, np.flatnonzero(codes == 10)[:-1] + 1)
        # Only a line that starts oddly can be blank, a comment or a repeated heading.
        odd = starts[(codes[starts] < ord("0")) | (codes[starts] > ord("9"))]
        if b'"' in data and (b' "' in data or b'" ' in data):
            return None
        if len(odd) and (self._has_other_lines(data) or self._has_padded_note(data)):
            return None
        return rows

    def _has_other_lines(self, data: bytes) -> bool:
        lines = b"\n" + data.translate(None, b' "' + self.layout.separator.encode())
        others = {"".join(cells).replace(" ", "") for cells in self.layout.preamble} | {""}
        return any(f"\n{other}\n".encode() in lines for other in others)

    def _has_padded_note(self, data: bytes) -> bool:
        """A spreadsheet fills a note's row with separators, and a note may hold some itself."""
        if not self.layout.starts_with_value:
            return False
        worded = re.findall(rb'\n"?([^\n\d"+-][^\n]*)', b"\n" + data)
        rows = (line.decode().split(self.layout.separator) for line in worded)
        return any(self.layout.is_note([cell.strip('" ') for cell in row]) for row in rows)

    def _row_by_row(self, block: Block, columns: dict[str, int]) -> Chunk:
        width, rows, lines = len(self.layout.names), [], []
        notes, least = list[TextRow](), self.layout.least_cells
        openings = {cells[0] for cells in self.layout.preamble}
        try:
            for line, cells in split_rows(
                block.text, self.layout.separator, block.first_line, True
            ):
                if cells[0] in openings and without_empty_end(cells) in self.layout.preamble:
                    continue
                if len(cells) != width and cells[0].startswith("#"):
                    continue
                if (len(cells) < least or not cells[0][:1].isdigit()) and self.layout.is_note(
                    cells
                ):
                    notes.append(TextRow(line, cells))
                    continue
                if len(cells) != width or any(cells[at] for at in self._unnamed):
                    cells = self._fitted(cells, line)
                rows.append(cells)
                lines.append(line)
        except csv.Error as error:
            raise InputError(f"{self.path}, {error}") from None
        self._tell_of(notes)
        series = [
            pl.Series(name, [row[at] for row in rows], pl.String) for name, at in columns.items()
        ]
        return Chunk(pl.DataFrame(series), np.array(lines, np.int64), block.fraction)

    def _tell_of(self, notes: list[TextRow]) -> None:
        if notes and notes[0].line not in self.notes:  # a log is read more than once
            self.notes.add(notes[0].line)
            line, cells = notes[0]
            text = shown(self.layout.separator.join(without_empty_end(cells)))
            more = f", and {len(notes) - 1} more up to line {notes[-1].line}" if notes[1:] else ""
            warn(f"{self.path}: skipped the note {text} on line {line}{more}")

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        names = self.layout.names
        padded = cells + [""] * (len(names) - len(cells))
        if any(padded[len(names) :]) or any(padded[at] for at in self._unnamed):
            problem = "a cell has no heading; name its column, or quote numbers that hold a comma"
        elif len(cells) < self.layout.least_cells:
            problem = f"{len(cells)} cells where the header has {len(without_empty_end(names))}"
        else:
            return padded
        raise InputError(f"{self.path}, line {line}: {problem}")
