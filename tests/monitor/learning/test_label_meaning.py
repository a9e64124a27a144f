"""A label teaches what its author meant, and its reply says what that is."""

import numpy as np
import pytest

from benchwatch.store import load_model
from tests.support.rig import PUMP, T0, Rig, pump_rows

CLOG = {"clog": "present"}


def recent(rig, steps, **shifts):
    rig.feed(pump_rows(steps, seed=steps, **shifts))
    return {"start": rig.now - steps, "end": rig.now - 1}


def network(rig):
    rig.learn()
    return load_model(rig.config, rig.store).diagnosis.network.to_dict()


@pytest.mark.parametrize("pause", ["stop", "downtime", "restart", "none"])
def test_an_open_fault_label_ends_with_the_repair(rig, pause):
    rig.command("label", faults=CLOG)
    for seed in range(4):
        rig.feed(pump_rows(50, seed=seed, pressure=-12))
        rig.learn()
    if pause == "stop":
        rig.feed(np.zeros((5, 4)))
    elif pause != "none":
        rig.now += 600 if pause == "downtime" else 2
        rig.restart()
    for seed in range(5):
        rig.feed(pump_rows(20, seed=10 + seed))
        rig.learn()
    assert 200 <= rig.taught()["clog"] <= (200 if pause in ("stop", "downtime") else 215)
    assert rig.active() == []


def test_a_fault_label_opened_after_the_stop_does_not_cover_the_repaired_engine(rig):
    rig.feed(np.vstack([pump_rows(50, seed=2, pressure=-12), np.zeros((100, 4))]))
    rig.command("label", faults=CLOG)
    rig.feed(np.vstack([np.zeros((100, 4)), pump_rows(300, seed=3)]))
    assert rig.taught()["clog"] < 10


def test_a_fault_label_left_open_by_a_slip_ends_where_health_came_back(rig):
    span = recent(rig, 100, pressure=-12)
    rig.feed(pump_rows(500, seed=2))
    rig.command("label", faults=CLOG, start=span["start"])
    rig.feed(pump_rows(1, seed=3))
    assert 100 <= rig.taught()["clog"] <= 115


def test_a_fault_that_the_model_cannot_see_yet_keeps_its_label(rig):
    rig.command("label", faults={"wear": "present"})
    rig.feed(pump_rows(300, seed=2, heat=0.3))
    assert rig.store.labels.all()[-1].end is None


@pytest.mark.parametrize("faults", [CLOG, {}])
def test_an_end_in_the_future_is_refused(rig, faults):
    tomorrow, rig.now = rig.now + 86400, rig.now + 10**7  # the data lag the wall clock
    assert "in the future" in rig.command("label", faults=faults, start=T0, end=tomorrow).message
    opened = rig.command("label", faults=faults)
    assert "in the future" in rig.command("close", label=opened.id, end=tomorrow).message


@pytest.mark.parametrize(("state", "truth"), [("present", "clog hot"), ("healthy", "clog")])
def test_a_label_does_not_deny_another_fault_that_was_alarming(tmp_path, state, truth):
    rig = Rig(PUMP + '[faults.hot]\neffects = { heat = "high" }', tmp_path)
    rig.feed(pump_rows(600))
    rig.learn()
    span = recent(rig, 200, pressure=-12, heat=8)
    assert rig.active() == ["clog", "hot"]
    assert "not learned yet, as hot alarmed" in rig.command("label", faults=CLOG, **span).message
    rig.learn()
    rig.feed(pump_rows(60, seed=2, pressure=-12, heat=8))
    assert (rig.active(), rig.taught()) == (["clog", "hot"], {"": 600})
    other = rig.command("label", faults={"hot": state}, **span)
    assert rig.taught() == {"": 600, truth: 200}
    rig.command("retract", label=other.id)
    assert rig.taught() == {"": 600}


def test_a_false_alarm_can_be_labelled_healthy(rig):
    rig.command("label", faults={}, **recent(rig, 100, pressure=-12))
    assert (rig.raised(), rig.taught()) == (["clog"], {"": 700})


@pytest.mark.parametrize("is_open", [False, True])
def test_the_same_label_twice_is_one_label(rig, is_open):
    span = recent(rig, 100, pressure=-12) | ({"end": None} if is_open else {})
    first, second = (rig.command("label", faults=CLOG, **span) for _ in range(2))
    assert "covers 100 cases from 2023-11-14T22:23:50+00:00" in first.message
    assert (second.ok, second.message) == (True, f"label {first.id} says that already")
    rig.command("retract", label=first.id)
    assert rig.taught() == {"": 600}


def test_a_retraction_says_what_other_labels_still_teach(rig):
    span = recent(rig, 100, pressure=-12)
    first = rig.command("label", faults=CLOG, start=span["start"], end=span["start"] + 59)
    second = rig.command("label", faults=CLOG, **span)
    said = rig.command("retract", label=second.id).message
    assert said.endswith(f"60 of them are still learned, from label {first.id}")


def test_a_range_without_data_is_refused(rig):
    reply = rig.command("label", faults=CLOG, start=T0 - 7200, end=T0 - 3600)
    assert (reply.ok, len(rig.store.labels.all())) == (False, 1)
    assert "running between 2023-11-14T22:13:20+00:00 and" in reply.message


def test_health_over_a_fault_label_offers_to_replace_it(rig):
    span = recent(rig, 100, pressure=-12)
    fault = rig.command("label", faults=CLOG, **span)
    refused = rig.command("label", faults={}, **span)
    assert (refused.ok, refused.offer, fault.id in refused.message) == (False, "replace", True)
    wider = rig.command("label", faults={}, start=T0, end=span["end"])
    assert (wider.ok, wider.offer, rig.taught()) == (True, "replace", {"": 630, "clog": 100})
    replacing = rig.command("label", faults={}, replace=True, **span)
    assert rig.taught() == {"": 730}
    rig.command("retract", label=replacing.id)
    assert rig.taught()["clog"] == 100


@pytest.mark.parametrize("faults", [{}, CLOG, {"leak": "present"}])
def test_a_retraction_gives_the_earlier_network(rig, faults):
    earliest = recent(rig, 150, flow=3)
    for label in ({"hot": "present"}, {}):
        rig.episode(label, heat=8 * bool(label))
        rig.learn()
    rig.command("label", faults={"surge": "present"}, replace=True, **earliest)
    before = network(rig)
    added = rig.command("label", faults=faults, start=T0 + 500, end=rig.now - 1)
    assert network(rig) != before
    rig.command("retract", label=added.id)
    assert network(rig) == before


@pytest.mark.parametrize("verb", ["retract", "label"])
def test_taking_away_the_only_health_must_be_asked_for(rig, verb):
    over_all = {"faults": CLOG, "start": T0, "end": T0 + 590}
    keys = over_all if verb == "label" else {"label": rig.store.labels.all()[0].id}
    refused = rig.command(verb, **keys)
    assert (refused.ok, refused.offer, rig.taught()) == (False, "force", {"": 600})
    assert rig.command(verb, force=True, **keys).ok


def test_a_label_that_overtakes_its_readings_is_kept(rig):
    assert rig.command("label", faults=CLOG, start=rig.now, end=rig.now + 39).ok
    rig.feed(pump_rows(100, seed=2, pressure=-12))
    assert rig.taught()["clog"] == 40
