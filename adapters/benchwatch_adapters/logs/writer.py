"""Writing a log as CSV, in which text stays text when a spreadsheet opens it."""

import gzip
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

import polars as pl
from numpy.typing import NDArray

from benchwatch_adapters.files import replacing
from benchwatch_bn.errors import InputError

Column = NDArray[Any] | Sequence[str] | Sequence[float]
_OTHER_FORMATS = {".parquet", ".json", ".jsonl", ".ndjson", ".tdms", ".mf4", ".xlsx", ".xls"}


class LogWriter:
    def __init__(self, file: IO[bytes], names: Sequence[str], separator: str = ",") -> None:
        self._file, self._separator, self._width = file, separator, len(names)
        self.write([[name] for name in names])

    def write(self, columns: Sequence[Column]) -> None:
        """Add rows, given as one column of numbers or of text for each name. NaN is left empty."""
        series = {str(at): _as_cells(columns[at]) for at in range(self._width)}
        text = pl.DataFrame(series).write_csv(include_header=False, separator=self._separator)
        self._file.write(text.encode())


@contextmanager
def writing_log(path: Path, names: Sequence[str]) -> Iterator[LogWriter]:
    """A log that appears at `path` only once it is whole. `.tsv` and `.gz` are honoured."""
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS:
        raise InputError(f"cannot write {path}: logs are written as .csv or .tsv, or either .gz")
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(stack.enter_context(replacing(path)).open("wb"))
        if name.endswith(".gz"):
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0)))
        yield LogWriter(file, names, "\t" if suffix == ".tsv" else ",")


def _as_cells(column: Column) -> pl.Series:
    series = pl.Series(column, nan_to_null=True, strict=False)
    if series.dtype != pl.String:
        return series.fill_nan(None) if series.dtype.is_float() else series
    formula = series.str.contains(r"^\s*[-=+@]") & series.cast(pl.Float64, strict=False).is_null()
    return ("'" + series).zip_with(formula.fill_null(False), series).replace("", None)
