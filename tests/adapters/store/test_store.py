import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from benchwatch_adapters.store import LockedError, Store, StoreError
from benchwatch_adapters.store.history import Stretch
from benchwatch_adapters.store.records import Version
from tests.support.rig import PUMP, T0, Rig, pump_rows


def test_a_second_daemon_is_refused_by_name(tmp_path):
    with (
        Store(tmp_path).daemon_lock("cell-3"),
        pytest.raises(LockedError, match=r"in use by the daemon of bench cell-3 \(process \d+\)"),
        Store(tmp_path).daemon_lock("other", wait=0),
    ):
        pass


@pytest.mark.parametrize("damage", [lambda data: b"junk" + data[4:], lambda data: data[:20_000]])
def test_a_damaged_store_is_reported_and_kept(tmp_path, damage):
    with Store(tmp_path) as store:
        path = store.path
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    with pytest.raises(StoreError, match="is damaged"):
        Store(tmp_path)
    assert path.read_bytes() == damaged


def test_a_newer_format_is_refused(tmp_path):
    with Store(tmp_path) as store, closing(sqlite3.connect(store.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(StoreError, match="has format 2"):
        Store(tmp_path)


def test_cases_are_matched_by_name_after_a_config_change(tmp_path):
    history = Store(tmp_path).history
    cases = Stretch(np.array([1.0]), np.array([True]), np.array([[5.0, 6.0, 0.0]]))
    history.append(1, {"a": (), "b": (), "valve": ("shut", "open")}, cases)
    (read,) = history.read(1, 0, 9, {"valve": ("open", "shut"), "new": (), "b": ()})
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
    assert count(1, T0, T0 + 20_000) == 600 + 100  # commissioning, and the label
    assert 3600 < count(1, T0 + 20_000, np.inf) <= most
    assert rig.store.database.used_bytes() < 1e6


def test_on_a_full_disk_events_still_go_out_and_are_stored_later(tmp_path):
    rig = Rig(folder=tmp_path)
    database = rig.store.database
    database.all(f"PRAGMA max_page_count = {database.one('PRAGMA page_count')}")
    with pytest.raises(StoreError, match="disk is full"):
        rig.feed(pump_rows(500, pressure=-200))
    (entry,) = rig.recorder.unsent(10)
    assert json.loads(entry.payload)["alarm"] == "limit.pressure"
    database.all("PRAGMA max_page_count = 100000")
    rig.recorder.mark_sent([entry.id])
    rig.restart()
    assert rig.store.journal.latest(10) == [entry]
    assert (rig.state("limit.pressure"), rig.recorder.unsent(10)) == ("unacked", [])
