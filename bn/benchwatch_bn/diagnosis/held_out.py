"""The remembered steps, diagnosed by parameters that never saw their fold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.folds import FOLDS, GAP, assign_folds
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.tracker import LearnedTracker


class HeldOut(NamedTuple):
    readings: Floats  # [step, sensor]
    history: Floats  # of the operating points
    starts: Flags
    faults: Ints  # UNLABELLED on the steps that lead up to labelled ones
    runs: Ints
    folds: Ints
    probabilities: Floats  # [step, state]
    unexplained: Floats
    unfamiliar: Flags


def hold_out(spec: BenchSpec, memory: Memory, fit: Callable[[Memory], Parameters]) -> HeldOut:
    folds, history = np.full(len(memory), GAP), memory.history.astype(float)
    folds[memory.labelled] = assign_folds(
        memory.faults[memory.labelled], memory.runs[memory.labelled]
    )
    verdicts = []
    for fold in range(FOLDS):
        tracker = LearnedTracker(spec, fit(memory.unlabelling((folds == fold) | (folds == GAP))))
        verdicts.append(tracker.track(memory.readings, memory.starts, history)[:3])
    own = [np.array(part)[folds, np.arange(len(folds))] for part in zip(*verdicts, strict=True)]
    return HeldOut(memory.readings, history, memory.starts, memory.faults, memory.runs, folds, *own)
