"""What TDMS and MDF share: named channels of samples, made into a table."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchwatch_adapters.logs.binary.libraries import reading
from benchwatch_adapters.logs.headings import is_time_letter, is_time_name
from benchwatch_adapters.logs.table import Chunk, Table, row_windows

# A column: given the first row and the one after the last, its cells.
ChannelReader = Callable[[int, int], pl.Series]
TIME = "time"


def is_clock(name: str) -> bool:
    return is_time_name(name) and not is_time_letter(name)


def distinct_names(channels: list[tuple[str, str]]) -> list[str]:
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


def as_series(samples: Any) -> pl.Series:
    if samples.ndim > 1 or samples.dtype.kind in "Vc":
        return pl.Series(["(array)"] * len(samples))
    if samples.dtype.kind == "S":
        return pl.Series(np.char.decode(samples, errors="replace").tolist(), dtype=pl.String)
    return pl.Series(samples.tolist() if samples.dtype.kind == "O" else _native(samples))


def _native(samples: Any) -> Any:
    return np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))


def channel_table(
    path: Path,
    kind: str,
    rows: int,
    columns: dict[str, ChannelReader],
    units: dict[str, str],
    time_column: str | None,
) -> Table:
    def read(names: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        for start, end in row_windows(rows, len(columns)):
            with reading(path, kind):
                frame = pl.DataFrame({name: columns[name](start, end) for name in names})
                if names and frame.height != end - start:
                    raise ValueError(f"it ends before row {end} of {rows}")
            yield Chunk(frame, np.arange(start, end) + 1, end / rows)

    return Table(path, list(columns), read, units, time_column=time_column)
