"""Which stored sensor each of the config's sensors is, and how its old readings convert."""

from collections.abc import Mapping
from itertools import count
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from benchwatch.config import Config, SensorConfig, duration_text
from benchwatch.config.checks import check_known, naming
from benchwatch.store.journal import journal_entry
from benchwatch.store.units import Line, are_alike, conversions_to, spelling
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.layouts import Column, Definition, SensorLayout
from benchwatch_bn.errors import InputError

Choice = Literal["convert", "keep", "forget"]

STEP = ""  # among the choices, in place of a sensor's name
_SAME: Line = (1.0, 0.0)
_MEANINGS = {
    "convert": "convert (they are in the old unit)",
    "keep": "keep (they hold as they are)",
    "forget": "forget (learn without them)",
}


class _Undecided(Exception):
    def __init__(self, change: str, *choices: Choice) -> None:
        self.change, self.choices = change, choices


def layout_of(
    config: Config, store: Store, choices: Mapping[str, Choice] | None = None
) -> SensorLayout:
    """Changes nothing stored. A change that could mean two things is refused without a choice."""
    choices, step = choices or {}, float(config.step)
    with store.database.snapshot():
        register, stored = store.layouts.register(), store.layouts.stored(step)
    # Format 1 knew its sensors from the cases alone.
    unregistered = [c for old in stored.values() for c in old.columns if c.sensor.source is None]
    known = [*unregistered, *register.columns]
    sensors = [_definition(name, sensor) for name, sensor in config.sensors.items()]
    earlier, keys, columns = _earlier(config, sensors, known), {c.key for c in known}, []
    for sensor in sensors:
        old, own = earlier.get(sensor.name), config.sensors[sensor.name]
        if old and sensor.name in choices:  # it may correct an earlier choice
            own_past = (
                c for c in reversed(known) if c.key == old.key or c.sensor.name == sensor.name
            )
            others = (column for column in own_past if column.sensor != sensor)
            old = next(others, old)
            if old.sensor == sensor:
                raise InputError(
                    f"sensors.{sensor.name} has not changed since its cases were stored"
                )
        line = old and _decided(store, step, old, sensor, choices.get(sensor.name))
        if old and line:
            columns.append(_successor(old, sensor, line, own.renamed_states))
        else:
            spare = (sensor.name + "'" * primes for primes in count())
            columns.append(Column(sensor, next(n for n in spare if n not in keys), sensor.states))
    names = {column.key: column.sensor.name for column in columns}
    gone = [c for c in known if c.key in names and c.sensor.name not in config.sensors]
    layout = SensorLayout(
        step,
        tuple(columns),
        register.other_steps.get(repr(step), {}),
        {column.sensor.name: names[column.key] for column in gone},
    )
    return _with_steps(store, layout, {old.step for old in stored.values()}, choices.get(STEP))


def decide(
    config: Config, store: Store, written: Mapping[str, str], by: str, reason: str, now: float
) -> None:
    """Store the user's choices, by sensor."""
    for name, choice in written.items():
        if name != STEP:
            check_known(name, config.sensors, "sensor")
        check_known(choice, ("keep", "forget") if name == STEP else _MEANINGS, "choice")
    layout = layout_of(config, store, msgspec.convert(written, dict[str, Choice]))
    with store.database.transaction():
        store.layouts.save(layout)
        facts = {name or "step": choice for name, choice in written.items()}
        store.journal.add(
            journal_entry("config", now, cause="adapted", choices=facts, by=by, reason=reason)
        )


def _definition(name: str, sensor: SensorConfig) -> Definition:
    place = [sensor.topic, sensor.field, sensor.measurement, sensor.match]
    source = msgspec.json.encode(place, order="sorted").decode() if any(place) else sensor.column
    numbers = sensor.scale, sensor.offset, sensor.unit, sensor.thresholds
    return Definition(name, sensor.states, source or "", *numbers)


def _earlier(config: Config, sensors: list[Definition], known: list[Column]) -> dict[str, Column]:
    """By the definition itself, then by `renamed_from`, by source and by name."""
    found: dict[str, Column] = {}
    free = {column.key: column for column in known}
    by_name = {column.sensor.name: column.key for column in known}
    by_definition = {column.sensor: column for column in known}
    by_both = {(column.sensor.name, column.sensor.source): column.key for column in known}

    def claim(sensor: Definition, key: str | None) -> None:
        if sensor.name not in found and key in free:
            found[sensor.name] = free.pop(key)

    for sensor in sensors:
        if (column := by_definition.get(sensor)) and free.pop(column.key, None):
            found[sensor.name] = column
    for sensor in sensors:
        claim(sensor, by_both.get((sensor.name, sensor.source)))
    for sensor in sensors:
        claim(sensor, by_name.get(config.sensors[sensor.name].renamed_from or ""))
    for sensor in (sensor for sensor in sensors if sensor.name not in found):
        alike = [c for c in free.values() if sensor.source and c.sensor.source == sensor.source]
        alike = [c for c in alike if c.sensor.states == sensor.states] or alike
        if alike and (namesake := free.get(by_name.get(sensor.name, ""))):
            alike.append(namesake)
        if len(names := list(dict.fromkeys(column.sensor.name for column in alike))) > 1:
            raise InputError(
                f"sensors.{sensor.name}: its stored cases could be those of {' or '.join(names)}; "
                "say which with its key renamed_from"
            )
        claim(sensor, alike[0].key if alike else None)
    for sensor in sensors:
        claim(sensor, by_name.get(sensor.name))
        if known and sensor.name not in found and (old := config.sensors[sensor.name].renamed_from):
            with naming(f"sensors.{sensor.name}.renamed_from"):
                check_known(old, by_name, "stored sensor")
    return found


