"""Draws for missing readings, so that the rest of each case can be learned from (stochastic EM)."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.graph.distributions import log_density
from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.learning.regressions import PRECISION, SAMPLE_CASES, Regressions
from benchwatch_bn.network import DiscreteNode, Network

SWEEPS = 2
RARE = 0.01  # the share of readings at each end that lie outside the usual range
GLITCH_RANGES = 5.0  # a glitch lies this many usual ranges further out
MIN_GLITCH_CASES = 50
LASTING = 10  # cases; a reading that stays wild this long is real


def seeded(memory: RecentCases, network: Network, random: np.random.Generator) -> RecentCases:
    """Start each new gap from another case's reading, or from the network where there is none."""
    if not memory.missing.any():
        return memory
    values, gaps = memory.values.copy(), np.isnan(memory.values)
    for node in np.flatnonzero(gaps.any(axis=0)):
        donors = values[~memory.missing[:, node], node]
        if not len(donors):
            donors = network.sample(256, 0)[:, node]
            donors = donors if network.sizes[node] else donors.mean(keepdims=True)
        values[gaps[:, node], node] = random.choice(donors, gaps[:, node].sum())
    return memory._replace(values=values)


def without_glitches(memory: RecentCases, sizes: Ints) -> RecentCases:
    """Treat a lone wild reading as missing: one is enough to wreck a least-squares fit."""
    values = memory.values
    if sizes.all():
        return memory
    wild = glitches(values) & (sizes == 0)
    wild[:, (wild | memory.missing)[-LASTING:].all(axis=0)] = False
    if not wild.any():
        return memory
    for states in values[:, sizes > 0].T.astype(int):  # a rare state may well explain it
        wild[np.bincount(states)[states] < 2 * max(RARE * len(values), 2)] = False
    values = np.where(wild, np.median(values, axis=0), values)
    return memory._replace(values=values, missing=memory.missing | wild)


def glitches(values: Floats) -> Flags:
    """[case, column]: the rare readings that lie far outside their column's usual range."""
    if len(values) < MIN_GLITCH_CASES:
        return np.zeros(values.shape, bool)
    sample, columns = (
        np.sort(values[:: len(values) // SAMPLE_CASES + 1], axis=0),
        np.arange(values.shape[1]),
    )
    present = (~np.isnan(sample)).sum(axis=0)
    tail = np.maximum((RARE * present).astype(int), 2)
    low, high = sample[tail, columns], sample[present - 1 - tail, columns]
    reach = np.where((high > low) & (present > 2 * tail), GLITCH_RANGES * (high - low), np.inf)
    return np.asarray((values < low - reach) | (values > high + reach))


def filled(values: Floats, sizes: Ints, random: np.random.Generator) -> Floats:
    """With each gap drawn given the rest of its case. The discrete columns have no gaps."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    values = np.where(missing, np.ma.masked_array(values, missing).mean(axis=0).filled(0), values)
    _redraw_readings(values, missing, Regressions(values, sizes), random)
    return values


def redrawn(
    memory: RecentCases, rows: range, network: Network, random: np.random.Generator
) -> RecentCases:
    """Draw each gap in the rows again, given the rest of its case."""
    values = memory.values.copy()
    current, missing = values[rows.start :], memory.missing[rows.start :]
    sizes = np.array(network.sizes)
    for _ in range(SWEEPS):
        for node in np.flatnonzero(missing.any(axis=0) & (sizes > 0)).tolist():
            _redraw_states(current, missing[:, node], node, network, random)
    if missing[:, sizes == 0].any():
        _redraw_readings(current, missing, Regressions(current, sizes), random)
    return memory._replace(values=values)


def _redraw_states(
    values: Floats, gaps: Flags, index: int, network: Network, random: np.random.Generator
) -> None:
    """A Gibbs step on the node's Markov blanket."""
    node, rows = network.nodes[index], np.flatnonzero(gaps)
    assert isinstance(node, DiscreteNode)
    blanket = [node, *(child for child in network.nodes if node.name in child.parents)]
    names = {name for member in blanket for name in (member.name, *member.parents)}
    columns = {name: values[rows, network.index(name)] for name in names}
    odds = random.gumbel(size=(len(node.states), len(rows)))
    for state, log_odds in enumerate(odds):
        columns[node.name][:] = state
        log_odds += sum(log_density(member, columns) for member in blanket)
    values[rows, index] = odds.argmax(axis=0)


def _redraw_readings(
    values: Floats, missing: Flags, data: Regressions, random: np.random.Generator
) -> None:
    """Regress on every other node, not on the network, so that gaps favour no structure."""
    design, gram = data.design, data.gram(range(len(values))).copy()
    counts = (~missing).sum(axis=0)
    nodes = np.flatnonzero((data.sizes == 0) & (counts > 1) & (counts < len(values))).tolist()
    for node in nodes * SWEEPS:
        (target,), gaps = data.columns(node), np.flatnonzero(missing[:, node])
        block = design[:, gaps]
        seen = gram - block @ block.T
        others = np.arange(len(gram)) != target
        # With fewer cases than columns, the ridge leaves little but the mean.
        spare = counts[node] - len(gram)
        ridge = np.full(len(gram), PRECISION**2 * len(values) if spare > 2 else 1e3 * len(values))
        ridge[0] = 0
        inner = (seen + np.diag(ridge))[np.ix_(others, others)]
        weights = np.linalg.solve(inner, seen[others, target])
        squares = max(seen[target, target] - weights @ seen[others, target], 0)
        sigma = np.sqrt(squares / (spare if spare > 2 else counts[node] - 1))
        design[target, gaps] = weights @ block[others] + sigma * random.standard_normal(len(gaps))
        gram[target] = gram[:, target] = design @ design[target]
        values[gaps, node] = data.centre[node] + data.scale[node] * design[target, gaps]
