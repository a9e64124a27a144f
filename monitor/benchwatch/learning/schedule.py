"""When the daemon's next round of learning is due."""

import math
from collections.abc import Callable

from benchwatch.config import Config
from benchwatch.learning.labelled import LabelledTime, labelled_time
from benchwatch.pipeline.labels.spans import Span
from benchwatch_adapters.store import LockedError, Store

FIRST_ROUND, FULL_ROUND = 20, 1000  # cases
LULL = 5.0  # seconds without a new case, after which those gathered are learned
LONGEST_WAIT = 600.0  # seconds


def round_size(known: int) -> int:
    """How many cases to gather of a condition of which `known` were taught: few while it is new."""
    return min(max(FIRST_ROUND, math.ceil(known / 4)), FULL_ROUND)


class Schedule:
    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        self._seen: tuple[int, int] | None = None
        self._ahead: list[Span] = []
        self._round = FIRST_ROUND
        self._gathered, self._gathered_at, self._learned_at = 0, 0.0, 0.0

    def catch_up(self, now: float, learn: Callable[[], bool]) -> bool:
        """Learn if a round is due and no other process is learning; say if a version came of it."""
        if not self._is_due(now):
            return False
        revision, labelled = self._revision(), labelled_time(self._config, self._store)
        try:
            has_learned = learn()
        except LockedError:
            return False
        self._seen, self._ahead, self._learned_at = revision, labelled.ahead, now
        self._round = sum(map(self._count, self._ahead)) + round_size(self._known(labelled))
        return has_learned

    def _revision(self) -> tuple[int, int]:
        return self._store.labels.revision, self._store.history.era

    def _is_due(self, now: float) -> bool:
        if self._seen != self._revision():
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

    def _known(self, labelled: LabelledTime) -> int:
        """The cases taught of the condition that comes next, as far as they matter."""
        coming, known = [span.faults for span in labelled.ahead[:1]], 0
        for span in reversed(labelled.recorded):
            if span.faults in coming and round_size(known) < FULL_ROUND:
                known += self._count(span)
        return known

    def _count(self, span: Span) -> int:
        return self._store.history.count(span.timeline, span.start, span.stop)
