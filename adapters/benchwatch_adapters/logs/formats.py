"""Opening a file by what it holds, whatever it is called."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from benchwatch_adapters.logs.binary.mdf import mdf_tables
from benchwatch_adapters.logs.binary.parquet import parquet_tables
from benchwatch_adapters.logs.binary.tdms import tdms_tables
from benchwatch_adapters.logs.delimited import delimited_table
from benchwatch_adapters.logs.json_lines import json_lines_table
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_adapters.logs.table import Table
from benchwatch_adapters.logs.text import opened, text_blocks
from benchwatch_bn.errors import InputError

_READERS = {
    b"PAR1": parquet_tables,
    b"TDSm": tdms_tables,
    b"MDF     ": mdf_tables,
    b"UnFinMF ": mdf_tables,
}
_REFUSALS = {
    b"PK\x03\x04": "a workbook or zip archive; save or unpack it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"TDSh": "a TDMS index; give the .tdms file beside it",
}


@contextmanager
def open_tables(path: Path, options: LogOptions) -> Iterator[list[Table]]:
    with ExitStack() as stack:
        with opened(path) as (content, stored):
            magic = content.read(8)
            reader = next((read for key, read in _READERS.items() if magic.startswith(key)), None)
            copied = reader and (content is not stored or magic == b"UnFinMF ")
            source = _copy(content, stack) if copied else path
        for key, what in _REFUSALS.items():
            if magic.startswith(key):
                raise InputError(f"{path} is {what}")
        tables = reader(path, source, stack) if reader else [_text_table(path, options)]
        if not tables:
            raise InputError(f"{path} has no rows of data")
        yield tables


def _copy(content: IO[bytes], stack: ExitStack) -> Path:
    """Binary formats are read by seeking, which gzip cannot do; an unfinished MDF by mending it."""
    copy = Path(stack.enter_context(TemporaryDirectory())) / "log"
    content.seek(0)
    with copy.open("wb") as file:
        shutil.copyfileobj(content, file)
    return copy


def _text_table(path: Path, options: LogOptions) -> Table:
    with closing(text_blocks(path, options.encoding)) as blocks:
        start = next((block.text for block in blocks), "")
    if "\0" in start[:4]:
        hint = 'if it is UTF-16, set [log] encoding (or --encoding) to "utf-16"'
        raise InputError(f"{path} is not {options.encoding} text; {hint}")
    if re.match(r"\s*\[\s*\{", start):
        raise InputError(f"{path} is one JSON array; save it as JSON Lines, one object a line")
    if re.search(r'^\s*\{\s*["\'}]|\A\s*\{$', start[:500], re.MULTILINE):
        return json_lines_table(path, options.encoding)
    return delimited_table(path, options, start)
