"""Messages into the pipeline, and the pipeline's clock."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import structlog

from benchwatch.config import Config
from benchwatch.daemon.telemetry import Telemetry
from benchwatch.daemon.vitals import Vitals
from benchwatch.pipeline import Pipeline
from benchwatch.pipeline.events import Event, Steps
from benchwatch_adapters.mqtt.client import Message, MqttClient
from benchwatch_adapters.payloads.decoder import Decoder
from benchwatch_adapters.payloads.source import Source

# Messages are decoded in batches, as one wake-up costs more than a hundred of them.
POLL = 0.1  # seconds between batches under the arrival clock
GATHER = 0.002  # under the data clock, where any message may end a step

log = structlog.get_logger()


class Intake:
    def __init__(
        self,
        config: Config,
        client: MqttClient,
        pipeline: Pipeline,
        dispatch: Callable[[list[Event], float], None],
        telemetry: Telemetry,
        vitals: Vitals,
    ) -> None:
        self._client, self._pipeline, self._dispatch = client, pipeline, dispatch
        self._telemetry, self._vitals = telemetry, vitals
        self._by_arrival = config.clock == "arrival"
        self._dropped = 0
        self._sources: list[list[object]] = []
        self.listen(config)

    def listen(self, config: Config) -> None:
        """A decoder holds Sparkplug's aliases, so it stays unless a source has changed."""
        sources = [[getattr(c, key) for key in Source.__struct_fields__] for c in config.channels]
        if sources != self._sources:
            self._sources, self._decoder = sources, Decoder(config.channels, clock=config.clock)
            self._client.resubscribe(self._decoder.topics, self._decoder.qos)

    async def run(self, alive: Callable[[float], None]) -> None:
        behind = False
        while True:
            deadline = self._pipeline.deadline(time.time())
            batch = await self._next_batch(0 if behind else deadline)
            behind = bool(batch and self._client.waiting)
            # Time goes no further than what has been read, or the backlog would be late.
            now = batch[-1].time if behind else time.time()
            events = [*(self._feed(batch, now) if batch else ()), *self._pipeline.tick(now)]
            self._dispatch(events, now)
            if any(isinstance(event, Steps) for event in events):
                ended = batch[0].time if batch and not self._by_arrival else min(deadline, now)
                self._telemetry.exposition.observe_latency(time.time() - ended)
            alive(time.monotonic())

    def each_second(self, now: float) -> None:
        for topic, payload in self._decoder.requests(now):
            self._client.send(topic, payload)
        dropped, self._dropped = self._dropped, self._client.health.dropped_readings
        if lost := self._dropped - dropped:
            self._vitals.fail("intake", f"readings come too fast: {lost} dropped in a second")
        elif not self._client.waiting:
            self._vitals.recover("intake")

    async def _next_batch(self, deadline: float) -> list[Message]:
        pause = deadline - time.time()
        await asyncio.sleep(min(pause, POLL if self._by_arrival else GATHER))
        if not self._by_arrival and not self._client.waiting:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    return await self._client.readings()
        return self._client.take_readings()

    def _feed(self, batch: list[Message], now: float) -> list[Event]:
        readings, rejections = self._decoder.decode(batch)
        examples = {rejection.cause: rejection for rejection in rejections}
        for cause, count in Counter(rejection.cause for rejection in rejections).items():
            self._vitals.count("messages_rejected_total", cause, by=count)
            topic, detail = examples[cause].topic[:200], examples[cause].detail
            log.warning("reading_rejected", topic=topic, kind=cause, cause=detail, count=count)
        self._telemetry.heard(readings, now)
        return self._pipeline.feed(readings, now)
