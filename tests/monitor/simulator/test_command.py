import json

import pytest

from benchwatch.config import parse_config
from benchwatch.logfiles import read_bench_log
from benchwatch.profiles import profile_text
from benchwatch.simulator import Engine
from benchwatch_bn.errors import InputError
from tests.support.commands import invoke
from tests.support.daemon import eventually
from tests.support.mosquitto import Mosquitto, Subscriber


def simulate(*arguments):
    assert invoke("simulate", *arguments, catch_exceptions=False).exit_code == 0


def labels_in(log):
    blocks = read_bench_log(parse_config(profile_text("engine")), log)
    return [label for block in blocks for label in block.labels]


def test_the_default_log_is_repeatable_and_labels_each_fault_once(tmp_path):
    for name in ("a.csv.gz", "b.csv.gz"):
        simulate("-o", tmp_path / name)
    assert (tmp_path / "a.csv.gz").read_bytes() == (tmp_path / "b.csv.gz").read_bytes()
    named = [fault for label in labels_in(tmp_path / "a.csv.gz") for fault in label.states]
    assert sorted(named) == sorted(Engine().faults)


def test_chosen_faults_may_coincide(tmp_path):
    faults = "--fault", "plug_blocked,1m,2m", "--fault", "breather_blocked,2m,1m,0.3"
    simulate("-o", tmp_path / "a.csv", "--duration", "10m", "--start", "1700000000", *faults)
    labels = labels_in(tmp_path / "a.csv")
    assert [(start - 1.7e9, end - 1.7e9, sorted(states)) for start, end, states in labels] == [
        (0, 59, []),
        (60, 119, ["plug_blocked"]),
        (120, 179, ["breather_blocked", "plug_blocked"]),
        (420, 599, []),
    ]


def test_readings_reach_a_broker(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port, "engine/#") as subscriber:
        config = tmp_path / "engine.toml"
        config.write_text(profile_text("engine").replace("mqtt://localhost:1883", broker.url))
        simulate(config, "--duration", "30s", "--speed", "0")
        eventually(lambda: len(subscriber.messages) == 30)
    assert set(json.loads(subscriber.messages[0].payload)) == {"time", *Engine().sensors}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fault plug_blockd,1m,1m", "did you mean 'plug_blocked'"),
        ("--fault plug_blocked", "must be NAME,START"),
        ("--fault plug_blocked,1m,1m,60", "at most 1"),
        ("--fault plug_blocked,4h,1m", "start before the end"),
        ("--fault stop,1m,5m --fault stop,2m,1m", "overlap"),
        ("--duration 0s", "from 1s"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        simulate("-o", tmp_path / "a.csv", *options.split())
    assert list(tmp_path.iterdir()) == []
