"""One bench's store: a folder with the SQLite file, two locks and a reserve of space."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self

from benchwatch_adapters.files import replacing
from benchwatch_adapters.store.database import Database, StoreError, write_blank
from benchwatch_adapters.store.episodes import AlarmPeriods
from benchwatch_adapters.store.history import History
from benchwatch_adapters.store.labels import Labels
from benchwatch_adapters.store.layouts import Layouts
from benchwatch_adapters.store.messages import CommandInbox, Journal, Operations
from benchwatch_adapters.store.models import Models
from benchwatch_adapters.store.reserve import Reserve
from benchwatch_bn.errors import InputError

FILE_NAME = "benchwatch.db"
_LOCKS = "daemon.lock", "learning.lock"
_RESERVE = "reserve"
_CREATION_SECONDS = 20.0
_CLI_HOLDS_SECONDS = 2.0  # how long a command may stand in for an absent daemon


class LockedError(StoreError):
    pass


class Store:
    def __init__(self, folder: Path, create: bool = True) -> None:
        self.path = folder / FILE_NAME
        if not self.path.exists():
            if not create:
                raise InputError(f"there is no store at {self.path}; `train` or `run` makes it")
            self._create()
        reserve = Reserve(folder / _RESERVE)
        self.database = Database(self.path, reserve)
        with suppress(OSError):
            if not reserve.path.exists():
                _make_shared(reserve.path)
        reserve.refill()
        self.layouts = Layouts(self.database)
        self.history = History(self.database, self.layouts)
        self.episodes = AlarmPeriods(self.database)
        self.labels = Labels(self.database, self.history)
        self.models = Models(self.database)
        self.journal = Journal(self.database)
        self.inbox = CommandInbox(self.database)
        self.operations = Operations(self.database)

    def size(self) -> int:
        """Bytes on disk."""
        total = 0
        for path in self.path.parent.glob(f"{FILE_NAME}*"):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def daemon_lock(
        self, bench: str, wait: float = _CLI_HOLDS_SECONDS
    ) -> AbstractContextManager[None]:
        return self._locked(_LOCKS[0], f"the daemon of bench {bench}", wait)

    def learning_lock(self, wait: float) -> AbstractContextManager[None]:
        return self._locked(_LOCKS[1], "a learner", wait)

    @contextmanager
    def _locked(self, name: str, holder: str, wait: float) -> Iterator[None]:
        """The kernel frees the lock when its process dies, however it dies."""
        with self.path.with_name(name).open("a+b", buffering=0) as lock:
            deadline = time.monotonic() + wait
            while not _take(lock.fileno()):
                if time.monotonic() >= deadline:
                    other = os.pread(lock.fileno(), 200, 0).decode() or "another process"
                    raise LockedError(f"the store {self.path} is in use by {other}")
                time.sleep(0.05)
            with suppress(OSError):  # on a full disk the lock still holds
                lock.truncate(0)
                lock.write(f"{holder} (process {os.getpid()})".encode())
            yield

    def _create(self) -> None:
        """The file takes its name only once it is whole, so an empty one is always damage."""
        folder = self.path.parent
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name in _LOCKS:
                _make_shared(folder / name)
            with self.learning_lock(_CREATION_SECONDS):
                if not self.path.exists():
                    # The log of a file that was deleted would be played into the new one.
                    (folder / f"{FILE_NAME}-wal").unlink(missing_ok=True)
                    with replacing(self.path) as aside:
                        _make_shared(aside)
                        write_blank(aside)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(f"cannot make a store in {folder}: {cause}") from None

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _make_shared(path: Path) -> None:
    """A file takes the folder's owner and access, so the service and the CLI can share it."""
    owner = path.parent.stat()
    path.touch()
    with suppress(PermissionError):
        path.chmod(owner.st_mode & 0o666)
        os.chown(path, owner.st_uid if os.geteuid() == 0 else -1, owner.st_gid)
