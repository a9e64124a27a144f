"""Commands from MQTT, the page and the CLI. Each is answered only once it is on disk."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress

import structlog
from msgspec.json import encode
from msgspec.structs import replace

from benchwatch.daemon.self_report import SelfReport
from benchwatch.daemon.writer import StoreWriter
from benchwatch.pipeline import Pipeline
from benchwatch.pipeline.events import Event, Reply
from benchwatch.store.review import REVIEWED
from benchwatch_adapters.mqtt.client import MqttClient, PublishError
from benchwatch_adapters.store import Store, StoreError

INBOX_POLL = 0.25  # seconds

log = structlog.get_logger()


class CommandServer:
    def __init__(
        self,
        pipeline: Pipeline,
        dispatch: Callable[[list[Event], float], None],
        writer: StoreWriter,
        self_report: SelfReport,
    ) -> None:
        self._pipeline, self._dispatch = pipeline, dispatch
        self._writer, self._self_report = writer, self_report
        self._turn = asyncio.Lock()  # a review holds only while no other command changes the labels

    async def submit(self, verb: str, body: bytes, retained: bool = False) -> bytes:
        async with self._turn if verb in REVIEWED else nullcontext():
            review = await self._writer.review(verb, body, self._pipeline.time)
            now = time.time()
            events = self._pipeline.command(verb, body, now, retained, review)
            self._dispatch(events, now)
        reply = events[-1]
        assert isinstance(reply, Reply)
        if reply.ok and (problem := await self._writer.flush()):
            reply = replace(reply, ok=False, message=f"in effect, but not stored: {problem}")
        self._self_report.count("commands_total", "ok" if reply.ok else "refused")
        report = log.info if reply.ok else log.warning
        event = "command_done" if reply.ok else "command_refused"
        report(event, verb=verb[:80], id=reply.id, message=reply.message)
        return encode(reply)

    async def serve_broker(self, client: MqttClient, replies: str) -> None:
        while True:
            message, ack = await client.command()
            if message.payload:  # an empty one only clears a retained command
                verb = message.topic.rpartition("/")[2]
                await _deliver(
                    client, replies, await self.submit(verb, message.payload, message.retained)
                )
            ack()

    async def serve_inbox(self, store: Store) -> None:
        while True:
            await _inbox_filled(store)
            for ticket, verb, body in await self._writer.attempt(store.inbox.take) or ():
                reply = await self.submit(verb, body)
                await self._writer.attempt(store.inbox.answer, ticket, reply)


async def _inbox_filled(store: Store) -> None:
    """Polls on a thread: a trip through the event loop would cost more than the query does."""
    stop = threading.Event()

    def poll() -> None:
        with suppress(StoreError):  # the caller meets it again, and reports it
            while not (stop.wait(INBOX_POLL) or store.inbox.take()):
                pass

    polling = asyncio.get_running_loop().run_in_executor(None, poll)
    try:
        await asyncio.shield(polling)
    finally:
        stop.set()
        await polling  # before the store is closed


async def _deliver(client: MqttClient, topic: str, reply: bytes) -> None:
    """A queued command arrives before the connection is ready for its reply."""
    while True:
        await client.connected()
        try:
            return await client.publish(topic, reply)
        except PublishError as error:
            if error.refused:
                return None  # the client reports that
            await asyncio.sleep(INBOX_POLL)
