"""publish, record, check and init --from-broker, through a real Mosquitto."""

import asyncio
import json
import resource
import subprocess
import sys
import threading

import numpy as np
import pytest

from benchwatch.broker.publishing import publish_log
from benchwatch.broker.recording import record_log
from benchwatch.config import load_config, parse_config
from benchwatch.logs import read_bench_log
from benchwatch_adapters.mqtt.embedded import free_port
from benchwatch_bn.errors import InputError
from tests.support.commands import invoke
from tests.support.daemon import eventually
from tests.support.logs import saved
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.payloads import T
from tests.support.waiting import in_loop

CONFIG = """
bench = "rig"
clock = "data"
broker.url = "{url}"
sensors.p = {{ topic = "rig/oil", field = "oil.p", scale = 0.1, offset = -3, sentinels = [-9999] }}
sensors.valve = {{ topic = "rig/oil", field = "valve", states = ["shut", "open"] }}
faults.leak = {{ label_topic = "rig/leak" }}
[sensors.level]
topic = "spBv1.0/g/NDATA/n"
format = "sparkplug"
field = "Level"
states = ["low", "high"]
thresholds = [0]
"""


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        (tmp_path / "rig.toml").write_text(CONFIG.format(url=running.url))
        yield running


@pytest.fixture
def config(broker, tmp_path):
    return load_config(tmp_path / "rig.toml")


@pytest.fixture
def log(tmp_path):
    noise = np.random.default_rng(0).normal(size=700).tolist()
    rows = [
        f"{T + at + 9000 * (at > 1)},{x if at % 50 else -9999},{at % 2},{x if at % 7 else ''}\n"
        for at, x in enumerate(noise)
    ]
    (tmp_path / "log.csv").write_text("time,p,valve,level\n" + "".join(rows))
    return tmp_path / "log.csv"


@pytest.fixture
def traffic(broker):
    stop = threading.Event()

    def send():
        with Subscriber(broker.port) as sensor:
            while not stop.wait(0.05):
                sensor.publish("rig/oil", '{"oil": {"p": 72}, "valv": true}')

    (thread := threading.Thread(target=send)).start()
    yield
    stop.set()
    thread.join()


def samples(config, path):
    readings = np.hstack([block.readings for block in read_bench_log(config, path)])
    return readings[:, np.lexsort(readings[1::-1])]


@in_loop
async def test_a_log_published_and_recorded_is_the_same_log(broker, config, log, tmp_path):
    stop, listening, copy = asyncio.Event(), asyncio.Event(), tmp_path / "copy.csv.gz"
    recording = asyncio.create_task(record_log(config, copy, 50, stop, lambda _: listening.set()))
    await listening.wait()
    broker.publish("rig/leak", json.dumps({"value": "present", "time": T + 1}))
    assert await publish_log(config, log, speed=0) == 1300
    await asyncio.sleep(1)
    stop.set()
    assert await recording == 2001
    np.testing.assert_array_equal(samples(config, copy), samples(config, log))
    labels = [label for block in read_bench_log(config, copy) for label in block.labels]
    assert (labels[0].start, labels[0].states) == (T + 1, {"leak": "present"})


@in_loop
async def test_publishing_keeps_the_logs_pace_but_cuts_long_gaps(config, log, monkeypatch):
    loop, due, sleep = asyncio.get_running_loop(), [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda s: due.append(loop.time() + s) or sleep(0))
    await publish_log(config, log, speed=0.01)
    assert np.diff(due[:3]) == pytest.approx([3200, 100], rel=0.05)


@in_loop
async def test_a_lost_broker_fails_the_publisher(broker, config, log):
    with pytest.raises(ConnectionError, match="stopped after"):
        await publish_log(config, log, 0, lambda fraction: fraction > 0.95 and broker.stop())


def test_record_neither_overwrites_nor_leaves_an_empty_log(broker, log, tmp_path):
    assert "exists" in str(invoke("record", tmp_path / "rig.toml", "-o", log).exception)
    silent = invoke(
        "record", tmp_path / "rig.toml", "-o", tmp_path / "new.csv", "--duration", "0.1s"
    )
    assert "no reading arrived" in str(silent.exception)
    assert not list(tmp_path.glob("*new.csv"))


