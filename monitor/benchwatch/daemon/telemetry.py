"""The bench and the daemon as metrics. What is not known now is left out, never held over."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version as package_version
from itertools import pairwise
from typing import get_args

import numpy as np

from benchwatch.config import Config
from benchwatch.config.schema import GAP_STEPS
from benchwatch.daemon.broker import Broker
from benchwatch.daemon.documents import by_fault
from benchwatch.daemon.self_report import SelfReport
from benchwatch.history.trends.forecast import Trend
from benchwatch.pipeline import Pipeline
from benchwatch.pipeline.events import (
    AlarmChanged,
    AlarmState,
    BenchState,
    Event,
    Rejected,
    Rejection,
    Steps,
    Verdict,
)
from benchwatch.pipeline.steps.stepper import ROUNDING
from benchwatch_adapters.metrics.exposition import Exposition, Sample
from benchwatch_adapters.readings import Readings
from benchwatch_adapters.rejections import RejectionCause
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.records import Version

_ALARM_CODES = (
    AlarmState.NORMAL,
    AlarmState.RTN_UNACKED,
    AlarmState.ACKED,
    AlarmState.UNACKED,
    AlarmState.SHELVED,
    AlarmState.SUPPRESSED,
    AlarmState.OUT_OF_SERVICE,
)
# Counters start at 0, or Prometheus would miss their first increase.
_COUNTERS: dict[str, Sequence[str]] = {
    "samples_total": (),
    "steps_total": (),
    "steps_missed_total": (),
    "events_published_total": (),
    "learner_failures_total": (),
    "learner_seconds_total": (),
    "store_failures_total": (),
    "model_edits_total": ("add", "delete", "reverse"),
    "commands_total": ("ok", "refused"),
    "messages_rejected_total": get_args(RejectionCause),
    "samples_discarded_total": get_args(Rejection),
}


class Telemetry:
    def __init__(
        self,
        config: Config,
        pipeline: Pipeline,
        broker: Broker,
        store: Store,
        self_report: SelfReport,
    ) -> None:
        self.exposition = Exposition(config.bench, self._gather)
        self._pipeline, self._broker, self._self_report = pipeline, broker, self_report
        self._store = store
        self._release = package_version("benchwatch")
        self.trends: list[Trend] = []
        self._steps: Steps | None = None
        self._version: Version | None = None
        self._newest = pipeline.version or 0
        self._step, self._slot = config.step, -np.inf
        self._units: dict[str, str] = {}
        self._heard = np.zeros(0)
        for name, values in _COUNTERS.items():
            for labels in list[tuple[str, ...]](zip(values)) or [()]:
                self_report.count(name, *labels, by=0)
        self.reconfigure(config)

    def reconfigure(self, config: Config) -> None:
        heard = dict(zip(self._units, self._heard, strict=True))
        self._units = {name: sensor.unit for name, sensor in config.sensors.items()}
        self._heard = np.array([heard.get(name, np.nan) for name in self._units])
        self._steps = None

    def heard(self, readings: Readings, now: float) -> None:
        self._self_report.count("samples_total", by=len(readings.values))
        usable = (readings.channels < len(self._heard)) & ~np.isnan(readings.values)
        self._heard[readings.channels[usable]] = now

    def observe(self, event: Event) -> None:
        if isinstance(event, Steps):
            self._steps = event
            self._self_report.count("steps_total", by=len(event.times))
            self._count_gaps(event)
        elif isinstance(event, Rejected):
            self._self_report.count("samples_discarded_total", event.cause, by=event.count)
        elif isinstance(event, AlarmChanged) and event.alarm.state == AlarmState.UNACKED:
            self._self_report.count("alarms_raised_total", event.alarm.id)

    def adopted(self, version: Version) -> None:
        self._version = version
        for edit in version.edits if version.number > self._newest else ():
            self._self_report.count("model_edits_total", edit.rule)
        self._newest = max(self._newest, version.number)

    def _count_gaps(self, steps: Steps) -> None:
        """A broker that drops messages tells nobody; within a run the holes show it."""
        slots = ((steps.times + ROUNDING) // self._step).tolist()
        holes = (later - earlier - 1 for earlier, later in pairwise([self._slot, *slots]))
        self._self_report.count("steps_missed_total", by=sum(n for n in holes if 0 < n < GAP_STEPS))
        self._slot = slots[-1]

    def _gather(self) -> Iterator[Sample]:
        status = self._pipeline.status
        yield "info", (self._release,), 1
        yield from (("state", (s,), s == status.state) for s in get_args(BenchState))
        yield from (("verdict", (v,), v == status.verdict) for v in get_args(Verdict))
        yield "engine_stopped", (), self._pipeline.is_engine_off
        yield "baseline_confirmed", (), status.baseline == "confirmed"
        steps = None if status.state == "no_data" else self._steps
        yield from self._diagnosis(steps) if steps else ()
        yield from self._sensors(steps)
        yield from self._alarms()
        yield from self._trends()
        yield from self._model(self._version) if self._version else ()
        yield from self._health()

    def _diagnosis(self, steps: Steps) -> Iterator[Sample]:
        for fault, states in by_fault(steps, steps.probabilities[-1].tolist()).items():
            yield "fault_probability", (fault,), 1 - states["healthy"]
            yield from (("fault_state_probability", (fault, s), p) for s, p in states.items())
        yield "unexplained_probability", (), steps.unexplained[-1]
        for column, sensor in enumerate(steps.sensors):
            labels = sensor, self._units[sensor]
            yield "sensor_value", labels, steps.observed[-1, column]
            yield "sensor_expected", labels, steps.expected[-1, column]
            yield "sensor_spread", labels, steps.spread[-1, column]
            yield "sensor_shift", labels, steps.suspicion.shifts[-1, column]
            yield "suspect_probability", (sensor,), steps.suspicion.probabilities[-1, column]

    def _sensors(self, steps: Steps | None) -> Iterator[Sample]:
        for column, sensor in enumerate(self._units):
            yield "sensor_up", (sensor,), bool(steps and not np.isnan(steps.readings[-1, column]))
            yield "sensor_judged", (sensor,), bool(steps and not steps.unjudged[-1, column])
            yield "sensor_last_sample_timestamp_seconds", (sensor,), self._heard[column]
        yield "last_sample_timestamp_seconds", (), np.nanmax(self._heard, initial=0)

    def _alarms(self) -> Iterator[Sample]:
        for name, alarm in self._pipeline.alarms.items():
            labels = name, alarm.severity
            yield "alarm_active", labels, alarm.state in (AlarmState.UNACKED, AlarmState.ACKED)
            yield "alarm_state", labels, _ALARM_CODES.index(alarm.state)
            if alarm.active and alarm.size is not None:
                yield "alarm_size", (name, alarm.evidence[0].sensor, alarm.unit), alarm.size
            self._self_report.count("alarms_raised_total", name, by=0)

    def _trends(self) -> Iterator[Sample]:
        for trend in self.trends:
            yield "trend_departure", (trend.sensor, trend.unit), trend.departure
            yield "trend_rate_per_hour", (trend.sensor, trend.unit), trend.rate_per_hour
            bounds = zip(("earliest", "latest"), trend.hours_to_limit or (), strict=False)
            yield from (("trend_limit_seconds", (trend.sensor, b), 3600 * h) for b, h in bounds)

    def _model(self, version: Version) -> Iterator[Sample]:
        yield "model_version", (), version.number
        yield "model_beta", (), version.beta
        yield "model_edges", (), len(version.edges)
        yield "model_cases", (), version.cases
        yield "model_timestamp_seconds", (), version.time

    def _health(self) -> Iterator[Sample]:
        health, problems = self._broker.health, self._self_report.problems
        yield "learner_up", (), "learner" not in problems
        yield "store_up", (), "store" not in problems
        yield "config_ok", (), "config" not in problems
        yield "store_size_bytes", (), self._store.size()
        yield "broker_connected", (), health.connected
        yield "broker_connects_total", (), health.connects
        yield "publishes_refused_total", (), health.refused_publishes
        yield "messages_received_total", (), health.received
        yield "messages_dropped_total", ("overflow",), health.dropped_readings
        yield "messages_dropped_total", ("command_overflow",), health.dropped_commands
        yield from ((*key, figure) for key, figure in self._self_report.figures.copy().items())
