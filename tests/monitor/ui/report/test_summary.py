"""`report`, `replay` and `journal` as commands."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchwatch.ui.report.text import spoken
from benchwatch_bn.errors import InputError
from tests.support.browser import browser_tab
from tests.support.commands import run
from tests.support.rig import PUMP, T0, Rig, pump_rows, write_pump_log


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pump.toml").write_text(f'state_dir = "state"\n{PUMP}[log]\ntime_zone = "Europe/Berlin"')


@pytest.fixture
def shift(tmp_path):
    """Learning until 600, a clog from 700 to 760, a stop from 900, and no daemon from 1000."""
    rig = Rig(PUMP, tmp_path / "state")
    rig.feed(pump_rows(600))
    rig.feed(pump_rows(10, 1))
    rig.learn()
    rig.feed(pump_rows(90, 2))
    rig.feed(pump_rows(60, 3, pressure=-30))
    rig.command("ack", alarm="clog", by="Kim", reason="seen")
    rig.feed(pump_rows(140, 4))
    rig.command("label", faults={"clog": "present"}, start=T0 + 700, end=T0 + 759, by="Kim")
    rig.learn()
    rig.feed(0 * pump_rows(100, 5))
    rig.now += 200
    rig.restart()
    rig.feed(pump_rows(100, 6))
    return rig


def summed_up(line):
    said = run(f"{line} --summary out.json")
    return said, json.loads(Path("out.json").read_text())


def seconds(hours):
    return {word: round(3600 * own) for word, own in hours.items() if own}


def test_a_report_tells_the_hours_the_alarms_and_who_answered(shift):
    said, whole = summed_up("report pump.toml")
    hours = {"learning": 610, "monitoring": 390, "idle": 100, "no_record": 199}
    assert (whole["steps"], seconds(whole["hours_by_state"])) == (1100, hours)
    (alarm,), verdicts = whole["alarms"], seconds(whole["hours_by_verdict"])
    assert (verdicts["unknown"], verdicts["no_record"], sum(verdicts.values())) == (710, 199, 1299)
    assert verdicts["fault"] == alarm["cleared"] - alarm["raised"]
    assert (alarm["size"], alarm["unit"]) == (pytest.approx(-30, abs=5), "kPa")
    assert 700 <= alarm["onset"] - T0 < alarm["raised"] - T0 < 760 < alarm["cleared"] - T0 < 900
    assert (alarm["alarm"], alarm["evidence"][0]["sensor"]) == ("clog", "pressure")
    assert [(a["action"], a["by"], a["reason"]) for a in alarm["answers"]] == [
        ("ack", "Kim", "seen")
    ]
    assert [label["by"] for label in whole["labels"]] == ["benchwatch", "Kim"]
    assert [change["version"] for change in whole["model_changes"]] == [1, 2]
    assert "2023-11-14T23:13:20+01:00" in said
    assert "no record 3 min 19 s" in said
    assert "ack by Kim" in said

    _, within = summed_up(f"report pump.toml --from {T0 + 740} --to {T0 + 749}")
    assert (within["steps"], within["alarms"], within["model_changes"]) == (10, [alarm], [])
    _, unwatched = summed_up(f"report pump.toml --from {T0 + 1100} --to {T0 + 1160}")
    assert (seconds(unwatched["hours_by_state"]), unwatched["alarms"]) == ({"no_record": 60}, [])


def test_the_page_of_a_shift_shows_its_gap_and_its_lists(shift, tmp_path):
    run("report pump.toml -o shift.html")
    with browser_tab(offline=True) as tab:
        tab.goto((tmp_path / "shift.html").as_uri())
        expect(tab.locator(".title")).to_contain_text("23:13:20 to 2023-11-14 23:34:59")
        states = tab.get_by_role("list", name="State").locator("li")
        titles = ["Learning", "Monitoring", "Engine off", "No record", "Monitoring"]
        expect(states).to_have_count(len(titles))
        assert [state.get_attribute("title") for state in states.all()] == titles
        expect(tab.get_by_role("list", name="Verdict").locator(".fault")).to_have_count(1)
        expect(tab.locator(".figures")).to_contain_text("Unknown: 11 min 50 s")
        expect(tab.locator("#coverage")).to_contain_text(re.compile(r"Seenspeed 1,\d+ to 2,\d+"))
        expect(tab.locator("#alarms tbody")).to_contain_text("acknowledged by Kim (seen)")
        expect(tab.locator("#labels tbody tr")).to_contain_text(["healthy (assumed)", "clog"])
        expect(tab.locator("#changes tbody tr")).to_have_count(2)
        assert tab.errors == []


def test_model_show_gives_each_edge_its_effect(shift):
    said = run("model show pump.toml")
    assert re.search(r"speed → pressure +learned +↑ 1[23] kPa in a typical swing", said)
    assert re.search(r"clog → pressure +expert +↓ ", said)
    assert "Health was seen at: speed 1," in said
    effects = json.loads(run("model show pump.toml --json"))["effects"]
    sizes = {(e["parent"], e["child"]): e["size"] for e in effects}
    assert sizes["speed", "flow"] == pytest.approx(100 / 50, rel=0.1)


def test_the_journal_takes_a_range(shift):
    lines = run(f"journal pump.toml --from {T0 + 700} --to {T0 + 760} --json").splitlines()
    assert [json.loads(line)["cause"] for line in lines] == ["raised", "ack"]
    assert len(run(f"journal pump.toml --to {T0 + 760} --last 1").splitlines()) == 2
    assert run(f"journal pump.toml --from {T0 + 9999} --json") == ""


def test_a_store_that_only_trained_has_no_shift_to_report():
    write_pump_log("train.csv", (pump_rows(300), "healthy"))
    run("train pump.toml train.csv")
    with pytest.raises(InputError, match="has stored nothing yet"):
        run("report pump.toml")


def test_a_replay_says_how_much_had_a_diagnosis_and_what_it_took_as_healthy():
    clog = pump_rows(100, 1, pressure=-30), "present"
    write_pump_log("test.csv", (pump_rows(700), "healthy"), clog)
    with pytest.warns(UserWarning, match="no model is stored"):
        said, summary = summed_up("replay pump.toml test.csv")
    hours = seconds(summary["hours_by_state"])
    assert 600 <= hours["learning"] == 800 - hours["monitoring"] < 620
    assert [(a["alarm"], a["log"], a["cleared"]) for a in summary["alarms"]] == [
        ("clog", "test.csv", None)
    ]
    assert "State: learning 10 min" in said
    assert re.search("assumed; benchwatch;.* test.csv", said)
    assert seconds(summary["hours_by_verdict"])["unknown"] == hours["learning"]
    assert "1 of 1 fault episodes detected" in said


def write_with_overheat(path, healthy, present):
    """The clog's column says healthy throughout, while the engine overheats at the end."""
    write_pump_log(path, (pump_rows(200, 1), "healthy"), (pump_rows(100, 2, heat=15), "healthy"))
    cells = ["Overheat", *[healthy] * 200, *[present] * 100]
    lines = Path(path).read_text().splitlines()
    Path(path).write_text("".join(f"{a},{b}\n" for a, b in zip(lines, cells, strict=True)))


