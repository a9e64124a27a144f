"""The cases of the live bench and of trained logs.

A timeline is a stretch of ever-rising time: one log, or the live bench until its clock goes back.
An era is the time of one engine, between two rebaselines.
"""

import math
from collections.abc import Iterator
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np

from benchwatch_adapters.store.database import Database
from benchwatch_adapters.store.layouts import Conversion, Layouts, SensorLayout
from benchwatch_adapters.store.records import just_after
from benchwatch_bn.arrays import Flags, Floats

_COLUMNS = "SELECT time, starts, layout, readings FROM cases WHERE timeline = ?"
_CHUNK = 20_000
ROUNDING = 1e-6  # seconds; a Unix time's own precision must not move a case a step back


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
    def __init__(self, database: Database, layouts: Layouts) -> None:
        self._db, self._layouts = database, layouts
        self._stand_ins: dict[int, int] = {}

    @property
    def live(self) -> int:
        return int(self._db.one("SELECT max(id) FROM timelines WHERE log IS NULL"))

    @property
    def era(self) -> int:
        return int(self._db.one("SELECT max(era) FROM timelines"))

    def timelines(self) -> dict[int, Timeline]:
        edge = "(SELECT {}(time) FROM cases WHERE timeline = id)"
        query = f"SELECT id, era, log, {edge.format('min')}, {edge.format('max')} FROM timelines"
        timelines = {
            row[0]: Timeline(*row[:3], *((math.inf, -math.inf) if row[3] is None else row[3:]))
            for row in self._db.all(query)
        }
        for home, staged in self._stand_ins.items():
            timelines[home] = timelines[staged]._replace(id=home, log=timelines[home].log)
        return timelines

    def begin(self, log: str | None = None, new_era: bool = False) -> int:
        with self._db.transaction():
            self._db.all("INSERT INTO timelines (era, log) VALUES (?, ?)", self.era + new_era, log)
            return int(self._db.one("SELECT last_insert_rowid()"))

    def append(self, timeline: int, layout: SensorLayout, cases: Stretch) -> None:
        self._db.need_room()
        with self._db.transaction():
            number = self._layouts.number(layout)
            blobs = map(np.ndarray.tobytes, cases.readings.astype("<f8"))
            rows = zip(
                repeat(timeline), cases.times.tolist(), cases.starts.tolist(), repeat(number), blobs
            )
            self._db.each("INSERT OR IGNORE INTO cases VALUES (?, ?, ?, ?, ?)", rows)

    def read(
        self, timeline: int, start: float, stop: float, layout: SensorLayout
    ) -> Iterator[Stretch]:
        """The cases from `start` up to but not including `stop`, converted, in chunks."""
        query = f"{_COLUMNS} AND time >= ? AND time < ? ORDER BY time LIMIT {_CHUNK}"
        while rows := self._db.all(query, self._place(timeline), start, stop):
            if len(rows) == _CHUNK:  # a step that is to be averaged stays in one chunk
                last = _slots(rows[-1][0], layout.step)
                while len(rows) > 1 and _slots(rows[-1][0], layout.step) == last:
                    rows.pop()
            if len((stretch := self._decode(rows, layout)).times):
                yield stretch
            start = just_after(rows[-1][0])

    def before(self, timeline: int, time: float, count: int, layout: SensorLayout) -> Stretch:
        query = f"{_COLUMNS} AND time < ? ORDER BY time DESC LIMIT ?"
        return self._decode(self._db.all(query, self._place(timeline), time, count)[::-1], layout)

    def count(self, timeline: int, start: float, stop: float) -> int:
        query = "SELECT count(*) FROM cases WHERE timeline = ? AND time >= ? AND time < ?"
        return int(self._db.one(query, self._place(timeline), start, stop))

    def has_cases(self, timeline: int, start: float, stop: float) -> bool:
        query = "SELECT 1 FROM cases WHERE timeline = ? AND time >= ? AND time < ? LIMIT 1"
        return bool(self._db.one(query, self._place(timeline), start, stop))

    def time_of_latest(self, timeline: int, count: int) -> float | None:
        """When the latest `count` cases begin, if there are so many."""
        query = "SELECT time FROM cases WHERE timeline = ? ORDER BY time DESC LIMIT 1 OFFSET ?"
        return self._db.one(query, timeline, count - 1)  # type: ignore[no-any-return]

    def time_of_next(self, timeline: int, start: float, count: int) -> float | None:
        """When the first `count` cases from `start` on end, if there are so many."""
        query = "SELECT time FROM cases WHERE timeline = ? AND time >= ? ORDER BY time LIMIT 1"
        return self._db.one(f"{query} OFFSET ?", timeline, start, count - 1)  # type: ignore[no-any-return]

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

    def stand_in(self, staged: int, home: int) -> bool:
        """Read `home` as if the staged cases replaced those of the same times, until `settle`.

        Other processes still see it as it was. Says whether its past changes.
        """
        fresh = """
            SELECT min(time) FROM cases AS new WHERE timeline = ?1 AND NOT EXISTS (
                SELECT 1 FROM cases WHERE timeline = ?2 AND time = new.time AND layout = new.layout
                    AND readings = new.readings)
        """
        if (earliest := self._db.one(fresh, staged, self._place(home))) is None:
            return False
        last = self.timelines()[home].last
        rest = "SELECT ?, time, starts, layout, readings FROM cases WHERE timeline = ?"
        self._db.all(f"INSERT OR IGNORE INTO cases {rest}", staged, self._place(home))
        self._stand_ins[home] = staged
        return bool(earliest <= last)

    def settle(self, keep: bool) -> None:
        """Put each stand-in in the place of its timeline, or else go back to that."""
        stand_ins, self._stand_ins = self._stand_ins, {}
        for home, staged in stand_ins.items() if keep else ():
            with self._db.transaction():
                self.delete(home, -math.inf, math.inf)
                self._db.all("UPDATE cases SET timeline = ? WHERE timeline = ?", home, staged)

    def _place(self, timeline: int) -> int:
        return self._stand_ins.get(timeline, timeline)

    def _decode(self, rows: list[tuple[float, int, int, bytes]], layout: SensorLayout) -> Stretch:
        parts = [Stretch(np.empty(0), np.empty(0, np.bool_), np.empty((0, len(layout.columns))))]
        layouts = self._layouts.stored(layout.step) if rows else {}
        for number, group in groupby(rows, key=lambda row: row[2]):
            times, starts, _, blobs = zip(*group, strict=True)
            with self._db.decoding():
                stored = layouts[number]
                values = np.frombuffer(b"".join(blobs), "<f8").reshape(len(times), -1)
                if values.shape[1] != len(stored.columns):
                    raise ValueError("a case does not fit its layout")
            readings = Conversion(stored, layout).forward(values)
            part = Stretch(np.array(times, np.float64), np.array(starts, np.bool_), readings)
            if layout.admits(stored.step):
                parts.append(part)
            elif layout.is_multiple_of(stored.step):
                parts.append(_averaged(part, layout))
        return Stretch(*map(np.concatenate, zip(*parts, strict=True)))


def _slots(times: Floats | float, step: float) -> Floats:
    return np.asarray(np.floor((times + ROUNDING) / step))


def _averaged(cases: Stretch, layout: SensorLayout) -> Stretch:
    """As the longer step would have given them: the mean of a number, and the last of a state."""
    slots = _slots(cases.times, layout.step)
    firsts = np.flatnonzero(np.diff(slots, prepend=-math.inf))
    lasts, known = np.append(firsts[1:], len(slots)) - 1, ~np.isnan(cases.readings)
    with np.errstate(invalid="ignore"):
        sums = np.add.reduceat(np.where(known, cases.readings, 0), firsts)
        means = sums / np.add.reduceat(known.astype(np.int64), firsts)
    has_states = [bool(column.sensor.states) for column in layout.columns]
    readings = np.where(has_states, cases.readings[lasts], means)
    return Stretch(cases.times[lasts], np.logical_or.reduceat(cases.starts, firsts), readings)
