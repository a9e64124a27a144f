"""Keep the store within its limits. Labelled cases and unsent events are never dropped."""

import math

from benchwatch.config import Config
from benchwatch.pipeline.labels.spans import Span, lead_up, resolve, subtract
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import History
from benchwatch_adapters.store.records import Label

MODEL_SHARE = 0.25  # of `max_mb`, for old model versions
JOURNAL_SHARE = 0.1
KEPT_ENTRIES = 100_000
ENTRY_BYTES = 1000  # a journal entry with its evidence, generously
RECENT_CASES = 5000
FILL = 0.8  # leaves room for what arrives until the next pruning
LOG_BYTES = 600_000  # the write-ahead log


def prune(store: Store, config: Config) -> None:
    history, most = store.history, config.history.max_mb * 1e6
    while store.models.size() > MODEL_SHARE * most and store.models.thin():
        pass
    store.journal.prune(int(min(KEPT_ENTRIES, JOURNAL_SHARE * most / ENTRY_BYTES)))
    expired = _expired(history, config)
    with store.database.transaction():
        labels = store.labels.all(retracted_too=True)
        # A mistaken label is retracted to be given again, so age alone does not take its cases.
        given = [label for label in labels if not label.is_withdrawn_assumption]
        for span in subtract(expired, _needed(given, config)):
            history.delete(span.timeline, span.start, span.stop)
        # A log with no label yet is still being read in.
        finished = store.labels.timelines()
        whole = [Span(t.id, -math.inf, math.inf) for t in history.timelines().values()
                 if t.log is None or t.id in finished]  # fmt: skip
        unlabelled = subtract(whole, _needed([x for x in labels if not x.retracted], config))
        # Even a store full of labelled cases keeps the recent past, or nothing could be labelled.
        recent = history.time_of_latest(history.live, RECENT_CASES) or -math.inf
        for span in subtract(unlabelled, [Span(history.live, recent, math.inf)]):
            has_more = True
            while has_more and store.database.used_bytes() > FILL * most - LOG_BYTES:
                has_more = history.delete_oldest(span.timeline, span.start, span.stop)
        store.episodes.prune()
        for label in (label for label in labels if label.is_withdrawn_assumption):
            if not history.has_cases(label.timeline, label.start, label.stop):
                store.labels.delete(label.id)


def _needed(labels: list[Label], config: Config) -> list[Span]:
    lead = lead_up(config) * config.step
    return resolve(
        [Label(id="", start=x.start - lead, end=x.end, timeline=x.timeline) for x in labels]
    )


def _expired(history: History, config: Config) -> list[Span]:
    """Older than `keep` by the clock, and by the count of later cases, which no jump can fake."""
    live = [t for t in history.timelines().values() if t.log is None]
    oldest = live[-1].last - config.history.keep
    if all(timeline.first >= oldest for timeline in live):
        return []
    spared, spans = math.ceil(config.history.keep / config.step) + 1, []
    for timeline in reversed(live):
        cut = history.time_of_latest(timeline.id, spared) if spared else math.inf
        if cut is None:
            spared -= history.count(timeline.id, -math.inf, math.inf)
        else:
            spared = 0
            spans.append(Span(timeline.id, -math.inf, min(cut, oldest)))
    return spans[::-1]
