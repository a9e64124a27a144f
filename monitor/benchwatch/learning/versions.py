"""Make a model version, with the record of how it differs from the last."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from benchwatch.config import Config
from benchwatch.config.renames import renamed_faults
from benchwatch.learning.expert import expert_edges
from benchwatch.learning.ledger import EARLIER_LEDGER, EARLIER_STATE, Ledger, write_ledger
from benchwatch.learning.model_file import ModelFile
from benchwatch.learning.rounds import TrainingInputs
from benchwatch.pipeline import Model
from benchwatch.pipeline.labels.book import ITSELF
from benchwatch.store.journal import journal_entry
from benchwatch.store.restoring import version_layout
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import EdgeEdit, Version
from benchwatch_bn.diagnosis import DiagnosisLearner, DiagnosisModel
from benchwatch_bn.learning import Edit

EDITS_PER_EVENT = 50


@dataclass(frozen=True)
class Draft:
    """A model version that is not stored yet."""

    inputs: TrainingInputs
    learner: DiagnosisLearner
    ledger: Ledger
    model: Model
    edits: list[Edit]
    cause: str
    keeps_earlier: bool | None = None  # as in `Plan`

    def as_file(self) -> ModelFile:
        model, layout = self.model, self.inputs.layout
        return ModelFile(
            step=layout.step,
            sensors=[column.sensor for column in layout.columns],
            learner=self.learner.to_bytes(),
            diagnosis=model.diagnosis.to_bytes() if model.diagnosis else b"",
            panel=model.panel.to_bytes() if model.panel else None,
            signal_stats=model.signal_stats,
            run=self.ledger.cursor.run,
        )


def save_draft(store: Store, draft: Draft, now: float) -> int:
    """Returns the version's number."""
    model, layout = draft.model, draft.inputs.layout
    parts = {"layout": layout.definitions}
    if model.diagnosis is not None:
        parts["diagnosis"] = model.diagnosis.to_bytes()
        parts["habits"] = msgspec.json.encode(model.signal_stats)
    if model.panel is not None:
        parts["panel"] = model.panel.to_bytes()
    state, held = draft.learner.to_bytes(), store.models.held()
    is_outdated = held and not layout.admits(version_layout(store, held, layout.step).step)
    with store.database.transaction():
        store.layouts.save(layout)
        number = _add_version(store, draft, parts, now)
        if draft.keeps_earlier is not None:
            for name, earlier in (("state", EARLIER_STATE), ("ledger", EARLIER_LEDGER)):
                data = store.models.learner(name) if draft.keeps_earlier else None
                store.models.set_learner(**{earlier: data or b""})
        store.models.set_learner(state=state)
        write_ledger(store, draft.ledger)
        if is_outdated:
            hold_version(store, None, ITSELF, "it was learned at another step", now)
    return number


def _add_version(store: Store, draft: Draft, parts: Mapping[str, bytes], now: float) -> int:
    spec, model, cause = draft.inputs.spec, draft.model.diagnosis, draft.cause
    number = (store.models.latest() or 0) + 1
    version = Version(
        number=number,
        time=now,
        cause=cause,
        beta=float(model.beta) if model else 0.0,
        cases=int(model.cases) if model else 0,
        faults=[fault.name for fault in spec.faults],
        nodes=list(model.network.names) if model else [],
        edges=list(model.network.edges) if model else [],
        expert_edges=expert_edges(spec),
        edits=[_recorded(edit, now, number) for edit in draft.edits],
    )
    store.models.add(version, parts)
    facts = {"version": number, "cause": cause, "beta": version.beta, "cases": version.cases}
    store.journal.add(journal_entry("model", now, **facts, edits=version.edits[-EDITS_PER_EVENT:]))
    return number


def _recorded(edit: Edit, time: float, version: int) -> EdgeEdit:
    facts = {"time": time, "version": version}
    facts |= {key: float(getattr(edit, key)) for key in ("gain", "distance", "beta")}
    names = {key: str(getattr(edit, key)) for key in ("rule", "parent", "child", "reason")}
    return msgspec.convert(facts | names, EdgeEdit)


def net_edits(
    config: Config,
    layout: SensorLayout,
    store: Store,
    model: DiagnosisModel | None,
    edits: Sequence[Edit],
) -> list[Edit]:
    """Relearning starts from the expert's edges; the record wants what changed for the user."""
    edges = store.models.version(latest).edges if (latest := store.models.latest()) else []
    names = layout.renamed | renamed_faults(config)
    before = [(names.get(parent, parent), names.get(child, child)) for parent, child in edges]
    after, beta = (model.network.edges, model.beta) if model else ((), 0.0)
    gone, came = set(before) - set(after), set(after) - set(before)
    why = "the cases that remain do not call for it"
    made = {(edit.parent, edit.child): edit for edit in edits if edit.rule == "add"}
    unearned = "it fits the cases that remain"
    return [
        *(Edit("delete", *edge, 0.0, 0.0, beta, why) for edge in before if edge in gone),
        *(made.get(edge) or Edit("add", *edge, 0.0, 0.0, beta, unearned)
          for edge in after if edge in came),
    ]  # fmt: skip


def hold_version(store: Store, number: int | None, by: str, reason: str, now: float) -> None:
    """Diagnose with that version whatever is learned meanwhile, or with None follow the latest."""
    store.database.with_reserve(_hold, store, number, by, reason, now)


def _hold(store: Store, number: int | None, by: str, reason: str, now: float) -> None:
    with store.database.transaction():
        store.models.hold(number)
        cause = "rolled back" if number else "released"
        facts = {"version": store.models.active(), "cause": cause, "by": by, "reason": reason}
        store.journal.add(journal_entry("model", now, **facts))
