import numpy as np
import pytest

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
