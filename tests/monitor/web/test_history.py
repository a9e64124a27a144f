import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchwatch.web.history import MOST_ROWS, AlarmSpan, History
from tests.support.steps import make_steps

LEAK = {"leak": ("healthy", "present")}


def add(history, times, faults=LEAK, **options):
    history.add(make_steps(times, faults, np.full((len(times), len(faults) + 1), 0.25), **options))


def column(history, name):
    return history.since(0)[:, history.columns.index(name)]


@given(st.lists(st.integers(1, 1500), min_size=1, max_size=5))
def test_a_reader_gets_each_kept_row_once(sizes):
    history, time, read = History(1), 0, 0
    for size in sizes:
        add(history, range(time, time + size))
        assert history.since(read)[:, 0].tolist() == list(range(time, time + size))
        time, read = time + size, history.count
    assert column(history, "time").tolist() == list(range(time))[-MOST_ROWS:]


def test_fast_steps_are_thinned_but_alarms_keep_their_exact_times():
    history, times = History(0.25), np.arange(12) / 4
    add(history, times, alarms={"leak": times == 1.25, "unexplained": times > 2})
    assert column(history, "time").tolist() == [0, 1, 2]
    assert history.spans == [AlarmSpan("leak", 1.25, 1.5), AlarmSpan("unexplained", 2.25)]


def test_a_gap_breaks_the_lines_and_time_going_back_starts_afresh():
    history = History(1)
    add(history, [0, 1, 50], alarms={"leak": [1, 0, 0]})
    np.testing.assert_equal(column(history, "observed:pressure"), [0, 1, np.nan, 50])
    epoch = history.epoch
    add(history, [7])
    assert (column(history, "time").tolist(), history.spans) == ([7], [])
    assert history.epoch > epoch


def test_a_new_fault_keeps_the_past_of_the_others():
    history = History(1)
    add(history, [0, 1])
    add(history, [2], {"fire": ("healthy", "present"), **LEAK})
    np.testing.assert_equal(column(history, "p:fire:present"), [np.nan, np.nan, 0.25])
    np.testing.assert_equal(column(history, "p:leak:present"), [0.25] * 3)
