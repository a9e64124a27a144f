"""The cases of the live bench and of trained logs.

A timeline is a stretch of ever-rising time: one log, or the live bench until its clock goes back.
An era is the time of one engine, between two rebaselines.
"""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import msgspec
import numpy as np

from benchwatch_adapters.store.database import Database
from benchwatch_adapters.store.records import just_after
from benchwatch_bn.arrays import Flags, Floats

Layout = dict[str, tuple[str, ...]]  # each sensor's states; none for a continuous one

_COLUMNS = "SELECT time, starts, layout, readings FROM cases WHERE timeline = ?"
_CHUNK = 20_000


class Stretch(NamedTuple):
    times: Floats
    starts: Flags
    readings: Floats  # [case, sensor]


class Timeline(NamedTuple):
    id: int
    era: int
    log: str | None
    first: float  # infinite while it has no case
    last: float


class History:
    def __init__(self, database: Database) -> None:
        self._db = database

    @property
    def live(self) -> int:
        return int(self._db.one("SELECT max(id) FROM timelines WHERE log IS NULL"))

    @property
    def era(self) -> int:
        return int(self._db.one("SELECT max(era) FROM timelines"))

    def timelines(self) -> dict[int, Timeline]:
        edge = "(SELECT {}(time) FROM cases WHERE timeline = id)"
        query = f"SELECT id, era, log, {edge.format('min')}, {edge.format('max')} FROM timelines"
        return {
            row[0]: Timeline(*row[:3], *((math.inf, -math.inf) if row[3] is None else row[3:]))
            for row in self._db.all(query)
        }

    def begin(self, log: str | None = None, new_era: bool = False) -> int:
        with self._db.transaction():
            self._db.all("INSERT INTO timelines (era, log) VALUES (?, ?)", self.era + new_era, log)
            return int(self._db.one("SELECT last_insert_rowid()"))

    def append(self, timeline: int, layout: Layout, cases: Stretch) -> None:
        with self._db.transaction():
            sensors = msgspec.json.encode(layout).decode()
            self._db.all("INSERT OR IGNORE INTO layouts (sensors) VALUES (?)", sensors)
            number = self._db.one("SELECT id FROM layouts WHERE sensors = ?", sensors)
            blobs = map(np.ndarray.tobytes, cases.readings.astype("<f8"))
            rows = zip(
                repeat(timeline), cases.times.tolist(), cases.starts.tolist(), repeat(number), blobs
            )
            self._db.each("INSERT OR IGNORE INTO cases VALUES (?, ?, ?, ?, ?)", rows)

    def read(self, timeline: int, start: float, stop: float, layout: Layout) -> Iterator[Stretch]:
        """The cases from `start` up to but not including `stop`, in chunks."""
        query = f"{_COLUMNS} AND time >= ? AND time < ? ORDER BY time LIMIT {_CHUNK}"
        while rows := self._db.all(query, timeline, start, stop):
            yield self._decode(rows, layout)
            start = just_after(rows[-1][0])

    def before(self, timeline: int, time: float, count: int, layout: Layout) -> Stretch:
        query = f"{_COLUMNS} AND time < ? ORDER BY time DESC LIMIT ?"
        return self._decode(self._db.all(query, timeline, time, count)[::-1], layout)

    def count(self, timeline: int, start: float, stop: float) -> int:
        query = "SELECT count(*) FROM cases WHERE timeline = ? AND time >= ? AND time < ?"
        return int(self._db.one(query, timeline, start, stop))

    def delete(self, timeline: int, start: float, stop: float) -> None:
        query = "DELETE FROM cases WHERE timeline = ? AND time >= ? AND time < ?"
        self._db.all(query, timeline, start, stop)

    def delete_oldest(self, timeline: int, start: float, stop: float) -> bool:
        """Delete a few hundred cases of the range, and say whether any remain."""
        query = "SELECT time FROM cases WHERE timeline = ? AND time >= ? AND time < ?"
        cut = self._db.one(f"{query} ORDER BY time LIMIT 1 OFFSET 500", timeline, start, stop)
        self.delete(timeline, start, stop if cut is None else cut)
        return cut is not None

    def discard(self, timeline: int) -> None:
        with self._db.transaction():
            self._db.all("DELETE FROM cases WHERE timeline = ?", timeline)
            self._db.all("DELETE FROM timelines WHERE id = ?", timeline)

    def merge(self, source: int, target: int) -> bool:
        """Move cases over those of the same times, and say whether the target's past changed."""
        last = self.timelines()[target].last
        fresh = """
            SELECT * FROM cases AS new WHERE timeline = ?1 AND NOT EXISTS (
                SELECT 1 FROM cases WHERE timeline = ?2 AND time = new.time AND layout = new.layout
                    AND readings = new.readings)
        """
        with self._db.transaction():
            query = f"SELECT count(*) FROM ({fresh}) WHERE time <= ?3"
            changed = self._db.one(query, source, target, last)
            moved = f"SELECT ?2, time, starts, layout, readings FROM ({fresh})"
            self._db.all(f"INSERT OR REPLACE INTO cases {moved}", source, target)
            self.discard(source)
        return bool(changed)

    def _decode(self, rows: list[tuple[float, int, int, bytes]], layout: Layout) -> Stretch:
        """Sensors and states are matched by name, whatever the config was when they were stored."""
        numbers = np.array([row[2] for row in rows], np.int64)
        readings = np.full((len(rows), len(layout)), np.nan)
        for number in np.unique(numbers).tolist():
            flat = b"".join(row[3] for row in rows if row[2] == number)
            query = "SELECT sensors FROM layouts WHERE id = ?"
            with self._db.decoding():
                (stored,) = self._db.records(Layout, query, number)
                values = np.frombuffer(flat, "<f8").reshape(-1, len(stored))
                readings[numbers == number] = _rearranged(values, stored, layout)
        times = np.array([row[0] for row in rows], np.float64)
        return Stretch(times, np.array([row[1] for row in rows], np.bool_), readings)


def _rearranged(readings: Floats, stored: Layout, wanted: Layout) -> Floats:
    if list(stored.items()) == list(wanted.items()):
        return readings
    columns = dict(zip(stored, readings.T, strict=True))
    result = np.full((len(readings), len(wanted)), np.nan)
    for place, (name, states) in enumerate(wanted.items()):
        if stored.get(name) == states:
            result[:, place] = columns[name]
            continue
        for index, state in enumerate(stored.get(name, ())):
            if state in states:
                result[columns[name] == index, place] = states.index(state)
    return result
