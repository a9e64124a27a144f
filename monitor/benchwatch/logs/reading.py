"""A log as the readings and labels of a bench."""

from collections.abc import Iterator, Mapping
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchwatch.config import Config
from benchwatch.logs.columns import label_columns, names_health, sensor_channels
from benchwatch.logs.label_file import read_label_file
from benchwatch.logs.ranges import LabelRange, RangeBuilder
from benchwatch.logs.unlisted_faults import with_unlisted_faults
from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.log import Channel, open_log
from benchwatch_adapters.readings import Readings
from benchwatch_bn.errors import InputError


class LogBlock(NamedTuple):
    readings: Readings  # of sensors, in time order
    labels: list[LabelRange]  # those that are complete by now
    fraction: float  # of the log, read so far


def read_bench_log(
    config: Config,
    path: Path,
    labels: Path | None = None,
    learned: Mapping[str, tuple[str, ...]] | None = None,
) -> Iterator[LogBlock]:
    """The log in blocks of bounded size. A file of `labels` replaces its label columns.

    `learned` are the model's faults, whose columns are labels even where the config lacks them.
    """
    with open_log(path, config.log, config.step) as log:
        channels, sensors = sensor_channels(config, log), len(config.sensors)
        listed = read_label_file(config, labels, log) if labels else []
        if not labels:
            signals = [channel.signal for channel in channels.values()]
            config = with_unlisted_faults(config, log, signals, learned or {})
        has_columns = not labels and (config.faults or names_health(log, "label"))
        columns = label_columns(config, log.find, ("label",)) if has_columns else []
        unseen = np.isin(np.arange(sensors), list(channels))
        for index, (name, column) in enumerate(columns, sensors):
            channels[index] = Channel(name, column.read, numeric=False)
        ranges = RangeBuilder([column for _, column in columns], sensors, config.gap)
        first, last, block = inf, -inf, None
        for samples, fraction in log.readings(channels):
            ended = ranges.add(samples)
            if columns:
                samples = samples.picked(samples.channels < sensors)
            if len(samples.times):
                first, last = min(first, float(samples.times[0])), float(samples.times[-1])
                if unseen.any():
                    unseen[samples.channels[~np.isnan(samples.values)]] = False
                if block:
                    yield block
                block = LogBlock(samples, [], fraction)
            if block:
                block.labels.extend(ended)
    if block is None:
        raise InputError(f"{path} holds no reading of any sensor")
    if empty := [name for name, flag in zip(config.sensors, unseen, strict=True) if flag]:
        warn(f"{path} holds no reading of {', '.join(empty)}")
    closing = ranges.finish() + _within(listed, first, last, f"{labels} lie outside {path}")
    yield LogBlock(block.readings, block.labels + closing, 1.0)


def _within(ranges: list[LabelRange], first: float, last: float, where: str) -> list[LabelRange]:
    inside = [
        LabelRange(max(start, first), min(end, last), states)
        for start, end, states in ranges
        if start <= last and end >= first
    ]
    if len(inside) < len(ranges):
        warn(f"{len(ranges) - len(inside)} of the {len(ranges)} ranges in {where}")
    return inside
