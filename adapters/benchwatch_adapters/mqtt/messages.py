"""What goes to and comes from a broker."""

from typing import NamedTuple

import msgspec

MAX_PAYLOAD = 1 << 20
# Stands in for a larger payload, which is never held in memory, so that its reader can refuse it.
OVERSIZED = bytes(MAX_PAYLOAD + 1)
# No real message has this topic. Among the readings it marks the place where some may be lost.
INTERRUPTION = ""


class Message(msgspec.Struct, gc=False):
    topic: str
    payload: bytes
    retained: bool = False
    time: float = 0.0  # of arrival, in Unix seconds


class Will(NamedTuple):
    topic: str
    payload: bytes


class PublishError(Exception):
    """Not delivered. Unless it was `refused`, send again on the next connection."""

    def __init__(
        self,
        reason: str,
        *,
        refused: bool = False,
        too_large: bool = False,
        unconfirmed: bool = False,
    ) -> None:
        super().__init__(reason)
        self.refused, self.too_large = refused, too_large
        self.unconfirmed = unconfirmed  # others may have got it, though we did not
