"""Learning with nobody there."""

import json

import numpy as np
import pytest

from benchwatch.learning import labelled_cases, panel
from benchwatch.learning.ledger import read_ledger
from benchwatch.learning.versions import hold_version
from benchwatch.pipeline.events import LabelChanged, Steps
from benchwatch.pipeline.labels import assuming
from benchwatch.store import load_model
from benchwatch_bn.diagnosis import DiagnosisLearner
from tests.support.rig import PUMP, T0, Rig, pump_rows

NO_FAULTS = PUMP[: PUMP.index("[faults.clog]")]
WITHOUT_POINTS = PUMP.replace('role = "operating_point"', "")  # so a label has a short lead-up
FAST = {"speed": 1500, "pressure": 1500 / 8, "flow": 1500 / 50}  # a region that it has not seen


def assumed(rig):
    return [label for label in rig.store.labels.all() if label.teaches]


def run(rig, rounds, seed=10, **shifts):
    for each in range(rounds):
        rig.feed(pump_rows(400, seed=seed + each, **shifts))
        rig.learn()


def unjudged(rig):
    return rig.of(Steps)[-1].unjudged_at(-1)


def test_known_running_is_not_assumed(rig):
    run(rig, 2)  # a run's first minutes are in doubt
    rig.command("confirm")
    confirmed = assumed(rig)
    run(rig, 4, seed=20)
    assert (assumed(rig), rig.pipeline.status.baseline) == (confirmed, "confirmed")


@pytest.mark.parametrize("text", [PUMP, NO_FAULTS], ids=["faults", "no faults"])
def test_a_new_region_is_unjudged_then_learned_then_judged(tmp_path, text):
    rig = Rig(text, tmp_path)
    rig.feed(pump_rows(600))
    rig.learn()
    rig.command("confirm")
    run(rig, 1, **FAST)
    assert "pressure" in unjudged(rig)
    run(rig, 2, seed=20, **FAST)
    assert (unjudged(rig), rig.raised(), rig.pipeline.status.baseline) == ({}, [], "assumed")
    assert {label.by for label in assumed(rig)} == {"benchwatch"}
    rig.feed(pump_rows(60, **FAST | {"pressure": 150}))
    assert rig.pipeline.status.verdict == "fault"


def test_a_sensor_added_later_is_learned_and_teaches_no_other(tmp_path):
    rig = Rig(PUMP[: PUMP.index("[sensors.heat]")], tmp_path)
    rig.feed(pump_rows(600)[:, :3])
    rig.learn()
    rig.restart(NO_FAULTS)
    run(rig, 1)
    assert unjudged(rig) == {"heat": "never seen healthy"}
    run(rig, 1, seed=20)
    assert [list(label.teaches) for label in assumed(rig)] == [["heat"]]
    readings = labelled_cases(rig.config, rig.store)[1].readings
    assert np.count_nonzero(~np.isnan(readings[:, 1])) == 600
    rig.feed(pump_rows(60, heat=-20))
    assert rig.pipeline.alarms["unexplained"].suspects[0].sensor == "heat"


def test_blocks_and_restarts_change_nothing_and_a_crash_loses_one_slice_at_most(tmp_path):
    found, rows = {}, pump_rows(800, seed=1, **FAST)
    for way in ("whole", "blocks", "restart", "crash"):
        rig = Rig(folder=tmp_path / way)
        rig.feed(pump_rows(610))
        rig.learn()
        for shift in np.split(rows, [400]):
            for block in np.array_split(shift, 13 if way == "blocks" else 1):
                rig.feed(block)
            rig.now += 3600
            if way == "restart":
                rig.stop()
            if way in ("restart", "crash"):
                rig.restart()
        (found[way],) = (label.teaches["pressure"] for label in assumed(rig))
    assert found["whole"] == found["blocks"] == found["restart"]
    assert found["crash"][0].start == found["whole"][0].start
    assert abs(found["crash"][-1].end - found["whole"][-1].end) <= 30


def test_endless_doubt_leaves_the_store_and_the_relearning_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(assuming, "DOUBT", 0)  # every slice teaches
    monkeypatch.setattr(assuming, "ROUND", 2)
    monkeypatch.setattr(assuming, "MOST_LABELS", 8)
    rig = Rig(WITHOUT_POINTS + '[history]\nkeep = "5m"', tmp_path)
    rig.feed(pump_rows(600))
    rig.learn()
    sizes = []
    for each in range(40):
        rig.feed(pump_rows(60, seed=10 + each))
        rig.learn()
        rig.recorder.prune()
        if each == 7:
            first = [label.id for label in assumed(rig)[:2]]
            rig.command("confirm")
        store = rig.store
        rounds, labels = read_ledger(store).rounds, store.labels.all(retracted_too=True)
        sizes.append((store.history.count(1, 0, np.inf), len(rounds), len(labels)))
    assert len([x for x in rig.of(LabelChanged) if x.cause == "added"]) > 35
    assert np.all(np.max(sizes, axis=0) <= [600 + 8 * 60 + 64 + 301, 14, 14])
    assert [label.id for label in assumed(rig)[:2]] == first
    afresh = rig.trainer.draft(rig.trainer.inputs(), is_stale=True).model.diagnosis
    assert afresh.to_bytes() == load_model(rig.config, rig.store).diagnosis.to_bytes()


