"""The paper's two rivals. Each is fitted to a recording, and judges the rows of another.

Both may smooth over time, as the online network does, and are tuned on the training rows.
"""

from functools import cache
from itertools import combinations_with_replacement, product

import numpy as np
from scipy.signal import lfilter

RATES = (1, 0.5, 0.25, 0.12, 0.06, 0.03)
ANNEALING_STEPS = 20_000


def accuracy(verdicts, labels):
    """The mean of the shares right among healthy and among faulty rows; -1 is unlabelled."""
    return (verdicts[labels == 1].mean() + 1 - verdicts[labels == 0].mean()) / 2


def smoothed(values, rate):
    return lfilter([rate], [1, rate - 1], values, axis=0)


def threshold_rules(readings, labels, points):
    """Alarm when enough sensors stray far enough, the fault's way, from a healthy map.

    The map is quadratic in the first `points` columns, the operating point.
    """
    centre, scale = readings.mean(axis=0), readings.std(axis=0)

    def terms(rows):
        x = np.column_stack([np.ones(len(rows)), ((rows - centre) / scale)[:, :points]])
        return np.column_stack([a * b for a, b in combinations_with_replacement(x.T, 2)])

    healthy = readings[labels == 0]
    # A little ridge, since a short recording visits few operating points.
    inner = terms(healthy).T @ terms(healthy) + np.diag(
        [0] + [0.01] * (terms(healthy).shape[1] - 1)
    )
    engine_map = np.linalg.solve(inner, terms(healthy).T @ healthy[:, points:])

    def strays(rows, rate):
        return smoothed(rows[:, points:] - terms(rows) @ engine_map, rate)

    def options():
        for rate in RATES:
            seen = strays(readings, rate)
            shift = seen[labels == 1].mean(axis=0) / seen[labels == 0].std(axis=0)
            units = np.sign(shift) / seen[labels == 0].std(axis=0)
            for watched, limit in product(range(1, len(shift) + 1), np.arange(0.5, 5, 0.25)):
                sensors = np.argsort(-abs(shift))[:watched]
                votes = ((seen * units)[:, sensors] > limit).sum(axis=1)
                for needed in range(1, watched + 1):
                    yield accuracy(votes >= needed, labels), (rate, units, sensors, limit, needed)

    rate, units, sensors, limit, needed = max(options(), key=lambda option: option[0])[1]
    return lambda rows: ((strays(rows, rate) * units)[:, sensors] > limit).sum(axis=1) >= needed


def batch_network(readings, labels, points, seed=0):
    """A linear Gaussian network by MDL and simulated annealing. Column 0 is the fault."""
    centre, scale = readings.mean(axis=0), readings.std(axis=0)
    cases = np.column_stack([labels, (readings - centre) / scale])[labels >= 0]
    means, covariance = cases.mean(axis=0), np.cov(cases.T, bias=True)

    @cache
    def family(child, parents):
        weights = np.zeros(len(means))
        given = sorted(parents)
        weights[given] = np.linalg.solve(covariance[np.ix_(given, given)], covariance[given, child])
        variance = covariance[child, child] - weights @ covariance[child]
        return (
            (len(cases) * np.log(variance) + len(given) * np.log(len(cases))) / 2,
            weights,
            variance,
        )

    structure = _anneal(lambda *key: family(*key)[0], len(means), 1 + points, seed)
    _, weights, variances = map(
        np.array, zip(*(family(*item) for item in structure.items()), strict=True)
    )

    def log_odds(rows):
        halfway = np.column_stack([np.full(len(rows), 0.5), (rows - centre) / scale]) - means
        return (halfway[:, list(structure)] - halfway @ weights.T) @ (weights[:, 0] / variances)

    def options():
        for rate in RATES:
            seen = smoothed(log_odds(readings), rate)
            for limit in np.quantile(seen[labels >= 0], np.linspace(0.02, 0.98, 97)):
                yield accuracy(seen > limit, labels), rate, limit

    _, rate, limit = max(options())
    return lambda rows: smoothed(log_odds(rows), rate) > limit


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
