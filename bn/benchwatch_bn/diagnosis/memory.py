"""The remembered cases: unbroken stretches, bounded for each combination of fault states."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.baseline import History
from benchwatch_bn.diagnosis.bench import UNLABELLED, BenchSpec
from benchwatch_bn.diagnosis.folds import conditions_of
from benchwatch_bn.diagnosis.inputs import WINDOW

HEALTHY_CASES, FAULTY_CASES = 10_000, 3_000
STRETCH = 192  # steps that are kept or dropped together


@dataclass(frozen=True)
class Memory:
    """Steps in time order. An unlabelled one is kept only to fill the window of a later one."""

    readings: Floats  # [step, sensor]
    history: Floats  # [step, ...]; of the operating points
    faults: Ints  # [step, fault]
    labelled: Flags
    runs: Ints
    serials: Ints  # consecutive where steps were
    ranks: Floats  # the highest are dropped first
    relative: Flags  # the readings are departures from a health that has been forgotten

    @classmethod
    def empty(cls, spec: BenchSpec, history: History) -> Self:
        flags, numbers = np.empty(0, bool), np.empty(0, np.int64)
        readings, faults = np.empty((0, len(spec.sensors))), np.empty((0, len(spec.faults)), int)
        return cls(readings, history.none, faults, flags, numbers, numbers, np.empty(0), flags)

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, rows: Flags) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, later: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, n), getattr(later, n)]) for n in names))

    @property
    def starts(self) -> Flags:
        starts = np.ones(len(self), bool)
        starts[1:] = (np.diff(self.serials) != 1) | (np.diff(self.runs) != 0)
        return starts

    @property
    def healthy(self) -> Flags:
        return self.labelled & ~self.faults.any(axis=1)

    def thinned(self) -> Self:
        """Within the bounds, so that a month of health never pushes out one recorded fault."""
        distinct, condition = conditions_of(self.faults)
        kept = self.labelled.copy()
        for index, label in enumerate(distinct):
            rows = np.flatnonzero(self.labelled & (condition == index))
            room = FAULTY_CASES if label.any() else HEALTHY_CASES
            kept[rows[np.argsort(self.ranks[rows], kind="stable")[room:]]] = False
        return self.unlabelling(~kept)

    def unlabelling(self, rows: Flags) -> Self:
        labelled = self.labelled & ~rows
        # The end is kept too, for the labelled steps that may follow.
        following = np.append(np.flatnonzero(labelled), len(self))
        steps = np.arange(len(self))
        needed = following[np.searchsorted(following, steps)] - steps < WINDOW
        faults = np.where(labelled[:, None], self.faults, UNLABELLED)
        return replace(self, labelled=labelled, faults=faults)[needed]


def rank(serials: Ints, began: Ints) -> Floats:
    """A fixed pseudo-random rank per stretch, which thins long runs more than short ones."""
    golden = (np.sqrt(5) - 1) / 2
    stretch = serials // STRETCH
    return np.asarray((stretch + 1) * golden % 1 * np.sqrt(1 + stretch - began // STRETCH))
