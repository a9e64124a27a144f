"""publish, record, check and init --from-broker, through a real Mosquitto."""

import asyncio
import json
import threading

import numpy as np
import pytest
from typer.testing import CliRunner

from benchwatch.cli import build_app
from benchwatch.config import load_config
from benchwatch.logfiles import read_bench_log
from benchwatch.traffic.publishing import publish_log
from benchwatch.traffic.recording import record_log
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


def run(*arguments):
    words = list(map(str, arguments))
    return CliRunner().invoke(build_app(words), words)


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
    assert "exists" in str(run("record", tmp_path / "rig.toml", "-o", log).exception)
    silent = run("record", tmp_path / "rig.toml", "-o", tmp_path / "new.csv", "--duration", "0.1s")
    assert "no reading arrived" in str(silent.exception)
    assert not list(tmp_path.glob("*new.csv"))


def test_check_live(traffic, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHWATCH_CLOCK", "arrival")
    result = run("check", tmp_path / "rig.toml", "--live", "--listen", "0.7s")
    lines = {line.split()[0]: line for line in result.stdout.splitlines()}
    assert result.exit_code == 1
    assert lines["p"].split()[1::3] == ["ok", "4.2"]
    assert "did you mean 'valv'" in lines["valve"]
    assert "silent" in lines["level"]


def test_check_tries_a_payload(broker, tmp_path):
    payload = json.dumps({"time": T, "oil": {"p": 72}, "valve": 1})
    result = run("check", tmp_path / "rig.toml", "--topic", "rig/oil", "--payload", payload)
    assert result.exit_code == 0
    assert [line.split()[-1] for line in result.stdout.splitlines()[2:]] == ["4.2", "open"]


def test_a_discovered_config_passes_the_live_check_unedited(broker, traffic, tmp_path):
    found = tmp_path / "found.toml"
    result = run("init", "--from-broker", broker.url, "--listen", "0.7s", "-o", found)
    assert "oil.p" in result.stdout
    assert list(load_config(found).sensors) == ["oil_p", "valv"]
    assert run("check", found, "--live", "--listen", "0.7s").exit_code == 0
