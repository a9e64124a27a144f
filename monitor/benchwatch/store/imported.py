"""An imported model or network: what the store's own labels are taught on top of."""

import msgspec

from benchwatch.config import Config
from benchwatch.config.renames import current_fault, current_state
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_bn.network import DiscreteNode, Network

IMPORTED_NETWORK = "imported_network"
IMPORTED_MODEL = "foundation"  # of the setting, and of the file among the learner's parts


class ImportedModel(msgspec.Struct, frozen=True, kw_only=True):
    digest: str  # of the file
    era: int
    faults: dict[str, tuple[str, ...]]
    layout: str  # the definitions that its sensors had here at the import
    superseded: frozenset[str]  # the labels that stood then


def imported_model(store: Store) -> ImportedModel | None:
    with store.database.decoding():
        document = store.database.setting(IMPORTED_MODEL)
        return msgspec.json.decode(document, type=ImportedModel) if document else None


def imported_network(config: Config, store: Store, layout: SensorLayout) -> Network | None:
    if not (document := store.database.setting(IMPORTED_NETWORK)):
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
