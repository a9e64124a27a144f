"""NI TDMS: a table for each set of channels that share a time base."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchwatch_adapters.logs.binary.channels import (
    TIME,
    ChannelReader,
    as_series,
    channel_table,
    distinct_names,
    is_clock,
)
from benchwatch_adapters.logs.binary.libraries import library, reading
from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.table import Table

_LABVIEW_EPOCH = np.datetime64("1904-01-02")


def tdms_tables(path: Path, content: Path, stack: ExitStack) -> list[Table]:
    nptdms = library("nptdms", "tdms", path)
    nptdms.log.log_manager.set_level(logging.CRITICAL)
    with reading(path, "TDMS"):
        file = stack.enter_context(nptdms.TdmsFile.open(stack.enter_context(content.open("rb"))))
        channels = [each for group in file.groups() for each in group.channels() if len(each)]
        if file.file_status.incomplete_final_segment:
            warn(f"{path} is cut short; it was read as far as it goes")
        names = distinct_names([(channel.group_name, channel.name) for channel in channels])
        bases: dict[tuple[Any, ...], dict[str, Any]] = {}
        for name, channel in zip(names, channels, strict=True):
            base = (channel.group_name, len(channel), _waveform(channel.properties))
            bases.setdefault(base, {})[name] = channel
    return [_tdms_table(path, rows, wave, same) for (_, rows, wave), same in bases.items()]


def _waveform(properties: Mapping[str, Any]) -> tuple[float, float] | None:
    """A waveform's first time and interval. LabVIEW's time 0 means that it has no date."""
    if "wf_increment" not in properties or properties.get("wf_xunit_string") == "Hz":
        return None
    start, offset = properties.get("wf_start_time"), float(properties.get("wf_start_offset", 0))
    if isinstance(start, np.datetime64) and start > _LABVIEW_EPOCH:
        offset += float((start - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return offset, float(properties["wf_increment"])


def _tdms_table(
    path: Path, rows: int, wave: tuple[float, float] | None, channels: dict[str, Any]
) -> Table:
    def cells(channel: Any, start: int, end: int) -> pl.Series:
        series = as_series(channel.read_data(start, end - start))
        return series.dt.replace_time_zone("UTC") if series.dtype == pl.Datetime else series

    columns: dict[str, ChannelReader] = {
        name: partial(cells, each) for name, each in channels.items()
    }
    units = {name: str(each.properties.get("unit_string", "")) for name, each in channels.items()}
    # LabVIEW gives plain arrays an interval of 1, so a channel of times has the last word.
    timed = any(each.dtype.kind == "M" or is_clock(each.name) for each in channels.values())
    if wave is None or timed:
        return channel_table(path, "TDMS", rows, columns, units, None)
    columns[TIME] = lambda start, end: pl.Series(wave[0] + wave[1] * np.arange(start, end))
    return channel_table(path, "TDMS", rows, columns, units | {TIME: "s"}, TIME)
