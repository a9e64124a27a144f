"""The stored form of a classifier or a panel: one `.npz` of arrays and a JSON header."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, TypeVar, get_args
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.arrays import pack, unpack
from benchwatch_bn.errors import InputError

VERSION = 1

Holder = TypeVar("Holder")


def write_archive(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    text = json.dumps({"version": VERSION, **header}, default=lambda value: value.tolist())
    return pack({"header": np.array(text), **arrays})


@contextmanager
def read_archive(data: bytes, what: str) -> Iterator[tuple[Any, dict[str, NDArray[Any]]]]:
    """Give the header and the arrays. Whatever in them fails the reader is an `InputError`."""
    try:
        arrays = unpack(data)
        header = json.loads(str(arrays.pop("header")))
        if header["version"] != VERSION:
            raise ValueError(f"its format is version {header['version']}, not {VERSION}")
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
        yield header, arrays
    except (BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"cannot load the {what}: {cause}") from error


def restore(
    cls: type[Holder], arrays: Mapping[str, NDArray[Any]], sizes: Mapping[str, int] | None = None
) -> Holder:
    """Build a dataclass of arrays, each of which must fit the axes that it is annotated with."""
    sizes, declared = dict(sizes or {}), fields(cls)  # type: ignore[arg-type]
    for field in declared:
        shape, axes = arrays[field.name].shape, get_args(field.type)[1].split()
        expected = tuple(sizes.setdefault(*pair) for pair in zip(axes, shape, strict=False))
        if len(shape) != len(axes) or shape != expected:
            raise ValueError(f"{field.name} has the wrong shape")
    return cls(**{field.name: arrays[field.name] for field in declared})