@pytest.mark.parametrize("by", ["alarm", "label", "retraction"])
def test_a_withdrawal_gives_the_earlier_model_without_learning_all_again(rig, by, monkeypatch):
    before = load_model(rig.config, rig.store).diagnosis.to_bytes()
    run(rig, 2, **FAST)
    (label,) = assumed(rig)
    if by == "alarm":
        rig.feed(pump_rows(10, **FAST | {"pressure": -200}))
    elif by == "label":
        wrong = rig.command("label", faults={"clog": "present"}, start=rig.now - 9, end=rig.now - 1)
        rig.command("retract", label=wrong.id)
    else:
        rig.command("retract", label=label.id)
    monkeypatch.delattr(DiagnosisLearner, "learn")
    assert (assumed(rig), rig.learn()) == ([], True)
    assert load_model(rig.config, rig.store).diagnosis.to_bytes() == before


def test_second_opinions_outlast_an_assumption_unless_it_was_a_fault(rig, monkeypatch):
    run(rig, 2, **FAST)
    (label,), ledger = assumed(rig), read_ledger(rig.store)
    ledger.panel = ledger.taught
    monkeypatch.setattr(panel, "_fitting", lambda *_: "the stored panel")
    rig.command("retract", label=label.id)
    assert panel.standing_panel(rig.store, ledger, rig.trainer.inputs())
    rig.command("label", faults={"clog": "present"}, start=label.end - 60, end=label.end)
    assert not panel.standing_panel(rig.store, ledger, rig.trainer.inputs())


def test_a_later_alarm_leaves_it_and_retracting_commissioning_does_not(rig):
    run(rig, 2, **FAST)
    first = assumed(rig)[0]
    rig.feed(pump_rows(600, seed=3))
    rig.feed(pump_rows(10, pressure=-200))
    assert first in assumed(rig)
    assert rig.command("retract", label=rig.store.labels.all()[0].id, force=True).ok
    assert rig.store.labels.all() == []


def test_nothing_is_assumed_during_an_alarm_or_with_the_key_off(rig):
    run(rig, 2, **FAST | {"pressure": -200})
    rig.restart("assume_health = false\n" + PUMP)
    run(rig, 3, **FAST)
    assert [change for change in rig.of(LabelChanged) if change.label.teaches] == []


def test_the_doubt_of_a_held_version_does_not_go_on_teaching(rig):
    hold_version(rig.store, rig.version().number, "operator", "", rig.now)
    run(rig, 5, **FAST)
    assert len(assumed(rig)) == 1


def test_wear_that_is_carried_into_a_new_region_stays_a_departure(rig):
    for step in range(1, 5):
        run(rig, 1, seed=step, pressure=-1.25 * step)
    run(rig, 4, **FAST | {"pressure": FAST["pressure"] - 5})
    assert (rig.raised(), unjudged(rig)) == ([], {})
    steps = rig.of(Steps)[-2]
    assert np.mean(steps.observed[:, 1] - steps.expected[:, 1]) < -2.5


def test_an_odd_stretch_is_left_out_of_commissioning_and_reported(tmp_path):
    rig = Rig(PUMP.replace('"10m"', '"30m"'), tmp_path)
    rig.feed(np.vstack([pump_rows(900), pump_rows(300, 1, pressure=-30), pump_rows(600, 2)]))
    rig.learn()
    entries = (json.loads(entry.payload) for entry in rig.store.journal.latest(100))
    (cut,) = (entry for entry in entries if entry["cause"] == "cut")
    ((first, last),) = cut["label"]["left_out"]
    assert (850 < first - T0 <= 900, 1199 <= last - T0 < 1250) == (True, True)
    assert "pressure did not fit" in cut["reason"]
    rig.command("confirm")
    assert rig.store.labels.all()[0].left_out == ((first, last),)
    assert not rig.learn()
    rig.feed(pump_rows(200, seed=3, pressure=-30))
    steps = rig.of(Steps)[-2]
    assert steps.verdicts.count("fault") > 180
