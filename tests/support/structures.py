"""True networks to learn, and how far a learned one is from them."""

import numpy as np

from benchwatch_bn import DiscreteNode, GaussianNode, Network
from benchwatch_bn.graph.distributions import log_density


def blank(network):
    """Its nodes alone: no edges, and nothing of its parameters."""
    return Network.empty({node.name: getattr(node, "states", None) for node in network.nodes})


def random_gaussian(size, seed):
    """Up to three parents a node, with weights of ±0.3 to 1, in shuffled order."""
    random, nodes = np.random.default_rng(seed), []
    for index in range(size):
        parents = random.choice(index, min(index, random.integers(4)), replace=False)
        weights = random.uniform(0.3, 1, len(parents)) * random.choice([-1, 1], len(parents))
        names = tuple(f"x{parent}" for parent in parents)
        nodes.append(
            GaussianNode(f"x{index}", random.normal(), random.uniform(0.5, 1.5), names, weights)
        )
    return Network(nodes[index] for index in random.permutation(size))


def rewired(network, count, seed):
    """The discrete network with `count` nodes given two new parents and random tables."""
    random, order, nodes = np.random.default_rng(seed), network.order, []
    for place in random.choice(np.arange(len(order) // 4, len(order)), count, replace=False):
        node = network[order[place]]
        others = [name for name in order[:place] if name not in node.parents]
        parents = tuple(map(str, random.choice(others, 2, replace=False)))
        shape = [len(network[parent].states) for parent in parents]
        table = random.dirichlet(np.ones(len(node.states)), shape)
        nodes.append(DiscreteNode(node.name, node.states, parents, table))
    return network.replace(*nodes)


def divergence(truth, *networks, cases=100_000):
    """Each network's KL divergence from the truth, in nats, on the same fresh cases."""
    fresh = np.ascontiguousarray(truth.sample(cases, 987_654).T)
    columns = dict(zip(truth.names, fresh, strict=True))
    fits = [sum(log_density(n, columns).mean() for n in net.nodes) for net in (truth, *networks)]
    return [float(fits[0] - fit) for fit in fits[1:]]


def wrong_edges(true, learned):
    """Pairs of nodes that only one of the two joins."""
    return len({frozenset(edge) for edge in true} ^ {frozenset(edge) for edge in learned})
