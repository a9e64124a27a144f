"""Keep the store within its limits. Labelled cases and unsent events are never dropped."""

import math

from benchwatch.config.schema import HistorySettings
from benchwatch.training.ledger import read_ledger
from benchwatch.training.spans import Span, resolve, subtract
from benchwatch_adapters.store import Store

MODEL_SHARE = 0.25  # of `max_mb`, for old model versions
JOURNAL_SHARE = 0.1
KEPT_ENTRIES = 100_000
ENTRY_BYTES = 1000  # a journal entry with its evidence, generously
RECENT_CASES = 5000
FILL = 0.8  # leaves room for what arrives until the next pruning
LOG_BYTES = 600_000  # the write-ahead log


def prune(store: Store, limits: HistorySettings) -> None:
    history, most = store.history, limits.max_mb * 1e6
    while store.models.size() > MODEL_SHARE * most and store.models.thin():
        pass
    store.journal.prune(int(min(KEPT_ENTRIES, JOURNAL_SHARE * most / ENTRY_BYTES)))
    with store.database.transaction():
        timelines = history.timelines()
        labelled = resolve(store.labels.all())
        # A log with no label yet is still being read in.
        finished = store.labels.timelines()
        whole = [Span(t.id, -math.inf, math.inf) for t in timelines.values()
                 if t.log is None or t.id in finished]  # fmt: skip
        # The trainer tells a retraction by the cases that it was taught, so they wait for it.
        unlabelled = subtract(subtract(whole, labelled), read_ledger(store).taught)
        oldest = timelines[history.live].last - limits.keep
        for span in unlabelled:
            if timelines[span.timeline].log is None and span.start < oldest:
                history.delete(span.timeline, span.start, min(span.stop, oldest))
        # Even a store full of labelled cases keeps the recent past, or nothing could be labelled.
        recent = history.before(history.live, math.inf, RECENT_CASES, {}).times[:1].tolist()
        for span in subtract(unlabelled, [Span(history.live, time, math.inf) for time in recent]):
            has_more = True
            while has_more and store.database.used_bytes() > FILL * most - LOG_BYTES:
                has_more = history.delete_oldest(span.timeline, span.start, span.stop)
