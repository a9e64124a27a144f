"""A log sent by `publish` through Mosquitto gives what `replay` gives."""

import csv
import json
from pathlib import Path

import pytest

from benchwatch.config import load_config
from benchwatch.logs.replaying import COMMISSIONING_STEPS
from benchwatch_adapters.store import Store
from tests.support.daemon import Rig, benchwatch
from tests.support.engines import RealEngine
from tests.support.needs import public_data
from tests.support.plant import CONFIG, Plant

WORDS = ("time", "alarms", "suspect", "verdict")  # the columns that are not probabilities


def check_live_equals_replay(folder, train, test, speed):
    draft = folder / "rig.toml"
    benchwatch("init", "--from-log", train, "--label", "label", "--ignore", "run", "-o", draft)
    compare(
        folder, draft.read_text().replace("mqtt://localhost:1883", "BROKER"), train, test, speed
    )


def compare(folder, config, train, test, speed, bench="rig"):
    table = folder / "replay.csv"
    # Plain `replay` does not learn along the way.
    with Rig(folder, f"assume_health = false\n{config}", bench=bench) as rig:
        assert rig.broker.url in rig.config.read_text()
        benchwatch("train", rig.config, train)
        benchwatch("replay", rig.config, test, "--out", table)
        with table.open() as lines:
            replayed = list(csv.DictReader(lines))
        rig.start()
        benchwatch("publish", rig.config, test, "--speed", speed)
        rig.wait_for("diagnosis", time=float(replayed[-1]["time"]))
        rig.daemon.stop()
        steps = {}
        for diagnosis in rig.heard("diagnosis")[1:]:  # the first says that there are no data yet
            steps.setdefault(diagnosis["time"], diagnosis)
        raised = [
            (e["alarm"], e["bench_time"]) for e in rig.heard("events") if e["cause"] == "raised"
        ]

    assert list(steps) == [float(row["time"]) for row in replayed]
    rises, before = [], set()
    for row, step in zip(replayed, steps.values(), strict=True):
        faults = step["faults"] or {}
        live = {f"{f}.{state}": p for f, states in faults.items() for state, p in states.items()}
        live |= {"unexplained": step["unexplained"]} if faults else {}
        written = {key: float(p) for key, p in row.items() if p and key not in WORDS}
        assert live == pytest.approx(written, abs=1e-6)
        assert step["alarms"] == row["alarms"].split()
        assert step["verdict"] == row["verdict"]
        assert {suspect["sensor"] for suspect in step["suspects"]} == {*row["suspect"].split()}
        rises += [(alarm, step["time"]) for alarm in step["alarms"] if alarm not in before]
        before = set(step["alarms"])
    assert rises
    assert sorted(raised[: len(rises)]) == sorted(rises)


def write_log(path, plant, runs):
    rows = []
    for run in range(runs):
        for count, label in ((200, "healthy"), (80, "blocked"), (60, "healthy")):
            rows += plant.rows(count, label == "blocked", run=run, label=label)
        plant.time += 7200
    for row in rows[230:260]:
        row["flow"] = ""
    return write_rows(path, rows)


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        log = csv.DictWriter(file, rows[0])
        log.writeheader()
        log.writerows(rows)
    return path


def test_a_made_up_log_with_gaps_and_a_silent_sensor(tmp_path):
    plant = Plant()
    train = write_log(tmp_path / "train.csv", plant, runs=3)
    check_live_equals_replay(tmp_path, train, write_log(tmp_path / "test.csv", plant, 2), speed=0)


def test_across_a_restart_the_daemon_learns_what_a_replay_learns(tmp_path):
    plant = Plant(start=1_700_000_010.0)
    commissioning, first = plant.rows(301), plant.rows(400, loads=(150, 230))
    plant.time += 7200
    second = plant.rows(340, loads=(150, 230))
    faulty = plant.rows(480, loads=(150, 230)) + plant.rows(40, True, loads=(150, 230))
    log = write_rows(tmp_path / "log.csv", commissioning + first + second + faulty)
    table, summary = tmp_path / "replay.csv", tmp_path / "summary.json"
    with Rig(tmp_path, CONFIG) as rig:
        benchwatch("replay", rig.config, log, "--learn", "--out", table, "--summary", summary)
        rig.start()
        rig.feed(commissioning)
        rig.wait_for("model", version=1)
        rig.feed(first)
        rig.wait_for("diagnosis", time=first[-1]["time"])
        assert rig.daemon.stop() == 0
        rig.start()
        rig.feed(second)
        rig.wait_for("model", version=2)
        rig.feed(faulty)
        last = rig.wait_for("diagnosis", time=faulty[-1]["time"])
        assert rig.daemon.stop() == 0
        events, model = rig.heard("events"), rig.heard("model")[-1]
    with Store(Path(load_config(rig.config).state_dir)) as store:
        labels = store.labels.all()

    replayed, step = (
        json.loads(summary.read_text()),
        list(csv.DictReader(table.read_text().splitlines()))[-1],
    )
    assert len(labels) == 2
    # A replay takes up a new model only after its block of steps.
    starts = [pytest.approx(x["start"], abs=COMMISSIONING_STEPS) for x in replayed["labels"]]
    assert [label.start for label in labels] == starts
    assert [(x.end, x.note) for x in labels] == [(x["end"], x["note"]) for x in replayed["labels"]]
    assert model["version"] == replayed["model"]
    raised = [(e["alarm"], e["bench_time"]) for e in events if e["cause"] == "raised"]
    assert raised == [(alarm["alarm"], alarm["raised"]) for alarm in replayed["alarms"]]
    assert last["alarms"] == step["alarms"].split() == ["filter_blocked"]
    assert last["unexplained"] == pytest.approx(float(step["unexplained"]), rel=0.05)


def test_the_skab_pump(tmp_path):
    logs = public_data("skab/train.csv.gz"), public_data("skab/test.csv.gz")
    check_live_equals_replay(tmp_path, *logs, speed=2000)


def test_the_liu_ice_engine(tmp_path):
    engine = RealEngine("liu_ice", tmp_path, '\n[broker]\nurl = "BROKER"\n')
    engine.table("test", runs=3).write_csv(test := tmp_path / "test.csv")
    compare(tmp_path, engine.config.read_text(), engine.log("train"), test, 2000, "liu_ice")
