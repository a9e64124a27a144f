"""Messages into the pipeline, and the pipeline's clock."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import structlog

from benchwatch.config import Config
from benchwatch.daemon.self_report import SelfReport
from benchwatch.daemon.telemetry import Telemetry
from benchwatch.pipeline import Pipeline
from benchwatch.pipeline.events import Event, Steps
from benchwatch_adapters.mqtt.client import Message, MqttClient
from benchwatch_adapters.payloads.decoder import Decoder

# Messages are decoded in batches, as one wake-up costs more than a hundred of them.
POLL = 1.0  # seconds between batches under the arrival clock, at most
BATCH = 1000  # messages; in a faster stream the pause shrinks, so a step's end finds few waiting
# A backlog is worked off in slices, between which commands and scrapes are served.
SLICE, PAUSE = 0.03, 0.001  # seconds
EARLY = 0.003  # seconds before a step's end at which its messages are decoded
ROOM = 0.07  # seconds that other work may take, such as loading a model

log = structlog.get_logger()


class MessageIntake:
    def __init__(
        self,
        config: Config,
        client: MqttClient,
        pipeline: Pipeline,
        dispatch: Callable[[list[Event], float], None],
        telemetry: Telemetry,
        self_report: SelfReport,
    ) -> None:
        self._client, self._pipeline, self._dispatch = client, pipeline, dispatch
        self._telemetry, self._self_report = telemetry, self_report
        self._by_arrival, self._step = config.clock == "arrival", config.step
        self._dropped = 0
        self._poll, self._slice = POLL, BATCH
        self._unread: list[Message] = []
        self._is_behind, self._now = False, time.time()  # as the pipeline last heard it
        self._connects, self._channels = 0, config.channels
        self._decoder = Decoder(config.channels, config.clock)
        client.resubscribe(self.topics, self._decoder.qos)

    @property
    def topics(self) -> list[str]:
        return self._decoder.topics

    def listen(self, config: Config) -> None:
        if config.channels != self._channels:
            self._channels = config.channels
            self._decoder = Decoder(config.channels, config.clock, self._decoder)
            self._client.resubscribe(self.topics, self._decoder.qos)

    async def run(self, alive: Callable[[float], None]) -> None:
        while True:
            await self._wait(time.time())
            started, batch = time.monotonic(), self._take()
            self._advance(batch)
            if batch:
                self._resize(len(batch), time.monotonic() - started)
            if self._connects != self._client.health.connects:
                self._ask_for_births(time.time())
            alive(time.monotonic())

    def each_second(self, now: float) -> None:
        self._ask_for_births(now)
        dropped, self._dropped = self._dropped, self._client.health.dropped_readings
        if lost := self._dropped - dropped:
            self._self_report.fail("intake", f"readings come too fast: {lost} dropped in a second")
        elif not self._is_behind:
            self._self_report.recover("intake")

    async def between_steps(self) -> None:
        """Return when other work, even on a thread, would least delay a step."""
        now = time.time()
        if self._by_arrival and (left := self._end_of_step(now) - now) < ROOM:
            await asyncio.sleep(left + min(SLICE, self._step) / 3)

    def _ask_for_births(self, now: float) -> None:
        self._connects = self._client.health.connects
        for topic, payload in self._decoder.requests(now) if self._client.health.connected else ():
            self._client.send(topic, payload)

    async def _wait(self, now: float) -> None:
        if self._is_behind:
            await asyncio.sleep(PAUSE)
        elif self._by_arrival:
            # The pipeline knows of no step to end until it has seen that step's messages.
            left, early = self._end_of_step(self._now) - now, min(EARLY, self._step / 20)
            if left > early:
                await asyncio.sleep(min(self._poll, left - early))
            else:
                await asyncio.sleep(0)
                # The loop's timers would be up to a millisecond late.
                time.sleep(min(max(now + left - time.time(), 0), early))  # noqa: ASYNC251
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(max(self._pipeline.deadline(now) - now, PAUSE)):
                    self._unread = await self._client.readings()

    def _end_of_step(self, moment: float) -> float:
        return (moment // self._step + 1) * self._step

    def _take(self) -> list[Message]:
        unread = self._unread or self._client.take_readings()
        batch, self._unread = unread[: self._slice], unread[self._slice :]
        waiting = len(self._unread) + self._client.waiting
        self._self_report.figures["queue_messages", ()] = waiting
        self._is_behind = bool(batch and waiting)
        self._poll = max(POLL / 40, min(POLL, self._poll * min(2, BATCH / (len(unread) + 1))))
        return batch

    def _resize(self, count: int, seconds: float) -> None:
        if seconds > SLICE or count == self._slice:
            self._slice = max(16, int(self._slice * max(0.5, min(2, SLICE / seconds))))

    def _advance(self, batch: list[Message]) -> None:
        # Time goes no further than what has been read, or the backlog would be late.
        self._now = now = batch[-1].time if self._is_behind else time.time()
        events = [*(self._feed(batch, now) if batch else ()), *self._pipeline.tick(now)]
        self._dispatch(events, now)
        for steps in (event for event in events if isinstance(event, Steps)):
            arrived = batch[0].time if batch else now
            ended = self._end_of_step(steps.times.item(0)) if self._by_arrival else arrived
            self._telemetry.exposition.observe_latency(time.time() - ended)

    def _feed(self, batch: list[Message], now: float) -> list[Event]:
        readings, rejections = self._decoder.decode(batch)
        examples = {rejection.cause: rejection for rejection in rejections}
        for cause, count in Counter(rejection.cause for rejection in rejections).items():
            self._self_report.count("messages_rejected_total", cause, by=count)
            topic, detail = examples[cause].topic[:200], examples[cause].detail
            log.warning("reading_rejected", topic=topic, kind=cause, cause=detail, count=count)
        self._telemetry.heard(readings, now)
        return self._pipeline.feed(readings, now)
