"""A fault for each column of labels, and which of its labels mean healthy."""

from collections import Counter
from collections.abc import Sequence

from benchwatch.config.checks import MAX_STATES
from benchwatch.config.drafts import Names, TomlTable
from benchwatch.logs.survey import Survey
from benchwatch.logs.words import (
    HEALTHY,
    HEALTHY_WORDS,
    NO_WORDS,
    PRESENT,
    YES_WORDS,
    resembles_health,
    state_name,
)
from benchwatch_adapters.logs.headings import fold
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_bn.errors import InputError, suggestion


class HealthUnclear(InputError):
    """The labels do not show which of them means healthy."""

    def __init__(self, column: str, labels: Sequence[str]) -> None:
        listed = ", ".join(labels[:MAX_STATES])
        self.question = f"which label in {column!r} means healthy? It holds {listed}"
        super().__init__(f"{self.question}. Say so with --healthy LABEL (`healthy` if none does)")


def fault_tables(names: Names, survey: Survey, options: LogOptions) -> list[TomlTable]:
    _check_healthy(options, survey)
    return [_fault(names, column, labels, options) for column, labels in survey.labels.items()]


def _check_healthy(options: LogOptions, survey: Survey) -> None:
    written = [label for labels in survey.labels.values() for label in labels]
    known = {HEALTHY, *map(state_name, written)}
    for word in options.healthy if written else ():
        if state_name(word) not in known:
            raise InputError(f"--healthy: no row is labelled {word!r}; {suggestion(word, written)}")


def _fault(names: Names, column: str, labels: Counter[str], options: LogOptions) -> TomlTable:
    rows: Counter[str] = Counter()
    for label, count in labels.items():
        try:
            if state := state_name(label, options.missing):
                rows[state] += count
        except InputError as error:
            raise InputError(f"the label {label!r} {error}") from None
    if not rows or len(rows) > MAX_STATES:
        problem = f"has {len(rows)} different labels, but a fault has 1 to {MAX_STATES} states"
        raise InputError(f"the column {column!r} {problem}")
    healthy = _healthy_states(column, list(rows), options)
    if not healthy:
        raise HealthUnclear(column, list(labels))
    faulty = sorted(rows.keys() - healthy)
    states = [PRESENT] if set(faulty) <= YES_WORDS else faulty
    name = names.derive(column, "fault")
    keys = {"states": [HEALTHY, *states], "label_column": column}
    tally = ", ".join(f"{state} {count}" for state, count in rows.items())
    meant = ", ".join(sorted(healthy & rows.keys())) or "none of them"
    return TomlTable(("faults", name), keys, f"Rows by label: {tally}. Healthy: {meant}.")


def _healthy_states(column: str, states: list[str], options: LogOptions) -> set[str]:
    """Empty when a person must say."""
    if options.healthy:
        return {HEALTHY, *(state_name(word) or word for word in options.healthy)}
    plain = {*HEALTHY_WORDS, f"no_{fold(column)}"}.intersection(states)
    denials = NO_WORDS.intersection(states)
    # In a column named `ok`, 0 is the fault. Beside `leak`, `off` may be the engine.
    inverted = any(word in {*HEALTHY_WORDS, "health", "valid"} for word in fold(column).split("_"))
    unpaired = "off" in denials and not set(states) <= NO_WORDS | YES_WORDS
    if (denials and (plain or inverted or unpaired)) or any(map(resembles_health, states)):
        return set()
    return plain | denials
