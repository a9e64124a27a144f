"""The shipped config and ACL, on a real Mosquitto, with only their paths and ports changed."""

import subprocess
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from benchwatch_adapters.mqtt.client import MqttClient, PublishError
from benchwatch_adapters.mqtt.embedded import free_port
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_bn.errors import InputError
from tests.support.certificates import make_certificates
from tests.support.mosquitto import Mosquitto
from tests.support.needs import program
from tests.support.waiting import in_loop, until

SHIPPED = Path(__file__).parents[2] / "deploy" / "mosquitto"
READING = "cell3/fuel/pressure"
COMMAND, REPLY, STATUS, ALARM, *OTHERS = (
    f"benchwatch/cell-3/{name}"
    for name in ("commands/ack", "replies", "status", "alarms/leak", "diagnosis", "events", "model")
)
RESULTS = {STATUS, ALARM, *OTHERS}
WRITES = {
    "sensor": {READING},
    "operator": {COMMAND},
    "daemon": {REPLY, *RESULTS},
    "consumer": set(),
}
READS = {
    "sensor": set(),
    "operator": {COMMAND, REPLY, *RESULTS},
    "daemon": {READING, COMMAND, REPLY, *RESULTS},
    "consumer": RESULTS,
}


@pytest.fixture
def settings(tmp_path):
    make_certificates(tmp_path)
    passwords, port = tmp_path / "benchwatch.passwords", free_port()
    passwords.write_text("".join(f"cell-3-{role}:{role}-word\n" for role in READS))
    subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True)
    config = (SHIPPED / "benchwatch.conf").read_text()
    for old, new in {
        "/etc/mosquitto/benchwatch.acl": SHIPPED / "benchwatch.acl",
        "/etc/mosquitto/certs": tmp_path,
        "/etc/mosquitto": tmp_path,
        "listener 1883": f"listener {free_port()}",
        "listener 8883": f"listener {port} 127.0.0.1",
    }.items():
        assert old in config
        config = config.replace(old, str(new))

    def of(role=None):
        (tmp_path / str(role)).write_text(f"{role}-word\n")
        login = {"username": f"cell-3-{role}", "password_file": role} if role else {}
        url = f"mqtts://127.0.0.1:{port}"
        return BrokerSettings(url=url, ca_file="ca.crt", **login).beside(tmp_path)

    with Mosquitto(tmp_path, config, anonymous=None):
        yield of


@in_loop
async def test_each_role_writes_and_reads_only_its_own_topics(settings):
    async with AsyncExitStack() as stack:
        clients, written = {}, {role: set() for role in READS}
        for role in READS:
            clients[role] = await stack.enter_async_context(
                MqttClient(settings(role), readings=["#"])
            )
            await clients[role].require_connection()
        for role, client in clients.items():
            for topic in (READING, COMMAND, REPLY, *RESULTS, "benchwatch/cell-4/commands/ack"):
                try:
                    await client.publish(topic, b"{}")
                    written[role].add(topic)
                except PublishError as error:
                    assert error.refused  # noqa: PT017
        assert written == WRITES
        for role, client in clients.items():
            await until(lambda c=client, r=role: c.waiting >= len(READS[r]))
            assert {message.topic for message in client.take_readings()} == READS[role]


@in_loop
async def test_nobody_connects_without_a_password(settings):
    async with MqttClient(settings()) as client:
        with pytest.raises(InputError, match="Not authorized"):
            await client.require_connection()
