"""The remembered cases: unbroken stretches, bounded for each combination of fault states."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.bench import UNLABELLED, BenchSpec
from benchwatch_bn.diagnosis.folds import conditions_of
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.features.history import AGE
from benchwatch_bn.features.windows import WINDOW

HEALTHY_CASES, FAULTY_CASES = (
    10_000,
    3_000,
)  # maps have three times as much health to cover their range
HEALTHY_READINGS = 1_000_000  # so that a wide bench remembers fewer steps
_SHAPING_CASES, _LAST_RANK = 10_000, 1e4
STRETCH = 192  # steps that are kept or dropped together


@dataclass(frozen=True)
class Memory:
    """Steps in time order. An unlabelled one is kept only to fill the window of a later one."""

    readings: Floats  # [step, sensor]
    history: NDArray[np.float32]  # [step, row, point]; of the operating points
    faults: Ints  # [step, fault]
    labelled: Flags
    runs: Ints
    serials: Ints  # consecutive where steps were
    ids: Ints  # how many labelled steps came before
    ranks: Floats  # the highest are dropped first

    @classmethod
    def empty(cls, spec: BenchSpec) -> Self:
        flags, numbers = np.empty(0, bool), np.empty(0, np.int64)
        readings, faults = np.empty((0, len(spec.sensors))), np.empty((0, len(spec.faults)), int)
        history = np.empty((0, AGE + 1, len(Layout(spec).points)), np.float32)
        return cls(readings, history, faults, flags, numbers, numbers, numbers, np.empty(0))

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
        healthy_room = min(
            HEALTHY_CASES * (3 if self.history.shape[2] else 1),
            HEALTHY_READINGS // self.readings.shape[1],
        )
        for index, label in enumerate(distinct):
            rows = np.flatnonzero(self.labelled & (condition == index))
            room = FAULTY_CASES if label.any() else healthy_room
            kept[rows[np.argsort(self.ranks[rows], kind="stable")[room:]]] = False
        return self.unlabelling(~kept)

    def superseded(self, serial: int, has_maps: bool) -> Self:
        """The health before a step gives way. What stays shapes the maps, and places the faults."""
        earlier = self.healthy & (self.serials < serial)
        rows, dropped = np.flatnonzero(earlier), np.zeros(len(self), bool)
        room = _SHAPING_CASES if has_maps else STRETCH
        dropped[rows[np.argsort(self.ranks[rows], kind="stable")[room:]]] = True
        return replace(self, ranks=self.ranks + _LAST_RANK * earlier).unlabelling(dropped)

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
