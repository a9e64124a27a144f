"""Finding out whether the broker passes on what we publish, and keeping within its size limit."""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from benchwatch_adapters.mqtt.health import ConnectionHealth
from benchwatch_adapters.mqtt.link import Link, PendingCodes
from benchwatch_adapters.mqtt.messages import Message, PublishError
from benchwatch_adapters.mqtt.topics import covers

Shorten = Callable[[bytes, int], bytes]  # a payload, and the bytes that it may have

ECHO_WAIT = 3.0  # seconds
NOTICE = 60.0  # seconds for which a passing message that was too large stays a problem
_HEADER = 10  # bytes of a PUBLISH beside its topic and payload, at most
_STRIKES, _LEAST_GUESS, _GUESS_LIFE = 3, 512, 3600.0


class SizeGuess:
    """MQTT 3.1.1 has no way to state a size limit: the broker just hangs up, each time."""

    def __init__(self) -> None:
        self.limit = math.inf
        self.taken = 0  # the largest packet that the broker is known to have read
        self._strikes = 0
        self._expiry: asyncio.TimerHandle | None = None

    def ended(self, largest_sent: int) -> None:
        self._strikes = self._strikes + 1 if largest_sent > max(self.taken, _LEAST_GUESS) else 0
        if self._strikes >= _STRIKES:
            self.limit = max(self.taken, largest_sent // 2, _LEAST_GUESS)
            if self._expiry:
                self._expiry.cancel()
            self._expiry = asyncio.get_running_loop().call_later(_GUESS_LIFE, self._forget)

    def _forget(self) -> None:
        self.limit, self._strikes = math.inf, 0


class Delivery:
    """The publishes of one connection.

    Only MQTT 5 tells of a denied publish, and only at QoS 1. So under MQTT 5 a topic of QoS 0 is
    now and then sent at QoS 1, and under 3.1.1 the topics in `read_back` must come back to us.
    """

    def __init__(
        self,
        link: Link,
        health: ConnectionHealth,
        read_back: Sequence[str],
        guess: SizeGuess,
        shorten: Shorten | None,
        changed: Callable[[], None],
    ) -> None:
        self.denied: dict[str, str] = {}  # why, by topic
        self.largest_sent = 0
        self._link, self._health, self._guess = link, health, guess
        self._read_back = () if link.version5 else read_back
        self._shorten, self._changed = shorten, changed
        self._too_large: dict[str, str] = {}
        self._tested: set[str] = set()  # topics of QoS 0, since the last `test_again`
        self._echoes: dict[tuple[str, bytes], asyncio.Future[None]] = {}
        self._checks: set[asyncio.Task[None]] = set()

    @property
    def problems(self) -> list[str]:
        """One sentence for each cause, however many topics it strikes."""
        topics: dict[str, list[str]] = {}
        for topic, cause in sorted([*self.denied.items(), *self._too_large.items()]):
            topics.setdefault(cause, []).append(topic)
        return [
            cause.format(
                ", ".join(some[:3]) + (f" and {len(some) - 3} more" if some[3:] else ""),
            )
            for cause, some in topics.items()
        ]

    def test_again(self) -> None:
        """An ACL can change while we are connected."""
        self._tested.clear()

    def retain(self, topic: str, payload: bytes, qos: int) -> PendingCodes:
        try:
            payload = self._fitted(topic, payload, is_state=True)
        except PublishError:
            return self._link.no_answer()
        # A message that waited for room would be overtaken by later ones of QoS 0.
        if not qos and (topic in self._tested or not self._link.has_room):
            return self._send(topic, payload, 0, True)
        if not qos:
            self._tested.add(topic)
        echo = self._expect_echo(topic, payload)
        answer = self._send(topic, payload, qos or int(self._link.version5), True)
        check = asyncio.create_task(self._check_quietly(topic, payload, answer, echo))
        self._checks.add(check)
        check.add_done_callback(self._checks.discard)
        return answer

    async def publish(self, topic: str, payload: bytes) -> None:
        payload = self._fitted(topic, payload, is_state=False)
        echo = self._expect_echo(topic, payload)
        await self._check(topic, payload, self._send(topic, payload, 1, False), echo)

    def hear(self, message: Message) -> None:
        if not message.retained and (
            echo := self._echoes.pop((message.topic, message.payload), None)
        ):
            echo.set_result(None)

    def _fitted(self, topic: str, payload: bytes, is_state: bool) -> bytes:
        limit = int(min(self._link.max_packet, self._guess.limit))
        room = limit - _HEADER - len(topic.encode())
        if len(payload) <= room:
            if is_state:
                self._note(self._too_large, topic, None)
            return payload
        payload = self._shorten(payload, room) if self._shorten and payload else payload
        fate = "shortened" if len(payload) <= room else "not sent"
        cause = f"the broker takes packets of {limit} bytes, so a message on {{}} was {fate}"
        self._note(self._too_large, topic, cause)
        if not is_state:
            asyncio.get_running_loop().call_later(NOTICE, self._note, self._too_large, topic, None)
        if len(payload) > room:
            self._health.refused_publishes += 1
            raise PublishError(cause.format(topic), refused=True, too_large=True)
        return payload

    def _send(self, topic: str, payload: bytes, qos: int, retain: bool) -> PendingCodes:
        self.largest_sent = max(self.largest_sent, _HEADER + len(topic.encode()) + len(payload))
        answer = self._link.publish(topic, payload, qos, retain)
        if qos and self.largest_sent > self._guess.taken:
            answer.add_done_callback(partial(self._taken, self.largest_sent))
        return answer

    def _taken(self, size: int, answer: PendingCodes) -> None:
        """A broker that answers one packet has read all before it."""
        if not answer.cancelled() and answer.result():
            self._guess.taken = max(self._guess.taken, size)

    def _expect_echo(self, topic: str, payload: bytes) -> asyncio.Future[None] | None:
        # Brokers differ in whether they pass on the empty message that clears a topic.
        if not payload or not any(covers(wanted, topic) for wanted in self._read_back):
            return None
        return self._echoes.setdefault((topic, payload), asyncio.Future())

    async def _check_quietly(
        self, topic: str, payload: bytes, answer: PendingCodes, echo: asyncio.Future[None] | None
    ) -> None:
        with suppress(PublishError):
            await self._check(topic, payload, answer, echo)

    async def _check(
        self, topic: str, payload: bytes, answer: PendingCodes, echo: asyncio.Future[None] | None
    ) -> None:
        reasons, ended, cause = await asyncio.shield(answer), self._link.ended, None
        if reasons and echo:
            either: list[asyncio.Future[Any]] = [echo, ended]
            await asyncio.wait(either, timeout=ECHO_WAIT, return_when="FIRST_COMPLETED")
            self._echoes.pop((topic, payload), None)
            if not echo.done():
                cause = "{} does not come back; the broker's ACL must let us write and read it"
        if not reasons or (cause and ended.done()):
            raise PublishError("the connection to the broker was lost")
        if reasons[0].is_failure:
            cause = f"the broker refuses {{}}: {reasons[0]}"
        self._note(self.denied, topic, cause)
        if cause:
            self._health.refused_publishes += 1
            raise PublishError(cause.format(topic), refused=True, unconfirmed=echo is not None)

    def _note(self, causes: dict[str, str], topic: str, cause: str | None) -> None:
        if causes.get(topic) != cause:
            causes.pop(topic, None)
            causes |= {topic: cause} if cause else {}
            self._changed()
