"""What the learner has been taught."""

import msgspec

from benchwatch.pipeline.steps.stuck import Habit
from benchwatch.training.spans import Span
from benchwatch_adapters.store import Store


class Bookmark(msgspec.Struct):
    """The last case read, so that the next span can continue its run."""

    timeline: int = 0
    time: float = 0.0
    run: int = 0


class Ledger(msgspec.Struct):
    """Stored beside the learner. Without it everything is learned again from the labels."""

    taught: list[Span] = []
    era: int = 0
    spec: str = ""
    sensors: set[str] = set()
    dropped: set[str] = set()  # sensors that have left the config, and so the learner
    bookmark: Bookmark = msgspec.field(default_factory=Bookmark)
    habits: dict[str, Habit] = {}
    panel: list[Span] = []  # what the second opinions were trained on
    is_stale: bool = False  # stored cases changed after they were taught


def read_ledger(store: Store) -> Ledger:
    with store.database.decoding():
        return msgspec.json.decode(store.models.learner("ledger") or b"{}", type=Ledger)


def write_ledger(store: Store, ledger: Ledger) -> None:
    store.models.set_learner(ledger=msgspec.json.encode(ledger))
