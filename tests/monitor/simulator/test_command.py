import json

import polars as pl
import pytest

from benchwatch.config import parse_config
from benchwatch.config.profiles import profile_text
from benchwatch.logs import read_bench_log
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


def table(path, options):
    simulate("-o", path, *options.split())
    return pl.read_csv(path, infer_schema_length=None)


def test_an_instrument_error_moves_one_column_and_is_not_called_healthy(tmp_path):
    healthy = table(tmp_path / "a.csv", "--duration 10m --healthy")
    off = table(tmp_path / "b.csv", "--duration 10m --fault fuel_pressure.offset,5m,1h,-20,0s")
    assert (off["fuel_pressure"] - healthy["fuel_pressure"]).to_list() == [0] * 300 + [-20] * 300
    others = [name for name in Engine().sensors if name != "fuel_pressure"]
    assert off[others].equals(healthy[others])
    assert off["filter_blocked"].to_list() == ["healthy"] * 300 + [None] * 300


def test_shifts_are_a_day_apart_and_slow_sensors_leave_cells_empty(tmp_path):
    log = table(tmp_path / "a.csv", "--duration 30m --shift 10m --healthy --start 1700000000")
    assert (log["time"][::600] - 1.7e9).to_list() == [0, 86_400, 172_800]
    assert log.select("speed", "coolant_temperature", "oil_level").count().row(0) == (
        1800,
        900,
        360,
    )


@pytest.mark.parametrize("option", ["--sister 1", "--oil-change 1m"])
def test_another_engine_or_oil_runs_the_same_programme_at_other_pressures(tmp_path, option):
    usual = table(tmp_path / "a.csv", "--duration 20m --healthy")
    other = table(tmp_path / "b.csv", f"--duration 20m --healthy {option}")
    assert other["speed", "load", "filter_blocked"].equals(usual["speed", "load", "filter_blocked"])
    assert 0.01 < (other["oil_pressure"] / usual["oil_pressure"] - 1).abs().mean() < 0.08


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
        ("--fault plug_blocked,1m,1m,60", "from 0 to 1"),
        ("--fault oil_presure.gain,1m,1m,0.1", "did you mean 'oil_pressure.gain'"),
        ("--fault oil_pressure.offset,1m,1m", "needs the error's size"),
        ("--fault oil_pressure.offset,1m,1m,inf", "finite"),
        ("--fault plug_blocked,1m,1m,0.5,1m,1m", "must be NAME,START"),
        ("--shift 24h", "from 10m to 23h"),
        ("--fault plug_blocked,4h,1m", "start before the end"),
        ("--fault stop,1m,5m --fault stop,2m,1m", "overlap"),
        ("--duration 0s", "from 1s"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        simulate("-o", tmp_path / "a.csv", *options.split())
    assert list(tmp_path.iterdir()) == []
