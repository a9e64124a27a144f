"""What was diagnosed, as a row of named figures for each short interval of the live bench."""

from collections.abc import Iterator
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np

from benchwatch_adapters.store.database import Database
from benchwatch_adapters.store.records import just_after
from benchwatch_bn.arrays import Floats

_CHUNK = 2000
_ROW_BYTES = 80  # beside the figures, with the index


class Intervals(NamedTuple):
    layout: bytes  # JSON that names the figures
    starts: Floats  # the times of their first steps
    stops: Floats  # and of their last
    figures: Floats  # [interval, figure]; stored in single precision


class IntervalTable:
    def __init__(self, database: Database) -> None:
        self._db = database

    def save(self, timeline: int, intervals: Intervals) -> None:
        """An interval that has grown replaces its earlier row."""
        layout, starts, stops, figures = intervals
        self._db.need_room()
        with self._db.transaction(), np.errstate(over="ignore"):
            self._db.all("INSERT OR IGNORE INTO interval_layouts (body) VALUES (?)", layout)
            number = self._db.one("SELECT id FROM interval_layouts WHERE body = ?", layout)
            blobs = map(np.ndarray.tobytes, figures.astype("<f4"))
            self._db.each(
                "INSERT INTO intervals (timeline, start, stop, layout, figures) "
                "VALUES (?1, ?2, ?3, ?4, ?5) "
                "ON CONFLICT (timeline, start) DO UPDATE SET stop = ?3, layout = ?4, figures = ?5",
                zip(repeat(timeline), starts.tolist(), stops.tolist(), repeat(number), blobs),
            )

    def read(self, timeline: int, start: float, stop: float) -> Iterator[Intervals]:
        """Those that start from `start` up to but not including `stop`, in chunks."""
        query = (
            "SELECT layout, start, stop, figures FROM intervals "
            f"WHERE timeline = ? AND start >= ? AND start < ? ORDER BY start LIMIT {_CHUNK}"
        )
        while rows := self._db.all(query, timeline, start, stop):
            for number, alike in groupby(rows, lambda row: row[0]):
                _, starts, stops, blobs = zip(*alike, strict=True)
                layout = self._db.one("SELECT body FROM interval_layouts WHERE id = ?", number)
                with self._db.decoding():
                    figures = np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)
                yield Intervals(layout, np.array(starts), np.array(stops), figures.astype(float))
            start = just_after(rows[-1][1])

    def extent(self, timeline: int) -> tuple[float, float] | None:
        query = "SELECT {} FROM intervals WHERE timeline = ? ORDER BY start {} LIMIT 1"
        first = self._db.one(query.format("start", "ASC"), timeline)
        last = self._db.one(query.format("stop", "DESC"), timeline)
        return None if first is None else (first, last)

    def prune(self, most_rows: int, most_bytes: float) -> None:
        """Oldest first, and by number, so that no jump of a clock deletes any."""
        query = "SELECT number, length(figures) FROM intervals ORDER BY number DESC LIMIT 1"
        for newest, size in self._db.all(query):
            kept = min(most_rows, most_bytes // (size + _ROW_BYTES))
            self._db.all("DELETE FROM intervals WHERE number <= ?", newest - kept)
