"""The objects in a JSON document's lists, at any depth, and what says which is which."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from benchwatch_adapters.payloads.documents import ABSENT, find, leaves

# From the best name for a record to the worst.
NAME_WORDS = (
    *("name", "tagname", "tag", "alias", "topic", "signal", "sensor", "variable", "symbol", "key"),
    *("label", "path", "id", "tagid", "nodeid", "device", "channel", "address", "addr", "register"),
)


class JsonRecord(NamedTuple):
    """A path may be written from the document's top, through its lists, or from the record."""

    node: Any
    prefix: str = ""  # the path of its list, and a dot
    parent: "JsonRecord | None" = None

    def own(self, path: str) -> Any:
        return find(self.node, path.removeprefix(self.prefix))

    def get(self, path: str) -> Any:
        """From this record, or else from the nearest one round it."""
        found = self.own(path)
        return self.parent.get(path) if found is ABSENT and self.parent else found

    def inner(self) -> Iterator["JsonRecord"]:
        """Every record within this one, each before its own."""
        lists = leaves(self.node) if type(self.node) is dict else [("", self.node)]
        for path, items in lists:
            if type(items) is list:
                prefix = f"{self.prefix}{path}." if path else self.prefix
                for item in _objects(items):
                    yield (record := JsonRecord(item, prefix, self))
                    yield from record.inner()


@lru_cache(4096)
def key_words(key: str) -> tuple[str, ...]:
    """`DataSetWriterId` and `data_set_writer_id` alike."""
    return tuple(w.lower() for w in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", key[-200:]))


def is_name_key(key: str) -> bool:
    words = key_words(key)
    return bool(words) and words[-1] in NAME_WORDS and not {"message", "msg"}.intersection(words)


def _objects(items: list[Any]) -> Iterator[dict[str, Any]]:
    for item in items if items and type(items[0]) in (dict, list) else ():
        if type(item) is dict:
            yield item
        elif type(item) is list:
            yield from _objects(item)
