"""Trends from what the daemon stored, so that a restart loses none."""

import math

import numpy as np

from benchwatch.config import Config
from benchwatch.history.chart import in_todays_terms, stored_intervals
from benchwatch.history.trends.forecast import Trend, find_trends
from benchwatch.history.trends.record import RUNNING_STATES, DepartureRecord
from benchwatch.store.identity import layout_of
from benchwatch_adapters.store import Store


def stored_trends(config: Config, store: Store, end: float = math.inf) -> list[Trend]:
    """As they stood at `end`, from the record since the rebaseline before it."""
    record, layout = DepartureRecord(config), layout_of(config, store)
    for legend, intervals in stored_intervals(store, _era_start(store, end), end):
        series = in_todays_terms(store, legend, intervals.figures, layout)
        running = [legend.names.index(f"state:{state}") for state in RUNNING_STATES]
        readings = (
            np.column_stack([series[f"{kind}:{name}"] for name in config.sensors])
            for kind in ("observed", "expected", "spread")
        )
        record.add(intervals.starts, intervals.figures[:, running].sum(axis=1), *readings)
    names = {column.key: column.sensor.name for column in layout.columns}
    rezeroes = sorted((x.start, key) for x in store.labels.all() for key in x.rezeroes)
    zeroed = {names[key]: time for time, key in rezeroes if time <= end and key in names}
    return find_trends(config, record.periods(), zeroed)


def _era_start(store: Store, end: float) -> float:
    """Infinite if the engine has not run since it was rebaselined."""
    live = [t for t in store.history.timelines().values() if t.log is None]
    if any(timeline.last > end for timeline in live):
        live = [timeline for timeline in live if timeline.first <= end]
    era = max((timeline.era for timeline in live), default=0)
    return min((timeline.first for timeline in live if timeline.era == era), default=math.inf)