def _decided(
    store: Store, step: float, old: Column, new: Definition, choice: Choice | None
) -> Line | None:
    """How the old readings become new ones; None if they are to be left out."""
    if choice == "forget":
        return None
    try:
        line = _line(old.sensor, new)
    except _Undecided as undecided:
        if choice in undecided.choices:
            return _SAME if choice == "keep" else _conversion(old.sensor, new)
        layouts = store.layouts.stored(step, with_cases=True).values()
        if all(column.key != old.key for layout in layouts for column in layout.columns):
            return None
        raise _question(f"sensors.{new.name}", f"{new.name}=", undecided) from None
    return _SAME if choice == "keep" else line


def _line(old: Definition, new: Definition) -> Line:
    if old.states and not new.states:
        raise _Undecided("its states cannot be turned into numbers", "forget")
    if new.states and not old.states and not new.thresholds:
        raise _Undecided("its numbers cannot be turned into states", "forget")
    if old.source is None:
        return _SAME
    if old.states:
        before, after = ((np.array(d.thresholds) - d.offset) / d.scale for d in (old, new))
        if before.shape != after.shape or not np.allclose(before, after, rtol=2e-3, atol=0):
            raise _Undecided("its thresholds moved", "keep", "forget")
        return _SAME
    scaling, units = _scaling(old, new), conversions_to(new.unit)
    if old.unit and new.unit and spelling(old.unit) != spelling(new.unit):
        by_unit = units.get(spelling(old.unit))
        if scaling != _SAME and old.source == new.source and are_alike(scaling, by_unit or scaling):
            return scaling
        # The gateway may send another unit, or the old one was a slip.
        change = f"its unit went from {old.unit} to {new.unit}, and its scale does not say so"
        if by_unit:
            raise _Undecided(change, "convert", "keep", "forget")
        raise _Undecided(change, "keep", "forget")
    is_unit_factor = bool(old.unit) and any(are_alike(scaling, line) for line in units.values())
    if scaling != _SAME and (old.source != new.source or is_unit_factor):
        change = "its new scale may only make up for a change in what the gateway sends"
        raise _Undecided(change, "convert", "keep", "forget")
    return scaling


def _scaling(old: Definition, new: Definition) -> Line:
    gain = new.scale / old.scale
    return gain, new.offset - gain * old.offset


def _conversion(old: Definition, new: Definition) -> Line:
    return conversions_to(new.unit).get(spelling(old.unit)) or _scaling(old, new)


def _successor(old: Column, new: Definition, line: Line, renamed: Mapping[str, str]) -> Column:
    if old.sensor == new:
        return old
    keys = {
        renamed.get(s, s): key for s, key in zip(old.sensor.states, old.state_keys, strict=True)
    }
    states = tuple(keys.get(state, state) for state in new.states)
    if new.thresholds and len(new.thresholds) == len(old.sensor.thresholds):
        states = old.state_keys  # a band is known by its place
    gain, shift = line[0] * old.gain, line[0] * old.shift + line[1]
    return replace(old, sensor=new, state_keys=states, gain=gain, shift=shift)


def _with_steps(
    store: Store, layout: SensorLayout, steps: set[float], choice: Choice | None
) -> SensorLayout:
    odd = {step for step in steps if not layout.is_multiple_of(step)}
    if choice:
        return replace(layout, other_steps=dict.fromkeys(map(repr, sorted(odd)), choice == "keep"))
    if undecided := {step for step in odd if repr(step) not in layout.other_steps}:
        undecided &= {old.step for old in store.layouts.stored(layout.step, True).values()}
    if undecided:
        old, new = duration_text(max(undecided)), duration_text(layout.step)
        change = _Undecided(
            f"cases of {old} cannot be turned into cases of {new}", "keep", "forget"
        )
        raise _question("step", "--step ", change)
    return layout


def _question(key: str, prefix: str, undecided: _Undecided) -> InputError:
    choices = " or ".join(_MEANINGS[choice] for choice in undecided.choices)
    return InputError(
        f"{key}: {undecided.change}. Undo the change, or say what becomes of the stored cases "
        f"with `benchwatch model adapt CONFIG {prefix}CHOICE`: {choices}"
    )
