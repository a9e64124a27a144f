"""An asyncio MQTT client that stays connected and never queues without a bound."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from benchwatch_adapters.mqtt.connection import Connection
from benchwatch_adapters.mqtt.delivery import Delivery, Shorten, SizeGuess
from benchwatch_adapters.mqtt.frames import Frames
from benchwatch_adapters.mqtt.health import ConnectionHealth
from benchwatch_adapters.mqtt.inbox import Inbox
from benchwatch_adapters.mqtt.link import Link, PendingCodes
from benchwatch_adapters.mqtt.messages import INTERRUPTION, OVERSIZED, Message, PublishError, Will
from benchwatch_adapters.mqtt.retained import RetainedState
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.mqtt.tls import tls_context
from benchwatch_adapters.mqtt.topics import covers
from benchwatch_adapters.mqtt.wire import Pace
from benchwatch_bn.errors import InputError

__all__ = ["Message", "MqttClient", "PublishError", "Will"]

MAX_COMMANDS = 1_000
MAX_COMMAND_BYTES = 1 << 16
_FAREWELL = 2.0  # seconds to wait for the last PUBACKs


class MqttClient:
    """With a `client_id` the session outlives the connection and problems are logged.

    Without one it is a short-lived tool's client, which reports problems by raising.
    Whatever the broker retains under the filter `owned`, and we do not, is cleared as obsolete.
    The topics in `outputs`, like those and the will's, are checked to get through.
    A kept session may still hold the subscriptions `obsolete`, which are ended.
    A steady stream is read at `pace`: a slower one costs less, and stamps arrivals later.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        client_id: str | None = None,
        *,
        readings: Sequence[str] = (),
        readings_qos: int = 0,
        commands: Sequence[str] = (),
        will: Will | None = None,
        owned: str | None = None,
        outputs: Sequence[str] = (),
        shorten: Shorten | None = None,
        obsolete: Iterable[str] = (),
        pace: Pace | None = None,
    ) -> None:
        tls_context(settings)  # a bad file is a bad config, not an outage
        settings.read_password()
        self.health = ConnectionHealth()
        self._settings, self._will, self._pace = settings, will, pace or Pace()
        self._persistent = client_id is not None and settings.session_expiry > 0
        self._id = (settings.client_id or client_id) if client_id else f"bw{secrets.token_hex(8)}"
        self._readings = dict.fromkeys(readings, readings_qos)
        self._command_topics, self._owned = commands, owned
        self._urgent = dict.fromkeys(commands, 1)
        self._urgent |= dict.fromkeys(filter(None, [will and will.topic, owned]), 0)
        self._outputs = [*filter(None, [will and will.topic, owned]), *outputs]
        self._obsolete, self._shorten = set(obsolete), shorten
        self._size_guess = SizeGuess()
        self._inbox = Inbox()
        self._commands: asyncio.Queue[tuple[Message, Callable[[], None]]] = asyncio.Queue()
        self._state = RetainedState()
        self._connection = Connection(settings, self.health, quiet=client_id is None)
        self._link: Link | None = None  # only while connected and subscribed
        self._delivery: Delivery | None = None  # likewise
        self._online = asyncio.Event()

    async def __aenter__(self) -> Self:
        owner = asyncio.current_task()
        assert owner is not None
        keep = self._connection.keep(self._make_link, self._will, self._serve)
        self._keeper = asyncio.create_task(keep)
        self._keeper.add_done_callback(lambda keeper: keeper.cancelled() or owner.cancel())
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            settled = await self._say_farewell()
        finally:
            self._keeper.cancel()
        if link := self._connection.link:
            await link.close(politely=settled)
        await asyncio.wait([self._keeper])
        if not self._keeper.cancelled():
            raise RuntimeError("the MQTT thread died") from self._keeper.exception()

    async def connected(self) -> None:
        await self._online.wait()

    async def require_connection(self) -> None:
        await self._connection.tried.wait()
        if not self.health.connected:
            raise InputError(self.health.problem)

    @property
    def waiting(self) -> int:
        return self._inbox.waiting

    def take_readings(self) -> list[Message]:
        return self._inbox.take()

    async def readings(self) -> list[Message]:
        await self._inbox.wait()
        return self._inbox.take()

    async def command(self) -> tuple[Message, Callable[[], None]]:
        """The next command and its `ack`. One that is never acknowledged is delivered again."""
        return await self._commands.get()

    def resubscribe(self, readings: Sequence[str], readings_qos: int = 0) -> None:
        self._obsolete.update(self._readings)
        self._readings = dict.fromkeys(readings, readings_qos)
        self.health.refused_topics -= self._obsolete
        if self._link:
            self._subscribe(self._link, self._readings)
            self._report_refusals()

    def retain(self, topic: str, payload: bytes, qos: int = 1) -> None:
        """Keep `payload` as the topic's state, on this connection and every later one."""
        self._state.set(topic, payload, qos)

    def send(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 0, if connected."""
        if self._link:
            self._link.publish(topic, payload, 0, False)

    async def publish(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 1, and return once the broker has taken it."""
        if self._delivery is None:
            raise PublishError(self.health.problem or "not connected to the broker")
        await self._delivery.publish(topic, payload)

    def _make_link(self, version5: bool) -> Link:
        return Link(
            self._settings, self._id, self._persistent, version5, self._is_urgent, self._receive
        )

    def _is_urgent(self, topic: str) -> bool:
        return any(covers(wanted, topic) for wanted in (*self._urgent, *self._outputs))

    async def _serve(self, link: Link) -> None:
        try:
            if await self._subscribe_all(link):
                await self._stay_online(link)
            await asyncio.wait([link.ended])
        finally:
            if self._readings:
                self._inbox.put([Message(INTERRUPTION, b"", False, time.time())], 0)

    async def _subscribe_all(self, link: Link) -> bool:
        own = self._urgent | ({} if link.version5 else dict.fromkeys(self._outputs, 0))
        self.health.refused_topics.clear()
        subscribed = None
        while subscribed != (filters := self._readings | own):  # a reload may cut in
            subscribed = filters
            if None in await asyncio.gather(*self._subscribe(link, filters)):
                return False
        return True

    async def _stay_online(self, link: Link) -> None:
        delivery = Delivery(
            link, self.health, self._outputs, self._size_guess, self._shorten, self._report_refusals
        )
        self._link, self._delivery = link, delivery
        link.read_at(self._pace)
        self._connection.established(link)
        self._report_refusals()
        self._state.attach(delivery.retain)
        self._online.set()
        try:
            while not (await asyncio.wait([link.ended], timeout=self._settings.keepalive))[0]:
                delivery.test_again()
                for topic in delivery.denied.keys() & self._state.latest.keys():
                    self._state.refresh(topic)
            self._size_guess.ended(delivery.largest_sent)
        finally:
            self._link, self._delivery, self.health.connected = None, None, False
            self._online.clear()
            self._state.attach(None)

    def _subscribe(self, link: Link, filters: dict[str, int]) -> list[PendingCodes]:
        """The old subscriptions end after the new ones begin, so that no reading falls between."""

        def check(portion: list[str], answer: PendingCodes) -> None:
            if not answer.cancelled() and (reasons := answer.result()):
                self.health.refused_topics.difference_update(portion)
                granted = zip(portion, reasons, strict=False)
                self.health.refused_topics.update(t for t, code in granted if code.is_failure)
                self._report_refusals()

        answers = link.subscribe(filters, as_published=self._command_topics)
        for portion, answer in answers:
            answer.add_done_callback(partial(check, portion))
        link.unsubscribe(sorted(self._obsolete - filters.keys()))
        return [answer for _, answer in answers]

    def _report_refusals(self) -> None:
        if self._delivery:
            problems = self._delivery.problems
            if refused := sorted(self.health.refused_topics):
                problems.insert(0, f"the broker refused to subscribe to {', '.join(refused)}")
            self._connection.report("; ".join(problems) or None)

    def _receive(self, link: Link, frames: Frames, size: int) -> None:
        """Runs on the network thread."""
        if frames.readings:
            self.health.received += len(frames.readings)
            self.health.dropped_readings += self._inbox.put(frames.readings, size)
        if frames.urgent:
            link.soon(self._receive_urgent, link, frames.urgent)

    def _receive_urgent(self, link: Link, urgent: list[tuple[Message, int]]) -> None:
        for message, packet_id in urgent:
            if self._delivery:
                self._delivery.hear(message)
            if self._will and message.topic == self._will.topic:
                self._hear_status(message, self._will)
            elif self._owned and covers(self._owned, message.topic):
                if message.retained and message.topic not in self._state.latest:
                    self.retain(message.topic, b"")
            elif any(covers(output, message.topic) for output in self._outputs):
                pass
            elif self._commands.qsize() >= MAX_COMMANDS:
                self.health.dropped_commands += 1
            else:
                if len(message.payload) > MAX_COMMAND_BYTES:
                    message.payload = OVERSIZED
                self._commands.put_nowait((message, partial(link.ack, packet_id)))
                continue
            link.ack(packet_id)

    def _hear_status(self, message: Message, will: Will) -> None:
        if message.retained or will.topic not in self._state.latest:
            return
        if message.payload == will.payload != self._state.latest[will.topic][0]:
            self._state.refresh(will.topic)  # the will of an earlier connection came late

    async def _say_farewell(self) -> bool:
        """Publish the will, as a clean disconnect skips it. Says whether all state got through."""
        if self._will:
            self.retain(*self._will)
        with suppress(TimeoutError):
            async with asyncio.timeout(_FAREWELL):
                while self._state.under_way:
                    await asyncio.wait(self._state.under_way.values())
        return self._link is not None and not self._state.under_way
