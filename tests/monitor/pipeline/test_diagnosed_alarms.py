"""What the alarms and the verdict make of a given diagnosis."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwatch.history.alarms import AlarmHistory
from benchwatch.logs.replaying import table_columns
from benchwatch.pipeline.events import AlarmChanged, Steps
from tests.support.rig import PUMP, pump_rows
from tests.support.scripted import ScriptedRig

SPLIT = {"clog": 0.52, "leak": 0.48}
SPEED = 0


@pytest.fixture
def rig():
    return ScriptedRig()


def delay(rig, name):
    alarm = rig.pipeline.alarms[name]
    return alarm.raised - alarm.onset


def verdicts(rig):
    return [verdict for verdict, _ in groupby(rig.column("verdicts"))]


def test_a_clear_fault_is_quick_and_one_that_shares_sensors_waits(rig):
    rig.run(6, {"leak": 1}, size=-20)
    rig.run(20, {"clog": 1, "hot": 1}, size=-20)
    assert rig.raised() == ["hot", "clog"]
    assert (delay(rig, "hot"), delay(rig, "clog")) == (2, 8)
    assert (rig.pipeline.alarms["clog"].size, rig.pipeline.alarms["clog"].unit) == (-20, "kPa")


def test_a_fault_that_an_unknown_one_passes_through_is_not_raised(rig):
    rig.run(6, {"hot": 1}, {"flow": 20})
    rig.run(8, suspects={"flow": 20})
    assert rig.raised() == ["unexplained"]


@pytest.mark.parametrize(
    ("size", "setting", "seconds"), [(3, "", 25), (20, "", 2), (3, "[alarms]\non_delay = 5", 5)]
)
def test_unexplained_waits_only_for_a_modest_departure(size, setting, seconds):
    rig = ScriptedRig(PUMP + setting)
    rig.run(30, suspects={"pressure": size})
    assert delay(rig, "unexplained") == seconds


def test_a_faint_fault_must_last(rig):
    rig.run(20, {"hot": 1}, size=2)
    rig.run(20)
    rig.run(30, {"hot": 1}, size=2)
    assert (rig.raised(), delay(rig, "hot")) == (["hot"], 25)


def test_suspects_are_named_with_their_cause_and_size(rig):
    rig.run(8, suspects={"pressure": -12.5, "flow": 3, "heat": 4})
    alarm, steps = rig.pipeline.alarms["unexplained"], rig.of(Steps)[-1]
    assert [(s.sensor, s.cause, s.size) for s in alarm.suspects] == [
        ("pressure", "instrument", -12.5),
        ("flow", "engine", 3),
        ("heat", "either", 4),
    ]
    assert alarm.message.startswith("pressure reads 12.5 kPa low; flow reads 3 high")
    columns = table_columns(steps, detail=False)
    assert (columns["suspect"][-1], columns["verdict"][-1]) == ("pressure flow heat", "fault")


def test_a_split_between_faults_lists_them_and_never_turns_green(rig):
    rig.run(30, {"clog": 1}, size=-5)
    rig.run(100, SPLIT, size=-5)
    assert rig.active() == ["unexplained"]
    alarm = rig.pipeline.alarms["unexplained"]
    assert (alarm.candidates, alarm.probability) == (pytest.approx(SPLIT), 1)
    assert "clog or leak" in alarm.message
    rig.run(30, {"leak": 1}, size=-5)
    assert rig.active() == ["leak"]
    rig.run(40)
    assert verdicts(rig) == ["partial", "ok", "partial", "fault", "partial", "ok"]


def test_faults_that_take_turns_too_quickly_to_be_named_still_alarm(rig):
    for fault in ["clog", "leak"] * 6:
        rig.run(5, {fault: 1}, size=-20)
    assert rig.raised() == ["unexplained"]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("worse", [{"heat": 3, "pressure": -60}, {"heat": 10}])
def test_an_acknowledged_unexplained_is_raised_anew_when_it_worsens(rig, worse, restarts):
    rig.run(30, suspects={"heat": 3})
    rig.command("ack", alarm="unexplained")
    if restarts:
        rig.restart()
    rig.run(60, suspects={"heat": 6})
    assert rig.state("unexplained") == "acked"
    rig.run(8, suspects=worse)
    assert (rig.raised(), rig.state("unexplained")) == (["unexplained"] * 2, "unacked")
    assert {s.sensor: s.size for s in rig.of(AlarmChanged)[-1].alarm.suspects} == worse
    rig.command("ack", alarm="unexplained")
    rig.run(60, suspects=worse)
    assert rig.state("unexplained") == "acked"

    history = AlarmHistory()
    for change in rig.of(AlarmChanged):
        history.add(change)
    assert [episode.cleared is None for episode in history.episodes] == [False, True]


def test_a_restart_during_a_known_fault_raises_nothing_while_belief_settles(rig):
    rig.run(30, {"clog": 1}, size=-20)
    rig.restart()
    assert rig.pipeline.status.verdict == "fault"
    rig.run(6)
    rig.run(20, suspects={"pressure": -20})
    rig.run(60, {"clog": 1}, size=-20)
    assert (rig.raised(), rig.active()) == (["clog"], ["clog"])


@pytest.mark.parametrize("size", [3, 20])
def test_an_alarm_that_keeps_returning_lingers_and_clears_in_the_end(rig, size):
    for quiet in [60, 250, 200, 700, 800, 100, 500]:
        rig.run(100, {"hot": 1}, size=size)
        rig.run(quiet)
    assert (rig.raised(), rig.active()) == (["hot"] * 2, ["hot"])
    rig.now += 50_000  # only running counts
    rig.run(100)
    assert rig.active() == ["hot"]
    rig.run(1200)
    assert rig.active() == []


def test_a_plain_fault_clears_promptly_after_each_repair(rig):
    for _ in range(3):
        rig.run(100, {"hot": 1}, size=5)
        rig.run(12)
        assert rig.active() == []
        rig.run(200)


def test_a_stop_raises_the_pending_fault_alone(rig):
    rig.run(3, {"clog": 1}, size=-20)
    rig.run(3, rows=np.zeros((3, 4)))
    assert (rig.raised(), rig.pipeline.status.verdict) == (["clog"], "fault")


def test_a_stop_does_not_cut_short_the_wait_of_a_faint_fault(rig):
    rig.run(10, {"hot": 1}, size=2)
    rig.run(3, rows=np.zeros((3, 4)))
    assert rig.raised() == []


def test_frozen_sensors_alarm_and_leave_the_probabilities_alone(rig):
    rows = pump_rows(40)
    rows[:, 1:] = rows[0, 1:]
    rig.run(40, rows=rows)
    assert rig.pipeline.alarms["unexplained"].message == "3 sensors froze together"
    assert not rig.column("unexplained").any()
    assert rig.of(Steps)[-1].unjudged_at(-1)["flow"] == "frozen with other sensors"


def test_a_sensor_that_drifts_in_and_out_of_doubt_does_not_flicker_the_verdict(rig):
    for _ in range(10):
        rig.run(10)
        rig.run(2, unjudged=SPEED)
    assert rig.of(Steps)[-1].unjudged_at(-1) == {"heat": "speed beyond 1,500"}
    assert verdicts(rig) == ["partial", "ok", "partial"]


def test_the_verdict_follows_a_shelf_and_a_silence_between_steps(rig):
    rig.run(10, {"hot": 1}, size=5)
    rig.command("shelve", alarm="hot")
    assert rig.pipeline.status.verdict == "partial"
    rig.wait(60)
    assert rig.pipeline.status.verdict == "unknown"
    rig.command("unshelve", alarm="hot")
    assert rig.pipeline.status.verdict == "fault"


STRETCHES = st.tuples(
    st.sampled_from([1, 5, 30]),
    st.sampled_from([{}, {}, SPLIT, {"clog": 1}, {"leak": 1}, {"hot": 0.7}]),
    st.sampled_from([{}, {}, {"flow": 3}, {"heat": 20}]),
)


@settings(max_examples=15)
@given(st.lists(STRETCHES, max_size=6))
def test_blocks_do_not_matter_and_no_alarm_gives_way_to_silence_without_health(stretches):
    whole, single = ScriptedRig(), ScriptedRig()
    for steps, faults, suspects in stretches:
        was_alarming = bool(whole.active())
        whole.run(steps, faults, suspects)
        for _ in range(steps):
            single.run(1, faults, suspects)
        if suspects or sum(faults.values()) > 0.9:
            said = set(whole.column("verdicts")[-steps:])
            assert said == {"fault"} if was_alarming else "ok" not in said
    for column in ("alarms", "verdicts"):
        np.testing.assert_array_equal(whole.column(column), single.column(column))
