"""Journalled events to the `events` topic: in order, at least once."""

import asyncio
import time

import structlog

from benchwatch.daemon.self_report import SelfReport
from benchwatch.daemon.writer import StoreWriter
from benchwatch_adapters.mqtt.client import MqttClient, PublishError
from benchwatch_adapters.store.records import JournalEntry

BATCH = 100
LONGEST_PAUSE = 60.0  # seconds between attempts that the broker denies

log = structlog.get_logger()


class Outbox:
    def __init__(
        self, topic: str, client: MqttClient, writer: StoreWriter, self_report: SelfReport
    ) -> None:
        self._topic, self._client, self._writer, self._self_report = (
            topic,
            client,
            writer,
            self_report,
        )
        self._pause, self._retry_at = 0.0, 0.0  # 0 unless the topic is denied
        self._unconfirmed: set[str] = set()  # sent, but they did not come back

    async def run(self) -> None:
        while True:
            await self._writer.has_unsent.wait()
            await self._client.connected()
            self._writer.has_unsent.clear()
            if self._has_untried or time.monotonic() >= self._retry_at:
                await self.drain()

    async def drain(self) -> None:
        """Send until nothing is left, or the broker or the store fails."""
        writer = self._writer
        while entries := await self._oldest(1 if self._pause else BATCH):
            errors = await self._send(entries)
            # What can never be sent must not hold up the rest. It stays in the journal.
            waits = [error is not None and not error.too_large for error in errors]
            done = [entry.id for entry in entries[: [*waits, True].index(True)]]
            self._self_report.count("events_published_total", by=errors[: len(done)].count(None))
            self._unconfirmed.difference_update(done)
            await writer.attempt(writer.recorder.mark_sent, done)
            if len(done) < len(entries):
                if (error := errors[len(done)]) and error.refused:
                    await self._denied()
                return
            self._pause = self._retry_at = 0.0

    @property
    def _has_untried(self) -> bool:
        return 0 < len(self._unconfirmed) < self._self_report.figures["outbox_events", ()]

    async def _denied(self) -> None:
        """An ACL may deny only our reading back, so each event is sent once all the same."""
        self._pause = min(max(2 * self._pause, 1), LONGEST_PAUSE)
        self._retry_at = time.monotonic() + self._pause
        if self._has_untried:
            entries = await self._oldest(len(self._unconfirmed) + 10 * BATCH)
            await self._send([entry for entry in entries if entry.id not in self._unconfirmed])

    async def _oldest(self, count: int) -> list[JournalEntry]:
        return await self._writer.attempt(self._writer.recorder.unsent, count) or []

    async def _send(self, entries: list[JournalEntry]) -> list[PublishError | None]:
        return await asyncio.gather(*map(self._send_one, entries))

    async def _send_one(self, entry: JournalEntry) -> PublishError | None:
        try:
            await self._client.publish(self._topic, entry.payload)
        except PublishError as error:
            log.warning("event_not_sent", cause=str(error))
            if error.unconfirmed:
                self._unconfirmed.add(entry.id)
            return error
        return None
