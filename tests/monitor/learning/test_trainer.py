import numpy as np
import pytest
from msgspec.structs import replace

from benchwatch.config.profiles import profile_text
from benchwatch.learning import Trainer, labelled_cases
from benchwatch.learning.schedule import Schedule
from benchwatch.learning.versions import hold_version
from benchwatch.pipeline.events import Steps
from benchwatch.simulator import Engine
from benchwatch.store import load_model
from tests.support.rig import PUMP, T0, Rig, pump_rows

WITHOUT_FLOW = PUMP.replace("flow", "noise")


@pytest.fixture
def catch_up(rig):
    schedule = Schedule(rig.config, rig.store)
    return lambda: schedule.catch_up(rig.now, lambda: rig.trainer.learn(rig.now))


def test_commissioning_gives_a_model_with_an_assumed_baseline(rig):
    assert (rig.pipeline.status.state, rig.pipeline.status.baseline) == ("monitoring", "assumed")
    assert rig.version().cases == 600
    rig.command("confirm")
    assert rig.pipeline.status.baseline == "confirmed"
    assert not rig.learn()


def test_on_day_one_an_alarm_names_the_fault_with_its_evidence(rig):
    rig.feed(pump_rows(20, seed=2, pressure=-12))
    alarm = rig.pipeline.alarms["clog"]
    assert rig.raised() == ["clog"]
    assert (alarm.fault_state, alarm.advice) == ("present", "Change the filter.")
    strongest = alarm.evidence[0]
    assert (strongest.sensor, strongest.unit) == ("pressure", "kPa")
    assert strongest.observed - strongest.expected == pytest.approx(-12, abs=7)
    rig.feed(pump_rows(60, seed=3))
    assert rig.state("clog") == "rtn_unacked"
    assert rig.pipeline.alarms["clog"].evidence[0].weight >= strongest.weight


def test_losing_the_sensor_that_drove_an_alarm_does_not_clear_it(rig):
    rig.feed(pump_rows(20, seed=2, pressure=-12))
    rig.restart()
    rig.feed(pump_rows(2000, seed=3), silent=[1])
    assert (rig.pipeline.status.state, rig.state("clog")) == ("monitoring", "unacked")


def test_a_gateway_frozen_at_healthy_values_is_not_health(rig):
    rig.feed(np.tile([2000, 250, 40, 70], (60, 1)))
    assert rig.raised() == ["unexplained"]


def test_only_labelled_cases_are_learned(rig):
    rig.feed(pump_rows(2000, seed=2, heat=5))
    rig.command("ack", alarm="unexplained")
    assert not rig.learn()


def test_a_label_adds_a_fault_and_retracting_it_undoes_all(rig):
    before = load_model(rig.config, rig.store).diagnosis.network.to_dict()
    label = rig.episode({"overheat": "present"}, heat=8)
    rig.learn()
    rig.feed(pump_rows(30, seed=4, heat=8))
    assert rig.pipeline.alarms["overheat"].active
    rig.command("retract", label=label)
    rig.learn()
    assert "overheat" not in rig.pipeline.alarms
    assert load_model(rig.config, rig.store).diagnosis.network.to_dict() == before
    assert ("delete", "overheat", "heat") in [
        (e.rule, e.parent, e.child) for e in rig.version().edits
    ]


def test_a_late_label_overrules_health_that_was_learned(rig):
    rig.command("label", faults={"clog": "present"}, start=T0 + 500, end=T0 + 599)
    rig.learn()
    assert (rig.version().cases, rig.version().cause.split(",")[0]) == (600, "relearned")


def test_retracting_commissioning_starts_it_again(rig):
    rig.command("retract", label=rig.store.labels.all()[0].id, force=True)
    rig.learn()
    start = rig.now
    rig.feed(pump_rows(600, seed=2))
    assert rig.pipeline.status.state == "learning"
    assert [label.start for label in rig.store.labels.all()] == [start]


def test_rounds_wait_for_cases_to_gather_under_an_open_label(rig, catch_up):
    rig.command("label", faults={})
    catch_up()
    rig.feed(pump_rows(50, seed=2))
    assert not catch_up()
    rig.feed(pump_rows(300, seed=3))
    assert catch_up()
    assert rig.version().cases == 600 + 350 - 30


def test_a_fault_that_is_new_is_learned_in_small_rounds(rig, catch_up):
    rig.command("label", faults={"clog": "present"})
    catch_up()
    rig.feed(pump_rows(50, seed=2, pressure=-12))
    assert catch_up()


