"""Qian and Gong's experiment, on the simulated gas path with a blocked compressor inlet.

`python -m tests.benchmarks.paper docs/images` also redraws the plots of docs/method.md.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchwatch.simulator import Engine, Recording
from benchwatch_bn.diagnosis import BenchSpec, Cases, DiagnosisLearner
from benchwatch_bn.diagnosis.bench import FaultSpec, SensorSpec
from benchwatch_bn.diagnosis.fitting import fit_parameters
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.features.history import follow, no_past
from tests.benchmarks.common import header, row
from tests.benchmarks.paper_peers import accuracy, batch_edges, threshold_rules

FAULT = "compressor_inlet_blocked"
CASES = (500, 1000, 2000, 4000, 8000, 16_000)
SEVERITIES = (0.025, 0.05, 0.1, 0.2, 0.4, 0.8)
SEEDS = (0, 1, 2)
TEST_EPISODES = 12  # of each severity
METHODS = ("Online network", "Batch network", "Threshold rules")


def record(seed, episodes):
    """Health, then a blockage, each of 1 to 3 minutes; then the unlabelled recovery.

    Gives the readings, the labels, and the severity of the episode that each row belongs to.
    """
    engine, random = Engine(seed, systems=("gas",)), np.random.default_rng(seed)
    parts, sizes = [], []
    rounds = [random.permutation(SEVERITIES) for _ in range(episodes)]
    for severity in np.concatenate(rounds):
        parts.append(engine.run(random.integers(60, 180)))
        engine.inject(FAULT, severity, ramp=0)
        parts.append(engine.run(random.integers(60, 180)))
        engine.repair(FAULT)
        parts.append(engine.run(240))
        sizes += [severity] * sum(len(part.times) for part in parts[-3:])
    recording = Recording.join(parts)
    return recording.readings, recording.faults[:, 0], np.array(sizes)


def judge(learner, readings, labels, test):
    """Each method's verdicts on `test`. The two networks differ in their edges alone."""
    spec, online, remembered = learner.spec, learner.model(), learner.departures()
    layout, maps = Layout(spec), remembered.maps

    def departures(rows):
        points = layout.points.encode(rows)
        history = follow(points, np.arange(len(rows)) == 0, no_past(len(layout.points)))
        return maps.departures(layout.evidence.encode(rows), maps.expect(history).values)

    seen = departures(readings)
    seen[remembered.memory.serials] = remembered.values  # held out, as the network sees them
    seen = np.nan_to_num(seen)
    edges = batch_edges(seen, labels, [FAULT, *layout.evidence.names.tolist()])
    batch = replace(online, parameters=fit_parameters(spec, remembered, edges))
    tracked = (each.tracker().track(test, np.arange(len(test)) == 0) for each in (online, batch))
    rules = threshold_rules(seen, labels)(np.nan_to_num(departures(test)))
    return [*(verdicts.probabilities[:, 1] > 0.5 for verdicts in tracked), rules]


def experiment(seed):
    """Accuracy by [cases seen, method, severity]."""
    engine = Engine(systems=("gas",))
    sensors = tuple(SensorSpec(name, name in engine.operating_points) for name in engine.sensors)
    learner = DiagnosisLearner(BenchSpec(sensors, (FaultSpec(FAULT, ("healthy", "present")),)))
    readings, labels, _ = record(seed, 14)
    test, truth, sizes = record(seed + 1000, TEST_EPISODES)
    results, start = [], 0
    for stop in np.searchsorted(np.cumsum(labels >= 0), CASES) + 1:
        new = slice(start, stop)
        learner.learn(Cases(readings[new], labels[new, None], np.zeros(stop - start, int)))
        verdicts = judge(learner, readings[:stop], labels[:stop], test)
        by_size = [np.where(sizes == severity, truth, -1) for severity in SEVERITIES]
        results.append([[accuracy(v, own) for own in by_size] for v in verdicts])
        start = stop
    return results


def report(label, steps, accuracies, path):
    header(label, *METHODS)
    for step, figures in zip(steps, accuracies, strict=True):
        row(f"{step:,}", *(f"{figure:.3f}" for figure in figures))
    if path:
        plot(label, steps, accuracies, path)


def plot(label, steps, accuracies, path):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    axes = Figure(figsize=(4.6, 3.2), layout="constrained").subplots()
    for method, figures, marker in zip(METHODS, accuracies.T, "os^", strict=True):
        axes.semilogx(steps, figures, marker=marker, label=method)
    axes.set(xlabel=label, ylabel="Balanced accuracy (simulated)", ylim=(0.45, 1.01))
    axes.set_xticks(steps, [f"{step:,}" for step in steps])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "benchwatch"}):
        axes.figure.savefig(path, metadata={"Date": None})


def main(folder=None):
    results = np.mean([experiment(seed) for seed in SEEDS], axis=0)
    by_cases, by_size = (
        folder and Path(folder) / f"accuracy-by-{x}.svg" for x in ("cases", "fault-size")
    )
    report("Labelled cases seen", CASES, results.mean(axis=2), by_cases)
    report("Severity of the blockage", SEVERITIES, results[-1].T, by_size)


if __name__ == "__main__":
    main(*sys.argv[1:])
