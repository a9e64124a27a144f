"""The remembered cases of format 1, with the operating points' past at the present lags."""

from itertools import pairwise

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.upgrading.format_1 import OLD_LAGS, OldMemory, OldState
from benchwatch_bn.features.history import AGE, LAGS, SILENCE, follow, no_past

_LONG = OLD_LAGS[-1] < LAGS


def memory_of(state: OldState, cases: int) -> tuple[Memory, Floats]:
    """Also the points' past after the last step. `cases` labelled steps were given in all."""
    old, columns = state.memory, Layout(state.spec).points
    history = np.empty((len(old.runs), AGE + 1, len(columns)), np.float32)
    steps = old.readings, history, old.faults, old.labelled, old.runs, old.serials
    memory = Memory(*steps, _ids(old, cases), old.ranks)
    points, past = columns.encode(old.readings), no_past(len(columns))
    for first, end in pairwise([*np.flatnonzero(memory.starts), len(memory)]):
        past = _past_at(old, points, first, past)
        history[first] = past
        history[first + 1 : end] = follow(
            points[first + 1 : end], np.zeros(end - first - 1, bool), past
        )
    return memory, past


def _ids(old: OldMemory, cases: int) -> Ints:
    """A step that was dropped counts as labelled, so no case seems older than it is."""
    unlabelled_before: Ints = np.cumsum(~old.labelled) - ~old.labelled
    still_to_come: Ints = old.labelled[::-1].cumsum()[::-1]
    return np.asarray(np.minimum(old.serials - unlabelled_before, cases - still_to_come))


def _past_at(old: OldMemory, points: Floats, row: int, before: Floats) -> Floats:
    """At a stretch's first step. `before` is the past at the end of the stretch before."""
    (means, unseen), past = old.history[row], no_past(points.shape[1])
    heard = unseen[-1] < 1
    for point in np.flatnonzero(heard):
        past[:SILENCE, point] = np.interp(np.log1p(LAGS), np.log1p(OLD_LAGS), means[:, point])
    past[0] = np.where(np.isnan(points[row]), past[0], points[row])
    past[SILENCE] = -OLD_LAGS[1] * np.log((1 - unseen[1]).clip(1e-9)) * np.isnan(points[row])
    # The share of the slowest average that is still unseen tells how long the run has lasted.
    past[AGE] = max(round(-OLD_LAGS[-1] * np.log(max(unseen[-1].min(initial=1), 1e-15))) - 1, 0)
    if row and old.runs[row] == old.runs[row - 1]:
        gap, rows = old.serials[row] - old.serials[row - 1], np.flatnonzero(_LONG)
        past[AGE] = np.maximum(past[AGE], before[AGE] + gap)
        past[rows] += np.exp(-gap / LAGS[rows, None]) * np.nan_to_num(before[rows] - past[rows])
    return past
