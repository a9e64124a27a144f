import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch_adapters.logs import ordering
from benchwatch_adapters.readings import Readings


@given(st.lists(st.lists(st.integers(0, 40), max_size=30), min_size=1, max_size=6))
def test_merging_runs_equals_a_stable_sort(blocks):
    times = np.array([time for block in blocks for time in block], float)
    numbers = np.split(np.arange(len(times)), np.cumsum([len(block) for block in blocks])[:-1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "WINDOW", 12)
        patch.setattr(ordering, "STRIDE", 3)
        merged = list(ordering.in_time_order(Readings(times[n], n, n * 0.5) for n in numbers))
    channels = [channel for readings, _ in merged for channel in readings.channels]
    assert channels == np.argsort(times, kind="stable").tolist()
