"""InfluxDB line protocol."""

import re

from benchwatch_adapters.payloads.points import Parsed, Point
from benchwatch_adapters.rejections import PayloadError, shown

_KEY = r"(?:[^\\ ,=\n]++|\\.)++"
_WORD = r"(?:[^\\ ,\n]++|\\.)++"
_VALUE = r'"(?:[^\\"]++|\\[\s\S])*+"|(?!")[^ ,\r\n]++'
_FIELD = rf"{_KEY}=(?:{_VALUE})"
_LINE = re.compile(
    rf"\#.*|({_WORD})((?:,{_KEY}={_WORD})*+) ++({_FIELD}(?:,{_FIELD})*+)(?: ++(-?\d++))?[ \r]*+$"
    r"|(\S.*)",
    re.MULTILINE,
)
_TAGS = re.compile(rf",({_KEY})=({_WORD})")
_FIELDS = re.compile(rf"({_KEY})=({_VALUE})")
_NAME_ESCAPE = re.compile(r"\\([ ,=\\])")
_TEXT_ESCAPE = re.compile(r'\\(["\\])')
_BOOLEANS = dict.fromkeys(["t", "T", "true", "True", "TRUE"], True) | dict.fromkeys(
    ["f", "F", "false", "False", "FALSE"], False
)


def parse_influx(payload: bytes) -> Parsed:
    for line in _LINE.finditer(payload.decode("utf-8-sig", "replace")):
        measurement, tags, fields, time, unreadable = line.groups()
        if unreadable:
            yield PayloadError("malformed", f"{shown(unreadable)} is not line protocol")
        elif measurement:
            yield Point(
                {_name(key): _value(value) for key, value in _FIELDS.findall(fields)},
                int(time) if time and len(time) < 30 else time,
                _name(measurement),
                {_name(key): _name(value) for key, value in _TAGS.findall(tags)},
            )


def influx_line(point: Point) -> str:
    tags = "".join(f",{_escaped(key)}={_escaped(value)}" for key, value in point.tags.items())
    fields = ",".join(f"{_escaped(k)}={_literal(v)}" for k, v in (point.fields or {}).items())
    measurement = re.sub(r"([ ,\\])", r"\\\1", point.measurement or "")
    return f"{measurement}{tags} {fields} {point.time}"


def _name(text: str) -> str:
    return _NAME_ESCAPE.sub(r"\1", text) if "\\" in text else text


def _value(text: str) -> float | str:
    if text[0] == '"':
        return _TEXT_ESCAPE.sub(r"\1", text[1:-1])
    try:
        return float(text[:-1] if text[-1] in "iu" else text)
    except ValueError:
        return _BOOLEANS.get(text, text)


def _escaped(name: object) -> str:
    return re.sub(r"([ ,=\\])", r"\\\1", str(name))


def _literal(value: object) -> str:
    if value is None or isinstance(value, str):  # the protocol has no null
        return '"' + re.sub(r'(["\\])', r"\\\1", value or "") + '"'
    return repr(value)
