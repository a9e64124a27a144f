"""Column headings: their units, and matching them however they are spelt."""

import re
import unicodedata
from collections.abc import Callable, Iterable

TIME_NAMES = re.compile(
    r"(?:(?:abs|absolute|rel|relative|elapsed|local|utc|gmt|unix|epoch|sample|test|log|system|device"
    r"|source|date|date_and)_?)?(?:time|time_?stamp|date|datum|zeit|zeitstempel|uhrzeit|temps|heure"
    r"|fecha|hora|tiempo|时间|時間|время|elapsed|epoch|utc|seconds?|millis|milliseconds|x_value"
    r"|last_changed|datum_uhrzeit|datum_zeit|t|ts)"
    r"(?:_(?:s|secs?|seconds|ms|us|ns|min|h|utc|local|elapsed|unix|iso))?"
)

# Spellings of one unit share an entry. Only these are compared between a log and its config.
_UNITS = (
    "s sec secs second seconds|ms msec millis milliseconds|us μs|ns|min minutes|h hr hours"
    "|°c degc c celsius|°f degf f fahrenheit|k kelvin|pa|hpa mbar|kpa|mpa|bar barg bara"
    "|psi psig psia|rpm 1/min min-1 u/min r/min|rad/s|hz|khz|nm n·m n.m|lbft lb-ft ft-lb|n|kn|w|kw"
    "|hp|v volts|mv|a|ma|%|ppm|l/min lpm|l/h|l/s|m3/h|gpm|kg/h|kg/s|g/s|kg|g|mg|mm|cm|m|l|mm/s|m/s"
    "|m/s2|km/h|mph|deg °"
)
_UNIT_OF = {name: same.split()[0] for same in _UNITS.split("|") for name in same.split()}
_WITH_UNIT = re.compile(r"(.*\S)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\])")
_SIGNS = str.maketrans({"+": " plus ", "<": " lt ", ">": " gt "})


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def fold(text: str) -> str:
    """Lower-case words joined by `_`: what is left of a name whoever types it."""
    return "_".join(re.findall(r"[^\W_]+", plain(text).translate(_SIGNS)))


def known_unit(text: str) -> str | None:
    return _UNIT_OF.get(plain(text).replace(" ", ""))


def split_unit(heading: str) -> tuple[str, str]:
    """`Oil (kPa)` as name and unit. Other words in round brackets belong to the name."""
    if parts := _WITH_UNIT.fullmatch(heading):
        name, rounded, square = parts.groups()
        if square is not None and not square.isdigit():
            return name, square.strip()
        if rounded is not None and (known_unit(rounded) or re.search("^$|[/°\ufffd]", rounded)):
            return name, rounded.strip()
    return heading, ""


def without_guard(text: str) -> str:
    """Drop the apostrophe that keeps a spreadsheet from running the text as a formula."""
    return re.sub(r"^'(?=[-=+@])", "", text)


def bare(heading: str) -> str:
    return fold(split_unit(heading)[0])


def is_time_name(heading: str) -> bool:
    return heading != "T" and bool(TIME_NAMES.fullmatch(fold(re.split(r"[(\[]", heading)[0])))


def is_time_letter(heading: str) -> bool:
    """`t` names a temperature as often as a time."""
    return fold(heading).split("_")[0] in ("t", "ts")


_SPELLINGS: list[Callable[[str], str]] = [str, fold, lambda text: bare(text).replace("_", "")]


class Headings:
    """Finds headings by name: as written, else without case and punctuation, else without unit."""

    def __init__(self, headings: Iterable[str]) -> None:
        self._indexes: list[dict[str, list[str]]] = [{} for _ in _SPELLINGS]
        for heading in headings:
            for spell, index in zip(_SPELLINGS, self._indexes, strict=True):
                index.setdefault(spell(heading), []).append(heading)

    def matching(self, *names: str) -> list[str]:
        """The headings that the best of `names` could mean."""
        for spell, index in zip(_SPELLINGS, self._indexes, strict=True):
            for name in names:
                if spell(name) and (found := index.get(spell(name))):
                    return found
        return []
