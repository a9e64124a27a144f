"""ASAM MDF: a table for each channel group."""

import logging
import sys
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
from benchwatch_adapters.logs.table import Table
from benchwatch_bn.errors import InputError


def mdf_tables(path: Path, content: Path, stack: ExitStack) -> list[Table]:
    asammdf = library("asammdf", "mdf", path)
    logging.getLogger("asammdf").disabled = True
    if sys.unraisablehook is sys.__unraisablehook__:
        sys.unraisablehook = _unless_from_asammdf
    with reading(path, "MDF"):
        stream = stack.enter_context(content.open("rb" if content == path else "r+b"))
        file = stack.enter_context(asammdf.MDF(stream))
        places = [
            (group, index)
            for group, block in enumerate(file.groups)
            for index in range(len(block.channels))
            if block.channel_group.cycles_nr and index != file.masters_db.get(group)
        ]
        names = distinct_names([(f"group{g}", file.groups[g].channels[i].name) for g, i in places])
        groups: dict[int, dict[str, int]] = {}
        for name, (group, index) in zip(names, places, strict=True):
            groups.setdefault(group, {})[name] = index
        if any(name.startswith(("CAN_DataFrame", "LIN_Frame")) for name in names):
            raise InputError(f"{path} holds raw bus frames; decode them with their DBC file first")
        return [_mdf_table(path, file, group, indexes) for group, indexes in groups.items()]


def _unless_from_asammdf(unraisable: Any) -> None:
    """A file that failed to open fails again in its finaliser, with a traceback."""
    if not getattr(unraisable.object, "__module__", "").startswith("asammdf"):
        sys.__unraisablehook__(unraisable)


def _mdf_table(path: Path, file: Any, group: int, indexes: dict[str, int]) -> Table:
    def cells(index: int, start: int, end: int) -> pl.Series:
        samples, invalid = file.get(
            group=group,
            index=index,
            record_offset=start,
            record_count=end - start,
            samples_only=True,
            ignore_invalidation_bits=True,
        )
        series = as_series(samples)
        if invalid is None or not series.dtype.is_numeric():
            return series
        return pl.Series(np.where(invalid, np.nan, samples))

    def times(start: int, end: int) -> pl.Series:
        master = file.get_master(group, record_offset=start, record_count=end - start)
        return pl.Series(file.header.start_time.timestamp() + master)

    columns: dict[str, ChannelReader] = {
        name: partial(cells, index) for name, index in indexes.items()
    }
    units = {name: file.get_channel_unit(group=group, index=at) for name, at in indexes.items()}
    rows, master = file.groups[group].channel_group.cycles_nr, file.masters_db.get(group)
    # A master channel may also count angle or distance.
    if master is None or getattr(file.groups[group].channels[master], "sync_type", 1) != 1:
        return channel_table(path, "MDF", rows, columns, units, None)
    # Some loggers fill the master with nanoseconds and call them seconds, so that rows seem
    # days apart. Their own channel of absolute time is then the clock.
    first = file.get_master(group, record_offset=0, record_count=min(rows, 100))
    if rows > 1 and np.median(np.diff(first)) > 3600 and any(map(is_clock, columns)):
        return channel_table(path, "MDF", rows, columns, units, None)
    return channel_table(path, "MDF", rows, columns | {TIME: times}, units | {TIME: "s"}, TIME)
