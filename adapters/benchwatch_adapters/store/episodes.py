"""When each fault's alarm sounded. A label that is silent on the fault does not deny it there."""

import math
from typing import NamedTuple

from benchwatch_adapters.store.database import Database


class AlarmPeriod(NamedTuple):
    timeline: int
    fault: str
    start: float
    stop: float  # infinite while it sounds


class AlarmPeriods:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[AlarmPeriod]:
        query = "SELECT timeline, fault, start, ifnull(stop, ?) FROM episodes"
        return [AlarmPeriod(*row) for row in self._db.all(query, math.inf)]

    def begin(self, timeline: int, fault: str, start: float) -> None:
        self._db.all("INSERT INTO episodes VALUES (?, ?, ?, NULL)", timeline, fault, start)

    def end(self, fault: str, stop: float) -> None:
        self._db.all("UPDATE episodes SET stop = ? WHERE fault = ? AND stop IS NULL", stop, fault)

    def carry_over(self, timeline: int) -> None:
        """Those that still sound end with their timeline, and go on from the start of this one."""
        sounding = self._db.all("SELECT fault FROM episodes WHERE stop IS NULL")
        for (fault,) in sounding:
            self.end(fault, math.inf)
            self.begin(timeline, fault, -math.inf)

    def prune(self) -> None:
        """Drop those whose cases are gone."""
        cases = "FROM cases WHERE timeline = episodes.timeline AND time BETWEEN start AND stop"
        self._db.all(f"DELETE FROM episodes WHERE stop NOT NULL AND NOT EXISTS (SELECT 1 {cases})")

    def rename(self, old: str, new: str) -> None:
        self._db.all("UPDATE episodes SET fault = ? WHERE fault = ?", new, old)
