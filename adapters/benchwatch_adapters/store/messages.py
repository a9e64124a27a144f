"""The journal, which is also the outbox of events, and the CLI's way in to a running daemon."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from benchwatch_adapters.store.database import Database
from benchwatch_adapters.store.records import JournalEntry

_CHUNK = 2000


class DecodedEntry(NamedTuple):
    number: int
    payload: bytes  # JSON, as published
    facts: dict[str, Any]


class Journal:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, entry: JournalEntry) -> None:
        query = "INSERT INTO journal (id, sent, payload) VALUES (?, 0, ?)"
        self._db.all(query, entry.id, entry.payload)

    def unsent(self, limit: int) -> list[JournalEntry]:
        query = "SELECT id, payload FROM journal WHERE NOT sent ORDER BY number LIMIT ?"
        return [JournalEntry(*row) for row in self._db.all(query, limit)]

    def waiting(self) -> int:
        return int(self._db.one("SELECT count(*) FROM journal WHERE NOT sent"))

    def mark_sent(self, ids: Iterable[str]) -> None:
        oldest = "SELECT number FROM journal WHERE NOT sent AND id = ? ORDER BY number LIMIT 1"
        self._db.each(f"UPDATE journal SET sent = 1 WHERE number = ({oldest})", zip(ids))

    def latest(self, limit: int) -> list[JournalEntry]:
        query = "SELECT id, payload FROM journal ORDER BY number DESC LIMIT ?"
        return [JournalEntry(*row) for row in reversed(self._db.all(query, limit))]

    def read(self, after: int = 0) -> Iterator[DecodedEntry]:
        """In order, without holding all of it in memory."""
        query = "SELECT number, payload FROM journal WHERE number > ? ORDER BY number LIMIT ?"
        while rows := self._db.all(query, after, _CHUNK):
            with self._db.decoding():
                entries = [
                    DecodedEntry(n, body, msgspec.json.decode(body, type=dict)) for n, body in rows
                ]
            yield from entries
            after = entries[-1].number

    def prune(self, kept: int) -> None:
        """An unsent entry is never dropped."""
        old = "number <= (SELECT max(number) FROM journal) - ?"
        self._db.all(f"DELETE FROM journal WHERE sent AND {old}", kept)


class CommandInbox:
    def __init__(self, database: Database) -> None:
        self._db = database

    def submit(self, verb: str, payload: bytes) -> int:
        self._write("INSERT INTO inbox (verb, payload) VALUES (?, ?)", verb, payload)
        return int(self._db.one("SELECT last_insert_rowid()"))

    def take(self) -> list[tuple[int, str, bytes]]:
        return self._db.all(
            "SELECT ticket, verb, payload FROM inbox WHERE reply IS NULL ORDER BY 1"
        )

    def answer(self, ticket: int, reply: bytes) -> None:
        self._write("UPDATE inbox SET reply = ? WHERE ticket = ?", reply, ticket)

    def reply(self, ticket: int) -> bytes | None:
        return self._db.one("SELECT reply FROM inbox WHERE ticket = ?", ticket)  # type: ignore[no-any-return]

    def withdraw(self, ticket: int) -> None:
        self._write("DELETE FROM inbox WHERE ticket = ?", ticket)

    def _write(self, statement: str, *values: object) -> None:
        self._db.with_reserve(self._db.all, statement, *values)


class Operations:
    """Alarm states and the replies to recent commands, as JSON."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def alarms(self) -> list[bytes]:
        return [body for (body,) in self._db.all("SELECT body FROM alarms")]

    def save_alarm(self, name: str, body: bytes | None) -> None:
        if body is None:
            self._db.all("DELETE FROM alarms WHERE id = ?", name)
        else:
            self._db.all("INSERT OR REPLACE INTO alarms VALUES (?, ?)", name, body)

    def replies(self) -> list[bytes]:
        return [body for (body,) in self._db.all("SELECT body FROM replies ORDER BY time")]

    def save_reply(self, name: str, time: float, body: bytes, forget_before: float) -> None:
        self._db.all("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", name, time, body)
        self._db.all("DELETE FROM replies WHERE time < ?", forget_before)
