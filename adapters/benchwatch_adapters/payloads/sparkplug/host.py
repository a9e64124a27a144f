"""What a Sparkplug host remembers of each edge node: births, aliases, sequence and deaths."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any

from benchwatch_adapters.mqtt.messages import Message
from benchwatch_adapters.mqtt.topics import covers, has_wildcard
from benchwatch_adapters.payloads.points import Parsed, Point
from benchwatch_adapters.payloads.sparkplug import schema
from benchwatch_adapters.payloads.sparkplug_topics import NAMESPACE, data_topic
from benchwatch_adapters.rejections import PayloadError, shown

REBIRTH_INTERVAL = 30.0  # seconds between requests to one node
RECONNECT_INTERVAL = 2.0  # the same, when our own connection keeps dropping
REORDER_TIMEOUT = 2.0  # seconds
MAX_NODES = 1_000
MAX_DEVICES = 1_000  # of one node

_KINDS = {"NBIRTH": 4, "NDATA": 4, "NDEATH": 4, "DBIRTH": 5, "DDATA": 5, "DDEATH": 5}  # levels


class MessageNumbers:
    """An edge node's, which wrap from 255 to 0."""

    def __init__(self) -> None:
        self._newest: int | None = None
        self._awaited: dict[int, float] = {}  # since when
        self._birth: int | None = None  # the place of a 0 that a jump passed over

    def place(self, seq: int, now: float) -> int:
        """The message's place in an endless count."""
        if self._newest is None:
            self._newest = seq - 1
        behind = (self._newest - seq) % 256
        is_late = behind < 128 and self._awaited.pop(self._newest - behind, None) is not None
        if is_late or not behind:
            return self._newest - behind
        # Any other number is taken as ahead: after an outage it can be anything.
        place = self._newest + 256 - behind
        if len(self._awaited) < 256:
            self._awaited |= dict.fromkeys(range(self._newest + 1, place), now)
        # A birth restarts the count, so it shows as a jump over 0. One lost message is no jump.
        if place - self._newest > 2 and self._newest < place - place % 256 < place:
            self._birth = place - place % 256
            self._awaited[self._birth] = now
        self._newest = place
        return place

    @property
    def awaits_birth(self) -> bool:
        """Whether one of the missing messages may have been the node's birth."""
        return self._birth in self._awaited

    def lost(self, now: float) -> list[int]:
        return [place for place, since in self._awaited.items() if now - since > REORDER_TIMEOUT]

    def take_lost(self, now: float) -> int:
        """How many messages have been awaited for too long. Each is told of once."""
        lost = self.lost(now)
        for place in lost:
            del self._awaited[place]
        return len(lost)


@dataclass
class _Device:
    names: dict[int, str] = field(default_factory=dict)  # by alias
    types: dict[str, int] = field(default_factory=dict)
    updated: dict[str, int] = field(default_factory=dict)  # place in the node's sequence


@dataclass
class _Node:
    devices: dict[str, _Device] = field(default_factory=dict)  # "" is the node itself
    sequence: MessageNumbers = field(default_factory=MessageNumbers)
    birth_number: int | None = None  # bdSeq
    needs_birth: bool = True
    is_live: bool = False  # heard on this connection, so that no retained copy is news
    asked: float = -inf
    interval: float = REBIRTH_INTERVAL  # from then to the next request


