"""A store that version 0.1 wrote opens whole.

`format_1` holds that store, its config and a log, all of the made-up pump. Never write it again
with a later version. `overheat` (heat + 8) is known from a label alone, since version 2. Version 3
learned a label that version 4 retracted, and versions 6 and 7 have second opinions.
"""

import csv
import json
import lzma
import shutil
from pathlib import Path

import pytest

from tests.support.commands import run
from tests.support.rig import T0, Rig, pump_rows

FIXTURE = Path(__file__).with_name("format_1")
ROWS = 59, 99, 159, 199  # the ends of the log's stretches: healthy, overheat, healthy, clog


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    Path("pump.state").mkdir()
    database = lzma.decompress(Path("benchwatch.db.xz").read_bytes())
    Path("pump.state/benchwatch.db").write_bytes(database)
    return tmp_path


def listed(command, *columns):
    rows = [line.split() for line in run(f"{command} pump.toml").splitlines()[1:]]
    return [" ".join(row[column] for column in columns) for row in rows]


def replayed(options=""):
    run(f"replay pump.toml replay.csv --out out.csv {options}")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    return [rows[row] for row in ROWS]


def alarms(options=""):
    return [row["alarms"] for row in replayed(options)]


def test_labels_alarms_and_the_journal_are_all_there():
    assert listed("labels", 3, 4) == [
        "600 healthy",
        "200 overheat=present",
        "200 healthy",
        "150 clog=present",
        "40 clog=present",
    ]
    assert listed("labels", 0, 2)[-1] == "ongoing open"
    assert listed("alarms", 0, 1) == ["clog acked", "sensor.flow shelved"]
    journal = [json.loads(line) for line in run("journal pump.toml --json").splitlines()]
    assert len(journal) == 20
    assert [e["label"]["id"] for e in journal if e["cause"] == "retracted"] == ["mistake"]
    history = run("model history pump.toml")
    assert history.count("Version ") == 7
    assert "added overheat → heat" in history


def test_the_learned_fault_is_still_named_and_the_second_opinions_still_speak():
    rows = replayed("--detail")
    assert [row["alarms"] for row in rows] == ["", "overheat", "", "clog"]
    assert float(rows[1]["logistic:overheat.present"]) > 0.5


@pytest.mark.parametrize(("version", "named"), [(1, "unexplained"), (3, "overheat")])
def test_an_old_version_can_be_rolled_back_to(version, named):
    run(f"model rollback pump.toml {version}")
    assert alarms() == ["", named, "", "clog"]
    assert ("leak.present" in replayed()[0]) == (version == 3)


def test_the_bench_goes_on_and_learns_on_top(folder):
    rig = Rig(Path("pump.toml").read_text(), folder / "pump.state")
    rig.now = T0 + 1040
    assert (rig.state("clog"), rig.pipeline.status.baseline) == ("acked", "confirmed")
    rig.feed(pump_rows(30, seed=11, pressure=-12))
    assert rig.command("close", id="end", label="ongoing").ok
    rig.learn()
    assert (rig.raised(), rig.version().cases) == ([], 1220)
    assert alarms() == ["", "overheat", "", "clog"]


def test_the_stored_cases_suffice_to_relearn():
    run("retract pump.toml ongoing")
    assert json.loads(run("model show pump.toml --json"))["cases"] == 1150
    assert alarms() == ["", "overheat", "", "clog"]
