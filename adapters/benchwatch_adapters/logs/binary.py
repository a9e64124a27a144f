"""Parquet, NI TDMS and ASAM MDF: one table for each set of channels that share a time base."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.headings import is_time_letter, is_time_name
from benchwatch_adapters.logs.table import Chunk, Table, row_windows, unnested
from benchwatch_bn.errors import InputError

# A column: given the first row and the one after the last, its cells.
Column = Callable[[int, int], pl.Series]
TIME = "time"
_LABVIEW_EPOCH = np.datetime64("1904-01-02")


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """These libraries meet damage with any exception at all."""
    try:
        yield
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        problem = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"{path} is a damaged or unfinished {kind} file ({problem})") from None


def _library(module: str, extra: str, path: Path) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"to read {path}, run: pip install 'benchwatch[{extra}]'") from None


def parquet_tables(path: Path, content: Path, _: ExitStack) -> list[Table]:
    with _reading(path, "Parquet"):
        scan = unnested(pl.scan_parquet(content, glob=False))
        rows, columns = scan.select(pl.len()).collect().item(), scan.collect_schema().names()

    def read(names: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        wanted = scan.select(pl.nth([columns.index(name) for name in names]))
        for start, end in row_windows(rows, len(names) // 4):  # a slice decodes whole pages
            with _reading(path, "Parquet"):
                frame = wanted.slice(start, end - start).collect()
            for first, last in row_windows(end - start, len(names)):
                places = start + np.arange(first, last) + 1
                yield Chunk(frame[first:last], places, (start + last) / rows)

    return [Table(path, [name for name in columns if not name.startswith("__index")], read)]


def tdms_tables(path: Path, content: Path, stack: ExitStack) -> list[Table]:
    nptdms = _library("nptdms", "tdms", path)
    nptdms.log.log_manager.set_level(logging.CRITICAL)
    with _reading(path, "TDMS"):
        file = stack.enter_context(nptdms.TdmsFile.open(stack.enter_context(content.open("rb"))))
        channels = [each for group in file.groups() for each in group.channels() if len(each)]
        if file.file_status.incomplete_final_segment:
            warn(f"{path} is cut short; it was read as far as it goes")
        names = _distinct([(channel.group_name, channel.name) for channel in channels])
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


def _is_clock(name: str) -> bool:
    return is_time_name(name) and not is_time_letter(name)


def _tdms_table(
    path: Path, rows: int, wave: tuple[float, float] | None, channels: dict[str, Any]
) -> Table:
    def cells(channel: Any, start: int, end: int) -> pl.Series:
        series = _series(channel.read_data(start, end - start))
        return series.dt.replace_time_zone("UTC") if series.dtype == pl.Datetime else series

    columns: dict[str, Column] = {name: partial(cells, each) for name, each in channels.items()}
    units = {name: str(each.properties.get("unit_string", "")) for name, each in channels.items()}
    # LabVIEW gives plain arrays an interval of 1, so a channel of times has the last word.
    timed = any(each.dtype.kind == "M" or _is_clock(each.name) for each in channels.values())
    if wave is None or timed:
        return _table(path, "TDMS", rows, columns, units, None)
    columns[TIME] = lambda start, end: pl.Series(wave[0] + wave[1] * np.arange(start, end))
    return _table(path, "TDMS", rows, columns, units | {TIME: "s"}, TIME)


def mdf_tables(path: Path, content: Path, stack: ExitStack) -> list[Table]:
    asammdf = _library("asammdf", "mdf", path)
    logging.getLogger("asammdf").disabled = True
    if sys.unraisablehook is sys.__unraisablehook__:
        sys.unraisablehook = _unless_from_asammdf
    with _reading(path, "MDF"):
        stream = stack.enter_context(content.open("rb" if content == path else "r+b"))
        file = stack.enter_context(asammdf.MDF(stream))
        places = [
            (group, index)
            for group, block in enumerate(file.groups)
            for index in range(len(block.channels))
            if block.channel_group.cycles_nr and index != file.masters_db.get(group)
        ]
        names = _distinct([(f"group{g}", file.groups[g].channels[i].name) for g, i in places])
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
        series = _series(samples)
        if invalid is None or not series.dtype.is_numeric():
            return series
        return pl.Series(np.where(invalid, np.nan, samples))

    def times(start: int, end: int) -> pl.Series:
        master = file.get_master(group, record_offset=start, record_count=end - start)
        return pl.Series(file.header.start_time.timestamp() + master)

    columns: dict[str, Column] = {name: partial(cells, index) for name, index in indexes.items()}
    units = {name: file.get_channel_unit(group=group, index=at) for name, at in indexes.items()}
    rows, master = file.groups[group].channel_group.cycles_nr, file.masters_db.get(group)
    # A master channel may also count angle or distance.
    if master is None or getattr(file.groups[group].channels[master], "sync_type", 1) != 1:
        return _table(path, "MDF", rows, columns, units, None)
    # Some loggers fill the master with nanoseconds and call them seconds, so that rows seem
    # days apart. Their own channel of absolute time is then the clock.
    first = file.get_master(group, record_offset=0, record_count=min(rows, 100))
    if rows > 1 and np.median(np.diff(first)) > 3600 and any(map(_is_clock, columns)):
        return _table(path, "MDF", rows, columns, units, None)
    return _table(path, "MDF", rows, columns | {TIME: times}, units | {TIME: "s"}, TIME)


def _distinct(channels: list[tuple[str, str]]) -> list[str]:
    """Channel names, led by their group's where another group has the same."""
    groups: dict[str, set[str]] = {}
    for group, name in channels:
        groups.setdefault(name, set()).add(group)
    names = [f"{group}/{name}" if len(groups[name]) > 1 else name for group, name in channels]
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        seen[name] += 1
        names[at] = name if seen[name] == 1 else f"{name} {seen[name]}"
    return names


def _series(samples: Any) -> pl.Series:
    if samples.ndim > 1 or samples.dtype.kind in "Vc":
        return pl.Series(["(array)"] * len(samples))
    if samples.dtype.kind == "S":
        return pl.Series(np.char.decode(samples, errors="replace").tolist(), dtype=pl.String)
    return pl.Series(samples.tolist() if samples.dtype.kind == "O" else _native(samples))


def _native(samples: Any) -> Any:
    return np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))


def _table(
    path: Path,
    kind: str,
    rows: int,
    columns: dict[str, Column],
    units: dict[str, str],
    time_column: str | None,
) -> Table:
    def read(names: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        for start, end in row_windows(rows, len(columns)):
            with _reading(path, kind):
                frame = pl.DataFrame({name: columns[name](start, end) for name in names})
                if names and frame.height != end - start:
                    raise ValueError(f"it ends before row {end} of {rows}")
            yield Chunk(frame, np.arange(start, end) + 1, end / rows)

    return Table(path, list(columns), read, units, time_column=time_column)
