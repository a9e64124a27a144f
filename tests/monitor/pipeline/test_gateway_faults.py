"""A lost gateway, a `running` sensor that lies, and acknowledging what they raise."""

import numpy as np
import pytest

from tests.support.rig import PUMP, Rig, pump_rows

SPEED, PRESSURE, FLOW, HEAT = range(4)


@pytest.fixture
def rig(tmp_path):
    rig = Rig(folder=tmp_path)
    rig.feed(pump_rows(150))
    return rig


def lost(rig, alarm):
    return [reading.sensor for reading in rig.pipeline.alarms[alarm].evidence]


def feed_singly(rig, rows, silent=()):
    for row in rows:
        rig.feed(row, silent)


@pytest.mark.parametrize("feed", [Rig.feed, feed_singly])
@pytest.mark.parametrize("how", ["silent", "bad"])
def test_sensors_lost_together_raise_one_alarm_and_clear_it(rig, how, feed):
    rows = pump_rows(40)
    rows[:, [PRESSURE, FLOW]] = np.nan
    feed(rig, rows, [PRESSURE, FLOW] if how == "silent" else [])
    assert lost(rig, "sensor.pressure") == ["pressure", "flow"]
    assert "lost with it: flow" in rig.pipeline.alarms["sensor.pressure"].message
    feed(rig, pump_rows(40))
    assert (rig.raised(), rig.state("sensor.pressure")) == (["sensor.pressure"], "rtn_unacked")


def test_total_silence_raises_one_alarm_even_across_a_restart(rig):
    for _ in range(2):
        rig.wait(60)
        rig.wait(60)
        rig.restart()
    assert (rig.raised(), len(lost(rig, "sensor.speed"))) == (["sensor.speed"], 4)
    assert not rig.pipeline.is_engine_off


def test_a_slow_sensor_joins_the_outage_and_is_given_time_to_return(rig):
    def run(steps, silent=()):
        for step, row in enumerate(pump_rows(steps), 1):
            rig.feed(row, [*silent, *([FLOW] if step % 20 else [])])

    run(200)
    before = len(rig.raised())
    run(100, [FLOW, HEAT])
    assert lost(rig, "sensor.heat") == ["heat", "flow"]
    run(100)
    assert rig.raised()[before:] == ["sensor.heat"]


def test_a_later_loss_is_news_and_so_is_a_sensor_that_does_not_return(rig):
    rig.feed(pump_rows(40), [PRESSURE, FLOW])
    rig.restart()
    rig.feed(pump_rows(60), [PRESSURE, FLOW])
    assert rig.raised() == ["sensor.pressure"]
    rig.feed(pump_rows(40), [PRESSURE, FLOW, HEAT])
    assert rig.raised() == ["sensor.pressure", "sensor.heat"]
    rig.feed(pump_rows(80), [FLOW])
    assert rig.raised()[2:] == ["sensor.flow"]


@pytest.mark.parametrize("silent", [[SPEED, PRESSURE, FLOW], None])
def test_a_disabled_alarm_never_stands_for_others(rig, silent):
    rig.command("disable", alarm="sensor.speed")
    rig.feed(pump_rows(40), silent) if silent else rig.wait(60)
    assert rig.state("sensor.pressure") == "unacked"


def test_a_gateway_switched_off_at_rest_leaves_the_engine_off(rig):
    rig.feed(np.zeros((20, 4)))
    rig.wait(60)
    rig.restart()
    assert (rig.pipeline.status.state, rig.pipeline.is_engine_off) == ("no_data", True)


@pytest.mark.parametrize("known_from", ["this run", "the model"])
def test_a_running_sensor_that_fails_to_zero_hides_no_limit(rig, known_from):
    if known_from == "the model":
        rig.feed(pump_rows(500))
        rig.learn()
        rig.restart()
    rows = pump_rows(40, seed=3, pressure=-200)
    rows[:, SPEED] = 0
    rig.feed(rows)
    assert {"limit.pressure", "sensor.speed"} <= set(rig.raised())
    assert "show it running" in rig.pipeline.alarms["sensor.speed"].message
    rig.feed(np.zeros((30, 4)))
    assert rig.pipeline.status.state == "idle"


@pytest.mark.parametrize("flow", ["runs down", "is held", "is not measured"])
def test_a_true_stop_with_a_hot_engine_raises_nothing(flow):
    rig = Rig(PUMP.replace("limits = { low = 100, deadband = 10 }", ""))
    silent = [FLOW] * (flow == "is not measured")
    rig.feed(pump_rows(300), silent)
    before, rest = rig.raised(), pump_rows(200, seed=4)
    rest[:, SPEED] = 0
    rest[:, [PRESSURE, FLOW]] *= np.exp(-np.arange(200) / 4)[:, None]
    rest[:, FLOW] = 40 if flow == "is held" else rest[:, FLOW]
    rig.feed(rest, silent)
    assert (set(rig.column("states")[300:]), rig.raised()) == ({"idle"}, before)


def test_ack_takes_several_alarms_or_all(rig):
    rig.feed(pump_rows(20, pressure=-200), [FLOW])
    rig.feed(pump_rows(20, pressure=-200), [FLOW, HEAT])
    names = ["limit.pressure", "sensor.flow", "sensor.heat"]
    assert not rig.command("ack", alarm=[names[0], "sensor.flw"]).ok
    assert set(map(rig.state, names)) == {"unacked"}
    assert rig.command("ack", alarm=names[:2]).ok
    assert list(map(rig.state, names)) == ["acked", "acked", "unacked"]
    assert rig.command("ack", alarm="*").message == "alarm sensor.heat is acked"
    assert "no alarm" in rig.command("ack", alarm="*").message
