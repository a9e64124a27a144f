"""Steps summed up in short intervals, which is how the store keeps what was diagnosed."""

import math

import msgspec
import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.events import Steps
from benchwatch.store.series import (
    TALLIES,
    WORDS,
    Lane,
    durations,
    lanes_of,
    resolution,
    series_names,
    series_values,
    word_flags,
)
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.intervals import Intervals, IntervalTable
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_bn.arrays import Floats, Ints

INTERVAL_POINTS = 10
STORE_SHARE = 0.15  # of `history.max_mb`
SPARE_ROWS = 1.25  # stops and gaps cut intervals short

_IDLE = TALLIES.index("state:idle")


class Legend(msgspec.Struct, frozen=True):
    """The figures are `steps`, the seconds under each word, `version`, and the other series."""

    lanes: list[Lane]
    names: list[str]
    sensors: msgspec.Raw  # their definitions, so that a later unit or name can follow


def merged(names: list[str], figures: Floats, firsts: Ints) -> Floats:
    """One row for the rows from each of `firsts` to the next.

    Counts add up, a probability is the highest so that no peak is lost, and a reading the mean.
    """
    kinds = np.array([name.partition(":")[0] for name in names])
    result = np.add.reduceat(np.where(np.isnan(figures), 0, figures), firsts)
    peaks = np.isin(kinds, ["p", "version"])
    result[:, peaks] = np.fmax.reduceat(figures[:, peaks], firsts)
    means = ~peaks & ~np.isin(kinds, ["steps", *WORDS])
    with np.errstate(invalid="ignore"):
        result[:, means] /= np.add.reduceat(~np.isnan(figures[:, means]), firsts, dtype=float)
    return result


def interval_width(config: Config) -> float:
    return INTERVAL_POINTS * resolution(config.step)


def prune_intervals(config: Config, store: Store) -> None:
    rows = math.ceil(SPARE_ROWS * config.history.keep / interval_width(config))
    IntervalTable(store.database).prune(rows, STORE_SHARE * 1e6 * config.history.max_mb)


class IntervalWriter:
    """Holds the steps of the open interval, whose row it writes anew as they come."""

    def __init__(self, config: Config, store: Store) -> None:
        self._step, self._width = float(config.step), interval_width(config)
        self._table = IntervalTable(store.database)
        self._timeline, self._shape = 0, object()
        self._legend = Legend([], [], msgspec.Raw())
        self._before = -math.inf  # the time of the step before those held
        self._held: list[Floats] = []  # [step, time and version and series]
        self._has_news = False

    def add(self, timeline: int, layout: SensorLayout, steps: Steps) -> None:
        if (shape := (timeline, layout, dict(steps.faults))) != self._shape:
            self.write()
            series = series_names(steps.faults, steps.sensors)[len(WORDS) :]
            names = ["steps", *TALLIES, "version", *series]
            self._legend = Legend(lanes_of(steps.faults), names, msgspec.Raw(layout.definitions))
            self._timeline, self._shape, self._before, self._held = timeline, shape, -math.inf, []
        versions = np.full(len(steps.times), steps.version or np.nan)
        self._held.append(np.column_stack([steps.times, versions, series_values(steps)]))
        self._has_news = True

    def write(self) -> None:
        if not self._has_news:
            return
        held = np.vstack(self._held)
        times, versions, places, series = np.hsplit(held, [1, 2, 2 + len(WORDS)])
        times = times[:, 0]
        seconds, cuts = durations(times, self._before, self._step)
        is_word = word_flags(places)
        cuts[1:] |= (np.diff(times // self._width) != 0) | np.diff(is_word[:, _IDLE])
        firsts = np.flatnonzero(np.append(True, cuts[1:]))
        figures = np.column_stack(
            [np.ones(len(held)), is_word * seconds[:, None], versions, series]
        )
        self._before = times[firsts[-1] - 1] if firsts[-1] else self._before
        self._held, self._has_news = [held[firsts[-1] :]], False
        intervals = Intervals(
            layout=msgspec.json.encode(self._legend),
            starts=times[firsts],
            stops=times[np.append(firsts[1:], len(times)) - 1],
            figures=merged(self._legend.names, figures, firsts),
        )
        self._table.save(self._timeline, intervals)