def test_record_never_overwrites_the_config(broker, tmp_path):
    path = tmp_path / "rig.toml"
    assert "the config itself" in str(invoke("record", path, "-o", path, "--force").exception)


def test_a_forced_recording_of_nothing_leaves_the_old_log(broker, log, tmp_path):
    old = log.read_bytes()
    result = invoke("record", tmp_path / "rig.toml", "-o", log, "--force", "--duration", "0.1s")
    assert "no reading arrived" in str(result.exception)
    assert log.read_bytes() == old


@pytest.mark.filterwarnings("ignore:.*has no column for")
@pytest.mark.filterwarnings("error:.*cut short")
@pytest.mark.parametrize("name", ["kept.csv", "kept.csv.gz"])
@pytest.mark.parametrize("mishap", ["killed", "full"])
def test_what_was_recorded_survives(config, traffic, tmp_path, name, mishap):
    out = tmp_path / name
    command = [sys.executable, "-m", "benchwatch", "record", tmp_path / "rig.toml", "-o", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        try:
            eventually(lambda: out.exists() and out.stat().st_size > 200)
            if mishap == "full":  # as on a full disk, a write is cut short and the next one fails
                limit = out.stat().st_size + 500
                resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (limit, limit))
                said = recorder.communicate(timeout=60)[1]
        finally:
            recorder.kill()
    values = samples(config, out)[2]
    assert values.tolist() == pytest.approx([4.2] * max(len(values), 2))
    if mishap == "full":
        assert recorder.returncode == 1
        assert said.endswith(f"File too large; the {len(values)} readings before are kept\n")


@in_loop
async def test_a_log_in_the_gateway_s_unit_is_published_unscaled(broker, tmp_path):
    sensor = 'sensors.p = { topic = "p", unit = "bar", scale = 0.01 }'
    config = parse_config(f'bench = "b"\nbroker.url = "{broker.url}"\n{sensor}')
    with Subscriber(broker.port, "p") as heard:
        await publish_log(config, saved(tmp_path, f"time,p (kPa)\n{T},420\n"), speed=1)
        assert json.loads(heard.wait_for(bool).payload)["value"] == 420


@pytest.mark.parametrize(
    "line",
    [
        "publish rig.toml log.csv",
        "init --from-broker {url}",
        "record rig.toml -o new.csv",
        "check rig.toml --live",
    ],
)
def test_an_absent_broker_is_named_and_nothing_is_written(log, tmp_path, monkeypatch, line):
    url = f"mqtt://127.0.0.1:{free_port()}"
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, CONFIG.format(url=url), "rig.toml")
    with pytest.raises(InputError, match=f"cannot connect to {url}: Connection refused"):
        invoke(*line.format(url=url).split(), catch_exceptions=False)
    assert {path.name for path in tmp_path.iterdir()} == {"rig.toml", "log.csv"}


def test_check_live(traffic, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHWATCH_CLOCK", "arrival")
    result = invoke("check", tmp_path / "rig.toml", "--live", "--listen", "0.7s")
    lines = {line.split()[0]: line for line in result.stdout.splitlines()}
    assert result.exit_code == 1
    assert lines["p"].split()[1::3] == ["ok", "4.2"]
    assert "did you mean 'valv'" in lines["valve"]
    assert "silent" in lines["level"]


def test_check_tries_a_payload(broker, tmp_path):
    payload = json.dumps({"time": T, "oil": {"p": 72}, "valve": 1})
    result = invoke("check", tmp_path / "rig.toml", "--topic", "rig/oil", "--payload", payload)
    assert result.exit_code == 0
    assert [line.split()[-1] for line in result.stdout.splitlines()[2:]] == ["4.2", "open"]


def test_a_discovered_config_passes_the_live_check_unedited(broker, traffic, tmp_path):
    found = tmp_path / "found.toml"
    result = invoke("init", "--from-broker", broker.url, "--listen", "0.7s", "-o", found)
    assert "oil.p" in result.stdout
    assert list(load_config(found).sensors) == ["oil_p", "valv"]
    assert invoke("check", found, "--live", "--listen", "0.7s").exit_code == 0
