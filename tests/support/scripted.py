"""A diagnosis that says what a test tells it to, so that alarms are tested apart from the model."""

from types import SimpleNamespace

import numpy as np

from benchwatch.pipeline import Model, Pipeline, SavedState
from benchwatch.pipeline.steps.stuck import SignalStats
from benchwatch_bn.diagnosis.bench import BenchSpec, FaultSpec, SensorSpec
from benchwatch_bn.diagnosis.summary import Coverage, EdgeEffect
from benchwatch_bn.diagnosis.verdicts import JUDGED, Verdicts
from tests.support.rig import PUMP, Rig, pump_rows

SENSORS = ("speed", "pressure", "flow", "heat")
FAULTS = {"clog": "pressure", "leak": "pressure", "hot": "heat"}  # and the sensor that each moves


class ScriptedRig(Rig):
    """The pump, with three faults. Each sensor's healthy spread is 1, and it is its own tracker."""

    def __init__(self, text=PUMP):
        self.pipeline = None
        super().__init__(text)
        self.run(30)

    def restart(self):
        spec = BenchSpec(
            tuple(SensorSpec(name, name == "speed") for name in SENSORS),
            tuple(FaultSpec(name, ("healthy", "present")) for name in FAULTS),
        )
        diagnosis = SimpleNamespace(
            spec=spec,
            tracker=lambda _: self,
            effects=[EdgeEffect(*edge, "low", -1) for edge in FAULTS.items()],
            coverage=Coverage(("speed",), np.array([1200]), np.array([1500]), np.zeros((0, 1)), 0),
        )
        model = Model(1, diagnosis, dict.fromkeys(SENSORS, SignalStats(100, 1, 0, 3000)))
        saved = SavedState(model, self.pipeline.alarms if self.pipeline else {})
        self.pipeline = Pipeline(self.config, saved, self.now)

    def run(self, steps, faults=(), suspects=(), size=0.0, unjudged=JUDGED, rows=None):
        """With {fault: probability} and {suspect: shift}. `size` is the pressure's shift."""
        self._said = dict(faults), dict(suspects), size, unjudged
        return self.feed(pump_rows(steps, seed=int(self.now)) if rows is None else rows)

    def track(self, readings, _starts):
        faults, suspects, size, unjudged = self._said
        faulty = np.array([faults.get(name, 0.0) for name in FAULTS])
        self._shifts = np.array([({"pressure": size} | suspects).get(s, 0.0) for s in SENSORS])
        step = Verdicts(
            probabilities=np.column_stack([1 - faulty, faulty]).ravel(),
            unexplained=float(bool(suspects)),
            unfamiliar=False,
            expected=np.zeros(4),
            spread=np.ones(4),
            healthy=max(1 - faulty.sum() - len(suspects), 0.0),
            suspects=np.isin(SENSORS, list(suspects)) * 1.0,
            instrument=np.array([0.5, 0.95, 0.05, 0.5]),
            shifts=self._shifts,
            doubt=np.zeros(4),
            unjudged=np.array([JUDGED, JUDGED, JUDGED, unjudged]),
        )
        return Verdicts(*(np.array([part] * len(readings)) for part in step))

    def explain(self, _row, _fault):
        return np.abs(self._shifts)
