"""Diagnosis on the public sets. Arguments choose parts: known, edges, silent, healthy, unknown."""

import sys
import tempfile
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import f, norm
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.preprocessing import StandardScaler

from benchwatch.config import load_config
from benchwatch.learning.cases import labelled_cases
from benchwatch_adapters.store import Store
from benchwatch_bn.diagnosis import Cases
from benchwatch_bn.diagnosis.fitting import fit_parameters
from tests.benchmarks.common import DATA_SETS, header, row
from tests.benchmarks.diagnosis_runs import (
    Bench,
    accuracy,
    alarmed,
    calibration_error,
    chances,
    log_loss,
    read,
    sensors_of,
)
from tests.support.benches import diagnose, learned
from tests.support.engines import RealEngine
from tests.support.needs import public_data

TARGETS = {
    "hydraulic_pump": (0.995, 0.014),
    "tep": (0.97, 0.15),
    "cmapss": (0.82, 0.42),
    "skab": (0.895, 0.31),
}
OPENING = 400  # healthy rows
SILENCED_PER_SET = 8


def known(folder):
    header("Set", "Accuracy", "Best peer", "Target", "", "Log-loss", "Best peer", "Target", "")
    peers, errors, sure = pl.read_csv(public_data("baselines.tsv"), separator="\t"), {}, {}
    for name, (least, most) in TARGETS.items():
        test, peer = read(name, "test"), peers.filter(set=name)
        given, truth = chances(
            Bench.trained_on(folder, read(name, "train")).replay(test), test["label"]
        )
        right, loss = accuracy(given, truth), log_loss(given, truth)
        first = f"{right:.4f}", peer["accuracy"].max(), least, right >= least
        row(name, *first, f"{loss:.4f}", peer["log_loss"].min(), most, loss <= most)
        errors[name] = calibration_error(given, truth)
        sure[name] = (given.argmax(axis=1) != truth)[given.max(axis=1) > 0.99]
    header("Calibration", *DATA_SETS, "Target", "")
    mean, worst = np.mean([*errors.values()]), max(each.mean() for each in sure.values())
    row("Expected error", *(f"{e:.3f}" for e in errors.values()), "mean ≤ 0.05", mean <= 0.05)
    wrong = (f"{each.mean():.2%} of {len(each):,}" for each in sure.values())
    row("Wrong above 0.99", *wrong, "≤ 2%", worst <= 0.02)


def silent(folder, most=SILENCED_PER_SET):
    header("One sensor silent", "Sensors tried", "Mean loss", "Worst loss", "Target", "")
    for name in DATA_SETS:
        train, test = read(name, "train"), read(name, "test")
        whole, losses = Bench.trained_on(folder, train), {}
        varying = [sensor for sensor in sensors_of(train) if train[sensor].n_unique() > 1]
        for sensor in np.random.default_rng(0).permutation(varying)[:most].tolist():
            muted = whole.replay(test.with_columns(pl.lit(None, float).alias(sensor)))
            without = Bench.trained_on(folder, train.drop(sensor)).replay(test.drop(sensor))
            scores = [accuracy(*chances(each, test["label"])) for each in (without, muted)]
            losses[sensor] = 100 * (scores[0] - scores[1])
        worst = max(losses, key=losses.get)
        cells = f"{np.mean([*losses.values()]):.1f}", f"{losses[worst]:.1f} ({worst})"
        row(name, f"{len(losses)} of {len(varying)}", *cells, "2 points", losses[worst] <= 2)


def every_silence(folder):
    silent(folder, most=None)


def pca_alarms(healthy, later, level=0.999):
    """Hotelling's T² on 85% of the variance, or Q on the rest (Jackson and Mudholkar's limit)."""
    scaler = StandardScaler().fit(healthy)
    pca = PCA().fit(scaler.transform(healthy))
    kept, n = int(np.searchsorted(pca.explained_variance_ratio_.cumsum(), 0.85)) + 1, len(healthy)
    scores, variances = pca.transform(scaler.transform(later)), pca.explained_variance_
    t_limit = kept * (n**2 - 1) / (n * (n - kept)) * f.ppf(level, kept, n - kept)
    first, second, third = ((variances[kept:] ** power).sum() for power in (1, 2, 3))
    h = 1 - 2 * first * third / (3 * second**2)
    root = norm.ppf(level) * h * np.sqrt(2 * second) / first + 1 + second * h * (h - 1) / first**2
    t_squared = (scores[:, :kept] ** 2 / variances[:kept]).sum(axis=1)
    return (t_squared > t_limit) | ((scores[:, kept:] ** 2).sum(axis=1) > first * root ** (1 / h))


