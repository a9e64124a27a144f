import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwatch.history.alarms import AlarmHistory
from benchwatch.history.chart import stored_chart, stored_extent, stored_totals
from tests.support.rig import PUMP, T0, Rig, pump_rows
from tests.support.steps import make_steps

SENSORS = "speed", "pressure", "flow", "heat"


def chart_of(rig, points=1000):
    series = stored_chart(rig.config, rig.store, T0, T0 + 1000, points).series
    return {name: np.array(values) - T0 * (name == "time") for name, values in series.items()}


@settings(max_examples=15)
@given(st.sets(st.integers(1, 59), max_size=8))
def test_peaks_means_and_gaps_do_not_depend_on_the_blocks(tmp_path_factory, cuts):
    rig = Rig(PUMP, tmp_path_factory.mktemp("chart"))
    times, lanes = T0 + np.r_[0:25, 100:135], np.full((60, 2), 0.1)
    lanes[13, 0], lanes[50:] = 0.9, np.nan  # the engine is off at the end
    for rows in np.split(np.arange(60), sorted(cuts)):
        faults = {"clog": ("healthy", "present")}
        rig.take([make_steps(times[rows], faults, lanes[rows], sensors=SENSORS)])
    chart, nan = chart_of(rig), np.nan
    assert chart["time"].tolist() == [0, 10, 20, 25, 100, 110, 120, 130, 135]
    np.testing.assert_equal(chart["p:clog:present"], [0.1, 0.9, 0.1, nan, 0.1, 0.1, 0.1, nan, nan])
    assert np.isnan(chart["state"]).tolist() == [time in (25, 135) for time in chart["time"]]
    np.testing.assert_equal(chart_of(rig, points=10)["p:clog:present"], [0.9, nan, 0.1, nan])
    totals, versions = stored_totals(rig.store, T0, T0 + 1000)
    assert (totals["steps"], totals["state:idle"], totals["state:monitoring"]) == (60, 10, 50)
    assert versions == [1]


def test_readings_and_alarms_follow_a_new_name_and_unit(tmp_path):
    rig, rows = Rig(PUMP, tmp_path), pump_rows(20, pressure=-200)
    rig.feed(rows)
    renamed = PUMP.replace("sensors.pressure", "sensors.head").replace("{ pressure", "{ head")
    rig.reload(renamed.replace('unit = "kPa"', 'unit = "bar"\nscale = 0.01'))
    means = rows[:, 1].reshape(2, 10).mean(axis=1) / 100
    assert chart_of(rig)["observed:head"][:2] == pytest.approx(means)
    alarms = AlarmHistory().catch_up(rig.store)
    assert [(a.alarm, a.raised, a.cleared) for a in alarms] == [("limit.head", T0 + 2, None)]


def test_old_intervals_go_by_their_count_and_not_by_the_clock(tmp_path):
    rig = Rig(PUMP + '[history]\nkeep = "200s"', tmp_path)
    rig.feed(pump_rows(100))
    rig.now += 1e6
    rig.feed(pump_rows(100))
    rig.recorder.prune()
    assert stored_extent(rig.store)[0] == T0
    rig.feed(pump_rows(400))
    rig.recorder.prune()
    first, last = stored_extent(rig.store)
    assert 200 <= last - first <= 260
