import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from benchwatch.config import parse_config
from benchwatch.history.trends.forecast import find_trends
from benchwatch.history.trends.record import DepartureRecord
from benchwatch.history.trends.stored import stored_trends
from benchwatch.pipeline.events import AlarmChanged
from tests.support import daemon
from tests.support.browser import browser_tab
from tests.support.commands import command
from tests.support.rig import PUMP, T0, Rig, pump_rows, write_pump_log

HOUR, DAY = 3600, 86400
CONFIG = parse_config('bench = "b"\nsensors.oil.limits.low = 200\nsensors.heat.unit = "K"')
# At this step, the pump's ten hours are quick to diagnose.
SLOW_PUMP = 'step = "5s"\nstate_dir = "state"\nbroker.url = "BROKER"\n' + PUMP.replace(
    '"10m"', '"1h"'
)


def trends_of(departure, hours, seed=0, shift=2):
    """Both sensors should read 300 ± 2. Each day's shift has weather of its own."""
    random, seconds = np.random.default_rng(seed), np.arange(0, hours * HOUR, 10.0)
    days = (seconds // (shift * HOUR)).astype(int)
    noise = random.normal(0, 1.4, (days[-1] + 1, 2))[days] + random.normal(0, 1, (len(days), 2))
    expected, record = np.full_like(noise, 300), DepartureRecord(CONFIG)
    observed = expected + noise + departure(seconds / HOUR)[:, None]
    times = seconds + days * (DAY - shift * HOUR)
    record.add(times, np.full(len(times), 10.0), observed, expected, expected / 150)
    return find_trends(CONFIG, record.periods())


@pytest.mark.parametrize("shift", [0.5, 2, 8])
def test_weather_is_no_trend(shift):
    assert not any(trends_of(np.zeros_like, 14, seed, shift) for seed in range(20))


@pytest.mark.parametrize(
    "departure",
    [
        lambda hours: np.full_like(hours, -30),
        lambda hours: -30.0 * (hours > 15),
        lambda hours: -2 * hours * (hours < 26),
        lambda hours: 2 * hours - 70,
        lambda hours: -999.0 * (hours * 360 % 500 < 1) * (hours > 15),
    ],
    ids=["offset", "sudden fault", "repaired", "recovering", "garbled readings"],
)
def test_only_a_drift_away_from_health_is_a_trend(departure):
    assert trends_of(departure, 30) == []


@pytest.mark.parametrize(("onset", "shift"), [(0, 2), (14, 2), (14, 24)])
def test_a_drift_has_its_rate_and_the_time_until_the_limit_on_its_side(onset, shift):
    oil, heat = trends_of(lambda hours: -2.5 * (hours - onset).clip(0), onset + 20, shift=shift)
    assert (oil.sensor, heat.sensor, heat.unit, heat.hours_to_limit) == ("oil", "heat", "K", None)
    assert (oil.departure, oil.rate_per_hour) == pytest.approx((-50, -2.5), rel=0.1)
    earliest, latest = oil.hours_to_limit
    assert 9 < earliest < 18.5 < latest < 30  # noise gets there a little before the mean
    assert [t.hours_to_limit for t in trends_of(lambda hours: 2.5 * hours, 20)] == [None, None]
    assert trends_of(lambda hours: -2.5 * hours, 42)[0].hours_to_limit == (0, 0)


def feed(rig, rows):
    """A row each step."""
    rig.feed(np.repeat(rows, 5, axis=0))


@pytest.fixture(scope="module")
def worn(tmp_path_factory):
    """The pressure falls by 8 kPa an hour through five shifts, each after a restart."""
    folder = tmp_path_factory.mktemp("worn")
    rig = Rig(SLOW_PUMP.replace("BROKER", "mqtt://127.0.0.1"), folder / "state")
    feed(rig, pump_rows(800))
    rig.learn()
    rows = pump_rows(7200, 1)
    rows[:, 1] -= np.linspace(0, 80, len(rows))
    for shift in np.split(rows, 5):
        rig.now += DAY
        rig.restart()
        feed(rig, shift)
    rig.store.close()
    write_pump_log(folder / "log.csv", (np.repeat(rows, 5, axis=0), ""), start=T0 + 9 * DAY)
    return folder


def hours_until_the_limit_alarm():
    rig, rows = Rig(SLOW_PUMP.replace("BROKER", "mqtt://127.0.0.1")), pump_rows(7200, 2)
    rows[:, 1] -= np.linspace(80, 160, len(rows))
    feed(rig, rows)
    first = next(
        e.alarm for e in rig.of(AlarmChanged) if e.alarm.id == "limit.pressure" and e.alarm.active
    )
    return (first.raised - T0) / HOUR


def test_the_daemon_the_report_and_a_replay_tell_of_a_drift(worn, tmp_path):
    shutil.copytree(worn / "state", tmp_path / "state")
    with daemon.Rig(tmp_path, SLOW_PUMP, bench="pump") as rig, browser_tab() as tab:
        tab.goto(rig.start().daemon.url)
        expect(tab.locator("#trends tbody tr")).to_contain_text(["pressure−"])
        (live,) = rig.daemon.until(lambda: rig.heard("trends"))[-1]
        metrics = rig.daemon.metrics()
    assert (live["departure"], live["rate_per_hour"]) == pytest.approx((-80, -8), rel=0.1)
    earliest, latest = live["hours_to_limit"]
    assert earliest < hours_until_the_limit_alarm() < latest
    assert metrics["trend_rate_per_hour.pressure.kPa"] == live["rate_per_hour"]
    assert metrics["trend_departure.pressure.kPa"] == live["departure"]
    assert metrics["trend_limit_seconds.latest.pressure"] == HOUR * latest

    def told(*arguments):
        printed = command(*arguments, "--summary", path := tmp_path / "summary.json")
        return printed, json.loads(path.read_text())["trends"]

    printed, stored = told("report", rig.config)
    assert stored == [live]
    assert "kPa each running hour; limit in" in printed
    assert told("report", rig.config, "--to", T0 + 2 * DAY)[1] == []
    (replayed,) = told("replay", rig.config, worn / "log.csv")[1]
    assert replayed["rate_per_hour"] == pytest.approx(live["rate_per_hour"], rel=0.05)


@pytest.mark.parametrize(
    ("verb", "fields", "left"),
    [
        ("rebaseline", {}, []),
        ("rezero", {"sensors": ["pressure"]}, []),
        ("rezero", {"sensors": ["flow"]}, ["pressure"]),
    ],
)
def test_maintenance_ends_a_trend(worn, tmp_path, verb, fields, left):
    shutil.copytree(worn / "state", tmp_path / "state")
    rig = Rig(SLOW_PUMP.replace("BROKER", "mqtt://127.0.0.1"), tmp_path / "state")
    assert rig.command(verb, **fields).ok
    assert [trend.sensor for trend in stored_trends(rig.config, rig.store)] == left
