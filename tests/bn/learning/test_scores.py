"""The kernels, against the plain formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.learning.regressions import Regressions, parameter_cost
from benchwatch_bn.learning.structure import toggled
from benchwatch_bn.learning.tables import Tables

SIZES = np.array([2, 3, 0, 4, 0, 1, 0, 0])
spans = st.tuples(st.integers(0, 130), st.integers(30, 170)).map(lambda s: range(s[0], sum(s)))


def cases(seed):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(300, len(SIZES))).cumsum(axis=1)
    return np.where(SIZES, np.floor(abs(noise)) % np.maximum(SIZES, 1), 1000 + noise)


@given(st.integers(0, 99), spans)
def test_counts_of_any_rows(seed, rows):
    values, expected = cases(seed), np.zeros((2, 4, 3), int)
    np.add.at(expected, tuple(values[rows][:, [0, 3, 1]].astype(int).T), 1)
    assert (Tables(values, SIZES).counts(1, (0, 3), rows)[..., 0] == expected).all()


@given(st.integers(0, 99), spans)
def test_a_gaussian_score_is_least_squares(seed, rows):
    values = cases(seed)
    x = values[rows]
    design = np.column_stack([x[:, 2] - 1000, *(x[:, 1] == state for state in range(3))])
    solution, _, rank, _ = np.linalg.lstsq(design, x[:, 4])
    fit = -len(x) / 2 * np.log(np.var(x[:, 4] - design @ solution) / values[:, 4].var())
    cost = parameter_cost(len(x), 1) * (rank + 1) * len(x) / (len(x) - rank - 2)
    assert Regressions(values, SIZES).score(4, (1, 2), rows, 1) == pytest.approx(fit - cost)


@pytest.mark.parametrize(
    ("scorer", "child", "parents", "others"),
    [(Tables, 1, (0,), (0, 3)), (Regressions, 4, (1, 2, 6), (0, 1, 2, 3, 5, 6, 7))],
)
@given(seed=st.integers(0, 99), rows=spans, share=st.sampled_from([1, 0.2]))
def test_neighbours_are_scored_as_families_in_their_own_right(
    scorer, child, parents, others, seed, rows, share
):
    data = scorer(cases(seed), SIZES)
    expected = [data.score(child, toggled(parents, other), rows, share) for other in others]
    assert data.neighbours(child, parents, rows, share)[list(others)] == pytest.approx(expected)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=60), st.integers(3, 30))
def test_memory_keeps_the_newest_of_each_fault_state_in_equal_shares(states, capacity):
    states = np.array(states)
    kept = RecentCases.of(states[:, None] * 1.0, states * 0, 0).bounded(capacity, [0]).ids
    assert len(kept) == min(capacity, len(states))
    for state in range(3):
        own, rows = kept[states[kept] == state].tolist(), np.flatnonzero(states == state).tolist()
        assert len(own) >= min(len(rows), capacity // 3)
        assert own == rows[len(rows) - len(own) :]
