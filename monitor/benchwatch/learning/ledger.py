"""What the learner has been taught."""

import msgspec

from benchwatch.pipeline.labels.spans import Span, within
from benchwatch.pipeline.steps.stuck import SignalStats
from benchwatch_adapters.store import Store

# Among the learner's stored parts: how it stood before the last assumed health.
EARLIER_STATE, EARLIER_LEDGER = "earlier_state", "earlier_ledger"


class Cursor(msgspec.Struct):
    """The last case read, so that the next span can continue its run."""

    timeline: int = 0
    time: float = 0.0
    run: int = 0


class Ledger(msgspec.Struct):
    """Stored beside the learner. Without it everything is learned again from the labels."""

    rounds: list[list[Span]] = []  # the time that each added, whatever its labels are now
    taught: list[Span] = []  # the truth, as the learner has it
    era: int = 0
    rezeroed: list[str] = []  # those labels' ids, in the order of their time
    imported: str = msgspec.field(default="", name="foundation")  # that model's digest
    spec: str = ""
    reading: str = ""  # a fingerprint, like `spec`; format 1 has none
    cursor: Cursor = msgspec.field(default_factory=Cursor, name="bookmark")
    signal_stats: dict[str, SignalStats] = msgspec.field(default={}, name="habits")
    panel: list[Span] = []  # what the second opinions were trained on
    is_stale: bool = False  # format 1 could be left so: stored cases changed after they were taught

    def covered(self) -> list[Span]:
        spans = (span for spans in self.rounds for span in spans)
        return sorted(spans, key=lambda span: (span.timeline, span.start))


def without_pruned(
    rounds: list[list[Span]], labelled: list[Span], store: Store
) -> list[list[Span]]:
    """Time with neither a label nor a case cannot be taught again, so its round is forgotten."""

    def matters(s: Span) -> bool:
        return bool(within(labelled, [s])) or store.history.has_cases(s.timeline, s.start, s.stop)

    return [kept for ranges in rounds if (kept := list(filter(matters, ranges)))]


def read_ledger(store: Store, name: str = "ledger") -> Ledger:
    with store.database.decoding():
        ledger = msgspec.json.decode(store.models.learner(name) or b"{}", type=Ledger)
    if ledger.taught and not ledger.rounds:  # format 1 kept no order
        ledger.rounds = [ledger.taught]
    return ledger


def write_ledger(store: Store, ledger: Ledger) -> None:
    store.models.set_learner(ledger=msgspec.json.encode(ledger))
