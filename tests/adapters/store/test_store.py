import json
import resource
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest

from benchwatch_adapters.store import LockedError, Store, StoreError
from benchwatch_adapters.store.history import Stretch
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Version
from tests.support.rig import PUMP, T0, Rig, pump_rows


def test_a_second_daemon_is_refused_by_name(tmp_path):
    with (
        Store(tmp_path).daemon_lock("cell-3"),
        pytest.raises(LockedError, match=r"in use by the daemon of bench cell-3 \(process \d+\)"),
        Store(tmp_path).daemon_lock("other", wait=0),
    ):
        pass


@pytest.mark.parametrize(
    ("start", "size"), [(b"junk", None), (b"", 20_000), (b"", 16_384), (b"", 1), (b"", 0)]
)
def test_a_damaged_store_is_reported_and_kept(tmp_path, start, size):
    with Store(tmp_path) as store:
        path = store.path
    damaged = start + path.read_bytes()[len(start) : size]
    path.write_bytes(damaged)
    with pytest.raises(StoreError, match="is damaged"):
        Store(tmp_path)
    assert path.read_bytes() == damaged


def test_a_newer_format_is_refused(tmp_path):
    with Store(tmp_path) as store, closing(sqlite3.connect(store.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="has format 99"):
        Store(tmp_path)


def test_cases_are_matched_by_name_after_a_config_change(tmp_path):
    history = Store(tmp_path).history
    cases = Stretch(np.array([1.0]), np.array([True]), np.array([[5.0, 6.0, 0.0]]))
    history.append(1, SensorLayout.by_name(1, {"a": (), "b": (), "valve": ("shut", "open")}), cases)
    (read,) = history.read(
        1, 0, 9, SensorLayout.by_name(1, {"valve": ("open", "shut"), "new": (), "b": ()})
    )
    np.testing.assert_array_equal(read.readings, [[1, np.nan, 6]])


def test_old_versions_thin_out_but_the_held_one_stays(tmp_path):
    store = Store(tmp_path)
    store.models.hold(7)
    brief = {"faults": [], "nodes": [], "edges": [], "expert_edges": [], "edits": []}
    with store.database.transaction():
        for number in range(1, 1001):
            store.models.add(Version(number=number, time=0, cause="", beta=0, cases=0, **brief), {})
    numbers = [version.number for version in store.models.versions()]
    assert len(numbers) == 200
    assert {1, 7, *range(980, 1001)} <= set(numbers)
    assert max(np.diff(numbers)) < 50


@pytest.mark.parametrize(
    ("limit", "most"), [('keep = "1h"\nmax_mb = inf', 3601), ("max_mb = 1", 15_000)]
)
def test_retention_spares_labelled_cases(tmp_path, limit, most):
    rig = Rig(f"{PUMP}[history]\n{limit}", tmp_path)
    rig.feed(pump_rows(40_000))
    rig.command("label", faults={"clog": "present"}, start=T0 + 1000, end=T0 + 1099)
    rig.recorder.prune()
    count = rig.store.history.count
    assert count(1, T0, T0 + 20_000) == 1100  # commissioning, and the label with its lead-up
    assert 3600 < count(1, T0 + 20_000, np.inf) <= most
    assert rig.store.database.used_bytes() < 1e6


@pytest.mark.parametrize("jump", [365 * 86400, -365 * 86400])
def test_no_jump_of_the_clock_deletes_anything(tmp_path, jump):
    rig = Rig(folder=tmp_path)
    for seconds, steps in ((0, 3000), (jump, 45), (-jump, 45)):
        rig.now += seconds
        for row in np.array_split(pump_rows(steps, seed=steps), 45):
            rig.feed(row)
        rig.recorder.prune()
    history = rig.store.history
    assert len(history.timelines()) == 2
    assert history.count(1, T0, T0 + 3000) == 3000


def test_an_alarm_is_remembered_as_long_as_its_cases(tmp_path):
    rig = Rig(f'{PUMP}[history]\nkeep = "5m"', tmp_path)
    rig.feed(pump_rows(600))
    rig.learn()
    for health in (500, 100):
        rig.feed(np.vstack([pump_rows(30, seed=1, pressure=-12), pump_rows(health, seed=2)]))
    rig.recorder.prune()
    assert [e.start - T0 for e in rig.store.episodes.all()] == [pytest.approx(1140, abs=10)]


def test_the_cases_of_a_retracted_label_can_be_labelled_again(tmp_path):
    rig = Rig(f'{PUMP}[history]\nkeep = "1m"', tmp_path)
    rig.feed(pump_rows(2000))
    span = {"start": T0 + 1000, "end": T0 + 1099}
    rig.command("retract", label=rig.command("label", faults={"clog": "present"}, **span).id)
    rig.recorder.prune()
    assert "covers 100 cases" in rig.command("label", faults={}, **span).message


def test_on_a_full_disk_events_still_go_out_and_are_stored_later(tmp_path):
    rig = Rig(folder=tmp_path)
    with no_room(), pytest.raises(StoreError, match="disk is full"):
        rig.feed(pump_rows(500, pressure=-200))
    (entry,) = rig.recorder.unsent(10)
    assert json.loads(entry.payload)["alarm"] == "limit.pressure"
    rig.recorder.mark_sent([entry.id])
    rig.restart()
    assert rig.store.journal.latest(10) == [entry]
    assert (rig.state("limit.pressure"), rig.recorder.unsent(10)) == ("unacked", [])


@contextmanager
def no_room():
    """Every write to a file fails, whatever is freed."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
