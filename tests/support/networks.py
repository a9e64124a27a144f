"""Random networks, and inference by enumeration to check the circuit against."""

from itertools import product

import numpy as np
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from benchwatch_bn.network import DiscreteNode, Effect, GaussianNode, Network

seeds = st.integers(0, 2**32)


def random_network(seed, discrete=5, continuous=0):
    """Nodes in any order; tables with zeros and repeats; effects of every kind."""
    random = np.random.default_rng(seed)
    sizes = {f"d{i}": int(random.choice([1, 2, 2, 3, 3])) for i in range(discrete)}
    nodes = []
    for name, size in sizes.items():
        parents = _some(random, [node.name for node in nodes])
        counts = random.integers(0, 4, (*(sizes[p] for p in parents), size)).astype(float)
        counts[..., 0] += counts.sum(axis=-1) == 0
        states = tuple(f"s{i}" for i in range(size))
        nodes.append(DiscreteNode(name, states, parents, counts / counts.sum(-1, keepdims=True)))
    for i in range(continuous):
        regressors = _some(random, [f"x{j}" for j in range(i)])
        effects = {p: _effect(random, sizes[p], len(regressors)) for p in _some(random, [*sizes])}
        if sizes and seed % 2:  # a noise scale that all sensors share
            effects["d0"] = Effect(np.zeros(sizes["d0"]), np.arange(sizes["d0"]) / 2)
        weights, sigma = random.normal(size=len(regressors)), random.uniform(0.3, 2)
        nodes.append(GaussianNode(f"x{i}", random.normal(), sigma, regressors, weights, effects))
    return Network(nodes[i] for i in random.permutation(len(nodes)))


def dense_network(seed, nodes, most_parents, most_states):
    """One node in eight is a root. Parents come from anywhere, and no table has a zero."""
    random, made = np.random.default_rng(seed), []
    for i in range(nodes):
        count = 0 if random.random() < 1 / 8 else random.integers(1, most_parents + 1)
        parents = [made[j] for j in random.permutation(i)[:count]]
        states = tuple(f"s{j}" for j in range(random.integers(2, most_states + 1)))
        table = random.dirichlet(np.ones(len(states)), [len(p.states) for p in parents])
        made.append(DiscreteNode(f"n{i}", states, tuple(p.name for p in parents), table))
    return Network(made)


def _some(random, names):
    return tuple(names[i] for i in random.permutation(len(names))[: random.integers(4)])


def _effect(random, size, regressors):
    weights = random.normal(size=(size, regressors)) / 2 if random.random() < 0.5 else None
    return Effect(
        random.normal(size=size), random.normal(size=size) * random.integers(2) / 3, weights
    )


def with_gaps(cases, seed, share=0.4):
    return np.where(np.random.default_rng(seed).random(cases.shape) < share, np.nan, cases)


def enumerate_posteriors(network, case):
    """({discrete node: posterior}, log p(case)), from every joint state's full covariance."""
    values = dict(zip(network.names, case, strict=True))
    discrete = [node for node in network.nodes if isinstance(node, DiscreteNode)]
    logs = np.full([len(node.states) for node in discrete], -np.inf)
    for joint in product(*map(range, logs.shape)):
        state = {node.name: s for node, s in zip(discrete, joint, strict=True)}
        chances = [n.table[tuple(state[v] for v in (*n.parents, n.name))] for n in discrete]
        if all(chances) and all(np.isnan(values[v]) or values[v] == s for v, s in state.items()):
            logs[joint] = np.log(chances).sum() + _log_density(network, state, values)
    total = logsumexp(logs)
    joint = np.exp(logs - total)
    axes = set(range(len(discrete)))
    return {n.name: joint.sum(axis=tuple(axes - {i})) for i, n in enumerate(discrete)}, total


def _log_density(network, state, values):
    nodes = [node for node in network.nodes if isinstance(node, GaussianNode)]
    names = [node.name for node in nodes]
    x = np.array([values[name] for name in names])
    if not (seen := ~np.isnan(x)).any():
        return 0.0
    slopes, offsets, sigmas = np.zeros((len(x), len(x))), [], []
    for row, node in zip(slopes, nodes, strict=True):
        active = [(effect, state[parent]) for parent, effect in node.effects.items()]
        changes = sum(e.weights[s] for e, s in active if e.weights is not None)
        row[[names.index(name) for name in node.regressors]] = node.weights + changes
        offsets.append(node.intercept + sum(e.shift[s] for e, s in active))
        sigmas.append(node.sigma * np.exp(sum(e.log_sigma[s] for e, s in active)))
    mixing = np.linalg.inv(np.eye(len(x)) - slopes)[seen]
    return multivariate_normal.logpdf(
        x[seen], mixing @ offsets, mixing * np.square(sigmas) @ mixing.T
    )
