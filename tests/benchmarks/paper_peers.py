"""The paper's two rivals. Both read departures from the maps that the online network has."""

from functools import cache
from itertools import product

import numpy as np
from scipy.signal import lfilter

RATES = (1, 0.5, 0.25, 0.12, 0.06, 0.03)
ANNEALING_STEPS = 20_000


def accuracy(verdicts, labels):
    """The mean of the shares right among healthy and among faulty rows; -1 is unlabelled."""
    return (verdicts[labels == 1].mean() + 1 - verdicts[labels == 0].mean()) / 2


def smoothed(values, rate):
    return lfilter([rate], [1, rate - 1], values, axis=0)


def threshold_rules(departures, labels):
    """Alarm when enough sensors stray far enough, the fault's way, in their moving averages.

    The rate, the sensors and both limits are tuned on these rows. It judges those of another.
    """

    def options():
        for rate in RATES:
            seen = smoothed(departures, rate)
            shift = seen[labels == 1].mean(axis=0) / seen[labels == 0].std(axis=0)
            units = np.sign(shift) / seen[labels == 0].std(axis=0)
            for watched, limit in product(range(1, len(shift) + 1), np.arange(0.5, 5, 0.25)):
                sensors = np.argsort(-abs(shift))[:watched]
                votes = ((seen * units)[:, sensors] > limit).sum(axis=1)
                for needed in range(1, watched + 1):
                    yield accuracy(votes >= needed, labels), (rate, units, sensors, limit, needed)

    rate, units, sensors, limit, needed = max(options(), key=lambda option: option[0])[1]
    return lambda rows: ((smoothed(rows, rate) * units)[:, sensors] > limit).sum(axis=1) >= needed


def batch_edges(departures, labels, names, seed=0):
    """A linear Gaussian network's, by MDL and simulated annealing. `names[0]` is the fault."""
    cases = np.column_stack([labels, departures])[labels >= 0]
    covariance = np.cov(cases.T, bias=True)

    @cache
    def length(child, parents):
        given = sorted(parents)
        weights = np.linalg.solve(covariance[np.ix_(given, given)], covariance[given, child])
        variance = covariance[child, child] - weights @ covariance[given, child]
        return (len(cases) * np.log(variance) + len(given) * np.log(len(cases))) / 2

    structure = _anneal(length, len(names), 1, seed)
    return [(names[parent], names[child]) for child in structure for parent in structure[child]]


def _anneal(length, size, roots, seed):
    """The parents of each node past the roots, with the shortest description found."""
    random = np.random.default_rng(seed)
    current = dict.fromkeys(range(roots, size), frozenset())
    best, total, least = current, 0, 0
    for temperature in np.geomspace(300, 0.2, ANNEALING_STEPS):
        child, parent = int(random.integers(roots, size)), int(random.integers(size))
        change = {child: current[child] ^ {parent}}
        if child in current.get(parent, ()):
            change[parent] = current[parent] - {child}
        proposal = current | change
        if _descends(proposal, child, child):
            continue
        step = sum(length(node, proposal[node]) - length(node, current[node]) for node in change)
        if step < -temperature * np.log(random.random()):
            current, total = proposal, total + step
            if total < least:
                best, least = current, total
    return best


def _descends(structure, node, ancestor):
    seen, frontier = set(), {node}
    while frontier:
        frontier = set().union(*(structure.get(each, ()) for each in frontier)) - seen
        seen |= frontier
    return ancestor in seen
