"""Writing a config with comments, for a person to read and edit. Any text in it stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from benchwatch.config import Config, duration_text
from benchwatch_adapters.logs.headings import bare

_WIDTH = 96


@dataclass(frozen=True)
class TomlTable:
    path: tuple[str, ...]  # empty for the keys at the top of the file
    keys: Mapping[str, object]  # None is left out
    comment: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)  # beside a key
    disabled: bool = False  # written as a comment


class Names:
    """Derives valid names, each different from those before."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def derive(self, text: str, fallback: str = "signal") -> str:
        letters = unicodedata.normalize("NFKD", bare(text))
        stem = re.sub(r"_+", "_", letters.encode("ascii", "ignore").decode())[:56].strip("_")
        name = stem = stem or fallback
        copies = 1
        while name in self._taken:
            copies += 1
            name = f"{stem}_{copies}"
        self._taken.add(name)
        return name


def render_config(tables: Iterable[TomlTable]) -> str:
    return "\n".join("".join(f"{line}\n" for line in _lines(table)) for table in tables)


def config_summary(config: Config) -> str:
    counts = f"sensors: {len(config.sensors)}, faults: {len(config.faults)}"
    return f"{counts}, step: {duration_text(config.step)}"


def _lines(table: TomlTable) -> list[str]:
    lines = [f"[{'.'.join(map(_key, table.path))}]"] if table.path else []
    for key, value in table.keys.items():
        if value is not None:
            note = f"  # {_printable(table.notes[key])}" if key in table.notes else ""
            lines.append(f"{_key(key)} = {_value(value)}{note}")
    comment = [
        f"# {line}"
        for paragraph in table.comment.split("\n")
        for line in textwrap.wrap(_printable(paragraph), _WIDTH)
    ]
    return comment + [f"# {line}" if table.disabled else line for line in lines]


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: object) -> str:
    if isinstance(value, str):
        return '"' + "".join(map(_escaped, value)) + '"'
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items())
        return f"{{ {pairs} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return str(value).lower()


def _escaped(letter: str) -> str:
    if letter in '"\\':
        return "\\" + letter
    if letter.isprintable():
        return letter
    return "\ufffd" if unicodedata.category(letter) == "Cs" else f"\\U{ord(letter):08X}"
