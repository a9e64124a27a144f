"""Brokers that deny topics, or have limits."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from benchwatch_adapters.mqtt import delivery
from benchwatch_adapters.mqtt.client import MqttClient, PublishError
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.payloads.source import Source
from benchwatch_bn.errors import InputError
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.waiting import in_loop, until

both_protocols = pytest.mark.parametrize("protocol", ["5", "3.1.1"])


def client_of(broker, protocol, **options):
    settings = BrokerSettings(url=broker.url, protocol=protocol, keepalive=1)
    return MqttClient(settings, "cell", outputs=["out/+"], **options)


@both_protocols
@pytest.mark.parametrize("qos", [0, 1])
@in_loop
async def test_a_denied_state_is_a_problem_while_it_lasts(tmp_path, monkeypatch, protocol, qos):
    monkeypatch.setattr(delivery, "ECHO_WAIT", 0.5)
    acl = tmp_path / "acl"
    acl.write_text("topic readwrite #\n")
    with Mosquitto(tmp_path, f"acl_file {acl}") as broker, Subscriber(broker.port, "#") as seen:
        async with client_of(broker, protocol) as client:
            client.retain("out/state", b"allowed", qos)
            await until(lambda: seen.payloads("out/state"))
            acl.write_text("topic read #\n")
            broker.reload()
            await until(lambda: client.retain("out/state", b"denied", qos) or client.health.problem)
            assert "out/state" in client.health.problem
            client.retain("out/state", b"latest", qos)
            with pytest.raises(PublishError, match="out/event") as denied:
                await client.publish("out/event", b"1")
            assert denied.value.refused
            acl.write_text("topic readwrite #\n")
            broker.reload()
            await until(lambda: seen.payloads("out/state")[-1] == b"latest")
            await client.publish("out/event", b"1")
            await until(lambda: client.health.problem is None)
            assert client.health.connects == 1


@both_protocols
@in_loop
async def test_a_message_over_the_size_limit_is_shortened_or_refused(tmp_path, protocol):
    def shorten(payload, room):
        return payload if payload.startswith(b"!") else payload[:room]

    with Mosquitto(tmp_path, "max_packet_size 1000") as broker:
        async with client_of(broker, protocol, shorten=shorten) as client:
            client.retain("out/state", b"x" * 1500)
            await until(lambda: "out/state was shortened" in (client.health.problem or ""))
            with pytest.raises(PublishError, match="not sent") as refusal:
                await client.publish("out/event", b"!" * 1500)
            assert refusal.value.too_large
            await client.publish("out/event", b"small")
            with Subscriber(broker.port, "out/state") as late:
                assert 500 < len(late.wait_for(bool).payload) < 1000
            assert client.health.connects == (1 if protocol == "5" else 4)


@asynccontextmanager
async def strict_broker(seen):
    """MQTT 5 with a Receive Maximum of 10. It answers publishes only when no more are coming."""

    async def serve(reader, writer):
        held = []
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                try:
                    kind = (await asyncio.wait_for(reader.readexactly(1), 0.05))[0]
                except TimeoutError:
                    writer.writelines(b"\x40\x02" + packet_id for packet_id in held)
                    held.clear()
                    continue
                body = await reader.readexactly((await reader.readexactly(1))[0])
                if kind == 0x10:
                    writer.write(b"\x20\x06\x00\x00\x03\x21\x00\x0a")
                elif kind == 0x82:
                    seen["filters"].append(count := body.count(b"in/"))
                    writer.write(bytes([0x90, 3 + count]) + body[:2] + bytes(1 + count))
                elif kind & 0xF6 == 0x32:
                    held.append(body[2 + body[1] :][:2])
                    seen["in flight"].append(len(held))
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield BrokerSettings(url=f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}")


@in_loop
async def test_the_receive_maximum_and_eight_filters_a_packet_are_kept_to():
    seen, topics = {"filters": [], "in flight": []}, [f"in/{n}" for n in range(20)]
    async with strict_broker(seen) as settings, MqttClient(settings, readings=topics) as client:
        for number in range(15):
            client.retain(f"state/{number}", b"1")
        await client.connected()
        await asyncio.gather(*(client.publish("event", b"1") for _ in range(30)))
    assert (max(seen["in flight"]), len(seen["in flight"])) == (10, 45)
    assert seen["filters"] == [8, 8, 4]


@pytest.mark.parametrize("topic", ["$share/g/rig/p", "$queue/rig/p"])
def test_a_shared_subscription_is_refused(topic):
    with pytest.raises(InputError, match=r"shared subscription.*use 'rig/p'"):
        Source(topic=topic)
