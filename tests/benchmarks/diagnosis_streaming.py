"""Learning from a stream whose labels come 100 steps late, against river's classifiers.

The stream is the end of each set's training log. Every step is predicted before its label is
known, and all probabilities are floored alike, as river's are 0 for a state not yet labelled.
"""

import sys

import numpy as np
from river import forest, linear_model, naive_bayes, preprocessing, tree

from benchwatch.learning.schedule import round_size
from benchwatch_bn.diagnosis import BenchSpec, Cases, DiagnosisLearner
from benchwatch_bn.diagnosis.bench import FaultSpec, SensorSpec
from tests.benchmarks.common import DATA_SETS, header, row
from tests.benchmarks.diagnosis_runs import log_loss, read, sensors_of
from tests.support.benches import rows_of

DELAY, TICK = 100, 5
STEPS = 6260  # all of tep
FLOOR = 1e-3
PEERS = {
    "Gaussian naive Bayes": naive_bayes.GaussianNB,
    "softmax regression": lambda: preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
    "Hoeffding tree": tree.HoeffdingTreeClassifier,
    "adaptive random forest": lambda: forest.ARFClassifier(seed=0),
}


def ours(spec, cases):
    """A round starts on a changed label, or once as many cases gather as the daemon waits for."""
    learner, tracker, taught, size = DiagnosisLearner(spec), None, 0, round_size(0)
    labels, starts = cases.faults[:, 0], np.diff(cases.runs, prepend=-1) != 0
    given = np.ones((len(labels), len(spec.faults[0].states)))
    for now in range(0, len(labels), TICK):
        known, block = max(now - DELAY, 0), slice(now, now + TICK)
        changed = len(set(labels[max(taught - 1, 0) : known])) > 1
        if known > taught and (changed or known - taught >= size):
            learner.learn(rows_of(cases, slice(taught, known)))
            size = round_size(int((labels[:known] == labels[known - 1]).sum()))
            model, taught = learner.model(), known
            tracker = model and model.tracker(tracker)
        if tracker:
            given[block] = tracker.track(cases.readings[block], starts[block]).probabilities
    return given


def river(model, cases, states):
    steps, labels = [dict(enumerate(each)) for each in cases.readings.tolist()], cases.faults[:, 0]
    given = np.zeros((len(steps), states))
    for now, step in enumerate(steps):
        if now >= DELAY:
            model.learn_one(steps[now - DELAY], int(labels[now - DELAY]))
        for state, chance in model.predict_proba_one(step).items():
            given[now, state] = chance
    return given


def floored_loss(given, truth):
    given = np.nan_to_num(given) + 1e-12
    given = (given / given.sum(axis=1, keepdims=True)).clip(FLOOR)
    return log_loss(given / given.sum(axis=1, keepdims=True), truth)


def stream(name):
    table = read(name, "train")[-STEPS:]
    states = ("healthy", *sorted(set(table["label"]) - {"healthy"}))
    spec = BenchSpec(tuple(map(SensorSpec, sensors_of(table))), (FaultSpec("label", states),))
    labels = np.array([[states.index(label)] for label in table["label"]])
    readings = table.select(sensors_of(table)).to_numpy().astype(float)
    return spec, Cases(readings, labels, table["run"].rle_id().to_numpy().astype(int))


def main(names=DATA_SETS):
    header("Stream", "Log-loss", "Best of river", "Ratio", "Target", "")
    for name in names:
        spec, cases = stream(name)
        truth, states = cases.faults[:, 0], len(spec.faults[0].states)
        peers = {k: floored_loss(river(new(), cases, states), truth) for k, new in PEERS.items()}
        loss, best = floored_loss(ours(spec, cases), truth), min(peers, key=peers.get)
        ratio = loss / peers[best]
        row(name, f"{loss:.3f}", f"{peers[best]:.3f} ({best})", f"{ratio:.2f}", 0.7, ratio <= 0.7)


if __name__ == "__main__":
    main(sys.argv[1:] or DATA_SETS)
