import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchwatch.ui.page.recent import MOST_ROWS, RecentSteps
from tests.support.steps import make_steps

LEAK = {"leak": ("healthy", "present")}


def add(recent, times, faults=LEAK, **options):
    recent.add(make_steps(times, faults, np.full((len(times), len(faults) + 1), 0.25), **options))


def column(recent, name):
    return recent.since(0)[:, recent.columns.index(name)]


@given(st.lists(st.integers(1, 1500), min_size=1, max_size=5))
def test_a_reader_gets_each_kept_row_once(sizes):
    recent, time, read = RecentSteps(1), 0, 0
    for size in sizes:
        add(recent, range(time, time + size))
        assert recent.since(read)[:, 0].tolist() == list(range(time, time + size))
        time, read = time + size, recent.count
    assert column(recent, "time").tolist() == list(range(time))[-MOST_ROWS:]


def test_fast_steps_are_thinned():
    recent, times = RecentSteps(0.25), np.arange(12) / 4
    add(recent, times)
    assert column(recent, "time").tolist() == [0, 1, 2]


def test_a_gap_breaks_the_lines_and_time_going_back_starts_afresh():
    recent = RecentSteps(1)
    add(recent, [0, 1, 50])
    np.testing.assert_equal(column(recent, "observed:pressure"), [0, 1, np.nan, 50])
    epoch = recent.epoch
    add(recent, [7])
    assert column(recent, "time").tolist() == [7]
    assert recent.epoch > epoch


def test_a_new_fault_keeps_the_past_of_the_others():
    recent = RecentSteps(1)
    add(recent, [0, 1])
    add(recent, [2], {"fire": ("healthy", "present"), **LEAK})
    np.testing.assert_equal(column(recent, "p:fire:present"), [np.nan, np.nan, 0.25])
    np.testing.assert_equal(column(recent, "p:leak:present"), [0.25] * 3)
