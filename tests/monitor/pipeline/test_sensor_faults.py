import numpy as np
import pytest

from tests.support.rig import Rig, pump_rows

SPEED, PRESSURE, FLOW, HEAT = range(4)


@pytest.fixture
def rig():
    rig = Rig()
    rig.feed(pump_rows(60))
    return rig


def held_at(values, steps=40):
    rows = pump_rows(steps, seed=1)
    rows[:, list(values)] = list(values.values())
    return rows


@pytest.mark.parametrize(
    ("rows", "silent", "message"),
    [
        (pump_rows(40), [PRESSURE], "pressure is silent"),
        (held_at({PRESSURE: np.nan}), [], "pressure reports no usable value"),
        (held_at({PRESSURE: -5}), [], "pressure is outside its instrument's range"),
        (held_at({PRESSURE: 250}), [], "pressure is stuck"),
    ],
)
def test_a_failed_sensor_gets_its_own_alarm_and_leaves_the_evidence(rig, rows, silent, message):
    rig.feed(rows, silent)
    assert rig.raised() == ["sensor.pressure"]
    assert rig.pipeline.alarms["sensor.pressure"].message == message
    assert np.isnan(rig.column("readings")[-1]).tolist() == [False, True, False, False]
    rig.feed(pump_rows(15, seed=2))
    assert rig.state("sensor.pressure") == "rtn_unacked"


def test_pressure_at_zero_is_evidence(rig):
    rig.feed(held_at({PRESSURE: 0}, 200))
    assert rig.raised() == ["limit.pressure"]
    assert rig.column("readings")[-1, PRESSURE] == 0


def test_many_sensors_freezing_together_stay_evidence(rig):
    rig.feed(held_at({PRESSURE: 250, FLOW: 40, HEAT: 70}, 200))
    assert rig.raised() == []
    assert not np.isnan(rig.column("readings")).any()


def test_a_coarse_or_constant_sensor_is_not_stuck():
    rig, rows = Rig(), pump_rows(3000)
    rows[:, FLOW] = 40
    rows[:, HEAT] = np.minimum(np.arange(3000) // 40, 45)
    rig.feed(rows)
    assert rig.raised() == []


def test_a_lost_speed_signal_does_not_stop_the_watch(rig):
    rig.feed(pump_rows(40, pressure=-200), silent=[SPEED])
    assert rig.raised() == ["limit.pressure", "sensor.speed"]


def test_a_lost_speed_signal_does_not_leave_the_bench_idle(rig):
    rig.feed(held_at({SPEED: 0}))
    assert rig.pipeline.status.state == "idle"
    rig.feed(pump_rows(40), silent=[SPEED])
    assert (rig.pipeline.status.state, rig.raised()) == ("no_data", ["sensor.speed"])
