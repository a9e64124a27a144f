import csv
import gzip
import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import tzlocal

from benchwatch.config import load_config
from benchwatch.learning import labelled_cases
from benchwatch_adapters import read_network
from benchwatch_adapters.store import Store, StoreError
from benchwatch_bn.errors import InputError
from tests.support.commands import run
from tests.support.daemon import benchwatch
from tests.support.rig import PUMP, T0, pump_rows, write_pump_log

HEALTH, CLOG = (pump_rows(800), "healthy"), (pump_rows(200, seed=1, pressure=-12), "present")


def model():
    return json.loads(run("model show pump.toml --json"))


def replayed(log="test.csv", options=""):
    run(f"replay pump.toml {log} --out out.csv {options}")
    with open("out.csv", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pump.toml").write_text(PUMP)
    write_pump_log("train.csv", HEALTH, CLOG)
    stretches = pump_rows(100, seed=2), pump_rows(50, seed=3, pressure=-12), np.zeros((5, 4))
    write_pump_log("test.csv", *((rows, "") for rows in stretches))
    return tmp_path


def test_train_then_replay(folder):
    assert f"Store: {folder}/pump.state/benchwatch.db" in run("train pump.toml train.csv")
    stored = (folder / "pump.state/benchwatch.db").read_bytes()
    rows = replayed()
    assert list(rows[0]) == [
        "time",
        "clog.healthy",
        "clog.present",
        "unexplained",
        "alarms",
        "suspect",
        "verdict",
    ]
    assert [float(row["time"]) - T0 for row in rows] == list(range(155))
    assert [row["alarms"] for row in rows[:100]] == [""] * 100
    assert float(rows[149]["clog.present"]) > 0.9
    assert (rows[-1]["clog.present"], rows[-1]["alarms"]) == ("", "clog")
    assert (folder / "pump.state/benchwatch.db").read_bytes() == stored


def test_a_recording_counts_once_however_it_is_saved(folder):
    (folder / "copy.csv.gz").write_bytes(gzip.compress((folder / "train.csv").read_bytes()))
    run("train pump.toml train.csv train.csv")
    assert "Nothing is new" in run("train pump.toml copy.csv.gz")
    write_pump_log("longer.csv", HEALTH, CLOG, (pump_rows(100, seed=4), "healthy"))
    run("train pump.toml longer.csv")
    assert model()["cases"] == 1100


def test_other_logs_with_the_same_times_count_apart():
    write_pump_log("other.csv", (pump_rows(500, seed=9), ""))
    run("train pump.toml train.csv other.csv --healthy")
    assert model()["cases"] == 1500


def test_training_on_mended_labels_replaces_the_old_ones():
    write_pump_log("wrong.csv", HEALTH, (CLOG[0], "healthy"))
    run("train pump.toml wrong.csv")
    run("train pump.toml train.csv")
    assert (model()["cases"], model()["cause"].split(",")[0]) == (1000, "relearned")
    assert [line.split()[3:5] for line in run("labels pump.toml").splitlines()[1:]] == [
        ["800", "healthy"],
        ["200", "clog=present"],
    ]


def test_a_refused_log_leaves_nothing_behind():
    with pytest.raises(InputError, match=r"test\.csv has no labels; give --healthy"):
        run("train pump.toml train.csv test.csv")
    assert run("labels pump.toml") == "There are no labels.\n"


def test_without_a_model_replay_commissions_as_a_daemon_would(folder):
    with pytest.warns(UserWarning, match="the first 10m of running are taken as healthy"):
        rows = replayed("train.csv")
    assert (rows[599]["clog.present"], rows[799]["alarms"], rows[-1]["alarms"]) == ("", "", "clog")
    assert not (folder / "pump.state").exists()


@pytest.mark.parametrize("out", ["test.csv", "pump.state/benchwatch.db"])
def test_replay_never_overwrites_its_input(out):
    with pytest.raises(InputError, match="would overwrite"):
        run(f"replay pump.toml test.csv --out {out}")


def test_label_retract_and_the_journal():
    run("train pump.toml train.csv")
    with pytest.raises(InputError, match="did you mean 'clog'"):
        run("label pump.toml clogg")
    said = run(f"label pump.toml leak --from {T0} --to {T0 + 99} --by day-shift --reason seen")
    assert "covers 100 cases of train.csv from 2023-11-14T22:13:20+00:00 to " in said
    assert model()["faults"] == ["clog", "leak"]
    name = next(line.split()[1] for line in said.splitlines() if "is added" in line)
    run(f"retract pump.toml {name} --by night-shift --reason mistaken")
    assert model()["faults"] == ["clog"]
    journal = [line.split()[1:] for line in run("journal pump.toml").splitlines()]
    assert ["label", name, "added", "day-shift", "seen"] in journal
    assert ["label", name, "retracted", "night-shift", "mistaken"] in journal


def test_alarm_commands_work_without_a_daemon():
    run("train pump.toml train.csv")
    run("shelve pump.toml clog --for 2h")
    run("disable pump.toml sensor.heat")
    listed = [line.split()[:2] for line in run("alarms pump.toml").splitlines()[1:]]
    assert listed == [["clog", "shelved"], ["sensor.heat", "out_of_service"]]
    assert "clog is shelved; alarm sensor.flow is" in run("ack pump.toml clog sensor.flow")
    assert "no alarm awaits" in run("ack pump.toml --all")


def test_history_rollback_and_export():
    write_pump_log("more.csv", (pump_rows(500, seed=9), "healthy"), start=T0 + 9000)
    run("train pump.toml train.csv")
    first = replayed()
    run("train pump.toml more.csv")
    assert "added speed → " in run("model history pump.toml")
    assert "Version 1 (held)" in run("model rollback pump.toml")
    assert replayed() == first
    run("model release pump.toml")
    assert replayed() != first
    run("model export pump.toml net.json")
    assert [list(edge) for edge in read_network("net.json").edges] == model()["edges"]


def import_network(folder):
    (folder / "expert.bif").write_text("""
        network expert {}
        variable Clog { type discrete [2] {TRUE, FALSE}; }
        variable Pressure { type discrete [2] {NORMAL, LOW}; }
        probability (Clog) { table 0.1, 0.9; }
        probability (Pressure | Clog) { (TRUE) 0.05, 0.95; (FALSE) 0.99, 0.01; }
    """)
    sensor = 'bench = "b"\n[faults.clog]\n[sensors.pressure]\n'
    (folder / "pump.toml").write_text(sensor)
    with pytest.raises(InputError, match=r"sensors\.pressure: give it `thresholds`"):
        run("model import pump.toml expert.bif")
    (folder / "pump.toml").write_text(sensor + 'states = ["low", "normal"]\nthresholds = [150]')
    run("model import pump.toml expert.bif")
    return sensor


def test_an_imported_network_diagnoses_through_thresholds(folder):
    sensor = import_network(folder)
    rows = replayed()
    assert float(rows[50]["clog.present"]) < 0.05
    assert float(rows[-1]["clog.present"]) > 0.9
    (folder / "pump.toml").write_text(sensor)
    with pytest.raises(InputError, match="states low, normal in the imported network"):
        run("train pump.toml")
    assert model()["number"] == 1


def test_a_fault_that_an_imported_network_lacks_is_refused(folder):
    import_network(folder)
    (folder / "ranges.csv").write_text(f"start,end,label\n{T0},{T0 + 99},leak\n")
    for words in ("label {} leak", "label {} clog=bad", "train {} train.csv --labels ranges.csv"):
        with pytest.raises(InputError, match="the imported network has no"):
            run(words.format("pump.toml"))
    assert run("labels pump.toml") == "There are no labels.\n"


def test_an_imported_network_follows_a_rename(folder):
    import_network(folder)
    before, config = replayed(), folder / "pump.toml"
    renamed = config.read_text().replace("clog]", 'jam]\nrenamed_from = "clog"')
    config.write_text(renamed.replace("pressure]", 'p]\nrenamed_from = "pressure"'))
    run("train pump.toml")
    assert model()["edges"] == [["jam", "p"]]
    assert [row["jam.present"] for row in replayed()] == [row["clog.present"] for row in before]


def stored():
    with closing(sqlite3.connect("pump.state/benchwatch.db")) as connection:
        tables = "cases", "labels", "versions", "learner", "timelines"
        return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


@pytest.mark.parametrize("failing", ["finished_model", "new_panel"])
def test_a_train_that_fails_stores_nothing(monkeypatch, failing):
    def refuse(*_):
        raise InputError("too much for one diagnosis")

    run("train pump.toml train.csv")
    before, mended = stored(), HEALTH[0].copy()
    mended[100:140, 3] += 1
    write_pump_log("again.csv", (mended, "healthy"), (CLOG[0], "healthy"), CLOG)
    write_pump_log("more.csv", HEALTH, start=T0 + 9000)
    monkeypatch.setattr(f"benchwatch.learning.trainer.{failing}", refuse)
    with pytest.raises(InputError, match="too much"):
        run("train pump.toml again.csv more.csv --second-opinions")
    assert stored() == before


def test_a_train_with_too_little_health_stores_nothing():
    write_pump_log("faulty.csv", CLOG)
    with pytest.raises(InputError, match="nothing is stored"):
        run("train pump.toml faulty.csv")
    assert stored()[:4] == [[], [], [], []]


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        tzlocal.reload_localzone()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("table", "offset"), [("", "+01:00"), ('time_zone = "Asia/Tokyo"', "+09:00")]
)
def test_a_time_means_the_same_in_a_log_and_in_a_command(folder, in_berlin, table, offset):
    (folder / "pump.toml").write_text(f"{PUMP}[log]\n{table}")
    start = datetime(2026, 12, 15, 10, 20)
    times = [start + timedelta(seconds=second) for second in range(1000)]
    pl.read_csv("train.csv").with_columns(time=pl.Series(times)).write_csv("local.csv")
    run("train pump.toml local.csv")
    said = run("label pump.toml leak --from 2026-12-15T10:30 --to 2026-12-15T10:31")
    assert f"covers 61 cases of local.csv from 2026-12-15T10:30:00{offset}" in said
    config = load_config(Path("pump.toml"))
    with Store(Path(config.state_dir)) as store:
        cases = labelled_cases(config, store)[1]
    assert np.flatnonzero(cases.faults[:, 1]).tolist() == list(range(600, 661))


