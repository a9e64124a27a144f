"""Online structure learning against batch learning: fit, edges, cost, steadiness and recovery."""

import time
import tracemalloc
from copy import deepcopy
from functools import cache
from itertools import pairwise
from statistics import geometric_mean, mean

import numpy as np

from benchwatch_adapters import read_network
from benchwatch_bn import OnlineLearner
from tests.benchmarks import structure_peers as peers
from tests.benchmarks.common import header, row
from tests.support.needs import public_data
from tests.support.structures import blank, divergence, random_gaussian, rewired, wrong_edges

NETWORKS = ("alarm", "insurance", "child", "hepar2")
OTHERS = ("asia", "win95pts")
SEEDS = (0, 1, 2)
ROUND, ROUNDS, AFTER_CHANGE = 1000, 40, 5000
AGRUM = (peers.agrum_climbing, peers.agrum_miic)


@cache
def load(name):
    return read_network(public_data(f"networks/{name}.bif"))


def stream(learner, cases):
    """Feed rounds, fitting the network after each. Gives each round's edges and CPU seconds."""
    edges, seconds = [], []
    for batch in np.split(cases, len(cases) // ROUND):
        start = time.process_time()
        learner.learn_many(batch)
        edges.append(set(learner.network.edges))
        seconds.append(time.process_time() - start)
    return edges, seconds


def over_seeds(measure, names, seeds=None):
    """{network: {figure: its mean over the seeds}}"""
    runs = {name: [measure(load(name), seed) for seed in seeds or SEEDS] for name in names}
    return {name: {k: mean(r[k] for r in rs) for k in rs[0]} for name, rs in runs.items()}


def fit(truth, seed):
    cases = truth.sample(ROUNDS * ROUND, seed)
    learner = OnlineLearner(blank(truth))
    stream(learner, cases)
    batch = [peers.refitted(truth, peer(truth, cases), cases) for peer in AGRUM]
    true = peers.refitted(truth, truth.edges, cases)
    ours, best_true, *theirs = divergence(truth, learner.network, true, *batch)
    return {
        "KL": ours,
        "KL, pyAgrum": min(theirs),
        "KL, true structure": best_true,
        "wrong": wrong_edges(truth.edges, learner.network.edges),
        "wrong, pyAgrum": min(wrong_edges(truth.edges, network.edges) for network in batch),
    }


def speed(truth, seed):
    cases = truth.sample(ROUNDS * ROUND, seed)
    prefixes = (cases[: ROUND * (i + 1)] for i in range(ROUNDS))
    pgmpy = peers.refitted(truth, peers.pgmpy_climbing(truth, cases), cases)
    return {
        "CPU s": sum(stream(OnlineLearner(blank(truth)), cases)[1]),
        "CPU s, pyAgrum": sum(peers.agrum(truth, x, "useGreedyHillClimbing")[1] for x in prefixes),
        "KL, pgmpy": divergence(truth, pgmpy)[0],
        "wrong, pgmpy": wrong_edges(truth.edges, pgmpy.edges),
    }


def steadiness(truth, seed):
    cases, figures = truth.sample(ROUNDS * ROUND, seed), {}
    for label, max_beta in (("", None), (", β = 0", 0)):
        learner = OnlineLearner(blank(truth), memory=10_000, max_beta=max_beta)
        edges = stream(learner, cases)[0][-21:]
        changes = ({frozenset(edge) for edge in a ^ b} for a, b in pairwise(edges))
        figures["changed" + label] = sum(map(len, changes))
        figures["KL" + label] = divergence(truth, learner.network)[0]
    return figures


def recovery(truth, seed):
    changed = rewired(truth, 3, seed)
    recent = changed.sample(AFTER_CHANGE, seed + 1000)
    cases = np.vstack([truth.sample(ROUNDS * ROUND, seed), recent])
    learner = OnlineLearner(blank(truth))
    stream(learner, cases)
    figures = {"KL": divergence(changed, learner.network)[0]}
    for label, given in (("all cases", cases), ("last 5,000", recent)):
        batch = [peers.refitted(truth, peer(truth, given), given) for peer in AGRUM]
        figures[f"KL, pyAgrum on {label}"] = min(divergence(changed, *batch))
    return figures


def long_run(truth, seed):
    """The memory held after 60 and 400 rounds, and the mean cost of the next 100, run in turns."""
    learner, cases = OnlineLearner(blank(truth)), truth.sample(400 * ROUND, seed)
    figures, copies = {}, {}
    for start, stop in pairwise((0, 60, 400)):
        stream(learner, cases[start * ROUND : stop * ROUND])
        tracemalloc.start()
        copies[f"ms at {stop}"] = deepcopy(learner)
        figures[f"MB at {stop}"] = round(tracemalloc.get_traced_memory()[0] / 1e6, 1)
        tracemalloc.stop()
    batches = np.split(truth.sample(100 * ROUND, seed + 1), 100)
    seconds = [[stream(copy, batch)[1][0] for copy in copies.values()] for batch in batches]
    return figures | dict(zip(copies, 1000 * np.mean(seconds, axis=0), strict=True))


def gaussian(size, seed):
    truth = random_gaussian(size, seed)
    cases, learner = truth.sample(ROUNDS * ROUND, seed), OnlineLearner(blank(truth))
    seconds = stream(learner, cases)[1]
    figures = {"ms a round": 1000 * mean(seconds), "edges": len(truth.edges)}
    figures["wrong"] = wrong_edges(truth.edges, learner.network.edges)
    if size == 30:
        figures["wrong, pgmpy"] = wrong_edges(truth.edges, peers.pgmpy_climbing(truth, cases))
    return figures


def show(title, rows):
    columns = list(next(iter(rows.values())))
    header(title, *columns)
    for name, figures in rows.items():
        row(name, *(f"{figures[key]:.3g}" if key in figures else "" for key in columns))
    return rows


def ratio(rows, ours, *theirs):
    return geometric_mean(each[ours] / min(each[peer] for peer in theirs) for each in rows.values())


def summed(rows, ours, theirs):
    return sum(each[ours] for each in rows.values()) / sum(each[theirs] for each in rows.values())


def main():
    for network in (load("asia"), random_gaussian(5, 0)):  # compile before any timing
        stream(OnlineLearner(blank(network)), network.sample(2 * ROUND, 0))
    fits = show("Fit after 40 rounds", over_seeds(fit, NETWORKS))
    show("Two other networks (first seed)", over_seeds(fit, OTHERS, SEEDS[:1]))
    speeds = show("CPU time, and pgmpy (first seed)", over_seeds(speed, NETWORKS, SEEDS[:1]))
    long = show("A long run (first seed)", over_seeds(long_run, NETWORKS, SEEDS[:1]))
    steady = show("Last 20 rounds, memory=10_000", over_seeds(steadiness, NETWORKS))
    after = show("5,000 cases after a change", over_seeds(recovery, NETWORKS))
    sizes = {f"{n} nodes": gaussian(n, SEEDS[0]) for n in (30, 300)}
    small, large = show("Linear Gaussian networks (first seed)", sizes).values()
    changed_peers = "KL, pyAgrum on all cases", "KL, pyAgrum on last 5,000"
    targets = {
        "KL / pyAgrum's": (ratio(fits, "KL", "KL, pyAgrum"), 0.55),
        "Wrong edges / pyAgrum's": (summed(fits, "wrong", "wrong, pyAgrum"), 0.5),
        "CPU time / pyAgrum's": (ratio(speeds, "CPU s", "CPU s, pyAgrum"), 0.2),
        "Cost of a round, at 400 / at 60": (ratio(long, "ms at 400", "ms at 60"), 1),
        "Memory, at 400 / at 60": (ratio(long, "MB at 400", "MB at 60"), 1),
        "Late changes / those at β = 0": (summed(steady, "changed", "changed, β = 0"), 0.25),
        "KL / that at β = 0": (ratio(steady, "KL", "KL, β = 0"), 1),
        "KL after a change / pyAgrum's better": (ratio(after, "KL", *changed_peers), 0.5),
        "Gaussian wrong edges / pgmpy's": (small["wrong"] / small["wrong, pgmpy"], 0.99),
        "A round at 300 nodes / at 30": (large["ms a round"] / small["ms a round"], 100),
    }
    header("Target", "Measured", "At most", "")
    for what, (value, limit) in targets.items():
        row(what, f"{value:.3g}", limit, value <= limit)


if __name__ == "__main__":
    main()
