"""Diagnosis with an imported network: its exact posteriors, each step on its own."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.strangeness import Strangeness
from benchwatch_bn.diagnosis.structure import network_cases, states_in
from benchwatch_bn.diagnosis.verdicts import JUDGED, MISSING, UNLEARNED, Verdicts
from benchwatch_bn.inference import Inference
from benchwatch_bn.network import DiscreteNode, Network

_DRAWS = 10_000  # readings less likely than every one of so many are unexplained


class ImportedTracker:
    def __init__(self, spec: BenchSpec, network: Network) -> None:
        self._spec, self._network, self._layout = spec, network, Layout(spec)
        targets, columns = list[str](), list[int]()
        self._modelled = np.array([f.name in network for f in spec.faults])[self._layout.fault_of]
        for fault in spec.faults:
            if fault.name in network and isinstance(node := network[fault.name], DiscreteNode):
                targets.append(fault.name)
                columns += (len(columns) + states_in(node, fault)).tolist()
        self._engine, self._columns = Inference(network, targets=targets), columns
        hidden = ~np.isin(network.names, [sensor.name for sensor in spec.sensors])
        drawn = np.where(hidden, np.nan, network.sample(_DRAWS, seed=spec.seed))
        self._least_evidence = self._engine.evaluate(drawn).log_evidence.min() - 1e-9
        self._health, self._strangeness = self._layout.membership([()]), Strangeness()

    def track(self, readings: Floats, starts: Flags) -> Verdicts:
        self._readings = readings
        probabilities, log_evidence = self._evaluate(readings)
        strange = (log_evidence < self._least_evidence).astype(float)
        unexplained = self._strangeness.follow(strange, np.asarray(starts))
        healthy = probabilities[:, self._layout.healthy].prod(axis=1) * (1 - unexplained)
        modelled = np.isin([sensor.name for sensor in self._spec.sensors], self._network.names)
        unjudged = np.where(np.isnan(readings), MISSING, np.where(modelled, JUDGED, UNLEARNED))
        unjudged[:, self._layout.points.sensor] = JUDGED
        unknown, none = np.full(readings.shape, np.nan), np.zeros(readings.shape)
        return Verdicts(
            probabilities=probabilities,
            unexplained=unexplained,
            unfamiliar=np.zeros(len(readings), bool),
            expected=unknown,
            spread=unknown,
            healthy=healthy,
            suspects=none,
            instrument=none,
            shifts=unknown,
            doubt=unknown,
            unjudged=unjudged,
        )

    def explain(self, row: int, fault: int | None) -> Floats:
        hidden = np.eye(len(self._spec.sensors) + 1, len(self._spec.sensors), -1, bool)
        probabilities, log_evidence = self._evaluate(np.where(hidden, np.nan, self._readings[row]))
        if fault is None:
            support = -log_evidence.clip(2 * self._least_evidence - 10)
        else:
            healthy = probabilities[:, self._layout.healthy[fault]].clip(1e-12, 1 - 1e-12)
            support = np.log((1 - healthy) / healthy)
        return np.asarray(support[0] - support[1:])

    def _evaluate(self, readings: Floats) -> tuple[Floats, Floats]:
        """Health for a fault that the network lacks; even odds on impossible readings."""
        answer = self._engine.evaluate(network_cases(self._spec, self._network, readings, None))
        probabilities = np.repeat(self._health, len(readings), axis=0)
        probabilities[:, self._modelled] = answer.posteriors[:, self._columns]
        even = 1 / self._layout.sizes[self._layout.fault_of]
        return np.where(np.isnan(probabilities), even, probabilities), answer.log_evidence