@pytest.mark.parametrize("moment", ["2026-10-25T02:30", "2026-03-29T02:30"])
def test_a_time_that_the_clocks_skip_or_repeat_is_refused(in_berlin, moment):
    with pytest.raises(InputError, match="add its offset"):
        run(f"label pump.toml clog --from {moment}")


def test_a_refusal_names_the_option_that_overcomes_it():
    run("train pump.toml train.csv")
    over_the_fault = f"label pump.toml healthy --from {T0 + 900} --to {T0 + 999}"
    with pytest.raises(InputError, match="--replace"):
        run(over_the_fault)
    health = run("labels pump.toml").splitlines()[1].split()[0]
    with pytest.raises(InputError, match=r"all diagnosis would stop.*--force"):
        run(f"retract pump.toml {health}")
    run(f"retract pump.toml {health} --force")
    assert not model()["nodes"]
    run(f"{over_the_fault} --replace")
    assert model()["nodes"]


def test_an_undecided_change_stops_every_command_until_the_user_chooses(folder):
    run("train pump.toml train.csv")
    before = replayed()
    (folder / "pump.toml").write_text(PUMP.replace('"kPa"', '"psi"'))
    for words in ("train {}", "replay {} test.csv --out out.csv", "label {} clog"):
        with pytest.raises(InputError, match="model adapt CONFIG pressure=CHOICE"):
            run(words.format("pump.toml"))
    for words, complaint in (("pressure=kep", "did you mean 'keep'"), ("flow=keep", "not changed")):
        with pytest.raises(InputError, match=complaint):
            run(f"model adapt pump.toml pressure=keep {words}")
    run("model adapt pump.toml pressure=keep")
    assert replayed() == before


