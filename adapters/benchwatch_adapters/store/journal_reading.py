"""The whole journal, in order, without holding it in memory."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from benchwatch_adapters.store.database import Database

_CHUNK = 2000


class Entry(NamedTuple):
    number: int
    payload: bytes  # JSON, as published
    facts: dict[str, Any]


def read_journal(database: Database, after: int = 0) -> Iterator[Entry]:
    query = f"SELECT number, payload FROM journal WHERE number > ? ORDER BY number LIMIT {_CHUNK}"
    while rows := database.all(query, after):
        with database.decoding():
            entries = [Entry(n, body, msgspec.json.decode(body, type=dict)) for n, body in rows]
        yield from entries
        after = entries[-1].number
