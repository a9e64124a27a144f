"""Second opinions on the public data sets, through the CLI; and PSO-DBN-ELM on the oil system."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch.config import load_config
from benchwatch.simulator import steady_oil_rows
from benchwatch.store import load_model
from benchwatch_adapters.store import Store
from benchwatch_bn.opinions import Budget, DbnElmClassifier, LogisticClassifier
from tests.benchmarks.common import DATA_SETS, command_seconds, header, row
from tests.support.daemon import BENCHWATCH, benchwatch
from tests.support.needs import public_data

TARGETS = {
    "hydraulic_pump": (0.998, 0.007),
    "tep": (0.98, 0.115),
    "cmapss": (0.76, 0.45),
    "skab": (0.90, 0.30),
}
SETS = (*DATA_SETS, "liu_ice")
MOST_COST = 1.05  # of pooling, in the network's log-loss
OIL_SEEDS, SEARCH_SECONDS = 5, 20


def scores(table, prefix):
    """Accuracy and log-loss. A row with no diagnosis is wrong, at the loss of an even guess."""
    start = f"{prefix}label."
    states = [name.removeprefix(start) for name in table.columns if name.startswith(start)]
    chances = table.select(pl.col(start + state).cast(float) for state in states).to_numpy()
    truth = np.array([states.index(label) for label in table["label"]])
    given = np.nan_to_num(chances[np.arange(len(truth)), truth], nan=1 / len(states))
    right = (chances.argmax(axis=1) == truth) & ~np.isnan(chances[:, 0])
    return right.mean(), -np.log(np.maximum(given, 1e-15)).mean()


def step_seconds(model, test):
    """The CPU time that pooling adds to a step, fed one step at a time as in the daemon."""
    spec = model.diagnosis.spec
    readings = test.select(sensor.name for sensor in spec.sensors).to_numpy()[:700].astype(float)
    network, panel, spent = model.diagnosis.tracker(), model.panel.tracker(spec), []
    for step, reading in enumerate(readings[:, None]):
        starts = np.array([step == 0])
        verdicts, start = network.track(reading, starts), time.process_time()
        panel.pool(reading, starts, verdicts)
        spent.append(time.process_time() - start)
    return np.mean(spent[50:])


def measure(name, folder):
    source = name if name in DATA_SETS else f"engines/{name}"
    train, test = (public_data(f"{source}/{part}.csv.gz") for part in ("train", "test"))
    config, out = folder / f"{name}.toml", folder / f"{name}.csv"
    if name in DATA_SETS:
        benchwatch("init", "--from-log", train, "--label", "label", "--ignore", "run", "-o", config)
    else:
        shutil.copy(public_data(f"{source}/bench.toml"), config)
    seconds = command_seconds(BENCHWATCH, "train", config, train, "--second-opinions")
    benchwatch("replay", config, test, "--out", out, "--detail")
    labelled, replayed = (pl.read_csv(path, infer_schema_length=None) for path in (test, out))
    table = labelled.select(pl.col("time").cast(float), "label").join(
        replayed.cast({"time": float}), on="time", how="left", maintain_order="left"
    )
    settings = load_config(config)
    with Store(Path(settings.state_dir), create=False) as store:
        model = load_model(settings, store)
    return table, seconds, step_seconds(model, labelled), model.panel.weights


def public_sets(names, folder):
    results = {name: measure(name, folder) for name in names}
    baselines = pl.read_csv(public_data("baselines.tsv"), separator="\t")
    header("Accuracy / log-loss", "Pooled", "Best baselines", "Beaten", "Target", "")
    for name in filter(TARGETS.get, names):
        table = results[name][0]
        peers = baselines.filter(pl.col("set") == name)
        best, ours = (peers["accuracy"].max(), peers["log_loss"].min()), scores(table, "")
        pairs = ours, best, TARGETS[name]
        cells = [f"{accuracy:.4f} / {loss:.4f}" for accuracy, loss in pairs]
        beats = [ours[0] >= accuracy and ours[1] <= loss for accuracy, loss in pairs[1:]]
        row(name, *cells[:2], beats[0], cells[2], beats[1])
    header("Accuracy / log-loss", "Pooled", "Network", "Pooling costs 5% at most")
    for name, (table, *_) in results.items():
        pairs = scores(table, ""), scores(table, "network:")
        cells = (f"{accuracy:.4f} / {loss:.4f}" for accuracy, loss in pairs)
        row(name, *cells, pairs[0][1] <= MOST_COST * pairs[1][1])
    header("Set", "`train`, wall (CPU)", "300 s", "Added to a step", "1 ms", "Weights")
    for name, (_, (wall, cpu), step, weights) in results.items():
        shares = ", ".join(f"{who} {weight:.2f}" for who, weight in weights.items() if weight)
        row(
            name,
            f"{wall:.0f} s ({cpu:.0f} s)",
            wall <= 300,
            f"{step * 1e3:.2f} ms",
            step <= 1e-3,
            shares,
        )


def oil_system():
    budget = Budget(SEARCH_SECONDS, time.process_time)
    methods = {
        f"PSO-DBN-ELM, {SEARCH_SECONDS} s of search": (
            DbnElmClassifier(search=True, budget=budget),
            "98%",
        ),
        "DBN-ELM, no search": (DbnElmClassifier(), "92%"),
        "Logistic regression": (LogisticClassifier(), ""),
    }
    columns = "100 test rows: mean (range)", "2,000 test rows", "Paper, on its own rig"
    header(f"Simulated oil system, 900 training rows, {OIL_SEEDS} seeds", *columns)
    for name, (method, paper) in methods.items():
        results = []
        for seed in range(OIL_SEEDS):
            method.set_params(random_state=seed).fit(*steady_oil_rows(900, seed))
            results.append([method.score(*steady_oil_rows(n, n + seed)) for n in (100, 2000)])
        few, many = np.transpose(results)
        row(
            name,
            f"{few.mean():.1%} ({few.min():.0%} to {few.max():.0%})",
            f"{many.mean():.1%}",
            paper,
        )


def main(parts=(*SETS, "oil")):
    if names := [name for name in parts if name != "oil"]:
        with tempfile.TemporaryDirectory() as folder:
            public_sets(names, Path(folder))
    if "oil" in parts:
        oil_system()


if __name__ == "__main__":
    main(*filter(None, [sys.argv[1:]]))
