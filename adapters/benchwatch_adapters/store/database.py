"""The SQLite file: its format, a connection per thread, and errors that name the cause."""

import sqlite3
import threading
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from benchwatch_adapters.store.reserve import Reserve
from benchwatch_adapters.store.schema import APPLICATION_ID, FORMAT, MIGRATIONS

BUSY_SECONDS = 20.0
HEADER_BYTES = 100  # SQLite takes a shorter file for a new one, and deletes its write-ahead log

_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_BUSY: "another process keeps it locked",
    sqlite3.SQLITE_READONLY: "this user may not write to it",
    sqlite3.SQLITE_CANTOPEN: "this user may not open it",
}
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

Row = Sequence[Any]
Record = TypeVar("Record")
Result = TypeVar("Result")


class StoreError(OSError):
    """The store cannot be opened, read or written."""


class NoRoomError(StoreError):
    pass


class Database:
    def __init__(self, path: Path, reserve: Reserve) -> None:
        self.path, self.reserve = path, reserve
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        if (size := path.stat().st_size) < HEADER_BYTES:
            raise self._damaged(f"it has {size} bytes")
        self._check_format()

    def with_reserve(self, write: Callable[..., Result], *arguments: Any) -> Result:
        """Make a small write that must not be lost, drawing on the reserve if the disk is full."""
        while True:
            try:
                return write(*arguments)
            except NoRoomError:
                if not self.reserve.spend():
                    raise

    def need_room(self) -> None:
        """Comes before a bulky write, which must not take what the reserve gave up."""
        if not self.reserve.refill():
            raise NoRoomError(f"cannot use the store {self.path}: the disk is full")

    def all(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._explaining():
                return self._connection.execute(statement, values).fetchall()
        except NoRoomError:
            if hasattr(self._local, "connection"):
                raise
            return self._read_unconnected(statement, values)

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
    def transaction(self) -> Iterator[None]:
        """All or nothing. One inside another is part of the outer one."""
        with self._explaining():
            connection = self._connection
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads that agree with each other, whoever writes meanwhile."""
        self.all("SELECT 1")
        connection = getattr(self._local, "connection", None)
        if connection is None or connection.in_transaction:
            yield
            return
        with self._explaining(), connection:
            connection.execute("BEGIN DEFERRED")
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
            self._local.connection = self.with_reserve(self._connect)
            self._connections.append(self._local.connection)
        return self._local.connection  # type: ignore[no-any-return]

    def _connect(self) -> sqlite3.Connection:
        """Even to read, SQLite needs room for the index of its write-ahead log."""
        with self._explaining():
            connection = sqlite3.connect(
                self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                connection.execute("PRAGMA synchronous = FULL")  # an answer outlives the power
                # The write-ahead log counts against the store's limit, and would grow to 16 MB.
                connection.execute("PRAGMA wal_autocheckpoint = 32")
                connection.execute(f"PRAGMA journal_size_limit = {1 << 19}")
                connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
            except sqlite3.Error:
                connection.close()
                raise
        return connection

    def _read_unconnected(self, statement: str, values: Row) -> list[Any]:
        """With no room at all the file alone can be read, unless its log holds newer pages."""
        log = self.path.with_name(f"{self.path.name}-wal")
        if not statement.startswith(("SELECT", "PRAGMA")) or (log.exists() and log.stat().st_size):
            raise NoRoomError(f"cannot use the store {self.path}: the disk is full")
        address = f"{self.path.absolute().as_uri()}?immutable=1"
        with self._explaining(), closing(sqlite3.connect(address, uri=True)) as connection:
            return connection.execute(statement, values).fetchall()

    def _check_format(self) -> None:
        if self.one("PRAGMA application_id") != APPLICATION_ID:
            raise self._damaged("it is empty, or another program's database")
        if (found := self.one("PRAGMA user_version")) > FORMAT:
            raise StoreError(
                f"the store {self.path} has format {found}, and this benchwatch reads formats "
                f"up to {FORMAT}; upgrade benchwatch"
            )
        if found < FORMAT:
            self.with_reserve(self._migrate)

    def _migrate(self) -> None:
        with self.transaction():
            for script in MIGRATIONS[self.one("PRAGMA user_version") :]:
                for statement in script.split(";"):
                    self.all(statement)
            self.all(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE:
                raise self._damaged(error) from None
            if code in _CAUSES:
                kind = NoRoomError if code in _NO_ROOM else StoreError
                raise kind(f"cannot use the store {self.path}: {_CAUSES[code]}") from None
            raise


def write_blank(path: Path) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        # A case of a few hundred sensors then fits in its page.
        connection.execute("PRAGMA page_size = 16384")
        connection.executescript(
            f"BEGIN; {';'.join(MIGRATIONS)}; PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {FORMAT}; COMMIT; PRAGMA journal_mode = WAL"
        )
