"""The SQLite file: its format, a connection per thread, and errors that name the cause."""

import sqlite3
import threading
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

FORMAT = 1
APPLICATION_ID = 0x626E6368  # "bnch"
BUSY_SECONDS = 20.0

_SCHEMA = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE timelines (id INTEGER PRIMARY KEY AUTOINCREMENT, era INTEGER NOT NULL, log TEXT);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, sensors TEXT NOT NULL UNIQUE);
CREATE TABLE cases (
    timeline INTEGER, time REAL, starts INTEGER NOT NULL, layout INTEGER NOT NULL,
    readings BLOB NOT NULL, PRIMARY KEY (timeline, time)) WITHOUT ROWID;
CREATE TABLE labels (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, timeline INTEGER NOT NULL,
    retracted INTEGER NOT NULL, body BLOB NOT NULL);
CREATE TABLE versions (number INTEGER PRIMARY KEY AUTOINCREMENT, body BLOB NOT NULL);
CREATE TABLE parts (version INTEGER, name TEXT, data BLOB NOT NULL, UNIQUE (version, name));
CREATE TABLE edits (number INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE learner (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE alarms (id TEXT PRIMARY KEY, body BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE replies (id TEXT PRIMARY KEY, time REAL NOT NULL, body BLOB NOT NULL);
CREATE INDEX replies_by_time ON replies (time);
CREATE TABLE journal (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, sent INTEGER NOT NULL, payload BLOB NOT NULL);
CREATE INDEX outbox ON journal (number) WHERE NOT sent;
CREATE TABLE inbox (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT, verb TEXT NOT NULL, payload BLOB NOT NULL,
    reply BLOB);
INSERT INTO timelines (era) VALUES (0)
"""

_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_BUSY: "another process keeps it locked",
    sqlite3.SQLITE_READONLY: "this user may not write to it",
    sqlite3.SQLITE_CANTOPEN: "this user may not open it",
}
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

Row = Sequence[Any]
Record = TypeVar("Record")


class StoreError(OSError):
    """The store cannot be opened, read or written."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        self._check_format()

    def all(self, statement: str, *values: object) -> list[Any]:
        with self._explaining():
            return self._connection.execute(statement, values).fetchall()

    def one(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.all(statement, *values)
        return rows[0][0] if rows else None

    def records(self, kind: type[Record], statement: str, *values: object) -> list[Record]:
        """The first column of each row, decoded from JSON."""
        rows = self.all(statement, *values)
        with self.decoding():
            return [msgspec.json.decode(row[0], type=kind) for row in rows]

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """SQLite does not notice damage inside a value; decoding it does."""
        try:
            yield
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile, msgspec.DecodeError) as error:
            raise self._damaged(error) from error

    def each(self, statement: str, rows: Iterable[Row]) -> None:
        with self.transaction():
            self._connection.executemany(statement, rows)

    def setting(self, key: str) -> Any:
        return self.one("SELECT value FROM settings WHERE key = ?", key)

    def set(self, key: str, value: object) -> None:
        self.all("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, value)

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """All or nothing. One inside another is part of the outer one."""
        with self._explaining():
            connection = self._connection
            if connection.in_transaction:
                yield
                return
            connection.execute(f"BEGIN {mode}")
            with connection:
                yield

    def used_bytes(self) -> int:
        pages = self.one("PRAGMA page_count") - self.one("PRAGMA freelist_count")
        return int(pages * self.one("PRAGMA page_size"))

    def _damaged(self, detail: object) -> StoreError:
        return StoreError(
            f"the store {self.path} is damaged ({detail}). It is left as it is: "
            "restore a backup, or move its folder away to start afresh"
        )

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(
                self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connections.append(connection)
            connection.execute("PRAGMA synchronous = FULL")  # an answered command outlives power
            # The write-ahead log counts against the store's limit, and would grow to 16 MB.
            connection.execute("PRAGMA wal_autocheckpoint = 32")
            connection.execute(f"PRAGMA journal_size_limit = {1 << 19}")
            self._local.connection = connection
        return self._local.connection  # type: ignore[no-any-return]

    def _check_format(self) -> None:
        if self._is_blank():
            # A case of a few hundred sensors then fits in its page.
            self.all("PRAGMA page_size = 16384")
            self.all("PRAGMA journal_mode = WAL")
            with self.transaction():
                for statement in _SCHEMA.split(";") if self._is_blank() else ():
                    self.all(statement)
                self.all(f"PRAGMA application_id = {APPLICATION_ID}")
                self.all(f"PRAGMA user_version = {FORMAT}")
        if self.one("PRAGMA application_id") != APPLICATION_ID:
            raise self._damaged("it is another program's database")
        if (found := self.one("PRAGMA user_version")) != FORMAT:
            raise StoreError(
                f"the store {self.path} has format {found}, and this benchwatch reads format "
                f"{FORMAT}; upgrade benchwatch"
            )

    def _is_blank(self) -> bool:
        return not self.one("SELECT count(*) FROM sqlite_master")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE:
                raise self._damaged(error) from None
            if code in _CAUSES:
                raise StoreError(f"cannot use the store {self.path}: {_CAUSES[code]}") from None
            raise
