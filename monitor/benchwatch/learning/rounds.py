"""Rounds of labelled time into a learner. All calls into the diagnosis's learner are here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from benchwatch.config import Config
from benchwatch.learning.cases import CaseReader
from benchwatch.learning.labelled import LabelledTime, stages_of
from benchwatch.learning.ledger import Ledger
from benchwatch.pipeline.labels.spans import Span, within
from benchwatch.pipeline.steps.stuck import StuckWatch
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_bn.diagnosis import DiagnosisLearner, DiagnosisModel
from benchwatch_bn.diagnosis.bench import BenchSpec, Cases
from benchwatch_bn.learning import Edit

Progress = Callable[[float], None]


@dataclass(frozen=True)
class TrainingInputs:
    """All that a model depends on, besides the stored cases and the order of the rounds."""

    config: Config
    layout: SensorLayout
    spec: BenchSpec
    labelled: LabelledTime


def stored_learner(store: Store, spec: BenchSpec, name: str = "state") -> DiagnosisLearner:
    data = store.models.learner(name)
    with store.database.decoding():
        return DiagnosisLearner.from_bytes(data, spec) if data else DiagnosisLearner(spec)


def teach(
    learner: DiagnosisLearner,
    ledger: Ledger,
    rounds: Sequence[Sequence[Span]],
    inputs: TrainingInputs,
    store: Store,
    progress: Progress | None,
) -> list[Edit]:
    """Go on from where the ledger is, and move it along."""
    labels = inputs.labelled.labels
    reader = CaseReader(inputs.config, store, inputs.layout, inputs.spec, ledger.cursor, labels)
    total = sum(store.history.count(s.timeline, s.start, s.stop) for r in rounds for s in r)
    edits, done = list[Edit](), 0
    for era, rezero, time in stages_of(inputs.labelled):
        if era > ledger.era:
            learner.rebaseline()
            ledger.era, ledger.signal_stats = era, {}
        if rezero and rezero.id not in ledger.rezeroed:
            learner.rezero(
                [c.sensor.name for c in inputs.layout.columns if c.key in rezero.rezeroes]
            )
            ledger.rezeroed = [*ledger.rezeroed, rezero.id]
        for spans in rounds:
            for cases in reader.batches(part for span in spans for part in within([span], time)):
                size = len(cases.runs)
                edits += learner.learn(cases, _part_of(progress, done / total, size / total))
                _update_stats(inputs.config, ledger, cases)
                done += size
    return edits


def finished_model(learner: DiagnosisLearner) -> DiagnosisModel | None:
    model = learner.model()
    if model is not None and model.spec.imported:
        # States that no longer fit it are refused here, not in the daemon's next step.
        blank = np.full((1, len(model.spec.sensors)), np.nan)
        model.tracker().track(blank, np.ones(1, np.bool_))
    return model


def _update_stats(config: Config, ledger: Ledger, cases: Cases) -> None:
    watch = StuckWatch(config)
    watch.load_stats(ledger.signal_stats)
    ledger.signal_stats = watch.learn(cases.readings[np.all(cases.faults == 0, axis=1)])


def _part_of(progress: Progress | None, start: float, share: float) -> Progress | None:
    if progress is None:
        return None
    return lambda fraction: progress(min(start + share * fraction, 1.0))
