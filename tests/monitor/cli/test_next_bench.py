"""`.model` files, `rezero` and `replay --learn` on the command line."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchwatch_bn.errors import InputError
from tests.support.commands import run
from tests.support.rig import PUMP, T0, Rig, pump_rows, write_pump_log

SISTER = PUMP[: PUMP.index("[faults.clog]")].replace('"pump"', '"sister"')


def replayed(config, log="test.csv", options=""):
    run(f"replay {config} {log} --out out.csv {options}")
    return pl.read_csv("out.csv")


@pytest.fixture(autouse=True)
def exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pump.toml").write_text(PUMP)
    Path("twin.toml").write_text(PUMP)
    Path("sister.toml").write_text(SISTER)
    clog = pump_rows(300, seed=1, pressure=-12, flow=-2)
    write_pump_log("train.csv", (pump_rows(800), "healthy"), (clog, "present"))
    write_pump_log("test.csv", (pump_rows(100, seed=2), ""), (clog[::-1][:60], ""))
    run("train pump.toml train.csv")
    run("model export pump.toml pump.model")


def test_an_imported_model_gives_the_same_probabilities_and_goes_on_learning():
    write_pump_log("own.csv", (pump_rows(300, pressure=50), "healthy"), start=T0 - 9000)
    run("train twin.toml own.csv")
    own = replayed("twin.toml")
    run("model import twin.toml pump.model")
    assert replayed("twin.toml").equals(replayed("pump.toml"))
    write_pump_log("more.csv", (pump_rows(300, seed=5), "healthy"), start=T0 + 9000)
    assert "1,400 cases" in run("train twin.toml more.csv")
    latest = re.findall(r"log-\S+", run("labels twin.toml"))[-1]
    run(f"retract twin.toml {latest}")
    assert replayed("twin.toml").equals(replayed("pump.toml"))
    run("model import twin.toml --undo")
    assert replayed("twin.toml").equals(own)


def test_after_a_rebaseline_it_names_the_faults_of_the_first_bench_within_ten_minutes():
    run("model import sister.toml pump.model")
    run("model rebaseline sister.toml")
    rig = Rig(SISTER.replace('"10m"', '"30m"'), Path("sister.state").resolve())
    levels = np.array([1, 1.04, 0.96, 1.04])
    rig.feed(pump_rows(500, seed=3) * levels)
    rig.learn()
    rig.feed(pump_rows(100, seed=4) * levels)
    assert (rig.pipeline.status.verdict, rig.raised()) == ("ok", [])
    rig.feed(pump_rows(60, seed=5, pressure=-12, flow=-2) * levels)
    assert rig.raised() == ["clog"]
    assert "a new level for flow" in run("rezero sister.toml flow")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"kPa"', '"bar"', "pressure in kPa, and the config in bar"),
        ("clock =", 'step = "2s"\nclock =', "step of 1s"),
        ('role = "operating_point"', "", "another `role`"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(old, new, message):
    Path("twin.toml").write_text(PUMP.replace(old, new))
    with pytest.raises(InputError, match=message):
        run("model import twin.toml pump.model")
    with pytest.raises(InputError, match="no model yet"):
        run("model show twin.toml")


def test_a_later_rename_is_refused_and_does_not_lose_the_sensor():
    run("model import twin.toml pump.model")
    Path("twin.toml").write_text(PUMP.replace("sensors.flow", "sensors.rate"))
    with pytest.raises(InputError, match="has flow by another name"):
        run("train twin.toml")


def test_other_files_are_refused_with_their_cause():
    whole = Path("pump.model").read_bytes()
    flipped = whole[:99] + bytes([whole[99] ^ 255]) + whole[100:]
    for data, message in ((b"", "not a model"), (whole[:-9], "cut short"), (flipped, "damaged")):
        Path("bad.model").write_bytes(data)
        with pytest.raises(InputError, match=message):
            run("model import twin.toml bad.model")
    for name in ("net.json", "net.dot"):
        run(f"model export pump.toml {name}")
        with pytest.raises(InputError, match=r"FILE\.model"):
            run(f"model import twin.toml {name}")


@pytest.mark.parametrize("second_start", [T0 + 5000, T0 - 5000])
def test_replay_learns_from_log_to_log_on_the_stored_model_and_stores_nothing(second_start):
    fast = {"speed": 1500, "pressure": 1500 / 8, "flow": 30}
    write_pump_log("a.csv", (pump_rows(900, seed=6, **fast), ""))
    write_pump_log("b.csv", (pump_rows(900, seed=7, **fast), ""), start=second_start)
    before = run("model history pump.toml") + run("labels pump.toml")
    assert replayed("pump.toml", "a.csv b.csv")["verdict"][-1] != "ok"
    verdicts = list(replayed("pump.toml", "a.csv b.csv", "--learn")["verdict"][1000:])
    assert verdicts.count("ok") > 0.9 * len(verdicts)
    assert "fault" not in verdicts
    assert run("model history pump.toml") + run("labels pump.toml") == before
