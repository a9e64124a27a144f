"""Finding a format's library, and putting its failures into words."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from benchwatch_bn.errors import InputError


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """These libraries meet damage with any exception at all."""
    try:
        yield
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        problem = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"{path} is a damaged or unfinished {kind} file ({problem})") from None


def library(module: str, extra: str, path: Path) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"to read {path}, run: pip install 'benchwatch[{extra}]'") from None
