"""Where a model has seen health, as a map of its leading operating points, and what is missing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from benchwatch.config.values import quantity
from benchwatch_bn.arrays import Flags, Floats

if TYPE_CHECKING:
    from benchwatch_bn.diagnosis.summary import Coverage

MOST_CELLS = 8  # along an axis, about
SLIVER = 0.25  # of a cell; less than this at either end joins the next cell
FEWEST_STEPS = 10  # a cell with fewer was only passed through
CREEPING = 1 / 3  # of the pace of the liveliest point
MOST_GAPS, SMALLEST_GAP = 3, 0.05  # the latter as a share of the map


class Axis(msgspec.Struct):
    sensor: str
    unit: str
    edges: list[float]


class CoverageMap(msgspec.Struct):
    seen: list[str]  # each operating point's range
    axes: list[Axis]  # across, then up; fewer if fewer operating points move
    shares: list[list[float]]  # of the healthy steps, [up][across]; 0 where next to none
    gaps: list[str]  # the largest first


def coverage_map(coverage: Coverage, units: Mapping[str, str]) -> CoverageMap:
    ranges = list(zip(coverage.points, coverage.low.tolist(), coverage.high.tolist(), strict=True))
    seen = [f"{n} {quantity(low)} to {quantity(high, units[n])}" for n, low, high in ranges]
    moving = _steered(coverage)[:2]
    axes = [Axis(n, units[n], _round_edges(*ends)) for n, *ends in map(ranges.__getitem__, moving)]
    if not axes:
        return CoverageMap(seen, [], [], [])
    lows, highs = ([axis.edges[end] for axis in axes] for end in (0, -1))
    sample = coverage.sample[:, moving].clip(lows, highs)
    sample = sample[~np.isnan(sample).any(axis=1)]
    counts = np.histogramdd(sample, [axis.edges for axis in axes])[0]
    counts *= counts * coverage.steps / len(coverage.sample) >= FEWEST_STEPS
    shares: Floats = np.atleast_2d(counts.T) / max(len(sample), 1)
    return CoverageMap(seen, axes, shares.round(4).tolist(), list(_gaps(axes, counts == 0)))


def coverage_lines(coverage: CoverageMap) -> Iterator[str]:
    yield f"Health was seen at: {'; '.join(coverage.seen)}"
    if not coverage.axes:
        return
    across, *up = coverage.axes
    named = " and, upward, ".join(axis.sensor for axis in coverage.axes)
    yield f"Its share in %, by {named}; each cell starts at the value beside it:"
    starts = [quantity(edge, axis.unit, 6) for axis in up for edge in axis.edges[:-1]] or [""]
    rows = [
        [start, *(f"{100 * share:.1f}" if share else "·" for share in shares)]
        for start, shares in zip(starts, coverage.shares, strict=True)
    ]
    rows = [*rows[::-1], [across.unit, *(quantity(edge, digits=6) for edge in across.edges[:-1])]]
    width = 2 + max(len(cell) for row in rows for cell in row)
    yield from ("".join(cell.rjust(width) for cell in row) for row in rows)
    yield from (f"Run next, as next to nothing was seen there: {gap}" for gap in coverage.gaps)


def _steered(coverage: Coverage) -> list[int]:
    """The points that a test moves at will come before those that creep, such as coolant."""
    paces = {}
    for place, values in enumerate(coverage.sample.T):
        known = values[~np.isnan(values)]
        if coverage.high[place] > coverage.low[place] and len(np.unique(known)) > 1:
            paces[place] = np.abs(np.diff(known)).mean() / known.std()
    return sorted(paces, key=lambda place: paces[place] < CREEPING * max(paces.values()))


def _round_edges(low: float, high: float) -> list[float]:
    least = (high - low) / MOST_CELLS
    decade = 10.0 ** math.floor(math.log10(least))
    width = next(n * decade for n in (1, 2, 4, 5, 10) if n * decade >= least)
    numbers = range(math.floor(low / width + SLIVER), math.ceil(high / width - SLIVER) + 1)
    return [number * width for number in numbers]


def _gaps(axes: Sequence[Axis], empty: Flags) -> Iterator[str]:
    """The largest empty rectangles that do not overlap."""
    stretches = ([slice(*ends) for ends in combinations(range(n + 1), 2)] for n in empty.shape)
    boxes = sorted(product(*stretches), key=lambda box: -empty[box].size)
    for _ in range(MOST_GAPS):
        box = next((box for box in boxes if empty[box].all()), None)
        if box is None or empty[box].size < SMALLEST_GAP * empty.size:
            return
        empty[box] = False
        bounds = " and ".join(filter(None, map(_bounds, axes, box)))
        yield bounds or "anywhere"


def _bounds(axis: Axis, cells: slice) -> str:
    low, high = (quantity(axis.edges[at], axis.unit, 6) for at in (cells.start, cells.stop))
    if cells.stop == len(axis.edges) - 1:
        return f"{axis.sensor} above {low}" if cells.start else ""
    return f"{axis.sensor} {f'from {low} to' if cells.start else 'below'} {high}"
