"""Posteriors of the roots from evidence on the leaves, beside pyAgrum and pgmpy."""

import logging
from statistics import geometric_mean

import numpy as np
import pyagrum
from pgmpy.inference import VariableElimination

from benchwatch_adapters import read_network, to_pgmpy
from benchwatch_bn import DiscreteNode, Effect, GaussianNode, Inference, Network
from tests.benchmarks.common import cpu_seconds, header, row
from tests.support.needs import public_data

NETWORKS = ("alarm", "insurance", "hepar2", "win95pts", "andes")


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


def compare(name):
    path = public_data(f"networks/{name}.bif")
    network = read_network(path)
    roots, cases, evidence = task(network, 640)
    engine, peer, few = Inference(network, roots), agrum_query(path, roots), evidence[:40]
    expected = np.array([np.concatenate(peer(each)) for each in few])
    single = [[p for d in engine.query(each).values() for p in d.values()] for each in few]
    batch = np.hstack(list(engine.query_many(cases).values()))[: len(few)]
    error = max(abs(expected - single).max(), abs(expected - batch).max())
    theirs = micros(lambda: [peer(each) for each in few], len(few))
    one = micros(lambda: [engine.query(each) for each in evidence], len(cases))
    many = micros(lambda: engine.query_many(cases), len(cases))
    compiling = cpu_seconds(lambda: Inference(network, roots)) * 1e3
    row(
        name,
        f"{pgmpy_micros(network, roots, few[0]):,.0f}",
        f"{theirs:,.0f}",
        f"{one:,.1f} ({theirs / one:,.0f}×)",
        f"{many:,.2f} ({theirs / many:,.0f}×)",
        f"{compiling:.0f}",
    )
    return theirs / one, theirs / many, error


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


def hybrid(faults, states, sensors):
    network = bench_network(faults, states, sensors)
    engine = Inference(network, [f"f{i}" for i in range(faults)], network.names[-sensors:])
    cases = network.sample(320, seed=1)
    one = micros(lambda: [engine.evaluate(case) for case in cases[:, None]], len(cases))
    many = micros(lambda: engine.evaluate(cases), len(cases))
    cases[:, -sensors // 2] = np.nan
    pattern = cpu_seconds(lambda: engine.evaluate(cases[:1])) * 1e3
    row(f"{faults} of {states} states", sensors, f"{one:,.0f}", f"{many:,.0f}", f"{pattern:.0f}")


def main():
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    header("Network", "pgmpy, µs", "pyAgrum, µs", "`query`, µs", "`query_many`, µs", "Compile, ms")
    one, many, errors = zip(*map(compare, NETWORKS), strict=True)
    header("Against pyAgrum", "Ours", "Target", "")
    for what, ratio, target in (
        ("`query`, geometric mean", geometric_mean(one), 40),
        ("`query`, least", min(one), 5),
        ("`query_many`, geometric mean", geometric_mean(many), 150),
    ):
        row(what, f"{ratio:,.0f}×", f"{target}×", ratio >= target)
    row("Largest difference in a posterior", f"{max(errors):.0e}", "1e-6", max(errors) <= 1e-6)
    header("Faults", "Sensors", "One case, µs", "In a batch, µs", "A sensor first missing, ms")
    for shape in ((1, 13, 50), (1, 13, 500), (5, 2, 50), (10, 2, 150)):
        hybrid(*shape)


if __name__ == "__main__":
    main()
