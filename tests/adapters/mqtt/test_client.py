import asyncio
import statistics
import time

import pytest
from structlog.testing import capture_logs

from benchwatch_adapters.mqtt import client as client_module
from benchwatch_adapters.mqtt import inbox
from benchwatch_adapters.mqtt.client import MqttClient, PublishError, Will
from benchwatch_adapters.mqtt.embedded import embedded_broker
from benchwatch_adapters.mqtt.messages import INTERRUPTION, MAX_PAYLOAD, OVERSIZED
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.mqtt.wire import Pace
from benchwatch_bn.errors import InputError
from tests.support.amqtt import Amqtt
from tests.support.firehose import Firehose, packet
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.waiting import in_loop, until

WILL = Will("status", b"offline")
both_protocols = pytest.mark.parametrize("protocol", ["5", "3.1.1"])


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture(params=["Mosquitto 5", "Mosquitto 3.1.1", "amqtt"])
def any_broker(request, tmp_path):
    """With the protocol to speak to it."""
    with Amqtt() if request.param == "amqtt" else Mosquitto(tmp_path) as running:
        running.protocol = "5" if request.param.endswith("5") else "3.1.1"
        yield running


def on(broker):
    return daemon(broker.url, protocol=broker.protocol)


def daemon(url, **settings):
    settings = BrokerSettings(url=url, **settings)
    return MqttClient(settings, "cell", readings=["in/#"], commands=["do/+"], will=WILL)


async def take(client, count):
    messages = []
    while len(messages) < count:
        messages += [m for m in await client.readings() if m.topic != INTERRUPTION]
    return messages


def retained(broker, topic):
    with Subscriber(broker.port, topic) as late:
        return late.wait_for(lambda message: message.retain).payload


@in_loop
async def test_messages_go_both_ways(any_broker):
    any_broker.publish("in/old", b"0", retain=True)
    async with on(any_broker) as client:
        await client.connected()
        await client.publish("in/é", b"1" * 300)
        old, new = await take(client, 2)
    assert client.health.protocol == any_broker.protocol
    assert (old.topic, old.payload, old.retained) == ("in/old", b"0", True)
    assert (new.topic, new.payload, new.retained) == ("in/é", b"1" * 300, False)


@in_loop
async def test_falls_back_to_311_on_the_embedded_broker():
    async with embedded_broker() as url, daemon(url) as client:
        await client.require_connection()
        await client.publish("in/a", b"1")
        assert (await take(client, 1))[0].payload == b"1"
        assert client.health.protocol == "3.1.1"


@pytest.mark.parametrize("answer", [b"", b"\x20\x02\x00\x01"], ids=["bare close", "refusal"])
@in_loop
async def test_falls_back_however_5_is_turned_down(answer):
    async def old_broker(reader, writer):
        connect = await reader.read(1000)
        writer.write(answer if connect[8] == 5 else b"\x20\x02\x00\x00")
        if connect[8] != 5:
            await reader.read(1)
        writer.close()

    async with await asyncio.start_server(old_broker, "127.0.0.1", 0) as server:
        url = f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with MqttClient(BrokerSettings(url=url)) as client:
            await client.require_connection()
            assert client.health.protocol == "3.1.1"


@in_loop
async def test_a_refused_subscription_is_named():
    async def strict_broker(reader, writer):
        await reader.read(1000)
        writer.write(b"\x20\x02\x00\x00")
        subscribe = await reader.read(1000)
        writer.write(b"\x90\x04" + subscribe[2:4] + b"\x00\x80")
        await reader.read(1)
        writer.close()

    async with await asyncio.start_server(strict_broker, "127.0.0.1", 0) as server:
        url = f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        settings = BrokerSettings(url=url, protocol="3.1.1")
        async with MqttClient(settings, readings=["open", "secret"]) as client:
            await client.connected()
            assert client.health.refused_topics == {"secret"}
            assert "secret" in client.health.problem


