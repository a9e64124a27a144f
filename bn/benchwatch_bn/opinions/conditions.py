"""A classifier's classes are conditions: the combinations of fault states that were labelled."""

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.folds import conditions_of
from benchwatch_bn.errors import InputError

MOST_CONDITIONS = 24
_LEAST_PRESENCE = 0.8

Condition = dict[str, str]  # the faults that are not healthy, with their states


def common_conditions(spec: BenchSpec, faults: Ints, least: int) -> tuple[list[Condition], Ints]:
    """The commonest conditions with `least` cases; and each case's among them, or −1."""
    labels, index = conditions_of(faults)
    counts = np.where((labels >= 0).all(axis=1), np.bincount(index), 0)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_CONDITIONS])
    kept = kept[counts[kept] >= least]
    if len(kept) < 2:
        raise InputError(
            f"too few labels: two conditions, such as health and one fault, need {least} labelled "
            f"steps each, and {'only one has' if len(kept) else 'none has'} that many"
        )
    numbers = np.full(len(labels), -1)
    numbers[kept] = np.arange(len(kept))
    named = [zip(spec.faults, label, strict=True) for label in labels[kept]]
    return [{fault.name: fault.states[s] for fault, s in one if s} for one in named], numbers[index]


def usable_sensors(values: Floats, y: Ints) -> Ints:
    """The columns that vary, and were read in most cases of every condition."""
    present = np.min([np.isfinite(values[y == k]).mean(axis=0) for k in range(y.max() + 1)], axis=0)
    varying = np.fmax.reduce(values[y >= 0]) > np.fmin.reduce(values[y >= 0])
    usable = np.flatnonzero(varying & (present >= _LEAST_PRESENCE))
    if not len(usable):
        raise InputError("no sensor both varies and was read under every label")
    return usable


def membership(spec: BenchSpec, conditions: list[Condition]) -> Floats:
    """[condition, state]: 1 where the state holds."""
    states = [(f.name, state, f.states[0]) for f in spec.faults for state in f.states]
    held = [[one.get(name, health) == s for name, s, health in states] for one in conditions]
    return np.array(held, float)
