"""Where the table lies in a delimited file: its separator, header and first row of data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from benchwatch_adapters.logs.headings import is_time_name, known_unit, plain, without_guard
from benchwatch_adapters.logs.numbers import MISSING

SAMPLE_ROWS = 1000
SAMPLE_CELLS = 8000
_SEPARATORS = (
    "\t;|, "  # a comma may be a decimal mark and a space part of a date, so they come last
)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_VALUE = re.compile(
    r"(?=.*\d)(?:[-+−\d.,:/' ]|(?<=\d)[etz](?![a-y])|[ap]m|utc|gmt"
    rf"|(?:{_MONTHS})[a-z]*+(?=[-. /]))++|true|false"
)


_ONE_COLUMN = re.compile(r"[^\d,\n][^,;\t|\n]*(?:\n++-?\d++(?:,\d++)?+)++\s*")  # of decimal commas


class TextRow(NamedTuple):
    line: int  # on which it starts
    cells: list[str]


class TextLayout(NamedTuple):
    separator: str
    names: list[str]  # "" for a column without a heading
    units: list[str]
    width: int  # cells in a usual row
    skip_lines: int
    preamble: frozenset[tuple[str, ...]]  # met again where logs were joined
    least_cells: int  # a row may leave out the text columns at its end, but no number
    is_named: bool  # by a header
    starts_with_value: bool

    def is_note(self, cells: list[str]) -> bool:
        """Whether a line among the rows is someone's remark, and no damaged row."""
        if self.width < 2 or _kind(cells[0]) != "text":
            return False
        filled = without_empty_end(cells)
        if not self.starts_with_value:
            return len(cells) == 1
        values = sum(_kind(cell) == "value" for cell in filled)
        if self.separator == " ":
            return 2 * values < len(filled) and (len(filled) != self.width or len(filled) > 3)
        is_short = len(filled) < self.least_cells
        is_prose = " " in cells[0]
        return (is_prose and (is_short or not values)) or (is_short and not values)


def split_rows(
    text: str, separator: str, first_line: int = 1, strict: bool = False
) -> Iterator[TextRow]:
    """The rows that are not blank. Raises `csv.Error` with the line's number."""
    lines: Iterator[str] = io.StringIO(text)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                yield TextRow(line, trimmed)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise csv.Error(f"line {line}: a quote is out of place or never closed ({error})") from None


def without_empty_end(cells: list[str]) -> tuple[str, ...]:
    return tuple(cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)])


def find_layout(text: str) -> TextLayout | None:
    """The layout of a file that begins with `text`, or None if it is blank."""
    separator = _find_separator(text)
    rows = _sample(text, separator)
    if not rows:
        return None
    width = _usual_width(rows)[0]
    body = [row.cells for row in _last_rows(rows) if len(row.cells) == width]
    valued = [at for at in range(width) if _holds_values([cells[at] for cells in body])]
    header, start = _find_header(rows, valued, width)
    names, units = _names_and_units(header, width)
    skip_lines = rows[start].line - 1 if start < len(rows) else text.count("\n") + 1
    preamble = frozenset(without_empty_end(row.cells) for row in rows[:start])
    least = max(valued, default=0) + 1
    return TextLayout(
        separator, names, units, width, skip_lines, preamble, least, bool(header), 0 in valued
    )


def _sample(text: str, separator: str) -> list[TextRow]:
    rows, cells = [], 0
    for row in islice(split_rows(text, separator), SAMPLE_ROWS):
        rows.append(row)
        cells += len(row.cells)
        if cells > SAMPLE_CELLS and len(rows) > 100:
            break
    return rows


