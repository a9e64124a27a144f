"""Keep the model in step with the labels.

The ledger lists the rounds in which time was first labelled. A model is always what a new learner
makes of those rounds under today's config and labels: new time is taught on top, and any other
change goes through the rounds again. So taking a change back gives the earlier model.
"""

from dataclasses import dataclass

import msgspec

from benchwatch.config import Config
from benchwatch.pipeline import Model
from benchwatch.pipeline.labels.book import ITSELF
from benchwatch.pipeline.labels.spans import Span, subtract, within
from benchwatch.state.identity import layout_of
from benchwatch.state.restoring import version_layout
from benchwatch.training.expert import bench_spec, fingerprint, reading_fingerprint
from benchwatch.training.labelled import labelled_time
from benchwatch.training.learning import Inputs, Progress, finished_model, stored_learner, teach
from benchwatch.training.ledger import Ledger, read_ledger, write_ledger
from benchwatch.training.panel import new_panel, standing_panel
from benchwatch.training.schedule import Schedule
from benchwatch.training.versions import hold_version, net_edits, save_version
from benchwatch_adapters.store import LockedError, Store
from benchwatch_adapters.store.records import Label
from benchwatch_bn.diagnosis import DiagnosisLearner
from benchwatch_bn.learning import Edit


@dataclass(frozen=True)
class Draft:
    """A model version that is not stored yet."""

    inputs: Inputs
    learner: DiagnosisLearner
    ledger: Ledger
    model: Model
    edits: list[Edit]
    cause: str


class Trainer:
    """Use from one thread. Other processes may train on the same store."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        self._schedule = Schedule(store, config.step)
        self._learner: DiagnosisLearner | None = None
        self._version: int | None = None  # that the learner in memory made

    def catch_up(self, now: float) -> bool:
        """Learn if a round is due and no other process is learning; say if a version came of it."""
        if not self._schedule.is_due(now):
            return False
        try:
            with self._store.learning_lock(wait=0):
                return self.learn(now)
        except LockedError:
            return False

    def learn(self, now: float, progress: Progress | None = None) -> bool:
        """Learn all that is labelled. The caller holds the store's learning lock."""
        revision, inputs = self._schedule.revision(), self.inputs()
        if draft := self.draft(inputs, progress):
            self.save(draft, now)
        self._schedule.learned(revision, inputs.labelled, now)
        return draft is not None

    def inputs(self, labels: list[Label] | None = None) -> Inputs:
        """`labels` stand in for the store's."""
        config, store = self._config, self._store
        layout, labelled = layout_of(config, store), labelled_time(config, store, labels)
        return Inputs(config, layout, bench_spec(config, store, layout, labelled.labels), labelled)

    def draft(
        self, inputs: Inputs, progress: Progress | None = None, is_stale: bool = False
    ) -> Draft | None:
        """The next version, if anything is new. `is_stale` says that stored cases changed."""
        store, recorded, old = self._store, inputs.labelled.recorded, read_ledger(self._store)
        is_stale |= old.is_stale
        new = subtract(recorded, old.covered())
        prints = fingerprint(inputs.spec), reading_fingerprint(inputs.config, inputs.layout)
        is_refitted = prints != (old.spec, old.reading)
        relearning = _reason_to_relearn(inputs, old, new, is_stale)
        if not (cause := relearning or self._cause(inputs, old, new, is_refitted)):
            return None
        is_afresh = bool(relearning) or is_refitted
        if is_afresh:
            ledger, learner = Ledger(), None
            rounds = [*(within(recorded, ranges) for ranges in old.rounds), new]
        else:
            ledger, learner, rounds = read_ledger(store), self.learner(inputs), [new]
        self._learner = None  # until it is stored, it is ahead of the ledger
        learner, edits = teach(learner, ledger, rounds, inputs, store, progress)
        ledger.rounds = [*old.rounds, [Span(s.timeline, s.start, s.stop) for s in new]]
        ledger.taught, (ledger.spec, ledger.reading) = recorded, prints
        diagnosis = finished_model(learner)
        if is_afresh and old.spec:
            edits = net_edits(inputs.config, inputs.layout, store, diagnosis, edits)
        panel = None if is_stale else standing_panel(store, old, inputs)
        ledger.panel = old.panel if panel else []
        if old.panel and not panel:
            cause += "; the second opinions are withdrawn"
        model = Model(None, diagnosis, ledger.habits, panel, inputs.layout)
        return Draft(inputs, learner, ledger, model, edits, cause)

    def with_second_opinions(
        self, inputs: Inputs, draft: Draft | None, search_seconds: float, progress: Progress
    ) -> Draft:
        """The version that adds them to the draft, or else to the latest version."""
        learner = draft.learner if draft else self.learner(inputs)
        ledger = draft.ledger if draft else read_ledger(self._store)
        panel = new_panel(learner, search_seconds, progress)
        model = Model(None, finished_model(learner), ledger.habits, panel, inputs.layout)
        ledger = msgspec.structs.replace(ledger, panel=ledger.taught)
        return Draft(inputs, learner, ledger, model, [], "added second opinions")

    def save(self, draft: Draft, now: float) -> None:
        store, model, inputs = self._store, draft.model, draft.inputs
        parts = {"layout": inputs.layout.definitions}
        if model.diagnosis is not None:
            parts["diagnosis"] = model.diagnosis.to_bytes()
            parts["habits"] = msgspec.json.encode(model.habits)
        if model.panel is not None:
            parts["panel"] = model.panel.to_bytes()
        state, held = draft.learner.to_bytes(), store.models.held()
        layout = inputs.layout
        is_outdated = held and not layout.admits(version_layout(store, held, layout.step).step)
        with store.database.transaction():
            store.layouts.enrol(inputs.layout)
            version = save_version(
                store, inputs.spec, model.diagnosis, parts, draft.edits, draft.cause, now
            )
            store.models.set_learner(state=state)
            write_ledger(store, draft.ledger)
            if is_outdated:
                hold_version(store, None, ITSELF, "it was learned at another step", now)
        self._learner, self._version = draft.learner, version.number

    def learner(self, inputs: Inputs) -> DiagnosisLearner:
        """As the latest version left it."""
        if self._learner is not None and self._version == self._store.models.latest():
            return self._learner
        return stored_learner(self._store, inputs.spec)

    def rest(self) -> None:
        """Free the learner's memory. The next round reads it from the store."""
        self._learner = None

    def _cause(self, inputs: Inputs, ledger: Ledger, new: list[Span], is_refitted: bool) -> str:
        """Why there is a new version to make, if there is."""
        if inputs.labelled.era > ledger.era:
            return "rebaselined"
        # Only a version tells the pipeline that commissioning left too few cases.
        count = self._store.history.count
        if any(s.commissioning or count(s.timeline, s.start, s.stop) for s in new):
            return "learned new cases"
        if ledger.spec and not ledger.reading:
            return "relearned after an upgrade"
        has_model = bool(ledger.spec or inputs.spec.imported)
        return "fitted to a changed config or network" if is_refitted and has_model else ""


def _reason_to_relearn(inputs: Inputs, ledger: Ledger, new: list[Span], is_stale: bool) -> str:
    labelled = inputs.labelled
    if is_stale:
        return "relearned, as stored cases changed"
    if subtract(ledger.taught, labelled.recorded, only_alike=True):
        return "relearned, as a label or fault was retracted, overruled or renamed"
    if subtract(within(labelled.recorded, ledger.covered()), ledger.taught):
        return "relearned, as time was labelled again"
    if any(labelled.timelines[span.timeline].era < ledger.era for span in new):
        return "relearned, as a label came for an earlier engine"
    return ""
