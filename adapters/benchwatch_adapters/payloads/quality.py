"""Whether a value is of good quality. OPC UA's status codes need no config to be understood."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from benchwatch_adapters.payloads.documents import ABSENT
from benchwatch_adapters.payloads.source import Scalar

QUALITY_KEYS = ("Quality", "quality")
VALUE_WORDS = ("value", "payload", "v", "val", "body")

_STATUS_KEYS = ("Status", "StatusCode", "status", "statusCode")
_STATUS_PATH = re.compile(r"(.*\.)?(Status|[sS]tatusCode)(\.(Code|Symbol))?")
_SEVERITY = 1 << 30  # a code's top two bits are 00 if good, 01 if uncertain, 10 if bad (Part 4)
_SUBCODE = 1 << 16
_CODE = re.compile(r"\b0x([0-9a-f]{1,8})\)?$|^(-?\d{1,10})$", re.I)
_SYMBOL = re.compile(r"(?:status_?)?(good|bad|uncertain)|(ok)$", re.I)


def spelling(value: object) -> str:
    """The same for values that differ only in quotes round a number, or in letter case."""
    text = str(value).casefold().removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


def is_among(value: object, choices: Iterable[Scalar]) -> bool:
    return spelling(value) in map(spelling, choices)


def is_good(quality: Any, good: tuple[Scalar, ...]) -> bool:
    """By a source's `good_quality`. If that has one of OPC UA's good codes, it has them all."""
    if is_among(_bare(quality), good):
        return True
    return bool(_verdict(quality)) and any(each == 0 or _verdict(each) for each in good)


def is_omitted_status(quality: Any, path: str) -> bool:
    """OPC UA leaves out a status that is good (Part 6, 5.4.2.18)."""
    return quality is ABSENT and bool(_STATUS_PATH.fullmatch(path))


def is_marked_bad(holder: Mapping[str, Any], key: str) -> bool:
    """Whether the keys beside `key` say beyond doubt that it is bad or uncertain.

    A status is often the machine's, so it counts only beside a key such as `Value`.
    """
    marks = (*QUALITY_KEYS, *_STATUS_KEYS) if key.lower() in VALUE_WORDS else QUALITY_KEYS
    return any(mark != key and _verdict(holder[mark]) is False for mark in marks if mark in holder)


def _bare(status: Any) -> Any:
    if type(status) is not dict:
        return status
    return next((status[k] for k in ("Code", "code", "value", "Symbol", "name") if k in status), 0)


def _verdict(status: Any) -> bool | None:
    """None for what may be no OPC UA status, such as a small number."""
    code = _bare(status)
    if type(code) is str:
        if number := _CODE.search(code):
            if number[1]:
                return int(number[1], 16) < _SEVERITY
            code = int(code)
        elif symbol := _SYMBOL.match(code):
            return (symbol[1] or "good").lower() == "good"
    if type(code) not in (int, float):
        return None
    if _SEVERITY <= code < 4 * _SEVERITY or -2 * _SEVERITY <= code < -_SEVERITY:  # if sent signed
        return False
    is_sure = code > 0 or type(status) is dict  # a bare 0 is bad for some gateways
    return True if is_sure and 0 <= code < _SEVERITY and not code % _SUBCODE else None
