"""Whether there is a new version to make, why, and which learner it goes on from."""

from typing import Literal, NamedTuple

from benchwatch.learning.expert import fingerprint, reading_fingerprint
from benchwatch.learning.labelled import rezero_ids, stages_of
from benchwatch.learning.ledger import EARLIER_LEDGER, Ledger, read_ledger
from benchwatch.learning.rounds import TrainingInputs
from benchwatch.pipeline.labels.spans import Span, subtract, within
from benchwatch.store.imported import imported_model
from benchwatch_adapters.store import Store

# The latest version's learner, the one from before the last assumed health, or none.
Start = Literal["latest", "earlier", "beginning"]


class Plan(NamedTuple):
    cause: str
    start: Start
    new: list[Span]  # labelled for the first time
    digests: tuple[str, str, str]  # of the spec, of how cases are read, and of an imported model

    @property
    def keeps_earlier(self) -> bool | None:
        """Whether the stored learner becomes the earlier one, or that goes; None for neither."""
        if self.start == "latest" and any(span.partial for span in self.new):
            return True
        return False if self.start == "beginning" else None


def plan_round(store: Store, inputs: TrainingInputs, ledger: Ledger, is_stale: bool) -> Plan | None:
    new = subtract(inputs.labelled.recorded, ledger.covered())
    digest = base.digest if (base := imported_model(store)) else ""
    digests = fingerprint(inputs.spec), reading_fingerprint(inputs.config, inputs.layout), digest
    is_refitted = digests != (ledger.spec, ledger.reading, ledger.imported)
    relearning = (
        "relearned, as stored cases changed" if is_stale else _reason_to_relearn(inputs, ledger)
    )
    cause = relearning or _cause(store, inputs, ledger, new, is_refitted)
    if digest != ledger.imported:
        cause = "imported a model" if digest else "dropped the imported model"
    if not cause:
        return None
    if is_stale or is_refitted:
        return Plan(cause, "beginning", new, digests)
    if not relearning:
        return Plan(cause, "latest", new, digests)
    earlier = read_ledger(store, EARLIER_LEDGER)
    holds = earlier.spec == ledger.spec and not _reason_to_relearn(inputs, earlier)
    return Plan(cause, "earlier" if holds else "beginning", new, digests)


def _cause(
    store: Store, inputs: TrainingInputs, ledger: Ledger, new: list[Span], is_refitted: bool
) -> str:
    """Why there is a new version to make, if there is."""
    if inputs.labelled.era > ledger.era:
        return "rebaselined"
    if rezero_ids(stages_of(inputs.labelled)) != ledger.rezeroed:
        return "rezeroed"
    # Only a version tells the pipeline that what it assumed left too few cases.
    has_cases = store.history.has_cases
    if any(s.commissioning or s.partial or has_cases(s.timeline, s.start, s.stop) for s in new):
        return "learned new cases"
    if ledger.spec and not ledger.reading:
        return "relearned after an upgrade"
    has_model = bool(ledger.spec or inputs.spec.imported)
    return "fitted to a changed config or network" if is_refitted and has_model else ""


def _reason_to_relearn(inputs: TrainingInputs, ledger: Ledger) -> str:
    labelled = inputs.labelled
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
    new = subtract(labelled.recorded, ledger.covered())
    if any(within(new, stage.time) for stage in stages[: max(reached - 1, 0)]):
        return "relearned, as a label came for an earlier engine or level"
    if any(
        stage.era < ledger.era or within(ledger.taught, stage.time) for stage in stages[reached:]
    ):
        return "relearned, as a rezero was dated back"
    return ""
