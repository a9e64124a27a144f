"""What goes to and comes from a broker."""

from typing import NamedTuple

import msgspec

MAX_PAYLOAD = 1 << 20
# Stands in for a larger payload, which is never held in memory, so that its reader can refuse it.
OVERSIZED = bytes(MAX_PAYLOAD + 1)


class Message(msgspec.Struct, gc=False):
    topic: str
    payload: bytes
    retained: bool = False
    time: float = 0.0  # of arrival, in Unix seconds


class Will(NamedTuple):
    topic: str
    payload: bytes


class PublishError(Exception):
    """No PUBACK, or a bad one. Unless it was `refused`, send again on the next connection."""

    def __init__(self, reason: str, *, refused: bool = False) -> None:
        super().__init__(reason)
        self.refused = refused
