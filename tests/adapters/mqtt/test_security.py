import subprocess

import msgspec
import pytest
from structlog.testing import capture_logs

from benchwatch_adapters.mqtt.client import MqttClient
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_bn.errors import InputError
from tests.support.certificates import make_certificates
from tests.support.mosquitto import Mosquitto
from tests.support.needs import program
from tests.support.waiting import in_loop, until

TRUSTED = {"ca_file": "ca.crt", "cert_file": "client.crt", "key_file": "client.key"}


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    make_certificates(folder)
    files = f"cafile {folder}/ca.crt\ncertfile {folder}/broker.crt\nkeyfile {folder}/broker.key"
    with Mosquitto(folder, f"{files}\nrequire_certificate true") as broker:
        yield lambda start="mqtts://127.0.0.1", **keys: BrokerSettings(
            url=f"{start}:{broker.port}", **keys
        ).beside(folder)


@in_loop
async def test_a_retained_burst_over_tls_arrives_whole(tls):
    async with MqttClient(tls(**TRUSTED)) as sender:
        await sender.require_connection()
        for number in range(500):
            sender.retain(f"burst/{number}", b"x" * number * 50 + b"!")
    async with MqttClient(tls(**TRUSTED, keepalive=600), readings=["burst/#"]) as client:
        await until(lambda: client.waiting == 500)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"ca_file": "stranger.crt"}, "not trusted"),
        ({"ca_file": None}, "not trusted"),
        ({"start": "mqtts://localhost"}, "not trusted: Hostname mismatch"),
        ({"cert_file": None, "key_file": None}, "certificate required|client certificate"),
        (dict.fromkeys(TRUSTED) | {"start": "mqtt://127.0.0.1"}, "mqtts://"),
    ],
)
@in_loop
async def test_a_failed_handshake_names_its_cause(tls, keys, cause):
    async with MqttClient(tls(**TRUSTED | keys)) as client:
        with pytest.raises(InputError, match=cause):
            await client.require_connection()


@pytest.mark.parametrize("key", TRUSTED)
def test_a_missing_file_is_a_config_error(tls, key):
    with pytest.raises(InputError, match=f"{key} .*absent"):
        MqttClient(tls(**TRUSTED | {key: "absent"}))


@in_loop
async def test_a_password_comes_from_a_credential_and_is_never_logged(tmp_path, monkeypatch):
    passwords, credential = tmp_path / "passwords", tmp_path / "mqtt-password"
    passwords.write_text("cell:right secret\n")
    subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True)  # noqa: ASYNC221
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    credential.write_text("wrong secret")
    with Mosquitto(tmp_path, f"password_file {passwords}", anonymous=False) as broker:
        settings = BrokerSettings(url=broker.url, username="cell", password_file="mqtt-password")
        with capture_logs() as logs:
            async with MqttClient(settings.beside(tmp_path / "elsewhere"), "cell") as client:
                with pytest.raises(InputError, match="Not authorized"):
                    await client.require_connection()
                credential.write_bytes(b"\xef\xbb\xbfright secret\r\n")
                await client.connected()
    assert [entry["event"] for entry in logs][:1] == ["broker_problem"]
    assert "secret" not in repr(logs)


@pytest.mark.parametrize(
    "keys",
    [
        {"url": "mqtt://cell:secret@localhost"},
        {"url": "mqtt://localhost?password=secret"},
        {"url": "mqtt://cell:secret"},
        {"username": "cell", "password_file": "secret"},
        {"password": "secret"},
        {"url": "mqtt://localhost", "ca_file": "ca.crt"},
    ],
)
def test_a_bad_setting_is_refused_without_echoing_a_password(keys):
    with pytest.raises((InputError, msgspec.ValidationError)) as refusal:
        msgspec.convert(keys, BrokerSettings).read_password()
    assert "secret" not in str(refusal.value)
