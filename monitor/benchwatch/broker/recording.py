"""Saving live traffic as a log, one row per reading."""

import asyncio
import time
from collections import Counter
from math import inf
from pathlib import Path
from warnings import warn

import numpy as np

from benchwatch.broker.listening import Progress, batches
from benchwatch.config import Config
from benchwatch_adapters.logs.writer import LogWriter, growing_log
from benchwatch_adapters.mqtt.client import MqttClient
from benchwatch_adapters.payloads.decoder import Decoder
from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.readings import Readings
from benchwatch_bn.errors import InputError


async def record_log(
    config: Config, path: Path, seconds: float, stop: asyncio.Event, report: Progress
) -> int:
    """Record until `seconds` have passed or `stop` is set. Returns the number of readings."""
    sources = [source.as_sent() for source in config.channels]
    decoder, rejected = Decoder(sources, config.clock), Counter[str]()
    if not decoder.topics:
        raise InputError("no sensor has a topic to record")
    client = MqttClient(config.broker, readings=decoder.topics, readings_qos=decoder.qos)
    with growing_log(path, ["time", "sensor", "value"]) as log:
        rows = _RowWriter(config, sources, log)
        async with client:
            async for batch in batches(client, seconds, report):
                readings, rejections = decoder.decode(batch)
                try:
                    rows.add(readings)
                except OSError as error:
                    kept = f"the {rows.count} readings before are kept"
                    raise OSError(f"cannot write {path}: {error.strerror}; {kept}") from None
                for rejection in rejections:
                    if not rejected[rejection.cause]:
                        warn(f"{rejection.topic[:200]!r}: {rejection.detail}", stacklevel=1)
                    rejected[rejection.cause] += 1
                for request in decoder.requests(time.time()) if client.health.connected else ():
                    client.send(*request)
                if stop.is_set() and len(batch) >= client.waiting:
                    break
            _warn_of_losses(client, rejected)
        if not rows.count:
            raise InputError("no reading arrived; `benchwatch check --live` says why")
    return rows.count


class _RowWriter:
    def __init__(self, config: Config, sources: list[Source], log: LogWriter) -> None:
        self.count = 0
        self._states, self._log = [source.states for source in sources], log
        self._names = [sensor.column or name for name, sensor in config.sensors.items()]
        self._names += [config.faults[f].label_column or f for f in config.signalled_faults]
        self._newest = -inf

    def add(self, readings: Readings) -> None:
        if not len(readings.times):
            return
        # A sample without a stamp goes with the newest stamp so far, as in the daemon.
        newest = np.fmax.accumulate(np.append(self._newest, readings.times))[1:]
        self._newest = newest[-1]
        stand_in = np.where(newest > -inf, newest, np.nan_to_num(self._newest, neginf=time.time()))
        channels = readings.channels.tolist()
        values = [
            "NaN" if v != v else self._states[c][int(v)] if self._states[c] else repr(v)
            for c, v in zip(channels, readings.values.tolist(), strict=True)
        ]
        times = np.where(np.isnan(readings.times), stand_in, readings.times)
        self._log.write([times, [self._names[channel] for channel in channels], values])
        self.count += len(times)


def _warn_of_losses(client: MqttClient, rejected: Counter[str]) -> None:
    health = client.health
    if rejected:
        tally = ", ".join(f"{count} {cause}" for cause, count in rejected.most_common())
        warn(f"unreadable: {tally}", stacklevel=1)
    if health.dropped_readings:
        warn(f"{health.dropped_readings} messages came too fast to record", stacklevel=1)
    if health.connects > 1 or not health.connected:
        warn("the connection to the broker was lost, so the log has a gap", stacklevel=1)
