"""A small broker inside the process, for the demo: MQTT 3.1.1, anonymous, loopback only."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from amqtt.broker import Broker
from amqtt.errors import BrokerError

from benchwatch_bn.errors import InputError


class _Broker(Broker):  # type: ignore[misc]
    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        """Refuse MQTT 5 at once. amqtt would misread its CONNECT and wait for more."""
        with suppress(ConnectionError):
            connect = await reader.read(1 << 16)
            if b"MQTT\x05" in connect[:12]:
                writer.write(b"\x20\x02\x00\x01")
            elif not reader.at_eof():
                reader.feed_data(connect)
                await super().stream_connected(reader, writer, listener_name)
        writer.close()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@asynccontextmanager
async def embedded_broker() -> AsyncIterator[str]:
    """Serve on a free port, and yield the URL."""
    address = f"127.0.0.1:{free_port()}"
    # It logs ordinary disconnects as warnings.
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    anonymous = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    broker = _Broker({"listeners": {"default": {"bind": address}}, "plugins": anonymous})
    try:
        await broker.start()
    except BrokerError as error:
        raise InputError(f"cannot start a broker on {address}: {error.__cause__}") from None
    try:
        yield f"mqtt://{address}"
    finally:
        await broker.shutdown()