def healthy(folder):
    alarms, faulty = {"benchwatch": [], "PCA T²+Q": [], "Isolation forest": []}, []
    for run in [r for part in ("train", "test") for r in read("skab", part).partition_by("run")]:
        labels = (run["label"] != "healthy").to_numpy()
        if labels[:OPENING].any() or not labels.any():
            continue
        replayed = Bench.trained_on(folder, run[:OPENING]).replay(run[OPENING:])
        opening, later = np.split(run.select(sensors_of(run)).to_numpy(), [OPENING])
        forest = IsolationForest(random_state=0).fit(opening)
        alarms["benchwatch"] += [*(replayed["alarms"].list.join("") != "")]
        alarms["PCA T²+Q"] += [*pca_alarms(opening, later)]
        alarms["Isolation forest"] += [*(forest.predict(later) < 0)]
        faulty += [*labels[OPENING:]]
    faulty, figures = np.array(faulty), {}
    for name, raised in zip(alarms, np.array([*alarms.values()]), strict=True):
        figures[name] = (
            2 * raised[faulty].sum() / (raised.sum() + faulty.sum()),
            raised[~faulty].mean(),
        )
    header("SKAB from 400 healthy rows", "F1", "False alarms", "benchwatch better in both")
    ours = figures["benchwatch"]
    for name, (f1, false) in figures.items():
        row(
            name,
            f"{f1:.3f}",
            f"{false:.1%}",
            "" if name == "benchwatch" else ours[0] > f1 and ours[1] < false,
        )


def unknown(folder):
    train, test, shares, sure = read("tep", "train"), read("tep", "test"), {}, []
    for fault in sorted(set(train["label"]) - {"healthy"}):
        run = test.filter((pl.col("label") == fault).any().over("run"))
        replayed = Bench.trained_on(folder, train.filter(pl.col("label") != fault)).replay(run)
        replayed = replayed.filter(run["label"] == fault)
        shares[fault] = alarmed(replayed, "unexplained").mean()
        sure.append((chances(replayed, [])[0].max(axis=1) > 0.9).mean())
    header("A tep fault left out", *(name[-2:] for name in shares), "Mean", "Target", "")
    mean = np.mean([*shares.values()])
    row("`unexplained` alarms", *(f"{s:.0%}" for s in [*shares.values(), mean]), "80%", mean >= 0.8)
    row("A known state above 0.9", *(f"{s:.0%}" for s in [*sure, np.mean(sure)]), "", "")


def edges(folder):
    """The same cases, maps and scorer under three sets of edges between sensors."""
    header("Log-loss", "Learned edges", "All", "None")
    losses = []
    for name in (*DATA_SETS, "liu_ice"):
        if name == "liu_ice":
            engine = RealEngine(name, folder)
            config, test = engine.train().config, engine.table("test")
        else:
            config, test = Bench.trained_on(folder, read(name, "train")).config, read(name, "test")
        losses.append(list(losses_by_structure(load_config(config), test)))
        row(name, *(f"{loss:.3f}" for loss in losses[-1]))
    ours, *others = np.mean(losses, axis=0)
    row("Mean", f"{ours:.3f}", *(f"{loss:.3f}" for loss in others))
    row("Learned is better", "", *(ours < loss for loss in others))


def losses_by_structure(config, test):
    with Store(Path(config.state_dir), create=False) as store:
        spec, cases = labelled_cases(config, store)
    learner, sensors = learned(spec, cases), [s.name for s in spec.sensors if not s.operating_point]
    model, readings = (
        learner.model(),
        test.select(s.name for s in spec.sensors).cast(float).to_numpy(),
    )
    fixed = [edge for edge in model.network.edges if edge[0] not in sensors]
    everywhere = [*fixed, *product(["label"], sensors), *combinations(sensors, 2)]
    truth = np.array([spec.faults[0].states.index(label) for label in test["label"]])
    for each in (model.network.edges, everywhere, fixed):
        rival = replace(model, parameters=fit_parameters(spec, learner.departures(), each))
        verdicts = diagnose(rival, Cases(readings, None, test["run"].rle_id().cast(int).to_numpy()))
        yield log_loss(verdicts.probabilities, truth)


def main(parts=("known", "edges", "silent", "healthy", "unknown")):
    with tempfile.TemporaryDirectory() as folder:
        for part in parts:
            globals()[part](Path(folder))


if __name__ == "__main__":
    main(*filter(None, [sys.argv[1:]]))
