"""Which columns an opinion reads: a view of the features, cut down to its most telling ones."""

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.features.windows import AVERAGE, READING, SPREAD
from benchwatch_bn.opinions.panel.features import (
    DEPARTURE,
    IN_MODE,
    PLAIN,
    SIZE,
    Features,
    column_numbers,
)

VIEWS = ("readings", "discriminants", "instant", "trends", "residuals", "sizes")


def view_columns(features: Features, view: str) -> Ints:
    count, mixes = features.mixes.shape
    numbers = column_numbers(features)
    sensors, streams = numbers[..., :count], numbers[..., : count + mixes]
    parts = {
        "readings": [sensors[PLAIN, READING]],
        "discriminants": [streams[PLAIN, READING, 2 * count :]],
        "instant": [streams[DEPARTURE, READING], streams[SIZE, READING]],
        "trends": [sensors[PLAIN, AVERAGE], sensors[IN_MODE]],
        "residuals": [streams[PLAIN]],
        "sizes": [streams[DEPARTURE], streams[SIZE, :SPREAD]],
    }
    return np.concatenate([*parts[view], numbers[PLAIN, READING, count + mixes :]], axis=None)


def most_telling(x: Floats, y: Ints, count: int) -> Ints:
    """Up to `count` columns, by forward least squares on the classes' indicators."""
    if not len(x):
        return np.zeros(0, np.int64)
    x = (x - x.mean(axis=0)) / (x.std(axis=0) * np.sqrt(len(x)) + 1e-12)
    targets = np.eye(y.max() + 1)[y]
    # Between counting rows and counting classes, so that a rare fault gets its columns too.
    links, left = x.T @ (targets / np.sqrt(targets.std(axis=0) + 1e-12)), (x**2).sum(axis=0)
    chosen, basis = list[int](), np.empty((0, x.shape[1]))
    while len(chosen) < count and (left > 1e-4).any():
        best = int(np.where(left > 1e-4, (links**2).sum(axis=1) / (left + 1e-3), -1).argmax())
        along = (x[:, best] @ x - basis[:, best] @ basis) / np.sqrt(left[best])
        links = links - np.outer(along, links[best]) / np.sqrt(left[best])
        left, basis = left - along**2, np.vstack([basis, along])
        chosen.append(best)
    return np.array(chosen, np.int64)
