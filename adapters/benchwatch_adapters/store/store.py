"""One bench's store: a folder with the SQLite file and two locks."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self

from benchwatch_adapters.store.database import Database, StoreError
from benchwatch_adapters.store.history import History
from benchwatch_adapters.store.labels import Labels
from benchwatch_adapters.store.messages import Inbox, Journal, Operations
from benchwatch_adapters.store.models import Models
from benchwatch_bn.errors import InputError

FILE_NAME = "benchwatch.db"
_LOCKS = "daemon.lock", "learning.lock"
_CLI_HOLDS_SECONDS = 2.0  # how long a command may stand in for an absent daemon


class LockedError(StoreError):
    pass


class Store:
    def __init__(self, folder: Path, create: bool = True) -> None:
        self.path = folder / FILE_NAME
        if not self.path.exists():
            if not create:
                raise InputError(f"there is no store at {self.path}; `train` or `run` makes it")
            _create(folder)
        self.database = Database(self.path)
        self.history = History(self.database)
        self.labels = Labels(self.database, self.history)
        self.models = Models(self.database)
        self.journal = Journal(self.database)
        self.inbox = Inbox(self.database)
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


def _create(folder: Path) -> None:
    """The files take the folder's owner and access, so the service and the CLI can share them."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        owner = folder.stat()
        for name in (*_LOCKS, FILE_NAME):
            (folder / name).touch()
            with suppress(PermissionError):
                (folder / name).chmod(owner.st_mode & 0o666)
                os.chown(folder / name, owner.st_uid if os.geteuid() == 0 else -1, owner.st_gid)
    except OSError as error:
        raise StoreError(f"cannot make a store in {folder}: {error.strerror}") from None
