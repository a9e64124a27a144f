"""The second opinions of a model version: fitting them, and whether they still hold."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from benchwatch.learning.labelled import rezero_ids, stages_of
from benchwatch.learning.ledger import Ledger
from benchwatch.learning.model_file import imported_file
from benchwatch.learning.rounds import Progress, TrainingInputs
from benchwatch.pipeline.labels.spans import subtract, within
from benchwatch.store.restoring import version_layout
from benchwatch_adapters.store import Store

if TYPE_CHECKING:
    from benchwatch_bn.diagnosis import DiagnosisLearner
    from benchwatch_bn.opinions import Panel


def new_panel(learner: DiagnosisLearner, search_seconds: float, progress: Progress) -> Panel:
    from benchwatch_bn.opinions import fit_panel

    return fit_panel(
        learner, search_seconds=search_seconds, clock=time.monotonic, progress=progress
    )


def standing_panel(store: Store, ledger: Ledger, inputs: TrainingInputs) -> Panel | None:
    """The latest version's, unless what they were trained on no longer holds."""
    if not ledger.panel or ledger.era < inputs.labelled.era:
        return None
    if rezero_ids(stages_of(inputs.labelled)) != ledger.rezeroed:
        return None
    # Assumed health comes and goes, and matters only if it proves to have been a fault.
    given, recorded = [span for span in ledger.panel if not span.partial], inputs.labelled.recorded
    assumed = within(recorded, (span for span in ledger.panel if span.partial))
    if subtract(given, recorded, only_alike=True) or any(span.faults for span in assumed):
        return None
    number = store.models.latest() or 0
    if not inputs.layout.continues(version_layout(store, number, inputs.layout.step)):
        return None
    return _fitting(store, store.models.part(number, "panel"), inputs)


def imported_panel(store: Store, inputs: TrainingInputs) -> Panel | None:
    """An imported model's second opinions hold until a level changes."""
    if len(stages_of(inputs.labelled)) > 1:
        return None
    file = imported_file(inputs.config, store, inputs.layout)
    return _fitting(store, file.panel if file else None, inputs)


def _fitting(store: Store, data: bytes | None, inputs: TrainingInputs) -> Panel | None:
    if not data:
        return None
    from benchwatch_bn.opinions import Panel

    with store.database.decoding():
        panel = Panel.from_bytes(data)
    return panel if panel.fits(inputs.spec) else None
