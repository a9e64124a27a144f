"""Keep the model in step with the labels."""

import math
from collections.abc import Callable

import msgspec
import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.steps.stuck import StuckWatch
from benchwatch.training.expert import bench_spec, fingerprint
from benchwatch.training.ledger import Ledger, read_ledger, write_ledger
from benchwatch.training.lessons import Lessons
from benchwatch.training.spans import Span, subtract
from benchwatch.training.syllabus import Syllabus, read_syllabus
from benchwatch.training.versions import net_edits, save_version
from benchwatch_adapters.store import LockedError, Store
from benchwatch_bn.diagnosis import DiagnosisLearner
from benchwatch_bn.diagnosis.bench import BenchSpec, Cases
from benchwatch_bn.learning import Edit

FIRST_ROUND, FULL_ROUND = 20, 1000  # cases
LULL = 5.0  # seconds without a new case, after which those gathered are learned
LONGEST_WAIT = 600.0  # seconds

Progress = Callable[[float], None]


def round_size(known: int) -> int:
    """How many cases to gather of a condition of which `known` were taught: few while it is new."""
    return min(max(FIRST_ROUND, math.ceil(known / 4)), FULL_ROUND)


class Trainer:
    """Use from one thread. Other processes may train on the same store."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        self._learner: DiagnosisLearner | None = None
        self._version: int | None = None  # that the learner in memory made
        self._seen: tuple[int, int] | None = None  # the labels' revision and the era
        self._ahead: list[Span] = []
        self._round = FIRST_ROUND
        self._gathered, self._gathered_at, self._learned_at = 0, 0.0, 0.0

    def catch_up(self, now: float) -> bool:
        """Learn if a round is due and no other process is learning; say if a version came of it."""
        if not self._is_due(now):
            return False
        try:
            with self._store.learning_lock(wait=0):
                return self.learn(now)
        except LockedError:
            return False

    def learn(self, now: float, progress: Progress | None = None) -> bool:
        """Learn all that is labelled. The caller holds the store's learning lock."""
        store = self._store
        seen = store.labels.revision, store.history.era
        syllabus, ledger = read_syllabus(self._config, store), read_ledger(store)
        spec = bench_spec(self._config, store, syllabus.labels)
        new = [s for s in subtract(syllabus.recorded, ledger.taught) if self._count(s)]
        relearning = self._reason_to_relearn(syllabus, ledger, new)
        is_respecified = fingerprint(spec) != ledger.spec and bool(ledger.spec or spec.imported)
        cause = relearning or _cause(ledger, syllabus, new, is_respecified)
        if cause:
            panel = self._standing_panel(ledger, syllabus, spec)
            if ledger.panel and not panel:
                cause, ledger.panel = f"{cause}; the second opinions are withdrawn", []
            if relearning:
                ledger, new = Ledger(panel=ledger.panel), syllabus.recorded
            learner = DiagnosisLearner(spec) if relearning else self.learner(spec)
            self._learner = None  # until it is stored, it is ahead of the ledger
            edits = self._teach(learner, spec, ledger, syllabus, new, progress)
            if relearning:
                edits = net_edits(store, learner.model(), edits)
            self._save(learner, ledger, panel, edits, cause, now)
        self._seen, self._ahead, self._learned_at = seen, syllabus.ahead, now
        self._round = sum(map(self._count, self._ahead)) + round_size(self._known(syllabus))
        return bool(cause)

    def learner(self, spec: BenchSpec) -> DiagnosisLearner:
        """The learner as the latest version left it, fitted to `spec`."""
        if self._learner is not None and self._version == self._store.models.latest():
            if fingerprint(self._learner.spec) != fingerprint(spec):
                self._learner.respecify(spec)
            return self._learner
        data = self._store.models.learner("state")
        with self._store.database.decoding():
            return DiagnosisLearner.from_bytes(data, spec) if data else DiagnosisLearner(spec)

    def rest(self) -> None:
        """Free the learner's memory. The next round reads it from the store."""
        self._learner = None

    def _is_due(self, now: float) -> bool:
        if self._seen != (self._store.labels.revision, self._store.history.era):
            return True
        gathered = sum(map(self._count, self._ahead))
        if gathered != self._gathered:
            self._gathered, self._gathered_at = gathered, now
        is_lull = now - self._gathered_at > max(LULL, 3 * self._config.step)
        is_overdue = now - self._learned_at > LONGEST_WAIT
        has_waited = gathered > 0 and (
            is_overdue or (is_lull and self._gathered_at > self._learned_at)
        )
        return has_waited or gathered >= self._round

    def _known(self, syllabus: Syllabus) -> int:
        """The cases taught of the condition that comes next, as far as they matter."""
        coming, known = [span.faults for span in syllabus.ahead[:1]], 0
        for span in reversed(syllabus.recorded):
            if span.faults in coming and round_size(known) < FULL_ROUND:
                known += self._count(span)
        return known

    def _count(self, span: Span) -> int:
        return self._store.history.count(span.timeline, span.start, span.stop)

    def _reason_to_relearn(self, syllabus: Syllabus, ledger: Ledger, new: list[Span]) -> str:
        if ledger.is_stale:
            return "relearned, as stored cases changed"
        if syllabus.contradicts(ledger.taught, self._store):
            return "relearned, as a label was retracted or overruled"
        if any(syllabus.timelines[span.timeline].era < ledger.era for span in new):
            return "relearned, as a label came for an earlier engine"
        if ledger.dropped & self._config.sensors.keys():
            return "relearned, as a sensor came back"
        return ""

    def _standing_panel(self, ledger: Ledger, syllabus: Syllabus, spec: BenchSpec) -> bytes | None:
        """The second opinions, unless what they were trained on no longer holds."""
        store, is_outdated = self._store, ledger.is_stale or ledger.era < syllabus.era
        if not ledger.panel or is_outdated or syllabus.contradicts(ledger.panel, store):
            return None
        from benchwatch_bn.opinions import Panel

        data = store.models.parts(store.models.latest() or 0).get("panel")
        with store.database.decoding():
            return data if data and Panel.from_bytes(data).fits(spec) else None

    def _teach(
        self,
        learner: DiagnosisLearner,
        spec: BenchSpec,
        ledger: Ledger,
        syllabus: Syllabus,
        spans: list[Span],
        progress: Progress | None,
    ) -> list[Edit]:
        lessons = Lessons(self._config, self._store, spec, ledger.bookmark)
        edits: list[Edit] = []
        total, done = sum(map(self._count, spans)), 0
        for era in range(ledger.era, syllabus.era + 1):
            if era > ledger.era:
                learner.rebaseline()
                ledger.era, ledger.habits = era, {}
            for cases in lessons.batches(
                s for s in spans if syllabus.timelines[s.timeline].era == era
            ):
                size = len(cases.runs)
                edits += learner.learn(cases, _part_of(progress, done / total, size / total))
                self._study_habits(ledger, cases)
                done += size
        ledger.taught, ledger.spec = syllabus.recorded, fingerprint(spec)
        ledger.dropped |= ledger.sensors - self._config.sensors.keys()
        ledger.sensors = set(self._config.sensors)
        return edits

    def _study_habits(self, ledger: Ledger, cases: Cases) -> None:
        watch = StuckWatch(self._config)
        watch.know(ledger.habits)
        ledger.habits = watch.study(cases.readings[np.all(cases.faults == 0, axis=1)])

    def _save(
        self,
        learner: DiagnosisLearner,
        ledger: Ledger,
        panel: bytes | None,
        edits: list[Edit],
        cause: str,
        now: float,
    ) -> None:
        store, model, state = self._store, learner.model(), learner.to_bytes()
        parts = {"panel": panel} if panel else {}
        if model is not None:
            if learner.spec.imported:
                # States that no longer fit it are refused here, not in the daemon's next step.
                blank = np.full((1, len(learner.spec.sensors)), np.nan)
                model.tracker().track(blank, np.ones(1, np.bool_))
            parts |= {"diagnosis": model.to_bytes(), "habits": msgspec.json.encode(ledger.habits)}
        with store.database.transaction():
            version = save_version(store, learner.spec, model, parts, edits, cause, now)
            store.models.set_learner(state=state)
            write_ledger(store, ledger)
        self._learner, self._version = learner, version.number


def _cause(ledger: Ledger, syllabus: Syllabus, new: list[Span], is_respecified: bool) -> str:
    """Why there is a new version to make, if there is."""
    if syllabus.era > ledger.era:
        return "rebaselined"
    if new:
        return "learned new cases"
    return "fitted to a changed config or network" if is_respecified else ""


def _part_of(progress: Progress | None, start: float, share: float) -> Progress | None:
    if progress is None:
        return None
    return lambda fraction: progress(min(start + share * fraction, 1.0))
