"""What the columns of stored cases and models meant, and how one layout converts to another.

Cases are stored as they were read, with each sensor's definition at that time. A register ties
every definition to the sensor's lasting identity, so no config edit rewrites a case.
"""

from collections.abc import Iterable, Mapping

import msgspec
import numpy as np

from benchwatch_adapters.store.database import Database
from benchwatch_bn.arrays import Floats


class Definition(msgspec.Struct, frozen=True, omit_defaults=True):
    """A sensor as one config gave it."""

    name: str
    states: tuple[str, ...] = ()  # none for a continuous one
    source: str | None = None  # None in format 1, which kept only names and states
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""
    thresholds: tuple[float, ...] = ()


class Column(msgspec.Struct, frozen=True):
    """A definition and its identity: reading = gain · (reading as first defined) + shift."""

    sensor: Definition
    key: str
    state_keys: tuple[str, ...] = ()
    gain: float = 1.0
    shift: float = 0.0

    @classmethod
    def first(cls, sensor: Definition) -> "Column":
        return cls(sensor, sensor.name, sensor.states)


class SensorLayout(msgspec.Struct, frozen=True):
    step: float
    columns: tuple[Column, ...] = ()
    # For other steps whose cases cannot be averaged to this one: whether they count as they are.
    other_steps: dict[str, bool] = {}
    renamed: dict[str, str] = {}  # from names that are no longer in use

    @classmethod
    def by_name(cls, step: float, states: Mapping[str, tuple[str, ...]]) -> "SensorLayout":
        return cls(float(step), tuple(Column.first(Definition(*pair)) for pair in states.items()))

    @property
    def names(self) -> list[str]:
        return [column.sensor.name for column in self.columns]

    @property
    def definitions(self) -> bytes:
        return msgspec.json.encode([self.step, [column.sensor for column in self.columns]])

    def is_multiple_of(self, step: float) -> bool:
        return self.step >= step and abs(self.step / step - round(self.step / step)) < 1e-6

    def admits(self, step: float) -> bool:
        """Whether what was stored at that step holds as it is."""
        return step == self.step or self.other_steps.get(repr(step), False)

    def continues(self, earlier: "SensorLayout") -> bool:
        """Whether the step, and each name that both have, mean what they did."""
        meanings = {c.sensor.name: (c.key, c.gain, c.shift) for c in earlier.columns}
        return self.admits(earlier.step) and all(
            meanings.get(c.sensor.name) in (None, (c.key, c.gain, c.shift)) for c in self.columns
        )


class Register(msgspec.Struct):
    columns: list[Column] = []  # every definition so far, the latest last
    other_steps: dict[str, dict[str, bool]] = {}  # as in `SensorLayout`, by step
    first_step: float | None = None  # stands in for the step that format 1 did not keep


_Stored = tuple[float, list[Definition]] | dict[str, tuple[str, ...]]  # the latter in format 1


class Layouts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def register(self) -> Register:
        with self._db.decoding():
            return msgspec.json.decode(self._db.setting("sensors") or b"{}", type=Register)

    def save(self, layout: SensorLayout) -> None:
        """Make these the latest definitions."""
        with self._db.transaction():
            old, own = self.register(), {column.sensor for column in layout.columns}
            new = Register(
                [*(c for c in old.columns if c.sensor not in own), *layout.columns],
                old.other_steps | {repr(layout.step): layout.other_steps},
                old.first_step or layout.step,
            )
            if new != old:
                self._db.set("sensors", msgspec.json.encode(new))

    def number(self, layout: SensorLayout) -> int:
        """The layout's id among those of the stored cases."""
        text, query = layout.definitions.decode(), "SELECT id FROM layouts WHERE sensors = ?"
        if self._db.one(query, text) is None:
            self.save(layout)
            self._db.all("INSERT INTO layouts (sensors) VALUES (?)", text)
        return int(self._db.one(query, text))

    def stored(self, step: float, with_cases: bool = False) -> dict[int, SensorLayout]:
        """By id. `with_cases` reads through every case, so it is for rare questions."""
        query = "SELECT id, sensors FROM layouts"
        rows = self._db.all(query + " WHERE id IN (SELECT layout FROM cases)" * with_cases)
        layouts = self._resolved((text for _, text in rows), step)
        return dict(zip((number for number, _ in rows), layouts, strict=True))

    def resolve(self, definitions: bytes, step: float = 0.0) -> SensorLayout:
        return self._resolved([definitions], step)[0]

    def _resolved(self, texts: Iterable[str | bytes], step: float) -> list[SensorLayout]:
        """`step` is the config's, for a store of format 1 that has met no config yet."""
        register, layouts = self.register(), []
        known = {column.sensor: column for column in register.columns}
        for text in texts:
            with self._db.decoding():
                stored = msgspec.json.decode(text, type=_Stored)
            if isinstance(stored, dict):
                layouts.append(SensorLayout.by_name(register.first_step or step, stored))
                continue
            columns = tuple(known.get(sensor) or Column.first(sensor) for sensor in stored[1])
            layouts.append(SensorLayout(stored[0], columns))
        return layouts


class Conversion:
    """Readings of one layout in the order, units and states of another."""

    def __init__(self, source: SensorLayout, target: SensorLayout) -> None:
        places = {column.key: place for place, column in enumerate(source.columns)}
        places_alike = {column.sensor: place for place, column in enumerate(source.columns)}
        links, self._discrete = [], []
        for place, new in enumerate(target.columns):
            if (origin := places_alike.get(new.sensor)) is not None:
                links.append((origin, place, 1.0, 0.0))
            elif (origin := places.get(new.key)) is not None:
                old = source.columns[origin]
                if old.sensor.states and not new.sensor.states:
                    continue
                gain = 1.0 if old.sensor.states else new.gain / old.gain
                shift = 0.0 if old.sensor.states else new.shift - gain * old.shift
                links.append((origin, place, gain, shift))
                if new.sensor.states:
                    self._discrete.append((place, old, new))
        table = np.array(links, np.float64).reshape(-1, 4).T
        self.sources, self.targets = table[:2].astype(np.int64)
        self.gain, self.shift = table[2:]
        self._width = len(target.columns)

    def forward(self, readings: Floats) -> Floats:
        """[case, sensor]; NaN for a sensor or state that the source lacks."""
        result = np.full((len(readings), self._width), np.nan)
        result[:, self.targets] = readings[:, self.sources] * self.gain + self.shift
        for place, old, new in self._discrete:
            values, states = result[:, place], np.full(len(result), np.nan)
            if new.sensor.thresholds and not old.sensor.states:
                known = ~np.isnan(values)
                states[known] = np.searchsorted(new.sensor.thresholds, values[known], "right")
            for index, key in enumerate(old.state_keys):
                if key in new.state_keys:
                    states[values == index] = new.state_keys.index(key)
            result[:, place] = states
        return result

    def back(self, values: Floats) -> Floats:
        """[case, target sensor] as [case, `sources`], in the source's units."""
        return np.asarray((values[:, self.targets] - self.shift) / self.gain)

    def back_spread(self, spreads: Floats) -> Floats:
        return np.asarray(spreads[:, self.targets] / np.abs(self.gain))