@in_loop
async def test_waits_for_an_absent_broker_and_resumes_after_restarts(broker):
    broker.stop()
    async with daemon(broker.url) as client:
        with pytest.raises(InputError, match="Connection refused"):
            await client.require_connection()
        with pytest.raises(PublishError) as offline:
            await client.publish("events", b"")
        assert not offline.value.refused
        for number in range(1, 5):
            for stale in range(100):
                client.retain("status", b"%d" % stale)
            client.retain("status", b"up %d" % number)
            broker.restart()
            await until(lambda n=number: client.health.connects == n)
            await client.publish("after/status", b"")
            assert retained(broker, "status") == b"up %d" % number
            broker.publish("in/a", b"%d" % number)
            assert (await take(client, 1))[0].payload == b"%d" % number


@in_loop
async def test_a_hung_broker_is_noticed_and_builds_no_backlog(broker):
    async with daemon(broker.url, keepalive=1) as client:
        await client.connected()
        with Subscriber(broker.port, "state") as watcher:
            broker.hang()
            for number in range(1000):
                client.retain("state", b"%d" % number)
            with pytest.raises(PublishError):
                await client.publish("events", b"")
            await until(lambda: "has not answered" in (client.health.problem or ""))
            broker.resume()
            await asyncio.to_thread(watcher.wait_for, lambda m: m.payload == b"999")
            assert set(watcher.payloads("state")) <= {b"0", b"999"}
        assert client.health.protocol == "5"


@in_loop
async def test_a_clean_stop_publishes_the_will_itself(broker):
    async with daemon(broker.url) as client:
        client.retain("status", b"up")
        await client.connected()
    assert retained(broker, "status") == b"offline"
    assert "Client cell disconnected" in broker.log.read_text()


@in_loop
async def test_a_late_will_is_corrected(any_broker):
    async with on(any_broker) as client:
        client.retain("status", b"up")
        await client.connected()
        await client.publish("after/status", b"")
        any_broker.publish(*WILL, retain=True)
        await until(lambda: retained(any_broker, "status") == b"up")


@both_protocols
@in_loop
async def test_commands_wait_in_the_session_until_acknowledged(broker, protocol):
    async with daemon(broker.url, protocol=protocol) as client:
        await client.connected()
    broker.publish("do/a", b"first")
    for acknowledge in (False, True):
        async with daemon(broker.url, protocol=protocol) as client:
            await client.connected()
            message, ack = await client.command()
            assert message.payload == b"first"
            if acknowledge:
                ack()
    broker.publish("do/a", b"second")
    async with daemon(broker.url, protocol=protocol) as client:
        assert (await client.command())[0].payload == b"second"


@in_loop
async def test_takeover_fires_the_will_and_is_named(broker):
    with capture_logs() as logs, Subscriber(broker.port, "status") as watcher:
        async with daemon(broker.url), daemon(broker.url, session_expiry=0):
            await until(lambda: any("same client_id" in e.get("problem", "") for e in logs))
            assert b"offline" in watcher.payloads("status")


