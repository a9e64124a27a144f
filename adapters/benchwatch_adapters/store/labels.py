"""Stored labels, in the order that they were given."""

import msgspec

from benchwatch_adapters.store.database import Database
from benchwatch_adapters.store.history import History
from benchwatch_adapters.store.records import Label


class Labels:
    def __init__(self, database: Database, history: History) -> None:
        self._db, self._history = database, history

    @property
    def revision(self) -> int:
        """Rises with every change, so that a reader can tell cheaply that there is none."""
        return int(self._db.setting("label_revision") or 0)

    def all(self, retracted_too: bool = False) -> list[Label]:
        query = "SELECT body FROM labels WHERE ? OR NOT retracted ORDER BY number"
        return self._db.records(Label, query, retracted_too)

    def timelines(self) -> set[int]:
        """Those that ever had a label."""
        return {timeline for (timeline,) in self._db.all("SELECT DISTINCT timeline FROM labels")}

    def save(self, label: Label) -> Label:
        """Add or update a label. It stays on the timeline that it was first put on."""
        with self._db.transaction():
            known = self._db.one("SELECT timeline FROM labels WHERE id = ?", label.id)
            timeline = known or label.timeline or self._history.live
            label = msgspec.structs.replace(label, timeline=timeline)
            self._db.all(
                "INSERT INTO labels (id, timeline, retracted, body) VALUES (?1, ?2, ?3, ?4) "
                "ON CONFLICT (id) DO UPDATE SET retracted = ?3, body = ?4",
                *(label.id, timeline, label.retracted, msgspec.json.encode(label)),
            )
            self._db.set("label_revision", self.revision + 1)
        return label

    def delete(self, name: str) -> None:
        self._db.all("DELETE FROM labels WHERE id = ?", name)

    def timeline_of(self, label: Label) -> int:
        """The live one, unless the range is over and only another timeline has cases in it."""
        live = self._history.live
        if label.end is not None:
            timelines, labelled = self._history.timelines().values(), self.timelines()
            # A log without a label is still being read in.
            others = [t.id for t in timelines if t.log is None or t.id in labelled]
            for timeline in [live, *reversed(others)]:
                if self._history.has_cases(timeline, label.start, label.stop):
                    return timeline
        return live
