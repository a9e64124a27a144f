"""Dataclasses with arrays and networks in them, as versioned MessagePack."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np

from benchwatch_bn.errors import InputError
from benchwatch_bn.network import Network

FORMAT = 2

Stored = TypeVar("Stored")


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode((FORMAT, value), enc_hook=_plain)


def format_of(data: bytes) -> int:
    version = _decoded(data, tuple[int, msgspec.Raw])[0]
    if not 1 <= version <= FORMAT:
        raise InputError(f"the stored diagnosis has format {version}; this reads 1 to {FORMAT}")
    return version


def decode(data: bytes, kind: type[Stored]) -> Stored:
    """`kind` is the layout of the data's own format."""
    return _decoded(_decoded(data, tuple[int, msgspec.Raw])[1], kind)


def _decoded(data: bytes | msgspec.Raw, kind: type[Stored]) -> Stored:
    try:
        return msgspec.msgpack.decode(data, type=kind, dec_hook=_rich)
    except msgspec.DecodeError as error:
        raise InputError(f"the stored diagnosis is damaged: {error}") from None


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, Network):
        return value.to_dict()
    return dict(value) if isinstance(value, Mapping) else value.item()


def _rich(kind: type, plain: Any) -> object:
    if kind is Network:
        return Network.from_dict(plain)
    dtype, shape, content = plain
    return np.frombuffer(content, dtype).reshape(shape).copy()
