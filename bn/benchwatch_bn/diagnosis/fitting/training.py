"""The remembered cases, made ready for fitting: departures, layers, conditions, modes, folds."""

from itertools import pairwise

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.baseline import fit_baseline
from benchwatch_bn.diagnosis.folds import assign_folds, conditions_of
from benchwatch_bn.diagnosis.gauge import Gauge, resolution_noise, without_glitches
from benchwatch_bn.diagnosis.inputs import AVERAGE, READING, WINDOW, Inputs
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.modes import FAULTY_MODES, HEALTHY_MODES, find_modes
from benchwatch_bn.diagnosis.scoring.cells import Cells
from benchwatch_bn.diagnosis.scoring.parameters import is_settled

LEAST_CASES = 40  # of health, before a sensor or a layer is used


def enough_health(layout: Layout, memory: Memory) -> bool:
    present = ~np.isnan(layout.evidence.encode(memory.readings[memory.healthy]))
    return bool((present.sum(axis=0) >= LEAST_CASES).any())


class Training:
    """Holds the labelled steps only; `rows` marks them in the memory."""

    def __init__(self, layout: Layout, memory: Memory, random: np.random.Generator) -> None:
        self.rows = memory.labelled
        self.runs, self.faults = memory.runs[self.rows], memory.faults[self.rows]
        labels, self.condition = conditions_of(self.faults)
        self.conditions = [layout.hypothesis(label) for label in labels]
        self.states = layout.membership(self.conditions)
        self.states[:, layout.healthy] = 0
        self.folds = assign_folds(self.faults, self.runs)
        self.starts = np.r_[True, np.diff(self.runs) != 0]

        values = layout.evidence.encode(memory.readings)
        for condition in range(len(labels)):
            own = np.flatnonzero(self.rows)[self.condition == condition]
            values[own] = without_glitches(values[own])
        self.gauge = _fit_gauge(values, memory, layout.evidence.discrete)
        departures = self._departures(values, memory, layout.evidence.discrete)
        layers = self.gauge.layers(Inputs(values.shape[1]), departures, memory.starts)
        self._lead_in(layers, departures, memory)
        self.layers = np.ascontiguousarray(layers[:, self.rows])
        self.modes = self._modes(random)
        self.silences = [
            _summaries((self._silenced(point, values, memory) - layers)[:, memory.healthy])
            for point in range(len(layout.points))
        ]

    @property
    def trust(self) -> Floats:
        """[condition]: the chance that its next episode is like one of those labelled."""
        begins = self.starts | np.r_[True, np.diff(self.condition) != 0]
        return np.asarray(1 - 1 / (1 + np.bincount(self.condition[begins])) ** 2)

    def _departures(self, values: Floats, memory: Memory, discrete: Flags) -> Floats:
        expected = self.gauge.baseline.expect(memory.history)
        expected.values[np.ix_(memory.relative, ~discrete)] = 0
        # Hiding a fault's smaller departures as doubtful would inflate what is learned of it.
        expected.doubt[memory.relative | (memory.faults > 0).any(axis=1)] = 0
        expected.doubt[expected.silent.any(axis=1) & memory.healthy] = np.inf
        # Doubt must leave something to learn from: a short recording is doubtful throughout.
        sure = expected.doubt[memory.healthy] <= self.gauge.baseline.noise
        present = ~np.isnan(values[memory.healthy])
        expected.doubt[:, (sure & present).sum(axis=0) < LEAST_CASES] = 0
        return self.gauge.departures(values, expected)

    def _lead_in(self, layers: Floats, departures: Floats, memory: Memory) -> None:
        """A run that opens faulty gets the nearest healthy window before it, to show an onset."""
        ends = np.flatnonzero(memory.healthy & is_settled(layers))
        bounds = np.r_[np.flatnonzero(memory.starts), len(memory)]
        for first, end in pairwise(bounds if len(ends) else []):
            if (memory.faults[first] > 0).any():
                gaps = np.nan_to_num(departures[ends] - departures[first])
                last = ends[(gaps**2).sum(axis=1).argmin()]
                rows = np.r_[last + 1 - WINDOW : last + 1, first : min(first + WINDOW, end)]
                led = self.gauge.layers(Inputs(gaps.shape[1]), departures[rows], rows == rows[0])
                layers[:, rows[WINDOW:]] = led[:, WINDOW:]

    def _silenced(self, point: int, values: Floats, memory: Memory) -> Floats:
        history = memory.history.copy()
        history[:, 1, :, point] = 1
        departures = self.gauge.departures(values, self.gauge.baseline.expect(history))
        return self.gauge.layers(Inputs(values.shape[1]), departures, memory.starts)

    def _modes(self, random: np.random.Generator) -> Ints:
        average, reading = self.layers[AVERAGE], np.nan_to_num(self.layers[READING])
        level = np.where(np.isnan(average), reading, average)
        modes = np.zeros(len(level), np.int64)
        for condition in range(len(self.conditions)):
            own = self.condition == condition
            scaled = level[own] / np.maximum(reading[own].std(axis=0), 1)
            modes[own] = find_modes(scaled, FAULTY_MODES if condition else HEALTHY_MODES, random)
        return modes


def _summaries(changes: Floats) -> list[Cells]:
    """By layer, the distribution of [layer, step, sensor] changes."""
    complete = ~np.isnan(changes).any(axis=2, where=~np.isnan(changes).all(axis=1, keepdims=True))
    summaries = []
    for layer, rows in zip(np.nan_to_num(changes), np.asarray(complete), strict=True):
        count = max(rows.sum(), 1)
        mean = layer[rows].sum(axis=0, keepdims=True) / count
        summaries.append(
            Cells(np.ones(1), mean, ((layer[rows] - mean).T @ (layer[rows] - mean))[None] / count)
        )
    return summaries


def _fit_gauge(values: Floats, memory: Memory, discrete: Flags) -> Gauge:
    healthy, history = values[memory.healthy], memory.history[memory.healthy]
    # An operating point that was added lately counts once half the healthy cases have it.
    history[:, 1, :, (history[:, 1, 0] > 0.5).mean(axis=0) > 0.5] = 1
    floor = resolution_noise(values[memory.labelled & ~memory.relative], discrete)
    # A reading that only a fault has moved shows the size of that move, not its resolution.
    floor = np.minimum(floor, resolution_noise(healthy, discrete))
    baseline = fit_baseline(history, healthy, floor)
    jumps = np.abs(np.diff((healthy - baseline.expect(history).values), axis=0))
    calm = (0.1 * np.nan_to_num(jumps).mean(axis=0) + floor) / baseline.noise
    known = (~np.isnan(healthy)).sum(axis=0) >= LEAST_CASES
    return Gauge(baseline, floor / baseline.noise, calm, known)
