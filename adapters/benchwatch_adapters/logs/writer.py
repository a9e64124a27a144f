"""Writing a log as CSV, in which text stays text when a spreadsheet opens it."""

import gzip
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from benchwatch_adapters.files import replacing
from benchwatch_bn.errors import InputError

ColumnValues = NDArray[Any] | Sequence[str] | Sequence[float]
_OTHER_FORMATS = {".parquet", ".json", ".jsonl", ".ndjson", ".tdms", ".mf4", ".xlsx", ".xls"}


class LogWriter:
    def __init__(self, path: Path, names: Sequence[str], put: Callable[[bytes], object]) -> None:
        self._put, self._width = put, len(names)
        self._is_gzipped = path.name.lower().endswith(".gz")
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in _OTHER_FORMATS:
            raise InputError(f"cannot write {path}: logs are .csv or .tsv, or either .gz")
        self._separator = "\t" if suffix == ".tsv" else ","
        put(self._encoded([[name] for name in names]))

    def write(self, columns: Sequence[ColumnValues]) -> None:
        """Add rows, given as one column of numbers or of text for each name. NaN is left empty."""
        self._put(self._encoded(columns))

    def _encoded(self, columns: Sequence[ColumnValues]) -> bytes:
        """Each write is a gzip member of its own, so the file is valid after every one."""
        series = {str(at): _as_cells(columns[at]) for at in range(self._width)}
        text = pl.DataFrame(series).write_csv(include_header=False, separator=self._separator)
        return gzip.compress(text.encode(), 1, mtime=0) if self._is_gzipped else text.encode()


@contextmanager
def writing_log(path: Path, names: Sequence[str]) -> Iterator[LogWriter]:
    """A log that appears at `path` only once it is whole. `.tsv` and `.gz` are honoured."""
    with replacing(path) as aside, aside.open("wb") as file:
        yield LogWriter(path, names, file.write)


@contextmanager
def growing_log(path: Path, names: Sequence[str]) -> Iterator[LogWriter]:
    """For rows that cannot be had again: it appears with the first, and a failure keeps them."""
    with ExitStack() as naming, naming.enter_context(replacing(path)).open("wb", 0) as file:
        size = 0

        def append(data: bytes) -> None:
            nonlocal size
            _write_whole(file, data, size)
            if size:  # more than the header
                naming.close()
            size += len(data)

        yield LogWriter(path, names, append)


def _write_whole(file: FileIO, data: bytes, size: int) -> None:
    """Or cut the file back to `size`: on a full disk, half a number would read as another."""
    try:
        while data:
            data = data[file.write(data) :]
    except OSError:
        with suppress(OSError):
            file.truncate(size)
        raise


def _as_cells(column: ColumnValues) -> pl.Series:
    series = pl.Series(column, nan_to_null=True, strict=False)
    if series.dtype != pl.String:
        return series.fill_nan(None) if series.dtype.is_float() else series
    formula = series.str.contains(r"^\s*[-=+@]") & series.cast(pl.Float64, strict=False).is_null()
    return ("'" + series).zip_with(formula.fill_null(False), series).replace("", None)