class SparkplugHost:
    """Nodes are named by `group/node` filters. Those in `rebirth` may be asked for a birth."""

    def __init__(self, rebirth: list[str]) -> None:
        self._rebirth = rebirth
        self._nodes = {key: _Node() for key in rebirth if not has_wildcard(key)}

    def take_over(self, other: "SparkplugHost", watched: list[str], changed: list[str]) -> None:
        """Keep the births of the nodes still `watched`. A `changed` sensor needs a first value."""
        for key, node in other._nodes.items():
            if _is_among(key, watched):
                self._nodes[key] = node
                if _is_among(key, changed):
                    _ask_soon(node)

    def interrupt(self) -> None:
        """Any death or birth may have passed unheard, so no alias can be trusted."""
        for node in self._nodes.values():
            _reset(node)
            _ask_soon(node)
            node.is_live = False

    def parse(self, message: Message) -> Parsed:
        levels = message.topic.split("/")
        if len(levels) < 4 or levels[0] != NAMESPACE or _KINDS.get(levels[2]) != len(levels):
            return
        payload, kind = schema.parse_payload(message.payload), levels[2]
        key, name = f"{levels[1]}/{levels[3]}", "".join(levels[4:])
        node = _kept(self._nodes, key, _Node, MAX_NODES)
        if message.retained and node.is_live:
            return
        node.is_live = not message.retained
        if kind == "NDEATH":
            # A will from an earlier connection can come after the next birth.
            if None in (number := _birth_number(payload), node.birth_number) or (
                number == node.birth_number
            ):
                yield from _forget(node, key)
            return
        if kind == "NBIRTH":
            node.devices.clear()
            node.sequence, node.needs_birth = MessageNumbers(), False
            node.birth_number = _birth_number(payload)
        was_in_doubt = node.sequence.awaits_birth
        if lost := node.sequence.take_lost(message.time):
            if was_in_doubt and not node.sequence.awaits_birth:
                yield from _forget(node, key)
            else:  # any held value may have changed in what was lost
                yield from _withdraw(node, key, payload.timestamp or None)
            node.needs_birth = True
            yield PayloadError("sequence_gap", f"{lost} messages of {shown(key)} were lost")
        # Retained copies come in any order.
        counted = payload.HasField("seq") and not message.retained
        place = node.sequence.place(payload.seq, message.time) if counted else -1
        if kind in ("DBIRTH", "DDEATH"):
            node.devices.pop(name, None)
        device, topic = _kept(node.devices, name, _Device, MAX_DEVICES), data_topic(key, name)
        if kind == "DDEATH":
            yield Point(None, payload.timestamp or None, topic)
            return
        if node.sequence.awaits_birth and kind != "DBIRTH":
            device = _Device()  # until that message shows that the aliases still hold
        update = _Update(device, topic, payload.timestamp or None, place, kind.endswith("BIRTH"))
        for item in update.points(payload.metrics):
            node.needs_birth |= isinstance(item, PayloadError)
            yield item

    def requests(self, now: float) -> Iterator[tuple[str, bytes]]:
        """The rebirth commands that are due. They go out at QoS 0, never retained."""
        for key, node in self._nodes.items():
            if not _is_among(key, self._rebirth):
                continue
            is_due = abs(now - node.asked) >= node.interval
            if is_due and (node.needs_birth or node.sequence.lost(now)):
                node.asked, node.interval = now, REBIRTH_INTERVAL
                command = schema.Payload(timestamp=round(now * 1000))
                name = b"Node Control/Rebirth"
                command.metrics.add(name=name, datatype=schema.BOOLEAN, boolean_value=True)
                yield f"{NAMESPACE}/{key.replace('/', '/NCMD/')}", command.SerializeToString()


@dataclass
class _Update:
    """One birth or data message, applied to its device."""

    device: _Device
    topic: str
    time: int | None
    place: int
    is_birth: bool

    def points(self, metrics: Any, prefix: str = "") -> Parsed:
        for metric in metrics:
            try:
                name = self._name(metric, prefix)
                if metric.is_historical:
                    continue
                if not metric.HasField("template_value"):
                    yield from self._point(metric, name)
                elif not metric.template_value.is_definition:
                    yield from self.points(metric.template_value.metrics, f"{name}/")
            except PayloadError as error:
                yield error

    def _name(self, metric: Any, prefix: str) -> str:
        if not metric.name:
            if not metric.HasField("alias") or metric.alias not in self.device.names:
                hint = "restart the edge node, or allow rebirth"
                raise PayloadError("unknown_alias", f"no birth named alias {metric.alias}; {hint}")
            return self.device.names[metric.alias]
        name = prefix + schema.text(metric.name)
        if self.is_birth:
            self.device.types[name] = metric.datatype
            if metric.HasField("alias"):
                self.device.names[metric.alias] = name
        return name

    def _point(self, metric: Any, name: str) -> Parsed:
        device = self.device
        if name in device.types and self.place >= 0:
            if self.place < device.updated.get(name, 0):
                return  # overtaken by a later message
            device.updated[name] = self.place
        value = schema.metric_value(metric, device.types.get(name) or metric.datatype)
        # In a birth the metric's own time can be that of its last change, long ago.
        time = (self.is_birth and self.time) or metric.timestamp or self.time
        point = Point({name: value}, time, self.topic)
        if metric.HasField("properties"):
            if (quality := schema.metric_property(metric, b"quality")) is not None:
                point.quality = quality.int_value
            if (unit := schema.metric_property(metric, b"engunit")) is not None:
                point.unit = schema.text(unit.string_value)
        yield point


def _birth_number(payload: Any) -> int | None:
    numbers = (m.long_value or m.int_value for m in payload.metrics if m.name == b"bdSeq")
    return next(numbers, None)


def _withdraw(node: _Node, key: str, time: int | None) -> Parsed:
    yield from (Point(None, time, data_topic(key, name)) for name in {""} | node.devices.keys())


def _forget(node: _Node, key: str) -> Parsed:
    # The payload's time is when the will was made, not when the node died.
    yield from _withdraw(node, key, None)
    _reset(node)


def _reset(node: _Node) -> None:
    node.devices.clear()
    node.sequence, node.birth_number, node.needs_birth = MessageNumbers(), None, False


def _ask_soon(node: _Node) -> None:
    node.needs_birth, node.interval = True, RECONNECT_INTERVAL


def _is_among(key: str, filters: Iterable[str]) -> bool:
    return any(covers(wanted, key) for wanted in filters)


def _kept(known: dict[str, Any], key: str, make: type, most: int) -> Any:
    if key not in known:
        if len(known) >= most:
            raise PayloadError("too_large", f"more than {most} Sparkplug nodes or devices")
        known[key] = make()
    return known[key]
