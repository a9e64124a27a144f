"""Receiving and decoding, in messages per CPU-second through Mosquitto, against bare clients."""

import asyncio
import json
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

import aiomqtt
import paho.mqtt.client as paho

from benchwatch_adapters.mqtt.client import Message, MqttClient
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.mqtt.wire import Pace
from benchwatch_adapters.payloads.decoder import Decoder
from benchwatch_adapters.payloads.source import Source
from tests.benchmarks.common import cpu_seconds, header, row
from tests.support.firehose import Firehose, packet
from tests.support.mosquitto import Mosquitto
from tests.support.payloads import EXAMPLES, NOW, SPARKPLUG

SENSORS, STEP = 50, 0.1
TOPICS = [f"cell/sensor{number}" for number in range(SENSORS)]


def send(port, count, rate):
    packets = (
        packet(TOPICS[n % SENSORS], b'{"value": %.3f, "time": %.3f}' % (n / 7, NOW + n / 500))
        for n in range(count)
    )
    with Firehose(port) as sender:
        sender.pace(packets if rate else [b"".join(packets)], 1 / rate if rate else 0)
        sender.settle()


async def ours(port, count, begin, clock="arrival"):
    decoder = Decoder([Source(topic=topic, field="value") for topic in TOPICS], clock)
    settings = BrokerSettings(url=f"mqtt://127.0.0.1:{port}")
    pace = Pace(STEP / 4) if clock == "arrival" else None
    async with MqttClient(settings, readings=decoder.topics, pace=pace) as client:
        await client.connected()
        begin()
        while count:
            if clock == "arrival" and not client.waiting:
                await asyncio.sleep(STEP / 2)  # nothing is needed before the step ends
            count -= len(decoder.decode(await client.readings())[0].values)


async def ours_by_data(port, count, begin):
    await ours(port, count, begin, "data")


async def bare_aiomqtt(port, count, begin):
    async with aiomqtt.Client("127.0.0.1", port) as client:
        await client.subscribe("cell/#")
        begin()
        async for message in client.messages:
            json.loads(message.payload)
            if not (count := count - 1):
                return


async def bare_paho(port, count, begin):
    def on_message(_client, _data, message):
        nonlocal count
        json.loads(message.payload)
        if not (count := count - 1):
            client.disconnect()

    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_message, client.on_subscribe = on_message, lambda *_: begin()
    client.connect("127.0.0.1", port)
    client.subscribe("cell/#")
    client.loop_forever()


def per_cpu_second(subscriber, port, count, rate):
    sender, began = multiprocessing.Process(target=send, args=(port, count, rate)), []

    def begin():
        sender.start()
        began.append(time.process_time())

    asyncio.run(subscriber(port, count, begin))
    spent = time.process_time() - began[0]
    sender.join()
    return count / spent


def decoding_time(keys, topic, payload, count=20_000):
    decoder = Decoder([Source(topic=topic, **keys)], "data")
    messages = [Message(topic, payload, False, NOW)] * count
    return f"{cpu_seconds(lambda: decoder.decode(messages)) / count * 1e6:.1f}"


def main():
    header("Sent a second", "Arrival clock", "Data clock", "Bare aiomqtt", "Bare paho", "× aiomqtt")
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        for rate, count in ((500, 1500), (5000, 15_000), (0, 60_000)):
            subscribers = ours, ours_by_data, bare_aiomqtt, bare_paho
            runs = [
                [per_cpu_second(s, broker.port, count, rate) for s in subscribers] for _ in "123"
            ]
            rates = list(map(statistics.median, zip(*runs, strict=True)))
            ratios = ", ".join(f"{each / rates[2]:.1f}" for each in rates[:2])
            row(rate or "flat out", *(f"{each:,.0f}" for each in rates), ratios)
    times = {
        kind: decoding_time(keys, "t", payload.encode())
        for kind, (keys, payload, _) in EXAMPLES.items()
    }
    birth = {"format": "sparkplug", "field": "d"}, "spBv1.0/g/DBIRTH/n/d", SPARKPLUG["DBIRTH"]
    header("Payload", *times, "sparkplug, 12 metrics")
    row("µs to decode", *times.values(), decoding_time(*birth))


if __name__ == "__main__":
    main()