def test_a_bad_config_exits_with_its_key_and_no_traceback(folder):
    (folder / "pump.toml").write_text(PUMP.replace("unit", "unti"))
    done = benchwatch("train", "pump.toml", "train.csv", check=False)
    complaint = "error: pump.toml: sensors.pressure.unti: unknown key; did you mean 'unit'?\n"
    assert (done.returncode, done.stderr) == (2, complaint)


def test_a_log_that_joins_earlier_ones_counts_them_once():
    write_pump_log("first.csv", HEALTH)
    write_pump_log("second.csv", CLOG, start=T0 + 800)
    for logs in ("first.csv second.csv", "train.csv", "second.csv"):
        run(f"train pump.toml {logs}")
        assert model()["cases"] == 1000


def test_training_on_mended_readings_replaces_the_old_ones():
    spoilt = HEALTH[0].copy()
    spoilt[100:140, 3] = 9999
    write_pump_log("spoilt.csv", (spoilt, "healthy"), CLOG)
    run("train pump.toml spoilt.csv")
    run("train pump.toml train.csv")
    config = load_config(Path("pump.toml"))
    with Store(Path(config.state_dir)) as store:
        assert labelled_cases(config, store)[1].readings[:, 3].max() < 100
    assert model()["cause"].startswith("relearned")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("helthy", "did you mean 'healthy'"),
        ("normal", "write healthy"),
        ("clog=absent", "write healthy"),
        ("clog=presnt", "did you mean 'present'"),
        ("CLOG=present clog=healthy", "given twice"),
        ("healthy clog", "not both"),
        ("clog --from 5 --to 9999-12-31", "too far"),
        ("clog --reason caf\udce9", "not valid utf-8"),
        ("healthy --to 2999-01-01", "future"),
    ],
)
def test_a_slip_in_a_label_teaches_nothing(words, complaint):
    with pytest.raises(InputError, match=complaint):
        run(f"label pump.toml {words}")
    assert run("labels pump.toml") == "There are no labels.\n"


