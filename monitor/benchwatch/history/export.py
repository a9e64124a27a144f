"""Stored cases as a log that `train` and `replay` read back to the same steps."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch.config import Config, SensorConfig
from benchwatch.history.alarms import AlarmHistory, PastAlarm
from benchwatch.history.chart import in_todays_terms, latest_spans, stored_intervals
from benchwatch.store.identity import layout_of
from benchwatch_adapters.logs.writer import ColumnValues, writing_log
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import Stretch
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.errors import InputError, suggestion

LEAD_UP, AFTERMATH = 1800.0, 60.0  # seconds before an alarm's onset, and after it cleared


class NoCases(InputError):
    pass


def find_alarm(store: Store, name: str, raised: float | None = None) -> PastAlarm:
    """The time that it was `raised`, or else the latest."""
    episodes = AlarmHistory().catch_up(store)
    for episode in reversed(episodes):
        if episode.alarm == name and raised in (None, episode.raised):
            return episode
    names = list({episode.alarm: None for episode in episodes})
    hint = suggestion(name, names) if names else "nor any other"
    raise InputError(f"the journal has no alarm {name!r}; {hint}")


def alarm_range(episode: PastAlarm, lead_up: float = LEAD_UP) -> tuple[float, float]:
    end = math.inf if episode.cleared is None else episode.cleared + AFTERMATH
    return episode.onset - lead_up, end


def export_log(config: Config, store: Store, start: float, end: float, path: Path) -> int:
    """Write the range, both ends included. Returns the number of rows."""
    layout = layout_of(config, store)
    chunks = _cases(store, layout, start, end)
    if (first := next(chunks, None)) is None:
        raise NoCases("the store has no step of a running engine in that range")
    count, last_time, last_readings = 0, -math.inf, np.full(len(config.sensors), np.nan)
    with writing_log(path, ["time", *config.sensors]) as log:
        for cases in chain([first], chunks):
            times, readings = _with_stops(config, store, layout, cases, last_time)
            is_lost = np.isnan(readings) & ~np.isnan(np.vstack([last_readings, readings[:-1]]))
            log.write([times, *map(_cells, config.sensors.values(), readings.T, is_lost.T)])
            count, last_time, last_readings = count + len(times), times[-1], readings[-1]
    return count


def _cases(store: Store, layout: SensorLayout, start: float, end: float) -> Iterator[Stretch]:
    """The live bench's, or where it has none those of the logs that were trained on."""
    timelines = store.history.timelines().values()
    for is_live in (True, False):
        extents = [(t.id, t.first, t.last) for t in timelines if (t.log is None) == is_live]
        spans = latest_spans(extents, start, end)
        chunks = (c for s in spans for c in store.history.read(s.timeline, s.start, s.stop, layout))
        if (first := next(chunks, None)) is not None:
            return chain([first], chunks)
    return iter(())


def _with_stops(
    config: Config, store: Store, layout: SensorLayout, cases: Stretch, previous: float
) -> tuple[Floats, Floats]:
    """Idle steps are not cases, so a stop too short to read as a gap gets a row of its own."""
    times, readings = cases.times, cases.readings
    if config.running is None:
        return times, readings
    befores, switch = np.append(previous, times[:-1]), config.running.sensor
    for row in np.flatnonzero(cases.starts & (times - befores <= config.gap))[::-1]:
        for legend, between in stored_intervals(store, befores[row], cases.times[row]):
            if (idle := between.figures[:, legend.names.index("state:idle")] > 0).any():
                series = in_todays_terms(store, legend, between.figures[idle], layout)
                value = series[f"observed:{switch}"][0]
                stop = np.where([name == switch for name in config.sensors], value, np.nan)
                times = np.insert(times, row, between.starts[idle][0])
                readings = np.insert(readings, row, stop, axis=0)
                break
    return times, readings


def _cells(sensor: SensorConfig, readings: Floats, is_lost: Flags) -> ColumnValues:
    """As the source sends them. Over an empty cell the last value would be held, so NaN ends it."""
    if sensor.states:
        places = np.nan_to_num(readings, nan=-1).astype(int)
        text = np.array([*sensor.states, ""], object)[places]
    else:
        sent = (readings - sensor.offset) / sensor.scale
        if not is_lost.any():
            return sent
        text = pl.Series(sent, nan_to_null=True).cast(pl.String).fill_null("").to_numpy()
    return list(np.where(is_lost, "NaN", text))
