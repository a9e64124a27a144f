"""The report of a shift or a test, from what the daemon stored while it watched."""

import math
from contextlib import suppress
from pathlib import Path

import msgspec

from benchwatch.config import Config
from benchwatch.history.alarms import AlarmHistory, between
from benchwatch.history.chart import stored_chart, stored_extent, stored_totals
from benchwatch.history.trends.stored import stored_trends
from benchwatch.store.intervals import interval_width
from benchwatch.store.series import WORDS
from benchwatch.ui.drawing.network import stored_version
from benchwatch.ui.report.page import MOST_CELLS, MOST_POINTS, MOST_SPANS, write_page
from benchwatch.ui.report.summary import ModelChange, Summary, hours_by, labelled_range
from benchwatch_adapters.store import Store
from benchwatch_bn.errors import InputError


def stored_summary(config: Config, store: Store, start: float, end: float) -> Summary:
    """An infinite `start` or `end` stands for that end of the record."""
    until = end
    episodes = AlarmHistory().catch_up(store)
    live = {t.id: t for t in store.history.timelines().values() if t.log is None}
    # Cases and alarms can be older than the oldest interval.
    times = [*(stored_extent(store) or ()), *(episode.raised for episode in episodes)]
    times += [time for t in live.values() for time in (t.first, t.last) if math.isfinite(time)]
    if not times and math.isinf(end - start):
        raise InputError("the daemon has stored nothing yet; `replay --report` reports on a log")
    start = min([*times, end]) if math.isinf(start) else start
    end = max([*times, start]) if math.isinf(end) else end

    totals, versions = stored_totals(store, start, end)
    unrecorded = end - start - sum(totals[f"state:{word}"] for word in WORDS["state"])
    unrecorded *= unrecorded > interval_width(config) or not totals  # an interval counts whole
    labels = (
        labelled_range(label)
        for label in store.labels.all()
        if label.timeline in live and label.start <= end and label.stop > start
    )
    return Summary(
        bench=config.bench,
        start=start,
        end=end,
        steps=round(totals["steps"]),
        hours_by_state=hours_by("state", totals, unrecorded),
        hours_by_verdict=hours_by("verdict", totals, unrecorded),
        alarms=between(episodes, start, end),
        labels=sorted(labels, key=lambda label: label.start),
        trends=stored_trends(config, store, until),
        model=versions[-1] or None if versions else None,
        model_changes=_model_changes(store, start, end, versions),
    )


def write_stored_report(config: Config, store: Store, summary: Summary, path: Path) -> None:
    assert summary.start is not None
    assert summary.end is not None
    lanes = 1 + sum(len(fault.states) - 1 for fault in config.faults.values())
    points = min(MOST_POINTS, MOST_CELLS // lanes)
    version = None
    with suppress(InputError):  # old versions are thinned out
        version = stored_version(config, store, summary.model) if summary.model else None
    write_page(
        config,
        path,
        f"Report of {config.bench}",
        summary,
        chart=stored_chart(config, store, summary.start, summary.end, points, readings=False),
        words=WORDS,
        spans={
            "alarms": [episode.span for episode in summary.alarms[:MOST_SPANS]],
            "labels": summary.labels[:MOST_SPANS],
        },
        version=version,
    )


def _model_changes(store: Store, start: float, end: float, used: list[int]) -> list[ModelChange]:
    """Their times are the wall clock's, so under the data clock it is their use that tells."""
    changes = []
    for _, _, facts in store.journal.read():
        if facts.get("type") in ("model", "rebaseline"):
            with store.database.decoding():
                defaults = {"version": None, "cause": "rebaselined"}
                changes.append(msgspec.convert(defaults | facts, ModelChange))
    came = range(used[0] + 1, max(used) + 1) if used else range(0)
    return [c for c in changes if start <= c.time <= end or (c.version or 0) in came]
