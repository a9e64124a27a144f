import numpy as np
import pytest

from benchwatch.pipeline.labels.spans import resolve
from tests.support.rig import PUMP, T0, Rig, pump_rows, samples


@pytest.fixture
def rig(tmp_path):
    return Rig(folder=tmp_path)


def ranges(rig):
    return [
        (round(label.start - T0), label.end and round(label.end - T0), label.faults)
        for label in rig.store.labels.all()
    ]


def test_commissioning_counts_running_time_across_stops_and_restarts(rig):
    rig.feed(pump_rows(200))
    rig.feed(np.zeros((1000, 4)))
    rig.restart()
    rig.feed(pump_rows(500, seed=1))
    assert ranges(rig) == [(0, 1599, {})]
    assert rig.store.labels.all()[0].assumed


@pytest.mark.parametrize("ending", [pump_rows(10, pressure=-200), np.zeros((10, 4))])
def test_an_open_healthy_label_ends_before_an_alarm_or_a_stop(rig, ending):
    rig.feed(pump_rows(10))
    rig.command("label", faults={})
    rig.feed(np.vstack([pump_rows(20, seed=1), ending]))
    (label,) = rig.store.labels.all()
    assert T0 + 9 < label.start < T0 + 10
    assert T0 + 29 <= label.end < T0 + 30


def test_open_faults_coincide_until_health_is_declared(rig):
    rig.command("label", faults={"CLOG": "Present"}, start=T0)
    assert (
        "leak is a new fault" in rig.command("label", faults={"leak": "bad"}, start=T0 + 5).message
    )
    assert ranges(rig) == [(0, None, {"clog": "present"}), (5, None, {"leak": "bad"})]
    rig.command("label", faults={}, start=T0 + 9)
    assert [end for _, end, _ in ranges(rig)] == [9, 9, None]


def test_the_label_signal_labels_from_its_place_among_the_readings(tmp_path):
    rig = Rig(PUMP + 'label_topic = "inject"', tmp_path)
    triples = []
    for second, row in enumerate(pump_rows(30)):
        if second >= 5:
            triples.append((np.nan, 4, 10 <= second < 20))
        triples += [(T0 + second, channel, value) for channel, value in enumerate(row)]
    rig.take(rig.pipeline.feed(samples(*triples), T0) + rig.pipeline.flush())
    assert ranges(rig) == [(5, 10, {}), (10, 20, {"clog": "present"}), (20, None, {})]
    rig.now += 35
    rig.restart()
    rig.feed(pump_rows(3))
    assert ranges(rig)[-1] == (20, 35, {})


def test_an_alarm_ends_a_healthy_label_that_was_opened_during_its_on_delay(rig):
    rig.feed(np.vstack([pump_rows(10), pump_rows(1, pressure=-200)]))
    rig.command("label", faults={})
    rig.feed(pump_rows(10, pressure=-200))
    (label,) = rig.store.labels.all()
    assert rig.store.history.count(1, label.start, label.stop) == 0


@pytest.mark.parametrize(
    ("first", "second"), [({}, {"clog": "present"}), ({"clog": "present"}, {})]
)
@pytest.mark.parametrize(("end", "ended"), [(None, 29), (T0 + 20, 20), (T0 + 8, None)])
def test_a_contradiction_that_starts_earlier_ends_an_open_label(rig, first, second, end, ended):
    rig.feed(pump_rows(30))
    rig.command("label", faults=first, start=T0 + 10)
    rig.command("label", faults=second, start=T0 + 5, end=end)
    assert ranges(rig)[0] == (10, ended, first)


def test_regrading_one_of_two_open_faults_does_not_make_the_other_healthy(rig):
    rig.command("label", faults={"clog": "present", "leak": "mild"}, start=T0)
    rig.command("label", faults={"leak": "severe"}, start=T0 + 5)
    assert resolve(rig.store.labels.all())[-1].faults == {"clog": "present", "leak": "severe"}


def test_a_retracted_label_is_remembered_across_a_restart(rig):
    rig.command("label", faults={}, id="mine")
    rig.command("retract", label="mine")
    rig.now += 1000
    rig.restart()
    assert rig.command("retract", label="mine").ok
    assert "give this one a new id" in rig.command("label", faults={}, id="mine").message


def test_closing_a_label_again_does_not_pretend_to_move_its_end(rig):
    rig.feed(pump_rows(5))
    rig.command("label", faults={}, start=T0 - 50, id="mine")
    assert all(rig.command("close", label="mine", end=T0 - 10).ok for _ in range(2))
    assert "has ended already" in rig.command("close", label="mine", end=T0 - 20).message


def test_a_commissioning_period_of_zero_assumes_nothing(tmp_path):
    rig = Rig(PUMP.replace('"10m"', "0"), tmp_path)
    rig.feed(pump_rows(100))
    assert ranges(rig) == []


def test_health_declared_now_leaves_a_scheduled_fault_label_alone(rig):
    rig.feed(pump_rows(5))
    rig.command("label", faults={"clog": "present"}, start=T0 + 600)
    rig.command("label", faults={})
    assert ranges(rig)[0] == (600, None, {"clog": "present"})


@pytest.mark.parametrize(("downtime", "end"), [(5, None), (9000, 9)])
def test_nobody_vouches_for_health_past_a_long_downtime(rig, downtime, end):
    rig.command("label", faults={}, start=T0)
    rig.feed(pump_rows(10))
    rig.now += downtime
    rig.restart()
    rig.feed(pump_rows(10, seed=1))
    assert ranges(rig) == [(0, end, {})]
