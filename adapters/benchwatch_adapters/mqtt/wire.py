"""paho's client, changed to read in bulk and to say why its thread ended."""

import select
import socket
import time
from collections.abc import Callable
from typing import NamedTuple

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from benchwatch_adapters.mqtt.frames import FrameError, Framer, Frames

_READ_SIZE = 1 << 18
_PLENTY = 1 << 16  # bytes, for which there is no need to wait for more
_WRITES_AT_ONCE = 64  # packets
# Waking costs far more than a message does, so after a short read the next ones may gather.
LINGER = 0.003
_STEADY = 5  # periods with reads in each, after which the stream is no mere burst


class Pace(NamedTuple):
    """A steady stream is read `lead` seconds before each multiple of `period` on the wall clock."""

    period: float = LINGER
    lead: float = 0.0


class BulkClient(paho.Client):
    """One connection, never reopened. Both of its own callbacks run on paho's thread."""

    def __init__(
        self,
        client_id: str,
        version5: bool,
        persistent: bool,
        is_urgent: Callable[[str], bool],
        on_frames: Callable[[Frames, int], None],
        on_end: Callable[[Exception | None], None],
    ) -> None:
        super().__init__(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if version5 else not persistent,
            protocol=paho.MQTTv5 if version5 else paho.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        self.pace = Pace()
        self._steady_since = self._woke = 0.0
        self._framer = Framer(version5, is_urgent)
        self._on_frames, self._on_end = on_frames, on_end
        self._for_paho = bytearray()
        self._at_end = False
        self._writes_left = _WRITES_AT_ONCE
        self._failure: Exception | None = None

    def limit_in_flight(self, most: int) -> None:
        """paho ignores the broker's Receive Maximum, and its own setter refuses once connected."""
        self._max_inflight_messages = most

    def loop_forever(self, *_: object, **__: object) -> MQTTErrorCode:
        """The body of paho's thread, which would otherwise swallow its errors or die unseen."""
        try:
            self.reconnect()
            if isinstance(opened := self.socket(), socket.socket):
                opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return super().loop_forever()
        except Exception as error:
            self._failure = error
            return MQTTErrorCode.MQTT_ERR_UNKNOWN
        finally:
            if opened := self.socket():
                opened.close()
            self._on_end(self._failure)

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        chunk = self._read_all()
        frames = self._framer.feed(chunk, time.time())
        self._on_frames(frames, len(chunk))
        if frames.acks:
            self._packet_queue(paho.PUBACK, frames.acks, 0, 1)
        self._for_paho += frames.control
        while self._for_paho or self._at_end:
            try:
                code = super().loop_read()
            except (ValueError, LookupError) as error:
                raise FrameError(str(error)) from error
            if code:
                return code
        if frames.readings and len(chunk) < _PLENTY:
            self._linger()
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def loop_write(self) -> MQTTErrorCode:
        """paho writes until its queue is empty, so under steady output it would never read."""
        self._writes_left = _WRITES_AT_ONCE
        return super().loop_write()

    def _sock_send(self, buf: bytes | bytearray) -> int:
        if not self._writes_left:
            raise BlockingIOError
        self._writes_left -= 1
        return super()._sock_send(buf)

    def _linger(self) -> None:
        (period, lead), now = self.pace, time.monotonic()
        if now - self._woke > period / 2:
            self._steady_since = now
        is_steady = now - self._steady_since > _STEADY * period
        if not self.want_write() and isinstance(opened := self.socket(), socket.socket):
            seconds = period - (time.time() + lead) % period if is_steady else LINGER
            # Output cuts this short, and so does a flood, or the broker would drop some of it.
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _PLENTY)
            select.select([opened, *filter(None, [self._sockpairR])], [], [], seconds)
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 1)
        self._woke = time.monotonic()

    def _read_all(self) -> bytes:
        """What has arrived. TLS gives one record a call, however many are waiting."""
        data = bytearray()
        try:
            while len(data) < _READ_SIZE and not self._at_end:
                part = super()._sock_recv(_READ_SIZE // 4)
                self._at_end = not part
                data += part
        except BlockingIOError:
            pass
        except OSError as error:
            self._failure, self._at_end = error, True
        return bytes(data)

    def _sock_recv(self, bufsize: int) -> bytes:
        if not self._for_paho and not self._at_end:
            raise BlockingIOError
        data = bytes(self._for_paho[:bufsize])
        del self._for_paho[:bufsize]
        return data
