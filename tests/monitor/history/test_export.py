import csv
import sqlite3

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwatch.history.chart import latest_spans
from benchwatch.history.export import export_log
from benchwatch.logs.playing import LogPlayer
from benchwatch.pipeline import SavedState
from benchwatch.pipeline.events import Steps
from benchwatch_bn.errors import InputError
from tests.support.commands import run
from tests.support.rig import PUMP, T0, Rig, pump_rows

ODD = PUMP.replace('field = "flow"', 'field = "flow"\nscale = 0.06\noffset = -3\nmax_age = "20s"')
ODD += '[sensors.valve]\ntopic = "valve"\nstates = ["shut", "open"]\ncolumn = "V 1"\n'


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pump.toml").write_text(f'state_dir = "state"\n{PUMP}')
    return Rig(PUMP, tmp_path / "state")


def exported(options):
    run(f"export pump.toml {options} -o out.csv --force")
    with open("out.csv") as lines:  # noqa: PTH123
        rows = list(csv.DictReader(lines))
    assert list(rows[0]) == ["time", "speed", "pressure", "flow", "heat"]
    return [float(row["time"]) - T0 for row in rows]


def cases(blocks):
    parts = (
        [getattr(b, key)[b.running] for b in blocks] for key in ("times", "starts", "readings")
    )
    return [np.concatenate(part) for part in parts]


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["run", "stop", "pause", 1, 2, 4]), st.integers(1, 40))))
def test_an_export_reads_back_to_the_same_steps(tmp_path_factory, script):
    folder = tmp_path_factory.mktemp("export")
    rig = Rig(ODD, folder)
    for seed, (what, steps) in enumerate([("run", 5), *script, ("run", 5)]):
        rows = np.c_[pump_rows(steps, seed) * (what != "stop"), np.arange(steps) % 2]
        if what == "pause":
            rig.wait(steps)
        else:
            rig.feed(rows, silent=[what] if isinstance(what, int) else [])
    export_log(rig.config, rig.store, T0, rig.now, folder / "out.csv")
    events = LogPlayer(rig.config, SavedState(), folder / "out.csv", None).play(lambda _: None)
    read = cases([event for event in events if isinstance(event, Steps)])
    for ours, theirs in zip(cases(rig.of(Steps)), read, strict=True):
        np.testing.assert_allclose(theirs, ours, rtol=1e-13)


def test_a_range_includes_both_ends_and_crosses_a_rebaseline(rig):
    rig.feed(pump_rows(50))
    rig.command("rebaseline")
    rig.feed(pump_rows(50))
    assert exported(f"--from {T0 + 40} --to 2023-11-14T22:14:20Z") == list(range(40, 61))
    assert exported(f"--from {T0 + 98} --to now") == [98, 99]


def test_an_alarm_comes_with_its_lead_up_and_trains_another_store(rig, monkeypatch):
    for seed in (1, 2):
        rig.feed(pump_rows(2000, seed))
        rig.feed(pump_rows(20, seed, pressure=-200))
    rig.feed(pump_rows(200))
    assert exported("--alarm limit.pressure --lead-up 1m") == list(range(3960, 4111))
    assert exported("--alarm limit.pressure")[0] == 4020 - 1800
    exported(f"--from {T0} --to {T0 + 999}")
    monkeypatch.setenv("BENCHWATCH_STATE_DIR", "other")
    run("train pump.toml out.csv --healthy")
    assert exported(f"--from {T0}") == list(range(1000))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o x.csv", "give either"),
        (f"--from {T0} --alarm clog -o x.csv", "give either"),
        (f"--from {T0 + 5} --to {T0} -o x.csv", "--to is before --from"),
        (f"--from {T0 + 500} -o x.csv", "no step .* it holds 2023-11-14T22:13:20"),
        ("--alarm limit.presure -o x.csv", "no alarm .*did you mean.*limit.pressure"),
        (f"--from {T0} -o pump.toml --force", "the config itself"),
    ],
)
def test_a_bad_export_names_its_cause_and_writes_nothing(rig, tmp_path, options, message):
    rig.feed(pump_rows(20, pressure=-200))
    with pytest.raises(InputError, match=message):
        run(f"export pump.toml {options}")
    assert not (tmp_path / "x.csv").exists()


def test_the_work_of_an_export_does_not_grow_with_the_store(rig, tmp_path, monkeypatch):
    """Counted in SQLite's own instructions, which no other load on the machine changes."""
    instructions, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: instructions.append(1), 10)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    work = []
    for steps in (2000, 18_000):
        rig.feed(pump_rows(steps))
        instructions.clear()
        assert len(exported(f"--from {T0 + 1000} --to {T0 + 1599}")) == 600
        work.append(len(instructions))
    assert 0 < work[1] <= 1.01 * work[0]


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=5))
def test_each_time_belongs_to_the_latest_timeline_that_has_it(extents):
    numbered = [(number, *extent) for number, extent in enumerate(extents)]
    spans = latest_spans(numbered, 3, 17)
    for time in range(21):
        owners = [n for n, first, last in numbered if first <= time <= last and 3 <= time <= 17]
        assert [span.timeline for span in spans if span.start <= time < span.stop] == owners[-1:]
