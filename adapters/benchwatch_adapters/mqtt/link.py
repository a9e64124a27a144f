"""One connection to a broker, as the event loop sees it."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from typing import Any

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from benchwatch_adapters.mqtt.frames import FrameError, Frames
from benchwatch_adapters.mqtt.messages import Will
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.mqtt.tls import tls_context
from benchwatch_adapters.mqtt.wire import BulkClient, Pace

PendingCodes = asyncio.Future[list[ReasonCode] | None]  # None when the connection ended first

_UNSUPPORTED_VERSION, _KEEPALIVE_TIMEOUT, _TAKEN_OVER = 132, 141, 142
_MAX_PACKET = 1 << 28  # bytes; the protocol's own limit
_IN_FLIGHT = 20  # publishes that await their PUBACK, unless the broker allows fewer
_FILTERS_AT_ONCE = 8  # AWS IoT takes no more, and has no way to say so


class Link:
    def __init__(
        self,
        settings: BrokerSettings,
        client_id: str,
        persistent: bool,
        version5: bool,
        is_urgent: Callable[[str], bool],
        on_frames: Callable[["Link", Frames, int], None],
    ) -> None:
        self.version5 = version5
        self.try_older_protocol = False
        self.max_packet, self._window = _MAX_PACKET, _IN_FLIGHT
        self._unconfirmed: set[int] = set()  # the ids of publishes at QoS 1
        self._settings, self._persistent = settings, persistent
        self._loop = asyncio.get_running_loop()
        self._accepted: asyncio.Future[bool] = self._loop.create_future()
        self.ended: asyncio.Future[str] = self._loop.create_future()  # with the cause
        self._reason: ReasonCode | None = None
        self._answers: dict[int, PendingCodes] = {}
        self._wire = wire = BulkClient(
            client_id,
            version5,
            persistent,
            is_urgent,
            lambda frames, size: on_frames(self, frames, size),
            lambda error: self.soon(self._end, error),
        )
        wire.on_connect = lambda _c, _u, _f, reason, limits: self.soon(self._greet, reason, limits)
        wire.on_disconnect = lambda _c, _u, _f, reason, _p: self.soon(self._note, reason)
        wire.on_publish = lambda _c, _u, mid, reason, _p: self.soon(self._answer, mid, [reason])
        wire.on_subscribe = lambda _c, _u, mid, reasons, _p: self.soon(self._answer, mid, reasons)

    async def open(self, will: Will | None) -> bool:
        """Whether the broker accepted us. Secrets are read each time, so they can be rotated."""
        settings, wire = self._settings, self._wire
        if context := tls_context(settings):
            wire.tls_set_context(context)
        if settings.username:
            wire.username_pw_set(settings.username, settings.read_password())
        if will:
            wire.will_set(will.topic, will.payload, qos=1, retain=True)
        host, port, _ = settings.address
        wire.connect_async(host, port, settings.keepalive, **self._session_options())
        wire.loop_start()
        return await asyncio.shield(self._accepted)

    def read_at(self, pace: Pace) -> None:
        self._wire.pace = pace

    @property
    def has_room(self) -> bool:
        """Whether a publish at QoS 1 would leave at once."""
        return len(self._unconfirmed) < self._window

    def publish(self, topic: str, payload: bytes, qos: int, retain: bool) -> PendingCodes:
        mid = self._wire.publish(topic, payload, qos, retain).mid
        if qos:
            self._unconfirmed.add(mid)
        return self._expect(mid)

    def no_answer(self) -> PendingCodes:
        return self._expect(None)

    def subscribe(
        self, filters: dict[str, int], as_published: Container[str]
    ) -> list[tuple[list[str], PendingCodes]]:
        """The filters of each packet sent, and its answer.

        Under MQTT 5 the filters in `as_published` show the retain flag of live messages too.
        """
        answers = []
        for portion in self._portions(filters):
            wanted: list[tuple[str, Any]] = [(each, filters[each]) for each in portion]
            if self.version5:
                wanted = [(f, SubscribeOptions(q, False, f in as_published)) for f, q in wanted]
            answers.append((portion, self._expect(self._wire.subscribe(wanted)[1])))
        return answers

    def unsubscribe(self, filters: Iterable[str]) -> None:
        for portion in self._portions(filters):
            self._wire.unsubscribe(portion)

    def ack(self, packet_id: int) -> None:
        if packet_id and not self.ended.done():
            self._wire.ack(packet_id, 1)

    async def close(self, politely: bool) -> None:
        """A polite close tells the broker to drop the will."""
        if politely and not self.ended.done():
            self._wire.disconnect()
            await asyncio.wait([self.ended], timeout=1)
        if isinstance(opened := self._wire.socket(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(opened, socket.SHUT_RDWR)
            await asyncio.wait([self.ended], timeout=1)
        self._wire.on_socket_open = lambda _c, _u, late: late.close()  # it was still dialling

    def soon(self, callback: Callable[..., None], *arguments: object) -> None:
        """Run `callback` on the event loop, unless that has closed."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _session_options(self) -> dict[str, Any]:
        if not self.version5:
            return {}
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.ReceiveMaximum = 65535  # or Mosquitto sends 20 and queues, then drops, the rest
        if self._persistent:
            properties.SessionExpiryInterval = self._settings.session_expiry
        return {"clean_start": not self._persistent, "properties": properties}

    def _portions(self, filters: Iterable[str]) -> Iterator[list[str]]:
        """As many filters at a time as one packet may hold."""
        portion: list[str] = []
        for each in filters:
            size = 8 + sum(3 + len(held.encode()) for held in (*portion, each))
            if portion and (len(portion) == _FILTERS_AT_ONCE or size > self.max_packet):
                yield portion
                portion = []
            portion.append(each)
        if portion:
            yield portion

    def _expect(self, mid: int | None) -> PendingCodes:
        answer: PendingCodes = self._loop.create_future()
        if mid is None or self.ended.done():
            answer.set_result(None)
        else:
            self._answers[mid] = answer
        return answer

    def _answer(self, mid: int, reasons: list[ReasonCode] | None) -> None:
        self._unconfirmed.discard(mid)
        if (answer := self._answers.pop(mid, None)) and not answer.done():
            answer.set_result(reasons)

    def _greet(self, reason: ReasonCode, limits: Properties) -> None:
        if reason.is_failure:
            self._note(reason)
        elif not self._accepted.done():
            self.max_packet = getattr(limits, "MaximumPacketSize", _MAX_PACKET)
            self._window = min(getattr(limits, "ReceiveMaximum", _IN_FLIGHT), _IN_FLIGHT)
            self._wire.limit_in_flight(self._window)
            self._accepted.set_result(True)

    def _note(self, reason: ReasonCode) -> None:
        if self._reason is None:
            self._reason = reason

    def _end(self, error: Exception | None) -> None:
        for mid in list(self._answers):
            self._answer(mid, None)
        if error is None or isinstance(error, OSError | FrameError | UnicodeError):
            self.ended.set_result(self._explain(error))
        else:
            self.ended.set_exception(error)
        if not self._accepted.done():
            self._accepted.set_result(False)

    def _explain(self, error: Exception | None) -> str:
        code = self._reason.value if self._reason is not None else 0
        if isinstance(error, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted: {error.verify_message}"
        if isinstance(error, FrameError):
            return "it does not speak MQTT"
        if error is not None and not isinstance(error, ConnectionResetError):
            return getattr(error, "strerror", None) or str(error)
        if code == _KEEPALIVE_TIMEOUT:
            self.try_older_protocol = True  # some old brokers misread MQTT 5 and wait for more
            return f"it has not answered for {self._settings.keepalive} s"
        if code == _TAKEN_OVER:
            return "another client took over this client id"
        if self._accepted.done():
            return "it closed the connection" + (f": {self._reason}" if code > 128 else "")
        self.try_older_protocol = code <= 128 or code == _UNSUPPORTED_VERSION
        if code > 128:
            return f"it refused the connection: {self._reason}"
        return "it closed the connection without an answer; check the port, and mqtt:// or mqtts://"
