"""The commands that give, end, retract and confirm labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.checks import check_known, naming
from benchwatch.config.times import parse_moment
from benchwatch.config.values import HEALTH_WORDS
from benchwatch.pipeline import commands
from benchwatch.pipeline.events import LabelChanged, Offer
from benchwatch.pipeline.labels.book import (
    SIGNAL,
    LabelBook,
    fault_states,
    known_spelling,
    spelt_as_known,
)
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Label, just_after
from benchwatch_bn.errors import InputError

LEVEL_CASES = 300  # that give a rezeroed sensor its level


@dataclass(frozen=True)
class Review:
    """What the stored history says of a command, which the pipeline cannot look up itself."""

    labels: Sequence[Label] = ()  # all that are stored, under today's names
    refusal: str = ""
    offer: Offer | None = None
    remark: str = ""  # for the reply
    is_repeat: bool = False  # a label that stands says the same
    timeline: int = 0  # of a new label, unless that is the live one
    end: float | None = None  # of a rezero's level, if those cases have come already


def carry_out(
    config: Config,
    book: LabelBook,
    command: commands.Command,
    time: float,
    now: float,
    timeline: int,
) -> tuple[list[LabelChanged], str]:
    """The changes to the book, and the reply. `time` is the bench's."""
    match command:
        case commands.AddLabel():
            label = new_label(config, book.standing, command, time, now)
            news = "".join(_news(label, fault_states(config, book.standing)))
            events = book.add(replace(label, timeline=timeline), time)
            return events, f"label {label.id} is added{news}"
        case commands.CloseLabel():
            return _close(config, book, command, time), f"label {command.label} is closed"
        case commands.Retract():
            events = book.retract(command.label, command.by, command.reason)
            return events, f"label {command.label} is retracted"
    events = book.confirm(command.by, command.reason)
    return events, "the baseline is confirmed" if events else "no baseline awaits confirmation"


def new_label(
    config: Config, standing: Sequence[Label], command: commands.AddLabel, time: float, now: float
) -> Label:
    if command.by == SIGNAL:
        raise InputError(f"by: {SIGNAL!r} is kept for the bench's own signal")
    label = Label(
        id=command.id,
        start=_moment(config, "start", command.start, just_after(time)),
        end=None if command.end is None else _moment(config, "end", command.end, time),
        faults=command.faults,
        by=command.by,
        note=command.reason,
        time=now,
        replaces=command.replace,
    )
    return spelt_as_known(config, standing, label)


def rezero_label(
    config: Config, layout: SensorLayout, command: commands.Rezero, time: float, now: float
) -> Label:
    keys = {column.sensor.name: column.key for column in layout.columns}
    names = list(dict.fromkeys(known_spelling(name, keys) for name in command.sensors))
    for name in names:
        check_known(name, keys, "sensor")
        if config.sensors[name].role == "operating_point" or config.sensors[name].states:
            raise InputError(f"{name} is an operating point or has states, so it has no level")
    return Label(
        id=command.id,
        start=_moment(config, "at", command.at, just_after(time)),
        end=None,
        by=command.by,
        note="; ".join(filter(None, [f"a new level for {', '.join(names)}", command.reason])),
        time=now,
        rezeroes=tuple(keys[name] for name in names),
    )


def _close(
    config: Config, book: LabelBook, command: commands.CloseLabel, time: float
) -> list[LabelChanged]:
    label, end = book.find(command.label), _moment(config, "end", command.end, time)
    if command.end is not None and end < label.start:
        raise InputError("the label would end before it starts")
    if command.end is not None and label.end not in (None, end):
        raise InputError(f"label {label.id} has ended already; retract it and label again")
    return book.close(label.id, end, command.by, command.reason)


def _news(label: Label, known: dict[str, tuple[str, ...]]) -> Iterator[str]:
    for name, state in label.faults.items():
        if state in known.get(name, ()):
            continue
        for word in (state,) if name in known else (name, state):
            if word.casefold() in HEALTH_WORDS:
                raise InputError(f"{word!r} would be learned as a fault; for health, write healthy")
        news = f"{state!r} is a new state of {name}" if name in known else f"{name} is a new fault"
        yield f"; {news}"


def _moment(config: Config, key: str, written: commands.Moment | None, default: float) -> float:
    with naming(key):
        return default if written is None else parse_moment(written, config)
