"""An asyncio MQTT client that stays connected and never queues without a bound."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from benchwatch_adapters.mqtt.connection import Connection
from benchwatch_adapters.mqtt.frames import Frames
from benchwatch_adapters.mqtt.health import Health
from benchwatch_adapters.mqtt.inbox import Inbox
from benchwatch_adapters.mqtt.link import Answer, Link
from benchwatch_adapters.mqtt.messages import OVERSIZED, Message, PublishError, Will
from benchwatch_adapters.mqtt.retained import RetainedState
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.mqtt.tls import tls_context
from benchwatch_adapters.mqtt.topics import covers
from benchwatch_adapters.mqtt.wire import LINGER
from benchwatch_bn.errors import InputError

__all__ = ["Message", "MqttClient", "PublishError", "Will"]

MAX_COMMANDS = 1_000
MAX_COMMAND_BYTES = 1 << 16
_FAREWELL = 2.0  # seconds to wait for the last PUBACKs


class MqttClient:
    """With a `client_id` the session outlives the connection and problems are logged.

    Without one it is a short-lived tool's client, which reports problems by raising.
    Whatever the broker retains under the filter `owned`, and we do not, is cleared as obsolete.
    A steady stream is read every `gather` seconds: longer costs less, and stamps arrivals later.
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
        gather: float = LINGER,
    ) -> None:
        tls_context(settings)  # a bad file is a bad config, not an outage
        settings.read_password()
        self.health = Health()
        self._settings, self._will, self._gather = settings, will, gather
        self._persistent = client_id is not None and settings.session_expiry > 0
        self._id = (settings.client_id or client_id) if client_id else f"bw{secrets.token_hex(8)}"
        self._readings = dict.fromkeys(readings, readings_qos)
        self._command_topics, self._owned = commands, owned
        self._urgent = dict.fromkeys(commands, 1)
        self._urgent |= dict.fromkeys(filter(None, [will and will.topic, owned]), 0)
        self._inbox = Inbox()
        self._commands: asyncio.Queue[tuple[Message, Callable[[], None]]] = asyncio.Queue()
        self._state = RetainedState()
        self._connection = Connection(settings, self.health, quiet=client_id is None)
        self._link: Link | None = None  # only while connected and subscribed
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
        obsolete = [topic for topic in self._readings if topic not in readings]
        self._readings = dict.fromkeys(readings, readings_qos)
        self.health.refused_topics.difference_update(obsolete)
        if self._link and obsolete:
            self._link.unsubscribe(obsolete)
        if self._link and self._readings:
            self._subscribe(self._link, self._readings)

    def retain(self, topic: str, payload: bytes, qos: int = 1) -> None:
        """Keep `payload` as the topic's state, on this connection and every later one."""
        self._state.set(topic, payload, qos)

    def send(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 0, if connected."""
        if self._link:
            self._link.publish(topic, payload, 0, False)

    async def publish(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 1, and return once the broker has taken it."""
        reasons = await self._send(self._link, False, topic, payload, 1) if self._link else None
        if reasons is None:
            raise PublishError(self.health.problem or "the connection to the broker was lost")
        if reasons[0].is_failure:
            raise PublishError(f"the broker refused {topic}: {reasons[0]}", refused=True)

    def _make_link(self, version5: bool) -> Link:
        return Link(
            self._settings, self._id, self._persistent, version5, self._is_urgent, self._receive
        )

    def _is_urgent(self, topic: str) -> bool:
        return any(covers(wanted, topic) for wanted in self._urgent)

    async def _serve(self, link: Link) -> None:
        subscribed = None
        while subscribed != (filters := self._readings | self._urgent):  # a reload may cut in
            subscribed = filters
            if filters and await self._subscribe(link, filters) is None:
                await asyncio.wait([link.ended])
                return
        self._link = link
        link.gather_for(self._gather)
        self._connection.established(link)
        self._report_refused_topics()
        self._state.attach(partial(self._send, link, True))
        self._online.set()
        try:
            await self._watch_status(link)
        finally:
            self._link, self.health.connected = None, False
            self._online.clear()
            self._state.attach(None)

    async def _watch_status(self, link: Link) -> None:
        """Under MQTT 3.1.1 a denied publish looks fine, so we read our own status back."""
        while not link.ended.done():
            due = self._will is not None and self._will.topic in self._state.latest
            await asyncio.wait([link.ended], timeout=self._settings.keepalive)
            if self._will and due and not self.health.status_echoed and not link.ended.done():
                topic = self._will.topic
                self._connection.report(f"{topic} does not come back; check the broker's ACL")

    def _subscribe(self, link: Link, filters: dict[str, int]) -> Answer:
        def check(answer: Answer) -> None:
            if not answer.cancelled() and (reasons := answer.result()):
                self.health.refused_topics.difference_update(filters)
                granted = zip(filters, reasons, strict=False)
                self.health.refused_topics.update(t for t, code in granted if code.is_failure)
                self._report_refused_topics()

        answer = link.subscribe(filters, as_published=self._command_topics)
        answer.add_done_callback(check)
        return answer

    def _report_refused_topics(self) -> None:
        if self._link and (refused := sorted(self.health.refused_topics)):
            self._connection.report(f"the broker refused to subscribe to {', '.join(refused)}")

    def _send(self, link: Link, retain: bool, topic: str, payload: bytes, qos: int) -> Answer:
        def check(answer: Answer) -> None:
            if not answer.cancelled() and (reasons := answer.result()) and reasons[0].is_failure:
                self.health.refused_publishes += 1
                self._connection.report(f"the broker refuses what we publish: {reasons[0]}")

        answer = link.publish(topic, payload, qos, retain)
        answer.add_done_callback(check)
        return answer

    def _receive(self, link: Link, frames: Frames, size: int) -> None:
        """Runs on the network thread."""
        if frames.readings:
            self.health.received += len(frames.readings)
            self.health.dropped_readings += self._inbox.put(frames.readings, size)
        if frames.urgent:
            link.soon(self._receive_urgent, link, frames.urgent)

    def _receive_urgent(self, link: Link, urgent: list[tuple[Message, int]]) -> None:
        for message, packet_id in urgent:
            if self._will and message.topic == self._will.topic:
                self._hear_status(message, self._will)
            elif self._owned and covers(self._owned, message.topic):
                if message.retained and message.topic not in self._state.latest:
                    self.retain(message.topic, b"")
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
        if message.payload != will.payload:
            self.health.status_echoed = True
        elif self._state.latest[will.topic][0] != will.payload:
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
