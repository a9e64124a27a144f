"""One SQLite store per bench: history, labels, model versions, alarm states and the journal."""

from benchwatch_adapters.store.database import StoreError
from benchwatch_adapters.store.store import LockedError, Store

__all__ = ["LockedError", "Store", "StoreError"]
