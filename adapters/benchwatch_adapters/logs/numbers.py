"""Cells as numbers, with either decimal mark, and never a guess at `1.234`."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from benchwatch_adapters.logs.headings import plain
from benchwatch_adapters.logs.options import DecimalMark
from benchwatch_adapters.logs.table import ColumnCells
from benchwatch_adapters.payloads.source import MISSING_WORDS, Source
from benchwatch_adapters.rejections import PayloadError
from benchwatch_bn.arrays import Flags, Floats

_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #num! #name? #null! #nv #wert! #zahl!"
_NOT_NUMBERS = "nan -nan inf -inf <na> nat \\n ? -- --- 1.#qnan 1.#ind -1.#ind 1.#inf -1.#inf"
MISSING = MISSING_WORDS | {*_SPREADSHEET_ERRORS.split(), *_NOT_NUMBERS.split()}

_NUMBER = r"^[-+]?([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?$"
_WITH_POINT = _NUMBER.format(group=",", mark=".")
_WITH_COMMA = _NUMBER.format(group=".", mark=",")


class Numbers(NamedTuple):
    values: Floats  # NaN where there is no number
    present: Flags  # the cell is not empty
    words: dict[str, int]  # the cells that are not numbers, each with its first row


def find_decimal(frame: pl.DataFrame, separator: str) -> DecimalMark | None:
    """The decimal mark that a table's cells prove, if they agree."""
    if not frame.width:
        return None
    cells = pl.concat(frame.head(max(50_000 // frame.width, 20)).get_columns())
    text = _tidied(cells.str.strip_chars().unique())
    proven = _proven_marks(text)
    if not proven and separator == "," and not text.str.contains(r"^[-+]?\d+,\d+$").any():
        return "."
    return proven[0] if len(proven) == 1 else None


def read_numbers(cells: ColumnCells) -> Numbers:
    if cells.series.dtype.is_numeric() or cells.series.dtype == pl.Boolean:
        return _numbers(cells.series.cast(pl.Float64), cells.series)
    text, mark = cells.text(), cells.table.decimal
    if mark == "." or (mark == "," and not text.str.contains(".", literal=True).any()):
        pointed = text.str.replace(",", ".", literal=True) if mark == "," else text
        numbers = pointed.cast(pl.Float64, strict=False)
        if numbers.null_count() == text.null_count():
            return _numbers(numbers, text)
    return _numbers(_spelt_numbers(cells, _tidied(text)), text)


def read_values(
    cells: ColumnCells, source: Source, missing: Collection[str]
) -> tuple[Floats, Flags]:
    """A sensor's readings, as its source would give them, and which cells hold one."""
    numbers, present, words = read_numbers(cells)
    try:
        values = source.convert_array(numbers)
    except PayloadError:
        for row in np.sort(np.unique(numbers, return_index=True)[1]):
            _convert(cells, row, source, float(numbers[row]), missing)
        raise
    if words:
        meanings = {
            word: _convert(cells, row, source, word, missing) for word, row in words.items()
        }
        worded = cells.text().replace_strict(meanings, default=np.nan, return_dtype=pl.Float64)
        values = np.where(np.isnan(numbers), worded.to_numpy(), values)
    return values, present


def is_missing(word: str, missing: Collection[str]) -> bool:
    return plain(word) in MISSING or plain(word) in map(plain, missing)


def _convert(
    cells: ColumnCells, row: int, source: Source, raw: str | float, missing: Collection[str]
) -> float:
    try:
        return source.convert(raw)
    except PayloadError as error:
        if isinstance(raw, str) and is_missing(raw, missing):
            return np.nan
        problem = "is not a number" if not source.states else f"is refused: {error}"
        hint = "if it means no reading, list it in [log] missing"
        raise cells.error(row, f"{problem}; {hint}") from None


def _numbers(numbers: pl.Series, cells: pl.Series) -> Numbers:
    words: dict[str, int] = {}
    if numbers.null_count() > cells.null_count():
        rows = (numbers.is_null() & cells.is_not_null()).arg_true()
        firsts = rows.gather(cells.gather(rows).arg_unique())
        words = dict(zip(cells.gather(firsts), firsts, strict=True))
    present = cells.is_not_null().to_numpy() if cells.has_nulls() else np.ones(len(cells), np.bool_)
    return Numbers(numbers.to_numpy(), present, words)


def _tidied(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.replace("−", "-", literal=True)


def _proven_marks(text: pl.Series) -> list[DecimalMark]:
    point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    digits = text.str.contains(r"\d")
    proofs: dict[DecimalMark, pl.Series] = {".": point & ~comma, ",": comma & ~point}
    return [mark for mark, proof in proofs.items() if (proof & digits).any()]


def _spelt_numbers(cells: ColumnCells, text: pl.Series) -> pl.Series:
    """Numbers with digit groups, or in a table whose decimal mark is open; null for words."""
    point = text.str.replace_all("[, '’]", "").cast(pl.Float64, strict=False)
    comma = text.str.replace_all("[. '’]", "").str.replace(",", ".").cast(pl.Float64, strict=False)
    point = point.set(~text.str.contains(_WITH_POINT).fill_null(False), None)
    comma = comma.set(~text.str.contains(_WITH_COMMA).fill_null(False), None)
    mark = cells.table.decimal
    if mark is None and len(proven := _proven_marks(text)) == 1:
        mark = proven[0]
    if mark is None:
        hint = 'set [log] decimal (or --decimal) to "." or ","'
        cells.refuse(point != comma, f"may hold a decimal mark or a thousands mark; {hint}")
        return point.fill_null(comma)
    numbers, others = (point, comma) if mark == "." else (comma, point)
    cells.refuse(
        numbers.is_null() & others.is_not_null(), f"does not fit the decimal mark {mark!r}"
    )
    return numbers
