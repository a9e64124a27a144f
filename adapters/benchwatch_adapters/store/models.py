"""Model versions, the record of edits, and the learner's own state."""

from collections.abc import Mapping

import msgspec

from benchwatch_adapters.store.database import Database
from benchwatch_adapters.store.records import EdgeEdit, Version
from benchwatch_bn.errors import InputError

KEPT_VERSIONS = 200
KEPT_EDITS = 20_000


class Models:
    def __init__(self, database: Database) -> None:
        self._db = database

    def latest(self) -> int | None:
        return self._db.one("SELECT max(number) FROM versions")  # type: ignore[no-any-return]

    def held(self) -> int | None:
        return self._db.setting("held")  # type: ignore[no-any-return]

    def active(self) -> int | None:
        return self.held() or self.latest()

    def hold(self, number: int | None) -> None:
        self._db.set("held", number)

    def version(self, number: int) -> Version:
        query = "SELECT body FROM versions WHERE number = ?"
        if not (found := self._db.records(Version, query, min(number, 2**62))):
            raise InputError(f"there is no model version {number}; `model history` lists them")
        return found[0]

    def versions(self) -> list[Version]:
        return self._db.records(Version, "SELECT body FROM versions ORDER BY number")

    def edits(self, limit: int) -> list[EdgeEdit]:
        query = "SELECT body FROM edits ORDER BY number DESC LIMIT ?"
        return self._db.records(EdgeEdit, query, limit)[::-1]

    def parts(self, number: int) -> dict[str, bytes]:
        return dict(self._db.all("SELECT name, data FROM parts WHERE version = ?", number))

    def part(self, number: int, name: str) -> bytes | None:
        query = "SELECT data FROM parts WHERE version = ? AND name = ?"
        return self._db.one(query, number, name)  # type: ignore[no-any-return]

    def add(self, version: Version, parts: Mapping[str, bytes]) -> None:
        db, number = self._db, version.number
        db.need_room()
        with db.transaction():
            db.all("INSERT INTO versions VALUES (?, ?)", number, msgspec.json.encode(version))
            db.each("INSERT INTO parts VALUES (?, ?, ?)", [(number, *p) for p in parts.items()])
            edits = [(msgspec.json.encode(edit),) for edit in version.edits]
            db.each("INSERT INTO edits (body) VALUES (?)", edits)
            db.all(
                "DELETE FROM edits WHERE number <= (SELECT max(number) FROM edits) - ?", KEPT_EDITS
            )
            if db.one("SELECT count(*) FROM versions") > KEPT_VERSIONS:
                self.thin()

    def replace_parts(self, number: int, parts: Mapping[str, bytes]) -> None:
        self._db.need_room()
        rows = [(data, number, name) for name, data in parts.items()]
        self._db.each("UPDATE parts SET data = ? WHERE version = ? AND name = ?", rows)

    def thin(self) -> bool:
        """Drop the version whose loss leaves the smallest hole for its age, if one can be spared.

        Recent versions stay dense and old ones sparse, so last week's is there to roll back to.
        """
        numbers = [number for (number,) in self._db.all("SELECT number FROM versions ORDER BY 1")]
        held = self.held()
        holes = [
            ((after - before) / (numbers[-1] - number), number)
            for before, number, after in zip(numbers, numbers[1:], numbers[2:-1], strict=False)
            if number != held
        ]
        if holes:
            with self._db.transaction():
                self._db.all("DELETE FROM versions WHERE number = ?", min(holes)[1])
                self._db.all("DELETE FROM parts WHERE version = ?", min(holes)[1])
        return bool(holes)

    def size(self) -> int:
        return int(self._db.one("SELECT total(length(data)) FROM parts"))

    def learner(self, name: str) -> bytes | None:
        return self._db.one("SELECT data FROM learner WHERE name = ?", name)  # type: ignore[no-any-return]

    def set_learner(self, **parts: bytes) -> None:
        self._db.each("INSERT OR REPLACE INTO learner VALUES (?, ?)", parts.items())