@pytest.mark.parametrize(
    ("damage", "line"),
    [
        ("labels SET body", "labels pump.toml"),
        ("versions SET body", "model show pump.toml"),
        ("learner SET data", "train pump.toml"),
        ("parts SET data", "replay pump.toml test.csv --out out.csv"),
        ("cases SET readings", "train pump.toml train.csv"),
        ("layouts SET sensors", "train pump.toml train.csv"),
        ("journal SET payload", "journal pump.toml"),
    ],
)
def test_damage_inside_a_value_is_reported(damage, line):
    run("train pump.toml train.csv")
    with closing(sqlite3.connect("pump.state/benchwatch.db")) as connection, connection:
        connection.execute(f"UPDATE {damage} = x'7b00'")
    with pytest.raises(StoreError, match="is damaged"):
        run(line)


def test_a_retraction_says_when_it_does_not_reach_the_diagnosis():
    run("train pump.toml train.csv")
    run("model rollback pump.toml 1")
    name = run("labels pump.toml").splitlines()[-1].split()[0]
    assert "version 1 is held" in run(f"retract pump.toml {name}")


def test_a_label_file_that_misses_the_log_does_not_leave_its_faults_healthy(folder):
    (folder / "ranges.csv").write_text(f"start,end,label\n{T0 + 4400},{T0 + 4599},clog\n")
    with pytest.warns(UserWarning, match="outside"), pytest.raises(InputError, match="time zones"):
        run("train pump.toml train.csv --healthy --labels ranges.csv")
    assert run("labels pump.toml") == "There are no labels.\n"


def test_a_retraction_withdraws_the_second_opinions_that_it_taught():
    write_pump_log("more.csv", (pump_rows(300, seed=5), "healthy"), CLOG, start=T0 + 5000)
    run("train pump.toml train.csv more.csv --second-opinions")
    assert "network:clog.present" in replayed(options="--detail")[0]
    run(f"retract pump.toml {run('labels pump.toml').splitlines()[-1].split()[0]}")
    assert model()["cause"].endswith("the second opinions are withdrawn")
    assert "network:clog.present" not in replayed(options="--detail")[0]
