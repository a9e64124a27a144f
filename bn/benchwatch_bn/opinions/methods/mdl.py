"""Supervised cuts by minimum description length (Fayyad and Irani, 1993)."""

import math

import numpy as np
from scipy.special import xlogy

from benchwatch_bn.arrays import Floats, Ints


def mdl_cuts(x: Floats, y: Ints) -> Floats:
    """The accepted cuts of one feature, ascending. A value on a cut goes below."""
    values, place = np.unique(x, return_inverse=True)
    below = np.zeros((len(values) + 1, y.max() + 1))  # class counts under each distinct value
    np.add.at(below, (place + 1, y), 1)
    below = below.cumsum(axis=0)
    cuts, spans = [], [(0, len(values))]
    while spans:
        start, end = spans.pop()
        if (split := _best_split(below[start : end + 1] - below[start])) is not None:
            at = start + split
            middle = (values[at - 1] + values[at]) / 2
            cuts.append(middle if middle < values[at] else values[at - 1])  # adjacent floats
            spans += [(start, at), (at, end)]
    return np.sort(cuts)


def _best_split(below: Floats) -> int | None:
    whole, left = below[-1], below[1:-1]
    if not len(left):
        return None
    gains = _bits(whole) - _bits(left) - _bits(whole - left)
    best = int(np.flatnonzero(gains >= gains.max() - 1e-9)[0])
    parts = np.array([whole, left[best], whole - left[best]])
    classes = (parts > 0).sum(axis=1)
    code = math.log2(whole.sum() - 1) + math.log2(3 ** int(classes[0]) - 2)
    code += (classes * _bits(parts) / parts.sum(axis=1)) @ [-1, 1, 1]
    return best + 1 if gains[best] > max(code, 1e-9) else None


def _bits(counts: Floats) -> Floats:
    """n·H of class counts."""
    total = counts.sum(axis=-1)
    bits: Floats = (xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)) / math.log(2)
    return bits
