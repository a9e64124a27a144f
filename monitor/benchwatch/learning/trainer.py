"""Keep the model in step with the labels.

The ledger lists the rounds in which time was first labelled. A model is always what a new learner
makes of those rounds under today's config and labels: new time is taught on top, and any other
change goes through the rounds again. So taking a change back gives the earlier model.
Assumed health is often withdrawn at once, so the learner from before it is kept to go on from.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from benchwatch.config import Config
from benchwatch.learning.expert import bench_spec, fingerprint, reading_fingerprint
from benchwatch.learning.labelled import labelled_time
from benchwatch.learning.ledger import Bookmark, Ledger, read_ledger, write_ledger
from benchwatch.learning.model_file import ModelFile, founding_model
from benchwatch.learning.panel import new_panel, standing_panel
from benchwatch.learning.rounds import Inputs, Progress, finished_model, stored_learner, teach
from benchwatch.learning.schedule import Schedule
from benchwatch.learning.screening import screened
from benchwatch.learning.stages import rezero_ids, stages_of
from benchwatch.learning.versions import hold_version, net_edits, save_version
from benchwatch.pipeline import Model
from benchwatch.pipeline.events import LabelChanged
from benchwatch.pipeline.labels.book import ITSELF
from benchwatch.pipeline.labels.spans import Span, subtract, within
from benchwatch.store.foundation import foundation_of
from benchwatch.store.identity import layout_of
from benchwatch.store.journal import entry_for
from benchwatch.store.restoring import version_layout
from benchwatch_adapters.store import LockedError, Store
from benchwatch_adapters.store.records import Label
from benchwatch_bn.diagnosis import DiagnosisLearner
from benchwatch_bn.learning import Edit

if TYPE_CHECKING:
    from benchwatch_bn.opinions import Panel

EARLIER_STATE, EARLIER_LEDGER = "earlier_state", "earlier_ledger"


@dataclass(frozen=True)
class Draft:
    """A model version that is not stored yet."""

    inputs: Inputs
    learner: DiagnosisLearner
    ledger: Ledger
    model: Model
    edits: list[Edit]
    cause: str
    keeps_earlier: bool | None = None  # the stored learner becomes the earlier one, or that goes

    def as_file(self) -> ModelFile:
        model, layout = self.model, self.inputs.layout
        return ModelFile(
            step=layout.step,
            sensors=[column.sensor for column in layout.columns],
            learner=self.learner.to_bytes(),
            diagnosis=model.diagnosis.to_bytes() if model.diagnosis else b"",
            panel=model.panel.to_bytes() if model.panel else None,
            habits=model.habits,
            run=self.ledger.bookmark.run,
        )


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
        self.screen_commissioning(now)
        revision, inputs = self._schedule.revision(), self.inputs()
        if draft := self.draft(inputs, progress):
            self.save(draft, now)
        self._schedule.learned(revision, inputs.labelled, now)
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
        digest = foundation.digest if (foundation := foundation_of(store)) else ""
        is_refitted = (*prints, digest) != (old.spec, old.reading, old.foundation)
        relearning = _reason_to_relearn(inputs, old, new, is_stale)
        cause = relearning or self._cause(inputs, old, new, is_refitted)
        if digest != old.foundation:
            cause = "imported a model" if digest else "dropped the imported model"
        if not cause:
            return None
        is_afresh = bool(relearning) or is_refitted
        keeps_earlier: bool | None = None
        if not is_afresh:
            ledger, learner = read_ledger(store), self.learner(inputs)
            keeps_earlier = any(span.partial for span in new) or None
        elif not (is_stale or is_refitted) and (earlier := self._earlier_ledger(inputs, old)):
            ledger, learner = earlier, stored_learner(store, inputs.spec, EARLIER_STATE)
        else:
            (ledger, learner), keeps_earlier = self._beginning(inputs), False
        rounds = [*(within(recorded, ranges) for ranges in old.rounds[len(ledger.rounds) :]), new]
        self._learner = None  # until it is stored, it is ahead of the ledger
        edits = teach(learner, ledger, rounds, inputs, store, progress)
        ledger.rounds = [*old.rounds, [Span(s.timeline, s.start, s.stop) for s in new]]
        ledger.taught, (ledger.spec, ledger.reading) = recorded, prints
        ledger.foundation, diagnosis = digest, finished_model(learner)
        if is_afresh and old.spec:
            edits = net_edits(inputs.config, inputs.layout, store, diagnosis, edits)
        panel = None if is_stale else standing_panel(store, old, inputs)
        ledger.panel = old.panel if panel else []
        if old.panel and not panel:
            cause += "; the second opinions are withdrawn"
        panel = panel or self._imported_panel(inputs)
        model = Model(None, diagnosis, ledger.habits, panel, inputs.layout)
        return Draft(inputs, learner, ledger, model, edits, cause, keeps_earlier)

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
            if draft.keeps_earlier is not None:
                for name, earlier in (("state", EARLIER_STATE), ("ledger", EARLIER_LEDGER)):
                    data = store.models.learner(name) if draft.keeps_earlier else None
                    store.models.set_learner(**{earlier: data or b""})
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

    def _beginning(self, inputs: Inputs) -> tuple[Ledger, DiagnosisLearner]:
        if (file := founding_model(inputs.config, self._store, inputs.layout)) is None:
            return Ledger(), DiagnosisLearner(inputs.spec)
        era, bookmark = inputs.labelled.first_era, Bookmark(run=file.run)
        learner = DiagnosisLearner.from_bytes(file.learner, inputs.spec)
        return Ledger(era=era, bookmark=bookmark, habits=file.habits), learner

    def _earlier_ledger(self, inputs: Inputs, latest: Ledger) -> Ledger | None:
        """That of the learner from before the last assumption, if all that it was taught holds."""
        earlier = read_ledger(self._store, EARLIER_LEDGER)
        since = subtract(inputs.labelled.recorded, earlier.covered())
        holds = earlier.spec == latest.spec and not _reason_to_relearn(
            inputs, earlier, since, False
        )
        return earlier if holds else None

    def _imported_panel(self, inputs: Inputs) -> "Panel | None":
        """An imported model's second opinions hold until a level changes."""
        if len(stages_of(inputs.labelled)) > 1:
            return None
        file = founding_model(inputs.config, self._store, inputs.layout)
        if file is None or file.panel is None:
            return None
        from benchwatch_bn.opinions import Panel

        panel = Panel.from_bytes(file.panel)
        return panel if panel.fits(inputs.spec) else None

    def _cause(self, inputs: Inputs, ledger: Ledger, new: list[Span], is_refitted: bool) -> str:
        """Why there is a new version to make, if there is."""
        if inputs.labelled.era > ledger.era:
            return "rebaselined"
        if rezero_ids(stages_of(inputs.labelled)) != ledger.rezeroed:
            return "rezeroed"
        # Only a version tells the pipeline that what it assumed left too few cases.
        count = self._store.history.count
        if any(s.commissioning or s.partial or count(s.timeline, s.start, s.stop) for s in new):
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
    stages = stages_of(labelled)
    if rezero_ids(stages)[: len(ledger.rezeroed)] != ledger.rezeroed:
        return "relearned, as a rezero was retracted or dated back"
    reached = sum(
        s.rezero.id in ledger.rezeroed if s.rezero else s.era <= ledger.era for s in stages
    )
    if any(within(new, stage.time) for stage in stages[: max(reached - 1, 0)]):
        return "relearned, as a label came for an earlier engine or level"
    if any(
        stage.era < ledger.era or within(ledger.taught, stage.time) for stage in stages[reached:]
    ):
        return "relearned, as a rezero was dated back"
    return ""
