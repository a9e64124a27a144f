"""Cases drawn from the parameters of a model of format 1, which kept none."""

from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.layout import Columns, Layout
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.upgrading.format_1 import OldModel, OldParameters
from benchwatch_bn.features.history import follow, no_past
from benchwatch_bn.features.maps import Maps
from benchwatch_bn.features.windows import AVERAGE, READING

_RUNS, _RUN_STEPS = 8, 1000  # of health
_HOLDS = [1, 1, 1, 3, 3, 10, 10, 30, 100]  # steps for which an operating point may stay
_FREEDOM, _SPELL = 4, 100  # the noise's scale is drawn anew for each spell of steps
_TURNS = 4  # through the hidden modes
_MOST_EPISODES, _FAULTY_STEPS, _FEW_STEPS = 6, 600, 90
_LEFT_BY_AVERAGING = 1 / 7  # of the variance of white noise
_LASTING = np.exp(-1 / 100)  # the correlation from step to step of what averaging does not remove


class Drawing:
    def __init__(self, model: OldModel, parameters: OldParameters, maps: Maps) -> None:
        self._model, self._parameters, self._maps = model, parameters, maps
        self._layout, self._random = Layout(model.spec), np.random.default_rng(model.spec.seed)

    def health(self) -> Memory:
        """At operating points from the network, within the range seen."""
        spec, network, count = self._model.spec, self._model.network, _RUNS * _RUN_STEPS
        columns = [network.index(sensor.name) for sensor in spec.sensors]
        readings = network.sample(count, spec.seed)[:, columns]
        held = np.repeat(np.arange(count), self._random.choice(_HOLDS, count))[:count]
        readings, points = readings[held], self._layout.points
        old = self._parameters.gauge.baseline
        values = points.encode(readings).clip(old.low, old.high)
        values[:, (old.low == 0) & (old.high == 0) & ~points.discrete] = np.nan
        _write(points, values, readings)
        serials, faults = np.arange(count), np.zeros((count, len(spec.faults)), np.int64)
        history = follow(points.encode(readings), serials % _RUN_STEPS == 0, no_past(len(points)))
        steps = readings, history.astype(np.float32), faults, serials >= 0, serials // _RUN_STEPS
        return self.read(Memory(*steps, serials, serials, np.zeros(count)), 0)

    def fault(self, condition: int, health: Memory) -> Memory:
        """Its episodes, numbered as runs from 0, at the operating points of `health`."""
        parameters, states = self._parameters, list(self._parameters.conditions[condition])
        count = min(
            _FEW_STEPS if parameters.strangers[states].any() else _FAULTY_STEPS, len(health)
        )
        episodes = min(round((1 - parameters.trust[condition]) ** -0.5) - 1, _MOST_EPISODES)
        rows = np.zeros(len(health), bool)
        rows[self._random.integers(len(health) - count + 1) :][:count] = True
        faults = np.tile(label_of(self._layout, states), (count, 1))
        steps = replace(health[rows], faults=faults, runs=np.arange(count) * episodes // count)
        return self.read(steps, condition)

    def read(self, steps: Memory, condition: int) -> Memory:
        """The steps with drawn readings in health, and with drawn departures in a fault."""
        columns, maps, readings = self._layout.evidence, self._maps, steps.readings.copy()
        expected = maps.expect(steps.history.astype(float)).values
        expected[:, ~columns.discrete & (condition > 0)] = 0
        values = maps.readings(self._departures(condition, len(steps)), expected)
        _write(columns, np.where(maps.known, values, np.nan), readings)
        return replace(steps, readings=readings)

    def _departures(self, condition: int, count: int) -> Floats:
        """Through each hidden mode in turn."""
        cells = self._parameters.cells(condition, READING, "modes")
        if cells is None:
            return np.full((count, len(self._maps.units)), np.nan)
        noise, turns = self._noise(condition, count), np.arange(count) * _TURNS / count % 1
        if condition == 0:  # a Student t, as format 1 scored it
            draws = self._random.chisquare(_FREEDOM, (count // _SPELL + 1, 1))
            noise *= np.sqrt(_FREEDOM / draws).repeat(_SPELL, axis=0)[:count]
        cell = np.searchsorted(cells.shares.cumsum()[:-1], turns)
        for own, root in enumerate(np.linalg.cholesky(cells.covariances)):
            noise[cell == own] = noise[cell == own] @ root.T
        return np.asarray(cells.means[cell] + noise)

    def _noise(self, condition: int, count: int) -> Floats:
        """Of unit variance. As much of it lasts as the stored moving averages show."""
        white, slow = self._random.normal(size=(2, count, len(self._maps.units)))
        each, averaged = (self._parameters.cells(condition, n, "own") for n in (READING, AVERAGE))
        if each is None or averaged is None:
            return np.asarray(white)
        whiten = np.linalg.inv(np.linalg.cholesky(each.covariances[0]))
        left, directions = np.linalg.eigh(whiten @ averaged.covariances[0] @ whiten.T)
        lasting = ((left - _LEFT_BY_AVERAGING) / (1 - _LEFT_BY_AVERAGING)).clip(0, 0.99)
        for step in range(1, count):
            slow[step] = _LASTING * slow[step - 1] + np.sqrt(1 - _LASTING**2) * slow[step]
        slow = (slow - slow.mean(axis=0)) / slow.std(axis=0)
        return np.asarray((np.sqrt(lasting) * slow + np.sqrt(1 - lasting) * white) @ directions.T)


def label_of(layout: Layout, states: list[int]) -> Ints:
    """[fault]: the inverse of `Layout.hypothesis`."""
    label, faults = np.zeros(len(layout.sizes), np.int64), layout.fault_of[states]
    label[faults] = states - layout.healthy[faults]
    return label


def _write(columns: Columns, values: Floats, readings: Floats) -> None:
    """The inverse of `Columns.encode`. Indicators give the state that they favour."""
    for sensor in np.unique(columns.sensor):
        own = values[:, columns.sensor == sensor]
        if columns.discrete[columns.sensor == sensor].any():
            states = np.c_[1 - own.sum(axis=1), own].argmax(axis=1)
            own = np.where(np.isnan(own), np.nan, states[:, None])
        readings[:, sensor] = own[:, 0]
