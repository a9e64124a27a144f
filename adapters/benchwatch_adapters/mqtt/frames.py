"""Cutting a broker's byte stream into packets.

paho makes three system calls and several objects for each message, which costs more than all the
rest of the daemon. So PUBLISH packets are taken out here, many to a read, and paho gets the others.
"""

from collections.abc import Callable
from typing import NamedTuple

from benchwatch_adapters.mqtt.messages import MAX_PAYLOAD, OVERSIZED, Message

_PUBLISH = 0x30
_PUBACK = b"\x40\x02"
_MAX_PACKET = MAX_PAYLOAD + (1 << 17)  # with room for the longest topic and some properties
_MAX_TOPICS = 10_000


class FrameError(Exception):
    """The bytes are not MQTT."""


class Frames(NamedTuple):
    readings: list[Message]
    urgent: list[tuple[Message, int]]  # with the packet id to acknowledge, or 0
    acks: bytearray  # PUBACK packets for the readings
    control: bytearray  # every other packet, whole


class Framer:
    def __init__(self, version5: bool, is_urgent: Callable[[str], bool]) -> None:
        self._version5 = version5
        self._is_urgent = is_urgent
        self._topics: dict[bytes, tuple[str, bool]] = {}
        self._held = bytearray()  # the start of an unfinished packet
        self._wanted = 0  # the size at which it is worth another look
        self._skip = 0  # bytes still to come of an oversized packet

    def feed(self, chunk: bytes, now: float) -> Frames:
        frames = Frames([], [], bytearray(), bytearray())
        if self._skip:
            chunk, self._skip = chunk[self._skip :], max(0, self._skip - len(chunk))
        if self._held:
            self._held += chunk
            if len(self._held) < self._wanted:
                return frames
            chunk = bytes(self._held)
        try:
            used = self._cut(chunk, now, frames)
        except IndexError:
            raise FrameError("a packet is shorter than its header") from None
        self._held = bytearray(chunk[used:])
        self._skip += max(0, used - len(chunk))
        return frames

    def _cut(self, data: bytes, now: float, frames: Frames) -> int:
        """Sort the whole packets into `frames`, and say where they end. This is the hot loop."""
        add_reading, topics, version5 = frames.readings.append, self._topics, self._version5
        start, size = 0, len(data)
        self._wanted = 0
        while start + 1 < size:
            flags, length, at = data[start], data[start + 1], start + 2
            if length > 127:
                try:
                    length, at = _varint(data, start + 1)
                except IndexError:
                    break
            end = at + length
            if end > size and size - start < _MAX_PACKET:
                self._wanted = min(end - start, _MAX_PACKET)
                break
            if flags & 0xF0 != _PUBLISH:
                if end > size:
                    raise FrameError("a control packet is too large")
                frames.control.extend(data[start:end])
                start = end
                continue
            body = at + 2 + (data[at] << 8 | data[at + 1])
            name = data[at + 2 : body]
            topic, urgent = topics.get(name) or self._meet(name)
            packet_id = b""
            if flags & 6:
                packet_id, body = data[body : body + 2], body + 2
            if version5:
                body = sum(_varint(data, body)) if data[body] else body + 1
            payload = data[body:end] if end <= size and end - body <= MAX_PAYLOAD else OVERSIZED
            message = Message(topic, payload, flags & 1 == 1, now)
            if urgent:
                frames.urgent.append((message, int.from_bytes(packet_id)))
            else:
                add_reading(message)
                if packet_id:
                    frames.acks.extend(_PUBACK + packet_id)
            start = end
        return start

    def _meet(self, name: bytes) -> tuple[str, bool]:
        topic = name.decode(errors="replace")
        known = topic, self._is_urgent(topic)
        if len(self._topics) >= _MAX_TOPICS:
            self._topics.clear()
        if len(name) < 1000:
            self._topics[name] = known
        return known


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """MQTT's variable byte integer, and where it ends."""
    value = 0
    for place in range(4):
        byte = data[at + place]
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise FrameError("a length has more than four bytes")
