"""Sparkplug's topics: `spBv1.0/group/kind/node`, then `/device` for a device."""

from benchwatch_bn.errors import InputError

NAMESPACE = "spBv1.0"


def split_topic(topic: str) -> tuple[str, str]:
    """The node, as `group/node`, and the device or ""."""
    levels = topic.split("/")
    if levels[0] != NAMESPACE or len(levels) not in (4, 5) or "#" in topic or "" in levels:
        raise InputError(
            f"a Sparkplug topic is {NAMESPACE}/GROUP/NDATA/NODE"
            f" or {NAMESPACE}/GROUP/DDATA/NODE/DEVICE"
        )
    return f"{levels[1]}/{levels[3]}", "".join(levels[4:])


def data_topic(node: str, device: str) -> str:
    group, name = node.split("/")
    if device:
        return f"{NAMESPACE}/{group}/DDATA/{name}/{device}"
    return f"{NAMESPACE}/{group}/NDATA/{name}"


def node_filter(node: str) -> str:
    """All of a node's messages: its devices share one sequence, and die with it."""
    return f"{NAMESPACE}/{node.replace('/', '/+/')}/#"
