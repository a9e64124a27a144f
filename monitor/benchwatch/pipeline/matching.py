"""A model from before a config edit, in the config's names and units."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.renames import current_fault, current_state
from benchwatch.pipeline.steps.stuck import Habit
from benchwatch_adapters.store.layouts import Conversion, Layout
from benchwatch_bn.diagnosis.bench import FaultSpec


def plain_layout(config: Config) -> Layout:
    """Without a store, a sensor is known by its name alone."""
    return Layout.by_name(config.step, {name: s.states for name, s in config.sensors.items()})


def current_faults(config: Config, faults: Sequence[FaultSpec]) -> dict[str, tuple[str, ...]]:
    taken, result = {fault.name for fault in faults}, {}
    for fault in faults:
        name = current_fault(config, fault.name)
        name = fault.name if name in taken else name
        result[name] = tuple(current_state(config, name, state) for state in fault.states)
    return result


def current_habits(
    habits: Mapping[str, Habit], learned: Layout | None, layout: Layout
) -> dict[str, Habit]:
    if learned is None:
        return dict(habits)
    link, result, old, new = Conversion(learned, layout), {}, learned.names, layout.names
    for source, target, gain, shift in zip(
        link.sources, link.targets, link.gain.tolist(), link.shift.tolist(), strict=True
    ):
        if habit := habits.get(old[source]):
            low, high = sorted((gain * habit.low + shift, gain * habit.high + shift))
            result[new[target]] = replace(habit, low=low, high=high)
    return result
