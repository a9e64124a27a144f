"""The expert's knowledge, from the config, the labels and an imported network."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import msgspec

from benchwatch.config import Config, FaultConfig
from benchwatch.pipeline.labels.book import fault_states
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.records import Label
from benchwatch_bn.diagnosis.bench import BenchSpec, FaultSpec, SensorSpec
from benchwatch_bn.network import Network

IMPORTED = "imported_network"


def bench_spec(config: Config, store: Store, labels: Iterable[Label]) -> BenchSpec:
    faults = []
    for name, states in fault_states(config, labels).items():
        fault = config.faults.get(name, FaultConfig())
        effects = {state: own for state in states[1:] if (own := fault.effects_of(state))}
        faults.append(FaultSpec(name, states, effects))
    imported = store.database.setting(IMPORTED)
    return BenchSpec(
        sensors=tuple(
            SensorSpec(name, sensor.role == "operating_point", sensor.states)
            for name, sensor in config.sensors.items()
        ),
        faults=tuple(faults),
        imported=imported and Network.from_dict(msgspec.json.decode(imported)),
        **msgspec.structs.asdict(config.network),
    )


def fingerprint(spec: BenchSpec) -> str:
    network = spec.imported and spec.imported.to_dict()
    return hashlib.sha256(msgspec.json.encode([replace(spec, imported=None), network])).hexdigest()


def expert_edges(spec: BenchSpec) -> list[tuple[str, str]]:
    effects = [
        (f.name, sensor) for f in spec.faults for own in f.effects.values() for sensor in own
    ]
    imported = spec.imported.edges if spec.imported else ()
    return list(dict.fromkeys([*spec.edges, *spec.required, *effects, *imported]))