def _last_rows(rows: list[TextRow]) -> list[TextRow]:
    return rows[-min(max(len(rows) // 4, 3), (len(rows) + 1) // 2) :]


def _usual_width(rows: list[TextRow]) -> tuple[int, float]:
    """The commonest number of cells below any titles, and the share of rows with several."""
    widths = Counter(len(row.cells) for row in _last_rows(rows))
    width = max(widths, key=lambda width: (width > 1, widths[width], width), default=0)
    return width, 1 - widths[1] / max(widths.total(), 1)


def _find_separator(text: str) -> str:
    if _ONE_COLUMN.fullmatch(text):
        return ";"
    for separator in _SEPARATORS:
        if separator in text:
            width, share = _usual_width(rows := _sample(text, separator))
            if width > 1 and share >= 0.5 and sum(len(row.cells) > 1 for row in rows) > 1:
                return separator
    return ","


@lru_cache(256)
def _kind(cell: str) -> str:
    word = plain(cell[:60])
    return "empty" if word in MISSING else "value" if _VALUE.fullmatch(word) else "text"


def _holds_values(cells: list[str]) -> bool:
    kinds = Counter(map(_kind, cells))
    return kinds["value"] >= max(kinds["text"], 1)


def _find_header(rows: list[TextRow], valued: list[int], width: int) -> tuple[list[TextRow], int]:
    """The rows of headings, and the index of the first row of data.

    Headings are text above columns of values. Titles and export details fill fewer of those
    columns, or have values of their own; headings that only repeat belong to a joined log.
    """
    if not valued:
        start = next(at for at, row in enumerate(rows) if len(row.cells) == width)
        return [rows[start]], start + 1
    blocks: list[list[int]] = []
    picked = [[row.cells[at] for at in valued if at < len(row.cells)] for row in rows]
    timed = next((at for at, cells in enumerate(picked) if any(map(is_time_name, cells[:2]))), 0)
    for at, cells in enumerate(picked):
        kinds = Counter(map(_kind, cells))
        is_heading = kinds["text"] > 0 and not kinds["value"]
        if is_heading or any(map(is_time_name, cells)):
            if not blocks or blocks[-1][-1] != at - 1:
                blocks.append([])
            blocks[-1].append(at)
        elif (
            kinds["value"] and not kinds["text"] and at > timed and _is_headed(rows, blocks, valued)
        ):
            break
        elif blocks and blocks[-1][-1] == at - 1 and not kinds["value"] and "-" in cells:
            blocks[-1].append(at)  # units, all written as dashes
    if not _is_headed(rows, blocks, valued):
        return [], next(at for at, row in enumerate(rows) if len(row.cells) == width)
    return [rows[at] for at in blocks[-1]], blocks[-1][-1] + 1


def _is_headed(rows: list[TextRow], blocks: list[list[int]], valued: list[int]) -> bool:
    """Whether the last block of text names the columns of values; an index may go unnamed."""
    for at in blocks[-1] if blocks else ():
        cells = rows[at].cells
        named = sum(column < len(cells) and cells[column] != "" for column in valued)
        if named > len(valued) / 2 or (named and not cells[0]):
            return True
    return False


def _names_and_units(header: list[TextRow], width: int) -> tuple[list[str], list[str]]:
    if not header:
        return [f"column_{at + 1}" for at in range(width)], []

    def merit(row: TextRow) -> tuple[bool, int, int, int]:
        words = [cell for cell in row.cells if cell and not _is_unit(cell)]
        full = len(words) > width / 2
        return full and any(map(is_time_name, words)), len(words), len(set(words)), row.line

    best = max(header, key=merit)
    below = [row.cells for row in header if row.line > best.line and any(map(_is_unit, row.cells))]
    names = [without_guard(re.sub(r"^#\s*(?=\S)", "", " ".join(n.split()))) for n in best.cells]
    if names[0] == "#" and len(names) > width:  # `# time speed`, separated by spaces
        del names[0]
    return names + [""] * (width - len(names)), [
        cell.strip("[]()-") for cell in next(iter(below), [])
    ]


def _is_unit(cell: str) -> bool:
    return cell == "-" or bool(known_unit(cell) or re.fullmatch(r"\[.*\]|\(.*\)", cell))
