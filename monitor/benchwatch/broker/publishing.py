"""Sending a log to the broker as the bench's gateways would."""

import asyncio
from collections import deque
from pathlib import Path
from warnings import warn

from msgspec.structs import replace

from benchwatch.broker.listening import Progress
from benchwatch.config import Config, SensorConfig
from benchwatch.logs import read_bench_log
from benchwatch_adapters.mqtt.client import MqttClient, PublishError
from benchwatch_adapters.payloads.encoder import Encoder
from benchwatch_bn.errors import InputError

_WINDOW = 200  # messages awaiting their PUBACK


async def publish_log(
    config: Config, path: Path, speed: float, report: Progress = lambda _: None
) -> int:
    """Returns the number of messages, each confirmed by the broker. Speed 0 never waits."""
    _check(config, speed)
    raw = replace(config, sensors={name: _as_sent(s) for name, s in config.sensors.items()})
    encoder, done = Encoder(list(raw.sensors.values())), 0.0
    pace = _Playback(speed, longest_pause=config.gap + 2 * config.step)
    async with MqttClient(config.broker) as client:
        await client.require_connection()
        window, blocks = _Window(client), read_bench_log(raw, path)
        while block := await asyncio.to_thread(next, blocks, None):
            first, last = block.readings.times[[0, -1]].tolist()
            for time, topic, payload in encoder.encode(block.readings):
                await pace.reach(time)
                await window.send(topic, payload)
                report(done + (block.fraction - done) * (time - first) / (last - first or 1))
            done = block.fraction
        await window.drain()
    return window.confirmed


def _as_sent(sensor: SensorConfig) -> SensorConfig:
    """A log's values pass through unscaled, so a scaled sensor's unit is not theirs."""
    is_scaled = (sensor.scale, sensor.offset) != (1, 0)
    return replace(sensor.as_sent(), unit="" if is_scaled else sensor.unit)


def _check(config: Config, speed: float) -> None:
    if not speed >= 0:
        raise InputError("--speed must be positive, or 0 for as fast as possible")
    unsent = [name for name, sensor in config.sensors.items() if sensor.topic is None]
    if len(unsent) == len(config.sensors):
        raise InputError("no sensor has a topic to publish to")
    if unsent:
        warn(f"not sent, for want of a topic: {', '.join(unsent)}", stacklevel=1)
    if config.clock == "arrival" and speed != 1:
        warn('only with clock = "data" does a daemon keep the log\'s own pace', stacklevel=1)


class _Playback:
    """The log's time, played at `speed`. A gap between runs is cut, but remains a gap."""

    def __init__(self, speed: float, longest_pause: float) -> None:
        self._speed, self._longest_pause = speed, longest_pause
        self._time: float | None = None
        self._due = 0.0

    async def reach(self, time: float) -> None:
        if not self._speed or time == self._time:
            return
        now = asyncio.get_running_loop().time()
        if self._time is None:
            self._due = now
        else:
            self._due += min(time - self._time, self._longest_pause) / self._speed
        self._time = time
        if self._due > now:
            await asyncio.sleep(self._due - now)


class _Window:
    def __init__(self, client: MqttClient) -> None:
        self.confirmed = 0
        self._client = client
        self._unconfirmed: deque[asyncio.Task[None]] = deque()

    async def send(self, topic: str, payload: bytes) -> None:
        self._unconfirmed.append(asyncio.create_task(self._client.publish(topic, payload)))
        while len(self._unconfirmed) > _WINDOW or (
            self._unconfirmed and self._unconfirmed[0].done()
        ):
            await self._confirm()

    async def drain(self) -> None:
        while self._unconfirmed:
            await self._confirm()

    async def _confirm(self) -> None:
        try:
            await self._unconfirmed.popleft()
        except PublishError as error:
            await asyncio.gather(*self._unconfirmed, return_exceptions=True)
            raise ConnectionError(f"stopped after {self.confirmed} messages: {error}") from None
        self.confirmed += 1
