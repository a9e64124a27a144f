"""Make the config's names the store's, so that `renamed_from` is needed only once."""

import msgspec

from benchwatch.config import Config
from benchwatch.config.renames import current_fault, current_state, renamed_faults
from benchwatch.pipeline.labels.book import with_current_names
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.episodes import Episode
from benchwatch_adapters.store.layouts import Layout
from benchwatch_adapters.store.records import Label
from benchwatch_bn.network import DiscreteNode, Network

IMPORTED = "imported_network"


def standing_labels(config: Config, store: Store) -> list[Label]:
    return [with_current_names(config, label) for label in store.labels.all()]


def alarm_episodes(config: Config, store: Store) -> list[Episode]:
    names = renamed_faults(config)
    return [e._replace(fault=names.get(e.fault, e.fault)) for e in store.episodes.all()]


def imported_network(config: Config, store: Store, layout: Layout) -> Network | None:
    if not (document := store.database.setting(IMPORTED)):
        return None
    nodes = Network.from_dict(msgspec.json.decode(document)).nodes

    def current(name: str) -> str:
        return layout.renamed.get(name) or current_fault(config, name)

    def states(name: str, old: tuple[str, ...]) -> tuple[str, ...]:
        if sensor := config.sensors.get(name):
            return tuple(sensor.renamed_states.get(state, state) for state in old)
        return tuple(current_state(config, name, state) for state in old)

    return Network(
        DiscreteNode(
            current(n.name),
            states(current(n.name), n.states),
            tuple(map(current, n.parents)),
            n.table,
        )
        for n in nodes
        if isinstance(n, DiscreteNode)
    )


def store_names(config: Config, store: Store, layout: Layout) -> None:
    with store.database.transaction():
        store.layouts.enrol(layout)
        for label in store.labels.all(retracted_too=True):
            if (renamed := with_current_names(config, label)) != label:
                store.labels.save(renamed)
        for old, new in renamed_faults(config).items():
            store.episodes.rename(old, new)
        if network := imported_network(config, store, layout):
            store.database.set(IMPORTED, msgspec.json.encode(network.to_dict()))