def test_a_restarted_or_second_trainer_counts_each_case_once(rig):
    rig.episode({"clog": "present"}, pressure=-12)
    assert Trainer(rig.config, rig.store).learn(rig.now)
    rig.episode({})
    rig.learn()
    assert rig.version().cases == 1000


def test_a_held_version_diagnoses_while_learning_goes_on(rig):
    hold_version(rig.store, 1, "operator", "", rig.now)
    rig.episode({})
    rig.learn()
    assert (rig.pipeline.version, rig.store.models.latest()) == (1, 2)


def test_rebaselining_learns_the_new_health_and_keeps_the_fault(rig):
    rig.episode({"overheat": "present"}, heat=8)
    rig.learn()
    rig.command("rebaseline")
    rig.learn()
    rig.feed(pump_rows(600, seed=5, heat=-15, flow=5))
    assert rig.pipeline.status.state == "learning"
    rig.learn()
    rig.events.clear()
    rig.feed(pump_rows(100, seed=6, heat=-15, flow=5))
    assert rig.raised() == []
    rig.feed(pump_rows(30, seed=7, heat=-7, flow=5))
    assert rig.raised() == ["overheat"]


def test_changing_the_sensors_keeps_what_was_learned(rig):
    text = WITHOUT_FLOW
    rig.config = replace(Rig(text).config, state_dir=rig.config.state_dir)
    rig.restart()
    assert rig.learn()
    rig.feed(pump_rows(60, seed=2, pressure=-12))
    assert rig.raised() == ["clog"]
    assert rig.of(Steps)[-1].states[-1] == "monitoring"


@pytest.mark.parametrize("held", [None, 1])
def test_sensors_that_the_model_never_saw_do_not_show_health(rig, held):
    hold_version(rig.store, held, "operator", "", rig.now)
    rig.reload(WITHOUT_FLOW)
    rig.learn()
    rig.feed(pump_rows(8, seed=2), silent=[1, 3])
    assert rig.pipeline.status.state == "no_data"


def test_a_sensor_that_returns_to_the_config_is_known_again(rig):
    for text in (WITHOUT_FLOW, PUMP):
        rig.reload(text)
        rig.learn()
    rig.feed(pump_rows(20, seed=2, flow=10))
    assert rig.raised() == ["unexplained"]


def test_a_retraction_is_unlearned_even_if_pruning_comes_first(rig):
    rig.reload(PUMP + '[history]\nkeep = "1m"')
    label = rig.episode({"clog": "present"}, pressure=-12)
    rig.learn()
    rig.command("retract", label=label)
    rig.recorder.prune()
    rig.learn()
    assert rig.version().cases == 600


def test_a_fault_whose_name_a_sensor_took_is_not_learned_as_health(rig):
    rig.episode({"noise": "present"}, heat=8)
    rig.reload(WITHOUT_FLOW)
    rig.learn()
    assert rig.version().cases == 600


def test_a_frozen_gateway_is_still_not_health_after_a_restart(rig):
    rig.feed(np.tile([2000, 250, 40, 70], (60, 1)))
    rig.restart()
    rig.feed(np.tile([2000, 250, 40, 70], (60, 1)))
    assert (rig.raised(), rig.state("unexplained")) == (["unexplained"], "unacked")


def test_confirming_commissioning_does_not_make_a_broken_limit_health(tmp_path):
    rig = Rig(folder=tmp_path)
    rig.feed(np.vstack([pump_rows(500), pump_rows(100, seed=1, pressure=-200)]))
    rig.command("confirm")
    assert np.nanmin(labelled_cases(rig.config, rig.store)[1].readings[:, 1]) > 100


def test_a_fault_that_stops_the_engine_before_it_is_named_is_not_lost(tmp_path):
    rig, engine = Rig(profile_text("engine"), tmp_path), Engine(seed=3)
    rig.feed(engine.run(1900).readings)
    rig.learn()
    rig.feed(engine.run(300).readings)
    engine.inject("fuel_pump_weak", severity=0.5, ramp=1)
    rig.feed(engine.run(7).readings)
    assert rig.raised() == []
    engine.stop()
    rig.feed(engine.run(20).readings)
    assert (rig.pipeline.status.state, rig.raised()) == ("idle", ["fuel_pump_weak"])
