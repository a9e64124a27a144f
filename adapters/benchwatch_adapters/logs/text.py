"""A text file, gzipped or not, as blocks of whole lines."""

import gzip
import io
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, cast

from benchwatch_bn.errors import InputError

BLOCK_CHARS = 2_000_000
MAX_LINE_CHARS = 1_000_000
MAX_CELL_LINES = 100


class Block(NamedTuple):
    text: str
    first_line: int
    fraction: float


@contextmanager
def opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file's content, and the file on disk, whose position tells the progress."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is {'a folder' if path.is_dir() else 'a pipe'}; give a file")
    try:
        with path.open("rb") as stored:
            packed = stored.peek(2)[:2] == b"\x1f\x8b"
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stored)) if packed else stored, stored
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is cut short or damaged: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def text_blocks(path: Path, encoding: str, skip_lines: int = 0) -> Generator[Block, None, None]:
    # A stray byte costs one character of a heading or unit. In a number or label it is refused.
    with opened(path) as (content, stored), io.TextIOWrapper(content, encoding, "replace") as file:
        size, line = path.stat().st_size, skip_lines + 1
        try:
            for _ in range(skip_lines):
                _rest_of_line(file, path)
            while text := file.read(BLOCK_CHARS):
                text = _closed(text + _rest_of_line(file, path), file, path)
                yield Block(text.replace("\ufeff", ""), line, min(stored.tell() / size, 1.0))
                line += text.count("\n")
        except UnicodeError as error:
            raise InputError(f"{path} is not {encoding} text: {error}") from None


def _closed(text: str, file: IO[str], path: Path) -> str:
    """Read on while a quoted cell with line breaks is open."""
    quotes, more = text.count('"') if '"' in text else 0, list[str]()
    while quotes % 2 and len(more) < MAX_CELL_LINES:
        more.append(_rest_of_line(file, path))
        quotes += more[-1].count('"')
    return text + "".join(more)


def _rest_of_line(file: IO[str], path: Path) -> str:
    line = file.readline(MAX_LINE_CHARS)
    if len(line) == MAX_LINE_CHARS:
        raise InputError(f"{path} has a line of over {MAX_LINE_CHARS:,} characters")
    return line
