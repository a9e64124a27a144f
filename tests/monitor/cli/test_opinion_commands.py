import csv
import re

import pytest

from benchwatch_bn.errors import InputError
from tests.support.commands import run
from tests.support.rig import PUMP, pump_rows, write_pump_log

HEALTH, CLOG = (pump_rows(300), "healthy"), (pump_rows(100, seed=1, pressure=-12), "present")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pump.toml").write_text(PUMP)


def test_train_compares_the_opinions_and_replay_gives_each():
    write_pump_log("train.csv", HEALTH, CLOG)
    output = run("train pump.toml train.csv --second-opinions")
    names = re.findall(r"^(\w+) +[01]\.\d{3} +\d\.\d{3} +0\.\d{3} +\d+%", output, re.MULTILINE)
    assert names == ["network", "logistic", "fuzzy", "tan", "rvm", "dbn_elm", "pooled"]
    write_pump_log(
        "test.csv", (pump_rows(60, seed=2), ""), (pump_rows(40, seed=3, pressure=-12), "")
    )
    run("replay pump.toml test.csv --out out.csv --detail")
    with open("out.csv", newline="") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    for column in ("clog.present", "network:clog.present", "logistic:clog.present"):
        assert float(rows[59][column]) < 0.1 < 0.9 < float(rows[-1][column])


def test_rank_sensors_puts_the_telling_sensor_first_with_its_rule():
    rows = [rows.copy() for rows, _ in (HEALTH, CLOG)]
    rows[1][:, 3] += 8
    write_pump_log("train.csv", (rows[0], "healthy"), (rows[1], "present"))
    run("train pump.toml train.csv")
    output = run("rank-sensors pump.toml --fault clog")
    assert re.search(r"^1 +heat ", output, re.MULTILINE)
    rule = re.search(
        r"^heat +([\d.]+) to ([\d.]+) +clog\.present +([\d.]+) +100$", output, re.MULTILINE
    )
    low, high, probability = map(float, rule.groups())
    assert 73 < low < 78 < high
    assert probability > 0.85
    with pytest.raises(InputError, match="did you mean 'clog'"):
        run("rank-sensors pump.toml --fault clogg")


def test_rank_sensors_needs_a_labelled_fault():
    write_pump_log("train.csv", HEALTH)
    run("train pump.toml train.csv")
    with pytest.raises(InputError, match="too few labels"):
        run("rank-sensors pump.toml")
