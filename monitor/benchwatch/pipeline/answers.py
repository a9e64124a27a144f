"""Answer each command once, however often it arrives."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec

from benchwatch.pipeline.commands import EXPIRY, Command, parse_command, read_body
from benchwatch.pipeline.events import Event, Offer, Reply
from benchwatch_bn.errors import InputError

REMEMBERED = 2 * EXPIRY  # seconds; after that a repeat is refused as expired


class CommandResult(NamedTuple):
    events: Sequence[Event]
    message: str
    ok: bool = True
    offer: Offer | None = None


Action = Callable[[str, Command, float], CommandResult]


class Answers:
    def __init__(self, given: Iterable[Reply]) -> None:
        self._given = {reply.id: reply for reply in given}

    def answer(
        self, verb: str, payload: bytes, now: float, retained: bool, act: Action
    ) -> list[Event]:
        """What the command caused, and then its reply. A refused one may be sent again, mended."""
        self._forget(now)
        name = None
        try:
            body = read_body(payload)
            name = str(body["id"]) if isinstance(body.get("id"), str | int) else None
            if retained:
                raise InputError("refused: a command must not be retained")
            digest = _digest(verb, body)
            if name in self._given:
                if self._given[name].digest != digest:
                    raise InputError("refused: another command had this id; give each its own")
                return [self._given[name]]
            events, message, ok, offer = act(verb, parse_command(verb, body, now), now)
        except InputError as error:
            return [Reply(id=name, ok=False, message=str(error), time=now)]
        reply = Reply(id=name, ok=ok, message=message, time=now, digest=digest, offer=offer)
        if ok:
            self._given[name] = reply
        return [*events, reply]

    def _forget(self, now: float) -> None:
        while (oldest := next(iter(self._given.values()), None)) and oldest.time < now - REMEMBERED:
            del self._given[oldest.id]


def _digest(verb: str, body: dict[str, object]) -> str:
    """A repeat may have a fresh time."""
    content = msgspec.json.encode([verb, body | {"time": None}], order="sorted")
    return f"{zlib.crc32(content):08x}"
