"""The simulated engine's readings, sent over MQTT as a bench's gateway would send them."""

import asyncio
import time
from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from benchwatch.daemon import Daemon
from benchwatch.simulator import Engine
from benchwatch_adapters.mqtt.client import MqttClient, PublishError
from benchwatch_adapters.payloads.encoder import Encoder
from benchwatch_adapters.readings import Readings

TICK = 0.1  # seconds
LONGEST_LEAD = 300  # steps; if the daemon is further behind, it is given time
DWELL = 60  # steps at each point of a cycle


class Gateway:
    def __init__(self, engine: Engine, client: MqttClient, daemon: Daemon) -> None:
        self._engine, self._client, self._daemon = engine, client, daemon
        self._encoder = Encoder(daemon.config.channels)
        self.cycle: Sequence[tuple[float, float]] = ()  # of (rpm, load), in place of the programme
        self._start = self.time = 0.0  # `time` is the bench's, of the next step

    async def connect(self, head_start: float) -> None:
        """The bench's clock starts `head_start` seconds ago."""
        self._start = self.time = float(round(time.time() - head_start))
        await self._client.readings()  # the daemon's status: it is listening

    async def run(
        self, seconds: float, speed: float, until: Callable[[], object] = lambda: False
    ) -> None:
        """Run the engine for `seconds` of its time at `speed` times real time, or `until`."""
        end = self.time + seconds
        while self.time < end and not until():
            due = time.monotonic() + TICK
            try:
                await self._send(ceil(min(speed * TICK, end - self.time)))
            except PublishError:  # as after a laptop's sleep
                await self._client.connected()
            lead = self.time - (self._daemon.pipeline.time or self._start)
            await asyncio.sleep(1 if lead > LONGEST_LEAD else due - time.monotonic())

    async def _send(self, steps: int) -> None:
        if self.cycle:
            self._engine.hold(self.cycle[int(self.time - self._start) // DWELL % len(self.cycle)])
        recording = self._engine.run(steps)
        times, sensors = self._start + recording.times, len(self._engine.sensors)
        self.time += steps
        channels = np.tile(np.arange(sensors), steps)
        readings = Readings(times.repeat(sensors), channels, recording.readings.round(3).ravel())
        messages = self._encoder.encode(readings)
        await asyncio.gather(*(self._client.publish(topic, body) for _, topic, body in messages))
