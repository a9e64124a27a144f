"""Posteriors of the roots from evidence on the leaves, beside pyAgrum and pgmpy."""

import gzip
import logging
import time
from importlib.resources import files
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import pyagrum
from pgmpy.inference import VariableElimination

from benchwatch_adapters import read_network, to_pgmpy, write_network
from benchwatch_bn import DiscreteNode, Effect, GaussianNode, Inference, Network
from benchwatch_bn.inference import TooLargeError
from tests.benchmarks.common import cpu_seconds, header, row, run_parts
from tests.support.needs import public_data
from tests.support.networks import dense_network

NETWORKS = ("alarm", "insurance", "hepar2", "win95pts", "andes")
# None of these was looked at while the engine was written.
UNTUNED = ("water", "hailfinder")  # bnlearn's others of 25 to 60 nodes are too large
NODES, DENSITIES = (25, 36, 48, 60), ((2, 4), (3, 3), (4, 3), (5, 2))  # most parents and states
COLUMNS = "pyAgrum, µs", "`query`, µs", "`query_many`, µs", "Compile, ms"


def micros(work, count):
    """CPU microseconds for each of `count` cases, the best of three."""
    return min(cpu_seconds(work) for _ in range(3)) / count * 1e6


def task(network, count):
    """The roots, cases that hold only the leaves, and the same as evidence by name."""
    roots = [node.name for node in network.nodes if not node.parents]
    leaves = sorted(set(network.names) - {parent for parent, _ in network.edges} - set(roots))
    cases = np.where(np.isin(network.names, leaves), network.sample(count, seed=1), np.nan)
    columns = {leaf: cases[:, network.index(leaf)].astype(int) for leaf in leaves}
    evidence = [{v: network[v].states[c[i]] for v, c in columns.items()} for i in range(count)]
    return roots, cases, evidence


def agrum_query(path, roots):
    pyagrum.setNumberOfThreads(1)
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(path)))
    engine.setNumberOfThreads(1)
    engine.setTargets(set(roots))

    def query(evidence):
        engine.updateEvidence(evidence)  # keeps its junction tree, unlike setEvidence
        engine.makeInference()
        return [engine.posterior(root).toarray() for root in roots]

    return query


def pgmpy_micros(network, roots, evidence):
    engine = VariableElimination(to_pgmpy(network))
    options = {"evidence": evidence, "show_progress": False}
    return cpu_seconds(lambda: [engine.query([root], **options) for root in roots]) * 1e6


def compare(name, path, with_pgmpy=False):
    network = read_network(path)
    roots, cases, evidence = task(network, 160)
    start = time.process_time()
    engine, few = Inference(network, roots), evidence[:10]
    engine.query({})
    compiling, peer = time.process_time() - start, agrum_query(path, roots)
    expected = np.array([np.concatenate(peer(each)) for each in few])
    single = [[p for d in engine.query(each).values() for p in d.values()] for each in few]
    batch = np.hstack(list(engine.query_many(cases).values()))[: len(few)]
    error = max(abs(expected - single).max(), abs(expected - batch).max())
    theirs = micros(lambda: [peer(each) for each in few], len(few))
    one = micros(lambda: [engine.query(each) for each in evidence], len(cases))
    many = micros(lambda: engine.query_many(cases), len(cases))
    row(
        name,
        f"{pgmpy_micros(network, roots, few[0]):,.0f}" if with_pgmpy else len(network.edges),
        f"{theirs:,.0f}",
        f"{one:,.1f} ({theirs / one:,.0f}×)",
        f"{many:,.2f} ({theirs / many:,.0f}×)",
        f"{compiling * 1e3:,.0f}",
    )
    return theirs / one, theirs / many, error


def untuned_networks(path):
    """Writes each to `path` in turn, and yields its name."""
    for name in UNTUNED:
        packed = files("pgmpy") / f"utils/example_models/{name}.bif.gz"
        path.write_bytes(gzip.decompress(packed.read_bytes()))
        yield name
    for seed, (nodes, (parents, states)) in enumerate(product(NODES, DENSITIES)):
        write_network(dense_network(seed, nodes, parents, states), path)
        yield f"{nodes} nodes, up to {parents} parents and {states} states"


def known():
    header("Network", "pgmpy, µs", *COLUMNS)
    summarise([compare(n, public_data(f"networks/{n}.bif"), True) for n in NETWORKS])


def untuned():
    header("Untuned network", "Edges", *COLUMNS)
    results = []
    with TemporaryDirectory() as folder:
        for name in untuned_networks(path := Path(folder, "network.bif")):
            try:
                results.append(compare(name, path))
            except TooLargeError:
                row(name, "", "", "too large", "", "")
    summarise(results)


def summarise(results):
    one, many, errors = zip(*results, strict=True)
    header("Against pyAgrum", "Ours", "Target", "")
    for what, ratio, target in (
        ("`query`, geometric mean", geometric_mean(one), 60),
        ("`query`, least", min(one), 20),
        ("`query_many`, geometric mean", geometric_mean(many), 150),
    ):
        row(what, f"{ratio:,.0f}×", f"{target}×", ratio >= target)
    row("Largest difference in a posterior", f"{max(errors):.0e}", "1e-6", max(errors) <= 1e-6)


def bench_network(faults, states, sensors):
    """A hidden mode and noise scale, and up to two faults and 12 regressors, on every sensor."""
    random = np.random.default_rng(0)
    sizes = {"mode": 8, "scale": 5} | {f"f{i}": states for i in range(faults)}
    nodes = [
        DiscreteNode(v, tuple(map(str, range(n))), (), np.ones(n) / n) for v, n in sizes.items()
    ]
    for i in range(sensors):
        parents = ["mode", *(f"f{f}" for f in random.choice(faults, random.integers(3)))]
        effects = {p: Effect(random.normal(size=sizes[p]), np.zeros(sizes[p])) for p in parents}
        effects["scale"] = Effect(np.zeros(5), np.log([0.7, 1, 2, 4, 10]))
        regressors = tuple(f"x{j}" for j in random.permutation(i)[:12])
        weights = random.normal(size=len(regressors)) / 5
        nodes.append(GaussianNode(f"x{i}", 0, 1, regressors, weights, effects))
    return Network(nodes)


def time_hybrid(faults, states, sensors):
    network = bench_network(faults, states, sensors)
    engine = Inference(network, [f"f{i}" for i in range(faults)], network.names[-sensors:])
    cases = network.sample(320, seed=1)
    one = micros(lambda: [engine.evaluate(case) for case in cases[:, None]], len(cases))
    many = micros(lambda: engine.evaluate(cases), len(cases))
    cases[:, -sensors // 2] = np.nan
    pattern = cpu_seconds(lambda: engine.evaluate(cases[:1])) * 1e3
    row(f"{faults} of {states} states", sensors, f"{one:,.0f}", f"{many:,.0f}", f"{pattern:.0f}")


def hybrid():
    header("Faults", "Sensors", "One case, µs", "In a batch, µs", "A sensor first missing, ms")
    for shape in ((1, 13, 50), (1, 13, 500), (5, 2, 50), (10, 2, 150)):
        time_hybrid(*shape)


if __name__ == "__main__":
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    Inference(dense_network(0, 3, 1, 2)).query({})  # loads the kernels
    run_parts(known, untuned, hybrid)
