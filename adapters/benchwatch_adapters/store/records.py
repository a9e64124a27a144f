"""What the store holds, as plain values."""

import math

import msgspec


def just_before(time: float) -> float:
    return math.nextafter(time, -math.inf)


def just_after(time: float) -> float:
    return math.nextafter(time, math.inf)


class Taught(msgspec.Struct, frozen=True, array_like=True):
    """A time range, both ends included, in which a label teaches one sensor."""

    start: float
    end: float
    departure: float = 0.0  # that the sensor brought along, which is no part of health


class Label(msgspec.Struct, frozen=True, kw_only=True):
    """The truth about a time range, both ends included. With no `faults` it says "healthy"."""

    id: str
    start: float
    end: float | None  # None while it is open
    faults: dict[str, str] = {}
    by: str = ""
    note: str = ""
    time: float = 0.0  # when it was given
    commissioning: bool = False
    assumed: bool = False  # by benchwatch, and not yet confirmed by a person
    replaces: bool = False  # earlier labels say nothing where this one does
    retracted: bool = False
    timeline: int = 0  # the store fills this in
    # A label with either of these teaches only those sensors, named by their lasting keys.
    teaches: dict[str, list[Taught]] = {}
    rezeroes: tuple[str, ...] = ()  # they take a new level from its start
    unscreened: bool = False  # commissioning that is still to be searched for odd stretches
    left_out: tuple[tuple[float, float], ...] = ()  # those stretches, both ends included

    @property
    def is_partial(self) -> bool:
        return bool(self.teaches or self.rezeroes)

    @property
    def is_withdrawn_assumption(self) -> bool:
        return self.retracted and bool(self.teaches)

    @property
    def stop(self) -> float:
        """The first time that it does not cover."""
        return math.inf if self.end is None else just_after(self.end)


class EdgeEdit(msgspec.Struct, frozen=True, kw_only=True):
    rule: str
    parent: str
    child: str
    gain: float
    distance: float
    beta: float
    reason: str
    time: float
    version: int

    @property
    def summary(self) -> str:
        """Such as "added speed → fuel_pressure"."""
        return f"{self.rule.removesuffix('e')}ed {self.parent} → {self.child}"


class Version(msgspec.Struct, frozen=True, kw_only=True):
    """One model version, in brief."""

    number: int
    time: float
    cause: str
    beta: float
    cases: int
    faults: list[str]
    nodes: list[str]  # empty when nothing is known of health yet
    edges: list[tuple[str, str]]
    expert_edges: list[tuple[str, str]]
    edits: list[EdgeEdit]  # those that made this version


class JournalEntry(msgspec.Struct, frozen=True):
    id: str
    payload: bytes  # JSON, as published on the `events` topic