def detections(summary):
    scores = summary["scores"]
    assert scores["verdicts"] == {"right": 1}
    return [(d["name"], d["is_known"], d["episodes"], d["missed"]) for d in scores["detections"]]


def test_a_fault_that_the_config_lacks_is_never_scored_or_learned_as_health():
    run(f"train pump.toml {write_pump_log('train.csv', (pump_rows(900), 'healthy'))}")
    write_with_overheat("hot.csv", "healthy", "present")
    with pytest.warns(UserWarning, match="'Overheat' labels a fault that the config lacks"):
        said, summary = summed_up("replay pump.toml hot.csv")
    assert detections(summary) == [("overheat", False, 1, 0)]
    assert "unknown to the model: overheat" in said

    with pytest.warns(UserWarning, match="config lacks"):
        run("train pump.toml hot.csv")
    write_with_overheat("flags.csv", 0, 1)
    assert detections(summed_up("replay pump.toml flags.csv")[1]) == [("overheat", True, 1, 0)]


@pytest.mark.parametrize(
    ("length", "text"),
    [(0.25, "0.25 s"), (59.7, "1 min"), (293, "4 min 53 s"), (3599.6, "1 h"), (7500, "2 h 5 min")],
)
def test_durations_are_as_people_say_them(length, text):
    assert spoken(length) == text
