"""An expert's discrete network, put into the config's names."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from benchwatch.config import Config
from benchwatch.config.checks import check_known, naming
from benchwatch.config.values import HEALTH_WORDS
from benchwatch.learning.model_file import import_model
from benchwatch.pipeline.labels.book import known_spelling
from benchwatch.store.imported import IMPORTED_NETWORK
from benchwatch_adapters.store import Store
from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.network import DiscreteNode, Network


def import_network(
    config: Config, store: Store, network: Network | None, healthy: Mapping[str, str]
) -> None:
    """`healthy` names a fault's healthy state where the file's own word does not tell."""
    for fault in healthy:
        check_known(fault, config.faults, "fault")
    document = network and msgspec.json.encode(_translated(config, network, healthy).to_dict())
    with store.database.transaction():
        import_model(config, store, None)
        store.database.set(IMPORTED_NETWORK, document)


def _translated(config: Config, network: Network, healthy: Mapping[str, str]) -> Network:
    nodes = {node.name: node for node in network.nodes if isinstance(node, DiscreteNode)}
    for name in [name for name in network.names if name not in nodes][:1]:
        raise InputError(
            f"{name} is continuous, and only a discrete network can be imported; "
            "to carry a learned model over, export and import a FILE.model"
        )
    if not config.faults:
        raise InputError("name the nodes to diagnose under [faults] in the config")
    names = {name: name for name in nodes}
    states = {name: node.states for name, node in nodes.items()}
    orders = {name: list(range(len(node.states))) for name, node in nodes.items()}
    for name in config.faults:
        with naming(f"faults.{name}"):
            node = nodes[_spelling(name, list(nodes), "node")]
            names[node.name], states[node.name] = name, config.faults[name].states
            orders[node.name] = _fault_order(node, states[node.name], healthy.get(name))
    theirs = {name.casefold(): node for name, node in nodes.items()}
    seen = {name: theirs[name.casefold()] for name in config.sensors if name.casefold() in theirs}
    if not seen:
        raise InputError(f"no sensor is named as a node; {suggestion('', nodes)}")
    for name, node in seen.items():
        with naming(f"sensors.{name}"):
            names[node.name], states[node.name] = name, config.sensors[name].states
            orders[node.name] = _sensor_order(node, states[node.name])
    return Network(
        [
            DiscreteNode(
                names[name],
                states[name],
                tuple(names[parent] for parent in node.parents),
                node.table[np.ix_(*(orders[axis] for axis in (*node.parents, name)))],
            )
            for name, node in nodes.items()
        ]
    )


def _sensor_order(node: DiscreteNode, states: Sequence[str]) -> list[int]:
    if len(states) != len(node.states):
        raise InputError(f"give it `thresholds`, and the states {', '.join(node.states)}")
    return [node.states.index(_spelling(state, node.states, "state")) for state in states]


def _fault_order(node: DiscreteNode, states: Sequence[str], healthy: str | None) -> list[int]:
    wording = [state for state in node.states if state.casefold() in HEALTH_WORDS]
    if healthy is None and len(wording) != 1:
        choices = ", ".join(node.states)
        raise InputError(f"which of {choices} is health? Give --healthy {node.name}=STATE")
    first = _spelling(healthy, node.states, "state") if healthy else wording[0]
    faulty = [state for state in node.states if state != first]
    if len(states) != len(node.states):
        raise InputError(f"give it the states healthy, {', '.join(faulty)}")
    if len(faulty) > 1:
        faulty = [_spelling(state, faulty, "state") for state in states[1:]]
    return [node.states.index(state) for state in (first, *faulty)]


def _spelling(name: str, theirs: Sequence[str], kind: str) -> str:
    """The file's spelling of a name that may differ in letter case."""
    spelt = known_spelling(name, theirs)
    check_known(spelt, theirs, f"{kind} in the network named")
    return spelt
