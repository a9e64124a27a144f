"""The cases that the learner keeps: bounded, and shared fairly among the fault states."""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints


class RecentCases(NamedTuple):
    """Cases in order of arrival."""

    values: Floats  # [case, node]; where missing, NaN until filled with a draw
    missing: Flags  # [case, node]
    runs: Ints  # [case]
    ids: Ints  # [case]; how many cases came before

    @classmethod
    def of(cls, cases: Floats, runs: Ints, first_id: int) -> "RecentCases":
        return cls(cases, np.isnan(cases), runs, first_id + np.arange(len(cases)))

    def take(self, rows: Flags | Ints | slice) -> "RecentCases":
        return RecentCases(self.values[rows], self.missing[rows], self.runs[rows], self.ids[rows])

    def joined(self, *later: "RecentCases") -> "RecentCases":
        return RecentCases._make(np.concatenate(parts) for parts in zip(self, *later, strict=True))

    def bounded(self, capacity: int, faults: list[int]) -> "RecentCases":
        """The newest cases of each combination of fault states; the commonest give way first."""
        if len(self.ids) <= capacity or not faults:
            return self.take(slice(-capacity, None))
        states = np.where(self.missing[:, faults], -1, self.values[:, faults])
        order = np.lexsort((-self.ids, *states.T))
        opens = np.append(True, (np.diff(states[order], axis=0) != 0).any(axis=1))
        place = np.arange(len(order))
        age = np.empty_like(order)  # newer cases in the same states
        age[order] = place - np.maximum.accumulate(place * opens)
        return self.take(np.sort(np.lexsort((-self.ids, age))[:capacity]))

    def rows_from(self, first_id: int) -> range:
        return range(int(np.searchsorted(self.ids, first_id)), len(self.ids))

    def neighbours(self, rows: range) -> Ints:
        """The rows that the very next case of their recording follows."""
        span = slice(rows.start, rows.stop)
        unbroken = (np.diff(self.ids[span]) == 1) & (np.diff(self.runs[span]) == 0)
        return rows.start + np.flatnonzero(unbroken)
