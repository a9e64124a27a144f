"""Noticing, from labelled healthy cases, that the system itself has changed."""

from math import ceil, log2

import numpy as np

from benchwatch_bn.learning.evidence import Evidence
from benchwatch_bn.learning.settings import Constraints
from benchwatch_bn.learning.structure import Structure

THRESHOLD = 12.0  # nats of independent cases, in one family
MIN_CASES = 200  # independent ones after a change, and twice as many before it
LONG_WINDOW = 8  # rounds; a slight change shows only over several
HELD_SHARE = 0.2  # a discrete node this steady is set by someone, like a fault


def find_change(
    evidence: Evidence, structure: Structure, constraints: Constraints, unseen: int, rounds: int
) -> int | None:
    """The id of the first case after a change, if the latest cases show one."""
    memory, faults = evidence.memory, constraints.faults
    held = (evidence.sizes > 0) & (evidence.shares < HELD_SHARE)
    held[faults] = True
    usual = memory.values[evidence.rows.start].copy()
    usual[faults] = 0
    comparable = (memory.values[:, held] == usual[held]).all(axis=1)
    if not (unseen := int(comparable[len(comparable) - unseen :].sum())):
        return None
    if not comparable.all():
        evidence = Evidence.under(memory.take(comparable), evidence.prior, structure)
    # The slowest signal sets the pace: until it has moved about, a relation may only look new.
    share = evidence.early_shares[~held].min(initial=1)
    held[constraints.operating_points] = True
    test = _Test(evidence, structure, np.flatnonzero(~held).tolist(), share)
    windows = [unseen] if rounds % (LONG_WINDOW // 2) else [unseen, unseen * LONG_WINDOW]
    changed = [child for child in test.nodes if any(test.departs(child, w) for w in windows)]
    if not changed:
        return None
    cut = test.likeliest_cut(changed, unseen)
    settled = cut - evidence.rows.start > MIN_CASES / share  # else it is only the warm-up
    return int(evidence.memory.ids[cut]) if settled and not test.wanders_before(cut) else None


class _Test:
    def __init__(
        self, evidence: Evidence, structure: Structure, nodes: list[int], share: float
    ) -> None:
        self.nodes = nodes
        self._evidence, self._structure, self._rows = evidence, structure, evidence.rows
        self._shares = np.maximum(share * evidence.observed, 1e-6)

    def departs(self, child: int, window: int) -> bool:
        """Whether the latest cases call for other parameters."""
        needed = MIN_CASES / self._shares[child]
        if window < needed:  # few distinct cuts, since each costs a pass over the cases
            window = MIN_CASES * 2 ** ceil(log2(needed / MIN_CASES))
        cut = self._rows.stop - window
        known = cut - self._rows.start >= 2 * needed
        return known and self._gain(child, self._rows, cut) > THRESHOLD

    def likeliest_cut(self, changed: list[int], unseen: int) -> int:
        def gain(age: int) -> float:
            return sum(self._gain(child, self._rows, self._rows.stop - age) for child in changed)

        oldest = len(self._rows) - MIN_CASES
        coarse = max(np.geomspace(MIN_CASES / 4, oldest, 20).astype(int).tolist(), key=gain)
        fine = np.linspace(0.7 * coarse, 1.4 * coarse, 15).astype(int).tolist()
        return self._rows.stop - max((min(age, oldest) for age in [unseen, *fine]), key=gain)

    def wanders_before(self, cut: int) -> bool:
        """On a bench whose days all differ, one more different day is no change."""
        start, stop = self._rows.start, self._rows.stop
        # The margin keeps a cut that is slightly late from counting against itself.
        older = range(start, cut - min(stop - cut, cut - start) // 4)
        splits = np.linspace(older.start, older.stop, 6).astype(int)[1:-1].tolist()
        return any(
            self._gain(child, older, split) > THRESHOLD for split in splits for child in self.nodes
        )

    def _gain(self, child: int, rows: range, cut: int) -> float:
        gain = self._evidence.split_gain(child, self._structure[child], rows, cut)
        return gain * float(self._shares[child])
