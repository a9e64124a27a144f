import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch.pipeline.events import AlarmChanged
from tests.support.rig import PUMP, T0, Rig, pump_rows, samples

LIMIT = "limit.pressure"


def at(pressure, steps, speed=2000):
    rows = pump_rows(steps, seed=steps)
    rows[:, 0] += speed - 2000
    rows[:, 1] = pressure + np.arange(steps) / 1000
    return rows


def stopped(steps=5):
    return np.zeros((steps, 4))


@pytest.fixture
def rig(tmp_path):
    rig = Rig(folder=tmp_path)
    rig.feed(at(250, 5))
    return rig


def test_delays_and_deadband(rig):
    rig.feed(at(50, 2))
    rig.feed(at(250, 1))
    assert rig.raised() == []
    rig.feed(at(50, 3))
    alarm = rig.pipeline.alarms[LIMIT]
    assert (alarm.state, alarm.severity) == ("unacked", "critical")
    assert alarm.message == "pressure is below its limit of 100 kPa"
    assert (alarm.onset, alarm.raised) == (T0 + 8, T0 + 10)
    rig.feed(at(105, 30))
    rig.feed(at(250, 10))
    assert rig.state(LIMIT) == "unacked"
    rig.feed(at(250, 1))
    assert rig.state(LIMIT) == "rtn_unacked"


def test_a_dip_within_a_step_breaks_the_limit():
    rig = Rig(PUMP.replace("deadband = 10", "on_delay = 0"))
    rig.take(rig.pipeline.feed(samples((T0, 0, 900), (T0, 1, 90), (T0 + 0.5, 1, 400)), T0))
    rig.wait(2)
    assert rig.pipeline.alarms[LIMIT].evidence[0].observed == 90


@pytest.mark.parametrize(
    ("moves", "states"),
    [
        ("on ack off", "unacked acked normal"),
        ("on off ack", "unacked rtn_unacked normal"),
        ("on off on", "unacked rtn_unacked unacked"),
        ("ack on ack ack", "normal unacked acked acked"),
        ("shelve on unshelve", "shelved shelved unacked"),
        ("on ack shelve hour", "unacked acked shelved unacked"),
        ("on shelve off hour", "unacked shelved shelved normal"),
        ("disable on hour enable", "out_of_service out_of_service out_of_service unacked"),
        ("stop on", "suppressed unacked"),
        ("stop off", "suppressed normal"),
        ("on stop ack stop off", "unacked unacked acked acked normal"),
        ("shelve stop unshelve", "shelved shelved suppressed"),
    ],
)
@pytest.mark.parametrize("restarts", [False, True])
def test_the_life_cycle(rig, moves, states, restarts):
    actions = {
        "on": lambda: rig.feed(at(50, 5)),
        "off": lambda: rig.feed(at(250, 15)),
        "stop": lambda: rig.feed(stopped(20)),
        "hour": lambda: rig.wait(3601),
    }
    for move, state in zip(moves.split(), states.split(), strict=True):
        actions.get(move, lambda verb=move: rig.command(verb, alarm=LIMIT))()
        if restarts:
            rig.restart()
        assert rig.state(LIMIT) == state


def test_an_alarm_pending_when_the_engine_stops_is_raised(rig):
    rig.feed(at(50, 1))
    rig.feed(stopped())
    assert (rig.pipeline.status.state, rig.state(LIMIT)) == ("idle", "unacked")
    assert rig.pipeline.alarms[LIMIT].evidence[0].observed == 50


def test_a_plain_stop_raises_nothing(rig):
    rig.feed(stopped(100), silent=[2, 3])
    rig.wait(100)
    assert rig.raised() == ["sensor.speed"]  # only once nothing at all is heard


def test_lost_data_never_clear_an_alarm(rig):
    rig.feed(at(50, 5))
    rig.feed(at(250, 100), silent=[1])
    rig.wait(1000)
    assert rig.state(LIMIT) == "unacked"


def test_the_journal_says_who_when_and_why(rig):
    rig.command("shelve", alarm=LIMIT, duration="5m", reason="calibrating")
    (entry,) = [json.loads(entry.payload) for entry in rig.recorder.unsent(10)]
    assert (entry["alarm"], entry["by"], entry["reason"]) == (LIMIT, "operator", "calibrating")
    assert (entry["time"], entry["shelved_until"]) == (rig.now, rig.now + 300)


def test_a_repeated_command_acts_once_even_across_a_restart(rig):
    rig.feed(at(50, 5))
    first = rig.command("ack", alarm=LIMIT, id="once")
    rig.feed(np.vstack([at(250, 15), at(50, 5)]))
    rig.restart()
    assert rig.command("ack", alarm=LIMIT, id="once") == first
    assert "another command had this id" in rig.command("shelve", alarm=LIMIT, id="once").message
    assert rig.state(LIMIT) == "unacked"


@pytest.mark.parametrize(
    ("verb", "fields", "complaint"),
    [
        ("ack", {"alarm": LIMIT, "retained": True}, "retained"),
        ("ack", {"alarm": LIMIT, "time": T0 - 1000}, "expired"),
        ("ack", {"alarm": LIMIT, "time": T0 + 1000}, "in the future"),
        ("ack", {"alarm": "limit.presure"}, "did you mean 'limit.pressure'"),
        ("ack", {"alarm": LIMIT, "by": ""}, "by: "),
        ("shelve", {"alarm": LIMIT, "duration": "8d"}, "at most 7d"),
        ("akc", {"alarm": LIMIT}, "did you mean 'ack'"),
        ("label", {}, "faults is missing"),
        ("label", {"faults": {"a b": "present"}}, "letters, digits"),
        ("label", {"faults": {"flow": "present"}}, "cannot be named"),
        ("label", {"faults": {}, "start": 5, "end": 4}, "ends before it starts"),
        ("retract", {"label": "none"}, "no label 'none'"),
    ],
)
def test_a_refused_command_says_why_and_changes_nothing(rig, verb, fields, complaint):
    reply = rig.command(verb, **fields)
    assert (reply.id, reply.ok) == ("c1", False)
    assert complaint in reply.message
    assert rig.recorder.unsent(10) == []


@given(st.sampled_from(["label", "shelve", "close"]), st.binary(max_size=40) | st.just(b"[" * 9000))
def test_any_bytes_get_an_answer(verb, payload):
    assert not Rig().pipeline.command(verb, payload, T0)[-1].ok


def test_an_alarm_that_a_reload_removes_is_reported_and_the_rest_stay(rig):
    rig.feed(at(50, 5))
    rig.reload(PUMP.replace('[sensors.heat]\ntopic = "pump"\nfield = "heat"', ""))
    removed = [change.alarm.id for change in rig.of(AlarmChanged) if change.cause == "removed"]
    assert (removed, rig.state(LIMIT)) == (["sensor.heat"], "unacked")


@given(st.lists(st.sampled_from([50, 50, 105, 250, 250, 250, np.nan, 0]), min_size=1, max_size=40))
def test_alarms_do_not_depend_on_how_steps_are_cut_into_blocks(pressures):
    rows = np.vstack([at(p, 2) if p else stopped(1) for p in pressures])
    whole, single = (Rig(PUMP + "[alarms]\noff_delay = 3") for _ in range(2))
    whole.feed(rows)
    for row in rows:
        single.feed(row)
    np.testing.assert_array_equal(whole.column("alarms"), single.column("alarms"))
    assert whole.pipeline.alarms.keys() == single.pipeline.alarms.keys()
    assert [a.state for a in whole.pipeline.alarms.values()] == [
        a.state for a in single.pipeline.alarms.values()
    ]