@in_loop
async def test_a_flood_drops_the_oldest_readings_and_no_command(broker, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_MESSAGES", 1000)
    monkeypatch.setattr(inbox, "BATCH_MESSAGES", 100)
    async with daemon(broker.url) as client:
        await client.connected()
        with Subscriber(broker.port) as sensor:
            for number in range(3000):
                sensor.client.publish("in/a", b"%d" % number)
            sensor.publish("do/ack", b"now")
        assert (await client.command())[0].payload == b"now"
        assert 0 < client.waiting <= 1000
        assert client.health.dropped_readings + client.waiting == client.health.received == 3000
        mark, *first = client.take_readings()
        assert (mark.topic, len(first) <= 100) == (INTERRUPTION, True)
        assert (await take(client, client.waiting))[-1].payload == b"2999"


@in_loop
async def test_surplus_commands_are_counted(broker, monkeypatch):
    monkeypatch.setattr(client_module, "MAX_COMMANDS", 3)
    async with daemon(broker.url) as client:
        await client.connected()
        for _ in range(5):
            await client.publish("do/a", b"")
        await until(lambda: client.health.dropped_commands == 2)


@in_loop
async def test_qos_1_readings_are_acknowledged_at_once(any_broker):
    settings = BrokerSettings(url=any_broker.url, protocol=any_broker.protocol)
    async with MqttClient(settings, readings=["in"], readings_qos=1) as client:
        await client.connected()
        sent = [b"%d" % number for number in range(300)]
        await asyncio.gather(*(client.publish("in", payload) for payload in sent))
        await until(lambda: client.waiting == 300)
        assert [message.payload for message in client.take_readings()] == sent


@in_loop
async def test_an_oversized_message_is_skipped_without_losing_the_next(any_broker):
    async with on(any_broker) as client:
        await client.connected()
        for payload in (b"x" * 5 * MAX_PAYLOAD, b"x" * MAX_PAYLOAD, b"1"):
            await client.publish("in/a", payload)
        huge, largest, small = await take(client, 3)
    assert huge.payload is OVERSIZED
    assert (len(largest.payload), small.payload) == (MAX_PAYLOAD, b"1")


@in_loop
async def test_resubscribing_changes_the_topics(any_broker):
    async with on(any_broker) as client:
        await client.connected()
        client.resubscribe(["new"])
        await client.publish("in/a", b"")
        await client.publish("new", b"")
        assert [message.topic for message in await take(client, 1)] == ["new"]


@in_loop
async def test_a_dead_network_thread_stops_its_owner(broker, monkeypatch):
    async def run():
        async with daemon(broker.url) as client:
            await client.connected()
            monkeypatch.setattr(inbox.Inbox, "put", lambda *_: 1 / 0)
            broker.publish("in/a", b"1")
            await asyncio.Event().wait()

    with pytest.raises(RuntimeError, match="thread died"):
        await run()


@in_loop
async def test_a_retained_command_is_flagged_even_when_live(broker):
    async with daemon(broker.url) as client:
        await client.connected()
        broker.publish("do/ack", b"{}", retain=True)
        assert (await client.command())[0].retained


@in_loop
async def test_obsolete_retained_topics_are_cleared(any_broker):
    for name in ("kept", "gone"):
        any_broker.publish(f"alarms/{name}", b"old", retain=True)
    with Subscriber(any_broker.port, "alarms/+") as watcher:
        async with MqttClient(
            BrokerSettings(url=any_broker.url, protocol=any_broker.protocol), owned="alarms/+"
        ) as client:
            client.retain("alarms/kept", b"new")
            await until(lambda: b"" in watcher.payloads("alarms/gone"))
    assert retained(any_broker, "alarms/+") == b"new"


@pytest.mark.parametrize("count", [500, 20_000])
@in_loop
async def test_each_state_at_qos_0_is_sent_up_to_a_bound(broker, count):
    async with daemon(broker.url) as client:
        await client.connected()
        for number in range(count):
            client.retain("in/state", b"%d" % number + b" " * 5000, qos=0)
        heard = []
        while count - 1 not in heard:
            heard += [int(message.payload) for message in await client.readings()]
    assert heard[:500] == list(range(500))
    assert len(heard) < 2000


@in_loop
async def test_a_steady_stream_is_read_at_its_pace_and_a_lone_burst_at_once(broker):
    async def send(count, pause):
        for _ in range(count):
            hose.send(packet("in", b"%r" % time.time()))
            await asyncio.sleep(pause)
        return [(m.time, float(m.payload)) for m in await take(client, count)]

    pace = Pace(0.2, lead=0.05)
    async with MqttClient(BrokerSettings(url=broker.url), readings=["in"], pace=pace) as client:
        await client.connected()
        with Firehose(broker.port) as hose:
            assert max(read - sent for read, sent in await send(20, 0.001)) < 0.15
            reads = sorted({read for read, _ in (await send(250, 0.01))[-100:]})
    assert len(reads) < 30
    assert statistics.median((read + pace.lead) % pace.period for read in reads) < 0.05
