"""Remembered cases under a changed spec. Sensors, faults and states are matched by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.bench import BenchSpec, FaultSpec, SensorSpec
from benchwatch_bn.diagnosis.layout import Layout, moved
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.features.history import SILENCE


def respecified(memory: Memory, old: BenchSpec, new: BenchSpec) -> Memory:
    """A new sensor was missing and a new fault absent. Cases of what is gone are dropped."""
    before, after = Layout(old), Layout(new)
    labels = np.where(memory.labelled[:, None], memory.faults, np.nan)
    faults = _matched(labels, old.faults, new.faults, 0)
    removed = ~np.isin([f.name for f in old.faults], [f.name for f in new.faults])
    lost = np.isnan(faults).any(axis=1) | (memory.faults[:, removed] > 0).any(axis=1)
    return replace(
        memory,
        readings=_matched(memory.readings, old.sensors, new.sensors, np.nan),
        history=moved_history(memory.history, before, after).astype(np.float32),
        faults=np.nan_to_num(faults).astype(np.int64),
    ).unlabelling(np.asarray(lost))


def moved_history(history: NDArray[Any], old: Layout, new: Layout) -> Floats:
    """A new operating point has never been heard."""
    history = moved(history, old.points.keys, new.points.keys, np.nan)
    history[..., SILENCE:, :] = np.nan_to_num(history[..., SILENCE:, :])
    return history


def _matched(
    values: Floats,
    old: Sequence[SensorSpec | FaultSpec],
    new: Sequence[SensorSpec | FaultSpec],
    fill: float,
) -> Floats:
    """Columns in the new order, with states renumbered; NaN for a state that is gone."""
    before, after = ([(part.name, bool(part.states)) for part in parts] for parts in (old, new))
    values = moved(values, before, after, fill)
    for column, key, part in zip(values.T, after, new, strict=True):
        if part.states and key in before:
            numbers = moved(
                np.arange(len(part.states), dtype=np.float64),
                part.states,
                old[before.index(key)].states,
                np.nan,
            )
            known = ~np.isnan(column)
            column[known] = numbers[column[known].astype(int)]
    return values
