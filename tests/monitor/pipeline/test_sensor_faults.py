import numpy as np
import pytest

from tests.support.rig import PUMP, Rig, pump_rows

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


@pytest.mark.parametrize("interruption", ["restart", "reload", "stop"])
def test_a_stuck_sensor_stays_stuck_until_it_moves(tmp_path, interruption):
    rig = Rig(folder=tmp_path)
    rig.feed(np.vstack([pump_rows(60), held_at({HEAT: 70})]))
    if interruption == "restart":
        rig.restart()
    elif interruption == "reload":
        rig.reload(PUMP.replace("low = 100", "low = 90"))
    else:
        rig.feed(np.tile([0, 0, 0, 70], (40, 1)))
    rig.feed(held_at({HEAT: 70}))
    assert (rig.raised(), rig.state("sensor.heat")) == (["sensor.heat"], "unacked")
    rig.feed(pump_rows(15, seed=2))
    assert rig.state("sensor.heat") == "rtn_unacked"


def test_a_reload_keeps_the_word_of_a_send_on_change_sensor():
    text = PUMP.replace('role = "operating_point"', "send_on_change = true")
    rig = Rig(text)
    rig.feed(np.zeros((5, 4)))
    rig.reload(text.replace("low = 100", "low = 90"))
    rig.feed(np.zeros((60, 4)), silent=[SPEED])
    assert (rig.pipeline.status.state, rig.raised()) == ("idle", [])


def test_a_new_running_sensor_does_not_stay_suppressed(rig):
    rig.feed(np.zeros((5, 4)))
    rig.reload(PUMP.replace('sensor = "speed", above = 400', 'sensor = "flow", above = 5'))
    rig.feed(pump_rows(5))
    assert rig.state("sensor.flow") == "normal"
