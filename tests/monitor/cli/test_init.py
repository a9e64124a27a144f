import sys

import numpy as np
import polars as pl
import pytest
import typer

from benchwatch.cli.init import init
from benchwatch.config import load_config
from benchwatch_adapters.logs.errors import LogWarning
from benchwatch_bn.errors import InputError
from tests.support.logs import read_whole, saved


def drafted(folder, log, **options):
    init(folder / "Cell 3.toml", from_log=saved(folder, log), **options)
    return load_config(folder / "Cell 3.toml")


def with_labels(labels, column="label"):
    return f"time,speed,{column}\n" + "".join(f"{at},5,{x}\n" for at, x in enumerate(labels))


def read_back(folder):
    return read_whole(folder / "log.csv", config=(folder / "Cell 3.toml").read_text())


def test_a_log_gives_a_config_that_reads_it(tmp_path):
    log = 'Time;run;Öl (kPa);"a""\n]";pump;note;label\n'
    log += "0,0;1;4,5;1;true;hi;OK\n0,1;1;5;2;FALSE;;Leak\n"
    with pytest.warns(LogWarning, match=r"'note' \(text\)"):
        config = drafted(tmp_path, log, label=["Label"], ignore=["RUN"])
    assert (config.bench, config.step, config.clock) == ("cell_3", 0.1, "data")
    assert (config.sensors["ol"].unit, config.sensors["ol"].field) == ("kPa", "Öl (kPa)")
    sensors = {"ol": [4.5, 5], "a": [1, 2], "pump": [1, 0]}
    assert read_back(tmp_path) == ([0, 0.1], sensors, [(0, 0, {}), (0.1, 0.1, {"label": "leak"})])


def test_counters_indices_and_clocks_are_left_out_and_said_to_be(tmp_path):
    rows, noise = np.arange(300), np.random.default_rng(0).normal(size=300)
    counters = {
        "engine_hours": (1234 + rows / 3600).round(1),
        "Meter (h)": np.full(300, 88),
        "n": rows + 17,
        "alive": rows % 16,
        "fuel_used (kg)": np.cumsum(2 + noise / 10),
        "cycle": rows // 100,
        "remaining": 900 - rows,
    }
    sensors = {
        "speed": 1500 + noise,
        "coolant (°C)": 20 + rows // 5,
        "T1": (90 - 70 * np.exp(-rows / 60)).round(),
        "gear": rows // 100,
        "injection_time (ms)": 2 + noise / 10,
        "particle_count": (100 + 10 * noise).round(),
    }
    table = pl.DataFrame({"time": rows} | counters | sensors)
    with pytest.warns(LogWarning, match="a counter, index or clock") as said:
        config = drafted(tmp_path, table.write_csv())
    assert [sensor.field for sensor in config.sensors.values()] == list(sensors)
    assert all(repr(name) in str(said[0].message) for name in counters)
    assert "# [sensors.engine_hours]" in (tmp_path / "Cell 3.toml").read_text()


def test_columns_of_like_names_stay_apart(tmp_path):
    drafted(tmp_path, "time,P,p,p (bar),p (psi),油压,水温\n1,1,2,3,4,5,6\n2,1,2,3,4,5,6\n")
    assert [values[0] for values in read_back(tmp_path).sensors.values()] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("labels", "states"),
    [
        (["leak", "Healthy"], ["leak"]),
        (["bad", "OK"], ["bad"]),
        (["abnormal", "NORMAL"], ["abnormal"]),
        (["not ok", "ok"], ["not_ok"]),
        (["1", "0"], ["present"]),
        (["1.0", "0.0"], ["present"]),
        (["True", "False"], ["present"]),
        (["leak", "None"], ["leak"]),
        (["2", "0", "1"], ["1", "2"]),
    ],
)
def test_the_healthy_label_is_found(tmp_path, labels, states):
    config = drafted(tmp_path, with_labels(labels), label=["label"])
    assert config.faults["label"].states == ("healthy", *states)
    assert [time for time, _, faults in read_back(tmp_path).labels if not faults] == [1]


@pytest.mark.parametrize(
    ("labels", "column"),
    [
        (["a", "b"], "x"),
        (["1", "-1"], "x"),
        (["0", "1"], "is_ok"),
        (["0", "ok"], "x"),
        (["off", "run"], "x"),
    ],
)
def test_an_unclear_healthy_label_is_asked_for(tmp_path, monkeypatch, labels, column):
    log = with_labels(labels, column)
    with pytest.raises(InputError, match="--healthy"):
        drafted(tmp_path, log, label=[column])
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(typer, "prompt", lambda *_, **__: labels[1])
    drafted(tmp_path, log, label=[column])
    assert [bool(states) for _, _, states in read_back(tmp_path).labels] == [True, False]


@pytest.mark.parametrize(
    ("log", "options", "cause"),
    [
        ("a,b\n1,2\n3,4\n", {}, "--step"),
        ("time,a\n1,2\n2,oops\n3,4\n", {}, "line 3.*--missing"),
        ("time,a,a\n1,2,3\n2,2,3\n", {}, "2 columns of one name"),
        ("time,a\n1,2\n2,3\n", {"ignore": ["b"]}, "no column 'b'"),
        ("time,probe,x\n" + "1,a,2\n1,b,3\n" * 5, {}, "--name-column"),
        ("time,a\n1,x\n2,y\n", {}, "no column of numbers"),
        (with_labels(["a", "b"]), {"label": ["label"], "healthy": ["c"]}, "no row is labelled"),
        (with_labels(range(99)), {"label": ["label"]}, "99 different labels"),
        ("time,a\n1,2\n2,3\n", {"date_order": "dym"}, "date_order"),
        ("time,a\n1,2\n2,3\n", {"profile": "engine"}, "give one of"),
        ("time,a\n1,2\n2,3\n", {"topic": "#"}, "--topic needs --from-broker"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, log, options, cause):
    with pytest.raises(InputError, match=cause):
        drafted(tmp_path, log, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


@pytest.mark.parametrize(("interval", "step"), [(0.1003, 0.1), (0.125, 0.125), (179.6, 180)])
def test_the_step_is_the_log_s_without_its_jitter(tmp_path, interval, step):
    log = "time,a\n" + "".join(f"{at * interval},1\n" for at in [0, 1, 2, 3, 900])
    assert drafted(tmp_path, log).step == step


def test_a_config_is_overwritten_only_when_asked_and_a_log_never(tmp_path):
    path = saved(tmp_path, "mine", "bench.toml")
    with pytest.raises(InputError, match="--force"):
        init(path, profile="engine")
    with pytest.raises(InputError, match="the log itself"):
        init(path, force=True, from_log=path)
    assert path.read_text() == "mine"
    init(path, force=True, profile="engine")
    assert "filter_blocked" in load_config(path).faults
