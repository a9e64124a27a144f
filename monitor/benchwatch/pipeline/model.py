"""A learned model, applied to a bench's steps."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.steps.screening import Screened
from benchwatch.pipeline.steps.stuck import Habit
from benchwatch_bn.arrays import Flags, Floats

if TYPE_CHECKING:
    from benchwatch_bn.diagnosis import DiagnosisModel
    from benchwatch_bn.opinions import Panel


@dataclass(frozen=True)
class Model:
    version: int | None = None
    diagnosis: DiagnosisModel | None = None  # None until enough is known of health
    habits: dict[str, Habit] = field(default_factory=dict)
    panel: Panel | None = None


class Findings(NamedTuple):
    """By step; NaN in the steps that are not `diagnosed`."""

    diagnosed: Flags
    unfamiliar: Flags
    probabilities: Floats
    faulty: Floats  # [step, fault]; 1 − P(healthy)
    opinions: dict[str, Floats]
    unexplained: Floats
    expected: Floats
    spread: Floats


class Diagnoser:
    """Matches sensors by name, so that a model from before a config change still serves."""

    def __init__(self, config: Config, model: Model, previous: Diagnoser | None = None) -> None:
        self.faults = {name: fault.states for name, fault in config.faults.items()}
        self._tracker = self._pool = None
        self._opinions: list[str] = []
        self._width = 0
        self._telling: list[bool] = []
        shared: list[tuple[int, int]] = []
        if model.diagnosis is not None:
            spec = model.diagnosis.spec
            self.faults = {fault.name: fault.states for fault in spec.faults}
            self._tracker = model.diagnosis.tracker(previous._tracker if previous else None)
            if model.panel is not None:
                self._pool = model.panel.tracker(spec, previous._pool if previous else None)
                self._opinions = list(dict.fromkeys(["network", *model.panel.names]))
            ours = {(name, s.states): i for i, (name, s) in enumerate(config.sensors.items())}
            theirs = [(sensor.name, sensor.states) for sensor in spec.sensors]
            shared = [(ours[key], i) for i, key in enumerate(theirs) if key in ours]
            self._width = len(theirs)
            # Only sensors seen in health have habits. The others, alone, would leave the prior.
            known = spec.imported.names if spec.imported else model.habits
            self._telling = [s.name in known and not s.operating_point for s in spec.sensors]
        self._ours, self._theirs = np.array(shared, np.int64).reshape(-1, 2).T
        self._sensors = len(config.sensors)
        self._bounds = np.cumsum([0, *map(len, self.faults.values())])
        self._cases = np.zeros(0, np.bool_)
        self._is_fresh: bool = previous is None or previous._tracker is None or previous._is_fresh

    @property
    def is_ready(self) -> bool:
        return self._tracker is not None

    def states_of(self, fault: int) -> slice:
        return slice(self._bounds[fault], self._bounds[fault + 1])

    def diagnose(self, block: Screened) -> Findings:
        steps = len(block.cases)
        self._cases = cases = block.cases
        unfamiliar = np.zeros(steps, np.bool_)
        diagnosed = np.zeros(steps, np.bool_)
        probabilities = np.full((steps, self._bounds[-1]), np.nan)
        unexplained = np.full(steps, np.nan)
        expected, spread = np.full((2, steps, self._sensors), np.nan)
        opinions = {name: probabilities.copy() for name in self._opinions}
        if self._tracker is not None and cases.any():
            starts = block.starts[cases]
            starts[0] |= self._is_fresh
            self._is_fresh = False
            readings = np.full((len(starts), self._width), np.nan)
            readings[:, self._theirs] = block.readings[cases][:, self._ours]
            verdicts = self._tracker.track(readings, starts)
            unfamiliar[cases] = verdicts.unfamiliar
            kept = ~verdicts.unfamiliar & ~np.isnan(readings[:, self._telling]).all(axis=1)
            diagnosed[cases] = kept
            pooled = verdicts.probabilities
            if self._pool is not None:
                pooled, own = self._pool.pool(readings, starts, verdicts)
                for name, opinion in ({"network": verdicts.probabilities} | own).items():
                    opinions[name][diagnosed] = opinion[kept]
            probabilities[diagnosed] = pooled[kept]
            unexplained[diagnosed] = verdicts.unexplained[kept]
            cells = np.flatnonzero(diagnosed)[:, None], self._ours
            expected[cells] = verdicts.expected[kept][:, self._theirs]
            spread[cells] = verdicts.spread[kept][:, self._theirs]
        healthy = probabilities[:, self._bounds[:-1]]
        if block.frozen.any():
            # Many sensors frozen at healthy values, as behind a hung gateway, are not health.
            doubt = np.maximum(unexplained, healthy.prod(axis=1))
            unexplained = np.where(block.frozen.any(axis=1), doubt, unexplained)
        faulty = np.clip(1 - healthy, 0, 1)
        return Findings(
            diagnosed, unfamiliar, probabilities, faulty, opinions, unexplained, expected, spread
        )

    def weights(self, row: int, fault: int | None) -> Floats:
        """Each sensor's weight of evidence, in a diagnosed step of the latest block."""
        weights = np.zeros(self._sensors)
        if self._tracker is not None:
            case = int(np.count_nonzero(self._cases[:row]))
            weights[self._ours] = self._tracker.explain(case, fault)[self._theirs]
        return weights
