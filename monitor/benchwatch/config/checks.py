"""Rules that span several keys of a config."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter

from benchwatch.config.schema import AlarmSettings, Config, FaultConfig
from benchwatch.config.values import check_name
from benchwatch_bn.errors import InputError, suggestion

MAX_SENSORS = 1000
MAX_FAULTS = 100
MAX_STATES = 64
SHORTEST_STEP = 0.001
RESERVED_FAULT = "unexplained"  # an alarm's id


@contextmanager
def naming(key: str) -> Iterator[None]:
    """Put the key or file in front of any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def check_config(config: Config) -> None:
    with naming("bench"):
        check_name(config.bench, "bench")
    if config.step < SHORTEST_STEP:
        raise InputError("step: must be at least 1ms")
    if all(sensor.role == "operating_point" for sensor in config.sensors.values()):
        raise InputError("sensors: give at least one sensor that is not an operating point")
    with naming("sensors"):
        _check_names(list(config.sensors), "sensor", MAX_SENSORS)
    with naming("faults"):
        check_fault_names(list(config.faults), config.sensors)
    for name, sensor in config.sensors.items():
        with naming(f"sensors.{name}"):
            check_states(sensor.states)
            _check_renamed_states(sensor.renamed_states, sensor.states, sensor.states)
            if sensor.states and (sensor.limits or sensor.range):
                raise InputError("limits and range are for sensors without states")
    with naming("alarms"):
        _check_alarm(config, AlarmSettings())
    for name, fault in config.faults.items():
        with naming(f"faults.{name}.states"):
            check_states(fault.states)
        with naming(f"faults.{name}"):
            _check_renamed_states(fault.renamed_states, fault.states, fault.states[1:])
            others = [f.renamed_from for f in config.faults.values() if f is not fault]
            if (old := fault.renamed_from) and old in (*config.faults, *config.sensors, *others):
                raise InputError(f"renamed_from: {old!r} is still in use")
        with naming(f"faults.{name}.effects"):
            _check_effects(config, fault)
        with naming(f"faults.{name}.alarm"):
            _check_alarm(config, fault.alarm)
    if config.running:
        with naming("running.sensor"):
            check_known(config.running.sensor, config.sensors, "sensor")
    _check_edges(config)


def check_known(name: str, known: Iterable[str], kind: str) -> None:
    if name not in (choices := list(known)):
        raise InputError(f"there is no {kind} {name[:80]!r}; {suggestion(name[:80], choices)}")


def check_fault_names(faults: Sequence[str], sensors: Iterable[str]) -> None:
    _check_names(faults, "fault", MAX_FAULTS)
    for name in sorted(set(faults) & {RESERVED_FAULT, *sensors}):
        raise InputError(f"a fault cannot be named {name!r}, as a sensor or an alarm is")


def check_states(states: Sequence[str]) -> None:
    _check_names(states, "state", MAX_STATES)


def _check_names(names: Sequence[str], kind: str, most: int) -> None:
    if len(names) > most:
        raise InputError(f"{len(names)} {kind}s are more than the limit of {most}")
    seen = set()
    for name in names:
        check_name(name, kind)
        if name.casefold() in seen:
            raise InputError(f"the {kind} {name!r} is named twice")
        seen.add(name.casefold())


def _check_renamed_states(
    renamed: Mapping[str, str], states: Sequence[str], targets: Sequence[str]
) -> None:
    with naming("renamed_states"):
        for old, new in renamed.items():
            if old in states:
                raise InputError(f'{old!r} is still in use; write {{ old = "new" }}')
            check_known(new, targets, "state")


def _check_alarm(config: Config, own: AlarmSettings) -> None:
    settings = config.alarm_settings(own)
    if (settings.clear_at or 0) > (settings.raise_at or 0):
        raise InputError(f"clear_at ({settings.clear_at}) is above raise_at ({settings.raise_at})")


def _check_effects(config: Config, fault: FaultConfig) -> None:
    for key, effect in fault.effects.items():
        if isinstance(effect, dict):
            check_known(key, fault.states[1:], "faulty state")
    for state in fault.states[1:]:
        for sensor, size in fault.effects_of(state).items():
            check_known(sensor, config.sensors, "sensor")
            if config.sensors[sensor].role == "operating_point":
                raise InputError(f"{sensor} is an operating point, so never evidence of a fault")
            if isinstance(size, float) and not math.isfinite(size):
                raise InputError(f"the effect on {sensor} must be a finite number")


def _check_edges(config: Config) -> None:
    network = config.network
    for key in ("edges", "required", "forbidden"):
        with naming(f"network.{key}"):
            for parent, child in getattr(network, key):
                check_known(parent, [*config.sensors, *config.faults], "sensor or fault")
                check_known(child, config.sensors, "sensor")
    order: TopologicalSorter[str] = TopologicalSorter()
    for parent, child in network.edges + network.required:
        with naming(f"network: {parent} → {child}"):
            if (parent, child) in network.forbidden:
                raise InputError("this edge is also forbidden")
            _check_edge(config, parent, child)
        order.add(child, parent)
    try:
        order.prepare()
    except CycleError as error:
        raise InputError(f"network: the edges make a cycle, {' → '.join(error.args[1])}") from None


def _check_edge(config: Config, parent: str, child: str) -> None:
    source, target = config.sensors.get(parent), config.sensors[child]
    if target.role == "operating_point" and (not source or source.role != "operating_point"):
        raise InputError("only another operating point can explain an operating point")
    if target.states and source and not source.states:
        raise InputError("a sensor with states cannot have a continuous parent")
