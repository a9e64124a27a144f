"""The records heard on a JSON topic, and the keys that tell one from another."""

import re
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from benchwatch.broker.bookkeeping import bookkeeping
from benchwatch_adapters.payloads.documents import leaves
from benchwatch_adapters.payloads.quality import VALUE_WORDS
from benchwatch_adapters.payloads.records import NAME_WORDS, JsonRecord, is_name_key, key_words

UNITS = ("unit", "units", "u", "uom", "engunit", "engineeringunits")
VALUES = (*VALUE_WORDS, "data", "values", "reading")
# The values that mean good, by the key beside the reading. A quality of 0 may mean either.
GOOD: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("quality", "q", "qual"), (True, 192, "good", "ok")),
    "qc": (3, 192, "good"),
    **dict.fromkeys(("success", "valid", "isvalid", "good", "ok"), (True,)),
    **dict.fromkeys(("error", "err", "errorcode", "errcode", "errno"), (0,)),
    **dict.fromkeys(("status", "code"), (200, "good", "ok")),
}
_TIMES = re.compile(
    r"(.* )?(time ?stamp|time|date ?time|epoch)( (ms|us|ns|s|utc|in seconds))?|t|t 0|ts|tm|date"
)


class Fields(dict[str, Any]):
    """Values by their paths from the document's top. Fill it before asking `beside`."""

    @cached_property
    def _by_word(self) -> dict[tuple[str, str], str]:
        return {(path.rpartition(".")[0], last_word(path)): path for path in self}

    def beside(self, path: str, words: tuple[str, ...]) -> str | None:
        """The path of a sibling that has one of these names."""
        found = (self._by_word.get((path.rpartition(".")[0], word)) for word in words)
        return next((other for other in found if other not in (None, path)), None)


class SeenRecord(NamedTuple):
    """One record of one message."""

    message: int
    fields: dict[str, Any]  # its own
    outer: "SeenRecord | None"
    prefix: str

    @property
    def all_fields(self) -> dict[str, Any]:
        return self.outer.all_fields | self.fields if self.outer else self.fields


def records_by_list(documents: list[Any]) -> dict[str, list[SeenRecord]]:
    lists = defaultdict[str, list[SeenRecord]](list)
    for number, document in enumerate(documents):
        top, known = JsonRecord(document), dict[int, SeenRecord]()
        for record in [top, *top.inner()]:
            if type(record.node) is dict:
                fields = {
                    path: value
                    for path, value in leaves(record.node, record.prefix)
                    if type(value) is not list or (value and type(value[0]) not in (dict, list))
                }
                outer = known.get(id(record.parent))
                known[id(record)] = seen = SeenRecord(number, fields, outer, record.prefix)
                lists[record.prefix].append(seen)
    return lists


def is_name(value: Any) -> bool:
    return type(value) in (str, int)


def last_key(path: str) -> str:
    return path.rpartition(".")[2]


def last_word(path: str) -> str:
    return "".join(key_words(last_key(path)))


def is_time_key(path: str) -> bool:
    return bool(_TIMES.fullmatch(" ".join(key_words(last_key(path)))))


def identifiers(records: list[SeenRecord]) -> list[str]:
    """The fewest keys that say which signal or device each record is about."""
    names = defaultdict[str, list[Any]](list)
    for seen in records:
        for path, value in seen.fields.items():
            if is_name(value):
                names[path].append(value)
    everything = Fields((path, None) for seen in records for path in seen.fields)
    is_listed = bool(records[0].prefix) or len({seen.message for seen in records}) < len(records)
    recurring, others = [], []
    for path, values in names.items():
        if not is_name_key(last_key(path)):
            continue
        earlier, later = set(values[: len(values) // 2]), set(values[len(values) // 2 :])
        recurs = 2 * len(earlier & later) > len(later)  # unlike a message's own id
        names_a_value = bool(everything.beside(path, VALUES))
        if recurs and (len(set(values)) > 1 or (names_a_value and (is_listed or _is_text(values)))):
            recurring.append(path)
        elif names_a_value and (is_listed or (_is_text(values) and _rank(path) < _rank("id"))):
            others.append(path)
    chosen: list[str] = []
    for path in sorted(recurring, key=_rank) + sorted(others, key=_rank):
        is_wanted = path in recurring or _rank(path) < _rank("id")
        if not chosen or (is_wanted and _kinds(records, [*chosen, path]) > _kinds(records, chosen)):
            chosen.append(path)
    return chosen or _unusual_identifier(records, names, everything) if is_listed else chosen


def _unusual_identifier(
    records: list[SeenRecord], names: dict[str, list[Any]], everything: Fields
) -> list[str]:
    """A key of any name whose few values differ within each list and come again in the next."""
    siblings = defaultdict[tuple[int, int], list[SeenRecord]](list)
    for seen in records:
        siblings[seen.message, id(seen.outer)].append(seen)
    longest = max(map(len, siblings.values()))
    for path, values in sorted(names.items(), key=lambda item: not _is_text(item[1])):
        is_other = last_word(path) in (*VALUES, *UNITS, *GOOD) or is_time_key(path)
        is_word = _is_text(values) and not _is_number(values[0])
        names_a_value = is_word and everything.beside(path, VALUES)
        is_small = _is_text(values) or set(values) <= set(range(longest + 1))
        is_few = longest > 1 and len(set(values)) <= min(2 * longest, len(records) / 2)
        if is_other or (
            bookkeeping(path)
            and last_word(path) not in ("index", "idx", "no", "nr", "code", "type")
        ):
            continue
        if (names_a_value or (is_few and is_small)) and all(
            _kinds(each, [path]) == len(each) for each in siblings.values()
        ):
            return [path]
    return []


def _rank(path: str) -> int:
    last = key_words(last_key(path))[-1]
    return NAME_WORDS.index(last)


def _kinds(records: list[SeenRecord], paths: list[str]) -> int:
    return len({repr([seen.fields.get(path) for path in paths]) for seen in records})


def _is_text(values: list[Any]) -> bool:
    return type(values[0]) is str


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", text, re.I))
