"""A learned model, applied to a bench's steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.renames import current_fault, current_state
from benchwatch.pipeline import reasons
from benchwatch.pipeline.events import Suspicion
from benchwatch.pipeline.steps.screening import Screened
from benchwatch.pipeline.steps.stuck import SignalStats
from benchwatch_adapters.store.layouts import Conversion, SensorLayout
from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.bench import FaultSpec
from benchwatch_bn.diagnosis.verdicts import UNLEARNED, UNSEEN, Verdicts

if TYPE_CHECKING:
    from benchwatch_bn.diagnosis import DiagnosisModel
    from benchwatch_bn.opinions import Panel


@dataclass(frozen=True)
class Model:
    version: int | None = None
    diagnosis: DiagnosisModel | None = None  # None until enough is known of health
    signal_stats: dict[str, SignalStats] = field(default_factory=dict)
    panel: Panel | None = None
    layout: SensorLayout | None = None  # that it was learned in; without one, sensors match by name


class Findings(NamedTuple):
    """All that the alarms know of the model. By step, with NaN in those not `diagnosed`."""

    faults: dict[str, tuple[str, ...]]  # their states, in the order of `probabilities`
    shares_sensors: Flags  # [fault]; with another fault
    diagnosed: Flags
    unfamiliar: Flags
    probabilities: Floats
    faulty: Floats  # [step, fault]; 1 − P(healthy)
    opinions: dict[str, Floats]
    unexplained: Floats
    healthy: Floats  # that nothing at all is wrong
    expected: Floats
    spread: Floats
    doubt: Floats
    suspicion: Suspicion
    unjudged: Ints  # [step, sensor]; places in `reasons`
    reasons: tuple[str, ...]
    judged: Flags  # any sensor was. A plain departure counts, even where all are in doubt
    # Each sensor's weight of evidence in a diagnosed step, for a fault or else `unexplained`.
    # It is too costly to work out for every step, and holds only until the next block.
    weights: Callable[[int, int | None], Floats]

    def of_states(self, row: int, fault: int) -> Floats:
        sizes = [len(states) for states in self.faults.values()]
        return self.probabilities[row, sum(sizes[:fault]) : sum(sizes[: fault + 1])]


class Diagnoser:
    """Converts readings for the model, so that one from before a config change still serves."""

    def __init__(
        self, config: Config, layout: SensorLayout, model: Model, previous: Diagnoser | None = None
    ) -> None:
        self.faults = {name: fault.states for name, fault in config.faults.items()}
        self._tracker = self._pool = None
        self._opinions: list[str] = []
        self._telling: list[bool] = []
        self._shares_sensors = np.zeros(len(self.faults), np.bool_)  # [fault]; with another fault
        self._learned = SensorLayout(layout.step)
        if model.diagnosis is not None:
            states = {sensor.name: sensor.states for sensor in model.diagnosis.spec.sensors}
            self._learned = model.layout or SensorLayout.by_name(layout.step, states)
        if previous and not self._learned.continues(previous._learned):
            previous = None  # its windows hold other units
        if model.diagnosis is not None and layout.admits(self._learned.step):
            spec = model.diagnosis.spec
            self.faults = _current_faults(config, spec.faults)
            self._shares_sensors = _shares_sensors(model.diagnosis)
            self._tracker = model.diagnosis.tracker(previous._tracker if previous else None)
            if model.panel is not None:
                self._pool = model.panel.tracker(spec, previous._pool if previous else None)
                self._opinions = list(dict.fromkeys(["network", *model.panel.names]))
            # Only sensors seen in health have statistics. The others, alone, would leave the prior.
            known = spec.imported.names if spec.imported else model.signal_stats
            self._telling = [s.name in known and not s.operating_point for s in spec.sensors]
        self._conversion = Conversion(layout, self._learned)
        self._ours, self._theirs = self._conversion.sources, self._conversion.targets
        self._sensors = len(config.sensors)
        self._places = np.full(len(self._learned.columns), UNSEEN)  # ours, by the model's
        self._places[self._theirs] = self._ours
        self._reasons = reasons.Reasons(config, self._seen(model))
        self._is_evidence = np.array([s.role == "evidence" for s in config.sensors.values()])
        self._bounds = np.cumsum([0, *map(len, self.faults.values())])
        self._is_fresh: bool = previous is None or previous._tracker is None or previous._is_fresh

    @property
    def is_ready(self) -> bool:
        return self._tracker is not None

    def diagnose(self, block: Screened) -> Findings:
        steps = len(block.cases)
        cases = block.cases
        unfamiliar = np.zeros(steps, np.bool_)
        diagnosed = np.zeros(steps, np.bool_)
        probabilities = np.full((steps, self._bounds[-1]), np.nan)
        unexplained, healthy = np.full((2, steps), np.nan)
        by_sensor = np.full((6, steps, self._sensors), np.nan)
        unjudged = np.full((steps, self._sensors), reasons.UNLEARNED)
        opinions = {name: probabilities.copy() for name in self._opinions}
        if self._tracker is not None and cases.any():
            starts = block.starts[cases]
            starts[0] |= self._is_fresh
            self._is_fresh = False
            readings = self._conversion.forward(block.readings[cases])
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
            healthy[diagnosed] = verdicts.healthy[kept]
            rows = np.flatnonzero(diagnosed)[:, None]
            by_sensor[:, rows, self._ours] = self._by_sensor(verdicts)[:, kept]
            unjudged[cases] = self._unjudged(verdicts, block.readings[cases])
            unjudged[~cases] = reasons.ALONE
        expected, spread, doubt, *suspicion = by_sensor
        unjudged = reasons.with_troubles(unjudged, block)
        judged = (unjudged[:, self._is_evidence] == reasons.JUDGED).any(axis=1)
        return Findings(
            faults=self.faults,
            shares_sensors=self._shares_sensors,
            diagnosed=diagnosed,
            unfamiliar=unfamiliar,
            probabilities=probabilities,
            faulty=np.clip(1 - probabilities[:, self._bounds[:-1]], 0, 1),
            opinions=opinions,
            unexplained=unexplained,
            healthy=healthy,
            expected=expected,
            spread=spread,
            doubt=doubt,
            suspicion=Suspicion(*suspicion),
            unjudged=unjudged,
            reasons=self._reasons.words,
            judged=diagnosed & (judged | (healthy < 0.5)),
            weights=partial(self._weights, cases),
        )

    def _weights(self, cases: Flags, row: int, fault: int | None) -> Floats:
        weights = np.zeros(self._sensors)
        if self._tracker is not None:
            case = int(np.count_nonzero(cases[:row]))
            weights[self._ours] = self._tracker.explain(case, fault)[self._theirs]
        return weights

    def _by_sensor(self, verdicts: Verdicts) -> Floats:
        """[figure, case, sensor that the model knows], in the config's units."""
        link, theirs = self._conversion, self._theirs
        return np.array(
            [
                link.back(verdicts.expected),
                link.back_spread(verdicts.spread),
                verdicts.doubt[:, theirs],
                verdicts.suspects[:, theirs],
                verdicts.instrument[:, theirs],
                verdicts.shifts[:, theirs] / link.gain,
            ]
        )

    def _unjudged(self, verdicts: Verdicts, readings: Floats) -> Ints:
        codes, theirs = np.full(readings.shape, UNLEARNED), verdicts.unjudged[:, self._theirs]
        codes[:, self._ours] = np.where(theirs < 0, theirs, self._places[np.maximum(theirs, 0)])
        return self._reasons.of_model(codes, readings)

    def _seen(self, model: Model) -> Floats:
        seen, names = np.full((2, self._sensors), np.nan), self._learned.names
        if model.diagnosis is not None and (coverage := model.diagnosis.coverage):
            ends = np.full((2, len(names)), np.nan)
            ends[:, [names.index(point) for point in coverage.points]] = coverage.low, coverage.high
            seen[:, self._ours] = np.sort(self._conversion.back(ends), axis=0)
        return seen


