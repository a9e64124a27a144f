"""Keep the model in step with the labels.

The ledger lists the rounds in which time was first labelled. A model is always what a new learner
makes of those rounds under today's config and labels: new time is taught on top, and any other
change goes through the rounds again. So taking a change back gives the earlier model.
Assumed health is often withdrawn at once, so the learner from before it is kept to go on from.
"""

import msgspec

from benchwatch.config import Config
from benchwatch.learning.expert import bench_spec
from benchwatch.learning.labelled import labelled_time
from benchwatch.learning.ledger import (
    EARLIER_LEDGER,
    EARLIER_STATE,
    Cursor,
    Ledger,
    read_ledger,
    without_pruned,
)
from benchwatch.learning.model_file import imported_file
from benchwatch.learning.panel import imported_panel, new_panel, standing_panel
from benchwatch.learning.plan import Start, plan_round
from benchwatch.learning.rounds import (
    Progress,
    TrainingInputs,
    finished_model,
    stored_learner,
    teach,
)
from benchwatch.learning.screening import screened
from benchwatch.learning.versions import Draft, net_edits, save_draft
from benchwatch.pipeline import Model
from benchwatch.pipeline.events import LabelChanged
from benchwatch.pipeline.labels.book import ITSELF
from benchwatch.pipeline.labels.spans import Span, subtract, within
from benchwatch.store.identity import layout_of
from benchwatch.store.journal import entry_for
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.records import Label
from benchwatch_bn.diagnosis import DiagnosisLearner


class Trainer:
    """Use from one thread. Other processes may train on the same store."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        self._learner: DiagnosisLearner | None = None
        self._version: int | None = None  # that the learner in memory made

    def is_behind(self) -> bool:
        """Whether `learn` has anything to do. Finding out needs no learner."""
        if any(label.unscreened for label in self._store.labels.all()):
            return True
        ledger = read_ledger(self._store)
        return plan_round(self._store, self.inputs(), ledger, ledger.is_stale) is not None

    def learn(self, now: float, progress: Progress | None = None) -> bool:
        """Learn all that is labelled. The caller holds the store's learning lock."""
        self.screen_commissioning(now)
        if draft := self.draft(self.inputs(), progress):
            self.save(draft, now)
        return draft is not None

    def screen_commissioning(self, now: float) -> list[LabelChanged]:
        """Leave its odd stretches out, and journal that. Returns those cuts."""
        store, cuts = self._store, []
        for label in (label for label in store.labels.all() if label.unscreened):
            outcome = screened(label, self.inputs(), store)
            with store.database.transaction():
                if label not in store.labels.all():
                    continue  # it has changed, and the next round screens it
                store.labels.save(outcome)
                cut = LabelChanged(label=outcome, cause="cut", by=ITSELF, reason=outcome.note)
                if outcome.left_out and (entry := entry_for(cut, now)):
                    store.journal.add(entry)
                    cuts.append(cut)
        return cuts

    def inputs(self, labels: list[Label] | None = None) -> TrainingInputs:
        """`labels` stand in for the store's."""
        config, store = self._config, self._store
        layout, labelled = layout_of(config, store), labelled_time(config, store, labels)
        return TrainingInputs(
            config, layout, bench_spec(config, store, layout, labelled.labels), labelled
        )

    def draft(
        self, inputs: TrainingInputs, progress: Progress | None = None, is_stale: bool = False
    ) -> Draft | None:
        """The next version, if anything is new. `is_stale` says that stored cases changed."""
        store, recorded, old = self._store, inputs.labelled.recorded, read_ledger(self._store)
        is_stale |= old.is_stale
        if (plan := plan_round(store, inputs, old, is_stale)) is None:
            return None
        ledger, learner = self._start(inputs, plan.start)
        covered = ledger.covered()
        again = (within(recorded, subtract(ranges, covered)) for ranges in old.rounds)
        self._learner = None  # until it is stored, it is ahead of the ledger
        edits = teach(learner, ledger, [*again, plan.new], inputs, store, progress)
        rounds = [*old.rounds, [Span(s.timeline, s.start, s.stop) for s in plan.new]]
        ledger.rounds = without_pruned(rounds, recorded, store)
        ledger.taught, (ledger.spec, ledger.reading, ledger.imported) = recorded, plan.digests
        diagnosis, cause = finished_model(learner), plan.cause
        if plan.start != "latest" and old.spec:
            edits = net_edits(inputs.config, inputs.layout, store, diagnosis, edits)
        panel = None if is_stale else standing_panel(store, old, inputs)
        ledger.panel = old.panel if panel else []
        if old.panel and not panel:
            cause += "; the second opinions are withdrawn"
        panel = panel or imported_panel(store, inputs)
        model = Model(None, diagnosis, ledger.signal_stats, panel, inputs.layout)
        return Draft(inputs, learner, ledger, model, edits, cause, plan.keeps_earlier)

    def with_second_opinions(
        self, inputs: TrainingInputs, draft: Draft | None, search_seconds: float, progress: Progress
    ) -> Draft:
        """The version that adds them to the draft, or else to the latest version."""
        learner = draft.learner if draft else self.learner(inputs)
        ledger = draft.ledger if draft else read_ledger(self._store)
        panel = new_panel(learner, search_seconds, progress)
        model = Model(None, finished_model(learner), ledger.signal_stats, panel, inputs.layout)
        ledger = msgspec.structs.replace(ledger, panel=ledger.taught)
        return Draft(inputs, learner, ledger, model, [], "added second opinions")

    def save(self, draft: Draft, now: float) -> None:
        self._learner, self._version = draft.learner, save_draft(self._store, draft, now)

    def learner(self, inputs: TrainingInputs) -> DiagnosisLearner:
        """As the latest version left it."""
        if self._learner is not None and self._version == self._store.models.latest():
            return self._learner
        return stored_learner(self._store, inputs.spec)

    def _start(self, inputs: TrainingInputs, start: Start) -> tuple[Ledger, DiagnosisLearner]:
        if start == "latest":
            return read_ledger(self._store), self.learner(inputs)
        if start == "earlier":
            ledger = read_ledger(self._store, EARLIER_LEDGER)
            return ledger, stored_learner(self._store, inputs.spec, EARLIER_STATE)
        if (file := imported_file(inputs.config, self._store, inputs.layout)) is None:
            return Ledger(), DiagnosisLearner(inputs.spec)
        era, cursor = inputs.labelled.first_era, Cursor(run=file.run)
        learner = DiagnosisLearner.from_bytes(file.learner, inputs.spec)
        return Ledger(era=era, cursor=cursor, signal_stats=file.signal_stats), learner
