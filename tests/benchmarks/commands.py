"""`train` and `replay` as whole commands, against scikit-learn and river."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from river.naive_bayes import GaussianNB

from tests.benchmarks.common import command_seconds, cpu_seconds, header, row
from tests.support.daemon import BENCHWATCH, benchwatch
from tests.support.needs import public_data

FOREST = """
import sys, pandas, sklearn.ensemble
rows = pandas.read_csv(sys.argv[1])
forest = sklearn.ensemble.RandomForestClassifier(300, n_jobs=-1, random_state=0)
forest.fit(rows.drop(columns=["time", "run", "label"]), rows["label"])
"""
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def fastest(*command, before=lambda: None):
    """Wall seconds. The first run also warms the caches."""
    return min(before() or command_seconds(*command)[0] for _ in range(3))


def training(folder, name):
    log, config = public_data(f"{name}/train.csv.gz"), folder / f"{name}.toml"
    benchwatch("init", "--from-log", log, "--label", "label", "--ignore", "run", "-o", config)
    ours = fastest(BENCHWATCH, "train", config, log, before=lambda: forget(config))
    theirs = fastest(sys.executable, "-c", FOREST, log)
    peer = f"{theirs:.1f} s, random forest on every core"
    row(f"`train` on {name}", f"{ours:.1f} s", peer, "faster", ours < theirs)


def forget(config):
    shutil.rmtree(config.with_suffix(".state"), ignore_errors=True)


def replaying(folder):
    train, test = (
        pl.read_csv(public_data(f"tep/{part}.csv.gz"), infer_schema_length=None).drop("time", "run")
        for part in ("train", "test")
    )
    peer, rows = GaussianNB(), test.drop("label").to_dicts()
    for readings in train.to_dicts():
        peer.learn_one(readings, readings.pop("label"))
    theirs = len(rows) / cpu_seconds(lambda: [peer.predict_proba_one(x) for x in rows])
    log, opening = public_data("tep/test.csv.gz"), folder / "opening.csv"
    pl.read_csv(log, infer_schema_length=None).head(2).write_csv(opening)
    whole, start_up = (
        fastest(BENCHWATCH, "replay", folder / "tep.toml", path, "--out", folder / "out.csv")
        for path in (log, opening)
    )
    peer_rate = f"{theirs:,.0f} steps/s, river's GaussianNB, predicting only"
    for what, seconds in (
        (f"less its {start_up:.1f} s start-up", whole - start_up),
        ("whole", whole),
    ):
        rate = len(rows) / seconds
        ours = f"{rate:,.0f} steps/s ({rate / theirs:.1f}×)"
        row(f"`replay` on tep, {what}", ours, peer_rate, "2×", rate >= 2 * theirs)


def growth(folder):
    config = folder / "engine.toml"
    benchwatch("init", "--profile", "engine", "-o", config)
    header("Simulated log", "`train`", "`replay`", "`replay --report`")
    for hours in (12, 120):
        log = folder / f"{hours}.csv"
        benchwatch("simulate", "--duration", f"{hours}h", "--out", log)
        forget(config)
        commands = (
            ("train", config, log),
            ("replay", config, log, "--out", folder / "out.csv"),
            ("replay", config, log, "--report", folder / "out.html"),
        )
        row(f"{hours * 3600:,} rows", *(cost(BENCHWATCH, *command) for command in commands))


def cost(*command):
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *map(str, command)])
    return f"{time.perf_counter() - start:.1f} s, {float(peak):.0f} MB"


def main():
    with TemporaryDirectory() as name:
        header("Whole command", "benchwatch", "Peer", "Target", "")
        for data_set in ("skab", "tep"):
            training(Path(name), data_set)
        replaying(Path(name))
        growth(Path(name))


if __name__ == "__main__":
    main()