def plain_layout(config: Config) -> SensorLayout:
    """Without a store, a sensor is known by its name alone."""
    return SensorLayout.by_name(config.step, {name: s.states for name, s in config.sensors.items()})


def _current_faults(config: Config, faults: Sequence[FaultSpec]) -> dict[str, tuple[str, ...]]:
    taken, result = {fault.name for fault in faults}, {}
    for fault in faults:
        name = current_fault(config, fault.name)
        name = fault.name if name in taken else name
        result[name] = tuple(current_state(config, name, state) for state in fault.states)
    return result


def current_stats(model: Model, layout: SensorLayout) -> dict[str, SignalStats]:
    """In the names and units of `layout`."""
    if (learned := model.layout) is None:
        return model.signal_stats
    link, result, old, new = Conversion(learned, layout), {}, learned.names, layout.names
    for source, target, gain, shift in zip(
        link.sources, link.targets, link.gain.tolist(), link.shift.tolist(), strict=True
    ):
        if stats := model.signal_stats.get(old[source]):
            low, high = sorted((gain * stats.low + shift, gain * stats.high + shift))
            result[new[target]] = replace(stats, low=low, high=high)
    return result


def _shares_sensors(model: DiagnosisModel) -> Flags:
    faults = [fault.name for fault in model.spec.faults]
    edges = {(effect.parent, effect.child) for effect in model.effects if effect.parent in faults}
    causes = Counter(sensor for _, sensor in edges)
    return np.isin(faults, [fault for fault, sensor in edges if causes[sensor] > 1])
