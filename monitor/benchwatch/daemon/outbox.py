"""Journalled events to the `events` topic: in order, at least once."""

import asyncio

import structlog

from benchwatch.daemon.scribe import Scribe
from benchwatch.daemon.vitals import Vitals
from benchwatch_adapters.mqtt.client import MqttClient, PublishError

BATCH = 100

log = structlog.get_logger()


class Outbox:
    def __init__(self, topic: str, client: MqttClient, scribe: Scribe, vitals: Vitals) -> None:
        self._topic, self._client, self._scribe, self._vitals = topic, client, scribe, vitals

    async def run(self) -> None:
        while True:
            await self._scribe.has_unsent.wait()
            await self._client.connected()
            self._scribe.has_unsent.clear()
            await self.drain()

    async def drain(self) -> None:
        """Send until nothing is left, or the broker or the store fails."""
        scribe = self._scribe
        while entries := await scribe.attempt(scribe.recorder.unsent, BATCH):
            taken = await asyncio.gather(*(self._send(entry.payload) for entry in entries))
            sent = [entry.id for entry in entries[: [*taken, False].index(False)]]
            self._vitals.count("events_published_total", by=len(sent))
            await scribe.attempt(scribe.recorder.mark_sent, sent)
            if len(sent) < BATCH:
                return

    async def _send(self, payload: bytes) -> bool:
        try:
            await self._client.publish(self._topic, payload)
        except PublishError as error:
            log.warning("event_not_sent", cause=str(error))
            return False
        return True
