"""The expert's knowledge, from the config, the labels and an imported network."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import msgspec

from benchwatch.config import Config, FaultConfig
from benchwatch.pipeline.labels.book import fault_states
from benchwatch.store.imported import imported_model, imported_network
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Label
from benchwatch_bn.diagnosis.bench import BenchSpec, FaultSpec, SensorSpec
from benchwatch_bn.errors import InputError


def bench_spec(
    config: Config, store: Store, layout: SensorLayout, labels: Iterable[Label]
) -> BenchSpec:
    faults, base = [], imported_model(store)
    known = fault_states(config, labels, base.faults if base else {})
    for name, states in known.items():
        fault = config.faults.get(name, FaultConfig())
        effects = {state: own for state in states[1:] if (own := fault.effects_of(state))}
        faults.append(FaultSpec(name, states, effects))
    imported = imported_network(config, store, layout)
    for name in (name for name in config.faults if imported and name not in imported):
        raise InputError(
            f"faults.{name}: the imported network lacks it, so it would never be found; "
            "add it to that network, or `model import --undo`"
        )
    return BenchSpec(
        sensors=tuple(
            SensorSpec(name, sensor.role == "operating_point", sensor.states)
            for name, sensor in config.sensors.items()
        ),
        faults=tuple(faults),
        imported=imported,
        **msgspec.structs.asdict(config.network),
    )


def fingerprint(spec: BenchSpec) -> str:
    network = spec.imported and spec.imported.to_dict()
    return _digest([replace(spec, imported=None), network])


def reading_fingerprint(config: Config, layout: SensorLayout) -> str:
    """Of all that decides which numbers the stored cases are read as."""
    columns = [(c.key, c.state_keys, c.gain, c.shift, c.sensor.thresholds) for c in layout.columns]
    sensors = [
        (s.limits and (s.limits.low, s.limits.high), s.send_on_change)
        for s in config.sensors.values()
    ]
    return _digest([layout.step, layout.other_steps, columns, sensors])


def _digest(facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()


def expert_edges(spec: BenchSpec) -> list[tuple[str, str]]:
    effects = [
        (f.name, sensor) for f in spec.faults for own in f.effects.values() for sensor in own
    ]
    imported = spec.imported.edges if spec.imported else ()
    return list(dict.fromkeys([*spec.edges, *spec.required, *effects, *imported]))
