"""Where a bench's sensors and fault states sit in the diagnosis's arrays."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec, Edge, SensorSpec

Hypothesis = tuple[int, ...]  # the faulty states that hold together; () is health

_LARGEST_READING = 1e30  # so that squares and their sums stay finite


class Columns:
    """Some of the sensors as numbers: a reading, or an indicator per state after the first."""

    def __init__(self, sensors: Sequence[SensorSpec], operating_points: bool) -> None:
        columns = [
            (index, state)
            for index, sensor in enumerate(sensors)
            if sensor.operating_point == operating_points
            for state in range(1, len(sensor.states)) or [0]
        ]
        self.sensor, self._state = np.array(columns, np.int64).reshape(-1, 2).T
        self.names = np.array([sensor.name for sensor in sensors], str)[self.sensor]
        self.discrete = self._state > 0
        self.keys = [
            (sensors[i].name, sensors[i].states[state : state + 1]) for i, state in columns
        ]

    def __len__(self) -> int:
        return len(self.sensor)

    def encode(self, readings: Floats) -> Floats:
        values = readings[:, self.sensor].clip(-_LARGEST_READING, _LARGEST_READING)
        return np.where(self.discrete & ~np.isnan(values), values == self._state, values)

    def links(self, edges: Iterable[Edge]) -> Floats:
        """[child, parent]: 1 where an edge joins two columns' sensors."""
        links = np.tril(self.sensor[:, None] == self.sensor, -1).astype(float)
        for parent, child in edges:
            links[np.ix_(self.names == child, self.names == parent)] = 1
        return np.asarray(links)


class Layout:
    """States are numbered across all faults, in the order of the spec, health included."""

    def __init__(self, spec: BenchSpec) -> None:
        self.evidence = Columns(spec.sensors, operating_points=False)
        self.points = Columns(spec.sensors, operating_points=True)
        self.sizes = np.array([len(fault.states) for fault in spec.faults], np.int64)
        self.healthy = np.cumsum(self.sizes) - self.sizes
        self.fault_of = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.keys = [(fault.name, state) for fault in spec.faults for state in fault.states]

    def reach(self, edges: Iterable[Edge]) -> Flags:
        """[state, sensor]: where an edge lets a state's fault shift the sensor."""
        joined = set(edges)
        rows = [[(fault, name) in joined for name in self.evidence.names] for fault, _ in self.keys]
        return np.array(rows, bool).reshape(len(self.keys), len(self.evidence))

    def hypothesis(self, label: Ints) -> Hypothesis:
        return tuple((self.healthy + label)[label > 0].tolist())

    def membership(self, hypotheses: Sequence[Hypothesis]) -> Floats:
        """[hypothesis, state]: 1 where the state holds."""
        held = np.zeros((len(hypotheses), len(self.fault_of)))
        held[:, self.healthy] = 1
        for row, hypothesis in zip(held, hypotheses, strict=True):
            row[self.healthy[self.fault_of[list(hypothesis)]]] = 0
            row[list(hypothesis)] = 1
        return held


def moved(values: Floats, old: Sequence[Hashable], new: Sequence[Hashable], fill: float) -> Floats:
    """The last axis, named by `old`, in the order of `new`; `fill` under names that are new."""
    places = {key: place for place, key in enumerate(old)}
    padded = np.concatenate([values, np.full((*values.shape[:-1], 1), fill)], axis=-1)
    return padded.take([places.get(key, -1) for key in new], axis=-1)
