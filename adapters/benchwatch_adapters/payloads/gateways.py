"""The JSON of Telegraf, Kepware's IoT Gateway and SenML (RFC 8428)."""

from typing import Any

from benchwatch_adapters.payloads.documents import parse_json
from benchwatch_adapters.payloads.points import Parsed, Point
from benchwatch_adapters.payloads.quality import is_among
from benchwatch_adapters.rejections import PayloadError, shown

SENML_ABSOLUTE = 2**28  # a smaller time is relative to now
_SENML_VERSION = 10


def parse_telegraf(payload: bytes) -> Parsed:
    document = parse_json(payload)
    metrics = document.get("metrics", [document]) if type(document) is dict else document
    for metric in _listed(metrics, "Telegraf"):
        match metric:
            case {"name": str(name), "fields": dict(fields)}:
                tags = metric.get("tags")
                yield Point(fields, metric.get("timestamp"), name, _only(tags, dict) or {})
            case _:
                yield PayloadError("malformed", f"{shown(metric)} has no name and fields")


def parse_kepware(payload: bytes) -> Parsed:
    document = parse_json(payload)
    for tag in _listed(document.get("values") if type(document) is dict else None, "Kepware"):
        match tag:
            case {"id": str(name), "v": value}:
                good = tag.get("q", True) is True or is_among(tag["q"], [True, 1])
                time = tag.get("t", document.get("timestamp"))
                yield Point({name: value if good else None}, time)
            case _:
                yield PayloadError("malformed", f"{shown(tag)} has no id and v")


def parse_senml(payload: bytes) -> Parsed:
    bases: dict[str, Any] = {"bn": "", "bt": 0, "bv": 0, "bs": 0, "bu": None, "bver": 0}
    for record in _listed(parse_json(payload), "SenML"):
        try:
            bases |= {key: record[key] for key in record.keys() & bases.keys()}
            if bases["bver"] > _SENML_VERSION or any(key.endswith("_") for key in record):
                raise PayloadError("malformed", "the pack needs a newer version of SenML")
            yield from _resolve(record, bases)
        except (TypeError, AttributeError, OverflowError):
            yield PayloadError("malformed", f"{shown(record)} is not a SenML record")


def _resolve(record: dict[str, Any], bases: dict[str, Any]) -> Parsed:
    key = next((key for key in ("v", "vb", "vs", "s") if key in record), None)
    if key is None:
        return
    value = record[key]
    if key in ("v", "s") and value is not None and (base := bases["b" + key]):
        value = base + value
    fields, unit = {bases["bn"] + record.get("n", ""): value}, record.get("u", bases["bu"])
    time = 0.0 + bases["bt"] + record.get("t", 0)
    if type(next(iter(fields))) is not str or not time > -SENML_ABSOLUTE:
        raise TypeError
    if time < SENML_ABSOLUTE:
        yield Point(fields, offset=time, unit=_only(unit, str))
    else:
        yield Point(fields, time, unit=_only(unit, str))


def _listed(items: Any, maker: str) -> list[Any]:
    if type(items) is not list:
        raise PayloadError("malformed", f"not in the layout of {maker}")
    return items


def _only(value: Any, kind: type) -> Any:
    return value if type(value) is kind else None
