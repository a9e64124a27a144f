"""Plain data into typed structs, with errors that name the key."""

import re
import types
from typing import Any, TypeVar, Union, get_args, get_origin

import msgspec

from benchwatch.config.values import decode_duration
from benchwatch_bn.errors import InputError, suggestion

Typed = TypeVar("Typed")


def convert(data: object, kind: type[Typed], path: tuple[str, ...] = ()) -> Typed:
    """Numbers and booleans may come as text, as they do from the environment."""
    try:
        return msgspec.convert(data, kind, strict=False, dec_hook=decode_duration)
    except msgspec.ValidationError as error:
        # msgspec leaves table keys out of its paths, so look for the culprit level by level.
        if isinstance(data, dict):
            for key, value in data.items():
                if (inner := _type_under(kind, key, path)) is not None:
                    convert(value, inner, (*path, key))
        raise InputError(_at(path, _reword(str(error), data, kind))) from None


def _alternatives(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, types.UnionType) else (kind,)


def _type_under(kind: Any, key: str, path: tuple[str, ...]) -> Any:
    for option in _alternatives(kind):
        if get_origin(option) is dict:
            return get_args(option)[1]
        if isinstance(option, type) and issubclass(option, msgspec.Struct):
            fields = {field.encode_name: field.type for field in msgspec.structs.fields(option)}
            if key not in fields:
                key = key[:80]
                raise InputError(_at((*path, key), f"unknown key; {suggestion(key, fields)}"))
            return fields[key]
    return None


def _reword(complaint: str, data: object, kind: Any) -> str:
    if complaint.startswith("Invalid enum value"):
        choices = [c for o in _alternatives(kind) for c in get_args(o) if isinstance(c, str)]
        return f"cannot be {str(data)[:80]!r}; {suggestion(str(data)[:80], choices)}"
    complaint = re.sub(
        r"^Object missing required field `(.*)`", r"the key \1 is missing", complaint
    )
    return complaint.replace("Expected", "expected").replace(" - at `$", " at `").replace("`", "")


def _at(path: tuple[str, ...], complaint: str) -> str:
    return f"{'.'.join(path)}: {complaint}" if path else complaint
