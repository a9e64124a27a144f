"""Listening to a broker for a while."""

import asyncio
from collections.abc import AsyncIterator, Callable

from benchwatch_adapters.mqtt.client import Message, MqttClient
from benchwatch_adapters.mqtt.messages import INTERRUPTION
from benchwatch_bn.errors import InputError

Progress = Callable[[float], None]  # is told the share done

_POLL = 0.1  # seconds
_MAX_MESSAGES, _MAX_BYTES = 200_000, 16 << 20


async def batches(
    client: MqttClient, seconds: float, report: Progress
) -> AsyncIterator[list[Message]]:
    """What arrives within `seconds`, in batches that may be empty."""
    if not seconds > 0:
        raise InputError("the time to listen must be more than 0")
    await client.require_connection()
    clock = asyncio.get_running_loop().time
    start, elapsed = clock(), 0.0
    while elapsed < seconds:
        await asyncio.sleep(0 if client.waiting else min(_POLL, seconds - elapsed))
        elapsed = clock() - start
        report(min(elapsed / seconds, 1))
        yield client.take_readings()


async def collect(
    client: MqttClient,
    seconds: float,
    report: Progress,
    watch: Callable[[list[Message]], None] = lambda _: None,
) -> list[Message]:
    """What arrives within `seconds`, or until there is plenty."""
    heard, size = list[Message](), 0
    async for batch in batches(client, seconds, report):
        watch(batch)
        heard += [message for message in batch if message.topic != INTERRUPTION]
        size += sum(len(message.payload) for message in batch)
        if len(heard) > _MAX_MESSAGES or size > _MAX_BYTES:
            break
    return heard
