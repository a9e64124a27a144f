"""What a format that holds only tables can take of a network."""

from benchwatch_adapters.networks.draft import listed
from benchwatch_bn.errors import InputError
from benchwatch_bn.network import DiscreteNode, Network


def tables_only(network: Network, holder: str) -> list[DiscreteNode]:
    """The nodes, for a format that holds only tables."""
    if lost := [node.name for node in network.nodes if not isinstance(node, DiscreteNode)]:
        raise InputError(
            f"{holder} would lose the continuous nodes {listed(lost)} and their edges; "
            "a .json file holds the whole network, and a .dot file its graph"
        )
    return [node for node in network.nodes if isinstance(node, DiscreteNode)]
