"""Whole commands: `train` and `replay` against scikit-learn and river, and each on two sizes."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from river.naive_bayes import GaussianNB

from benchwatch.simulator import Engine
from tests.benchmarks.common import (
    command_seconds,
    compile_sources,
    cpu_seconds,
    header,
    row,
    run_parts,
)
from tests.support.daemon import BENCHWATCH, benchwatch
from tests.support.engines import RealEngine
from tests.support.needs import public_data
from tests.support.rig import T0, Rig

FOREST = """
import sys, pandas, sklearn.ensemble
rows = pandas.read_csv(sys.argv[1])
forest = sklearn.ensemble.RandomForestClassifier(300, n_jobs=-1, random_state=0)
forest.fit(rows.drop(columns=["time", "run", "label"]), rows["label"])
"""
BOOSTED = """
import sys, types, polars, tests.benchmarks.engines_peers as peers
engine = types.SimpleNamespace(operating_points=sys.argv[2].split(), evidence=sys.argv[3].split())
rows = polars.read_csv(sys.argv[1], infer_schema_length=None)
peers.Detector(peers.BoostedResiduals, False, engine, rows)
"""
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def fastest(*command, before=lambda: None):
    """Wall seconds. The first run also warms the caches."""
    return min(before() or command_seconds(*command)[0] for _ in range(3))


def training(name, arguments, peer, peer_command):
    ours = fastest(BENCHWATCH, "train", *arguments, before=lambda: forget(arguments[0]))
    theirs = fastest(sys.executable, "-c", *peer_command)
    figures = f"{ours:.1f} s ({theirs / ours:.1f}×)", f"{theirs:.1f} s, {peer}"
    row(f"`train` on {name}", *figures, "2×", theirs >= 2 * ours)


def training_on_faults(folder, name):
    log, config = public_data(f"{name}/train.csv.gz"), folder / f"{name}.toml"
    benchwatch("init", "--from-log", log, "--label", "label", "--ignore", "run", "-o", config)
    training(name, (config, log), "random forest on every core", (FOREST, log))


def training_on_health(folder, name):
    """The peer is the cheaper of its two forms, with the held-out fits that set its limits."""
    engine = RealEngine(name, folder)
    log, roles = engine.log("train"), map(" ".join, (engine.operating_points, engine.evidence))
    peer = "boosted residuals on every core"
    training(name, (engine.config, log, "--healthy"), peer, (BOOSTED, log, *roles))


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


def costs_on(folder, hours):
    """By command. The log is of the simulated engine, with each of its faults."""
    config, sister, log = folder / "engine.toml", folder / "sister.toml", folder / "log.csv"
    for each in (config, sister):
        benchwatch("init", "--profile", "engine", "-o", each)
    hour = "--from", T0, "--to", T0 + 3600
    commands = {
        "simulate": ("--duration", f"{hours}h", "--out", log),
        "train": (config, log),
        "replay": (config, log, "--out", folder / "out.csv"),
        "replay --report": (config, log, "--report", folder / "out.html"),
        "export": (config, *hour, "-o", folder / "hour.csv"),
        "report": (config, "-o", folder / "report.html"),
        "model show": (config,),
        "model export": (config, folder / "engine.model"),
        "model import": (sister, folder / "engine.model"),
        "rezero": (config, "oil_pressure"),
    }
    costs = {}
    for name, arguments in commands.items():
        if name == "export":
            record_running(config, hours)
        costs[name] = cost(BENCHWATCH, *name.split(" --")[0].split(), *arguments)
    return costs


def record_running(config, hours):
    """Store what a daemon would of as many hours of health."""
    rig, engine = Rig(config.read_text(), config.with_suffix(".state")), Engine(seed=1)
    for _ in range(hours):
        rig.feed(engine.run(3600).readings)
        rig.events.clear()
    rig.store.close()


def cost(*command):
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *map(str, command)])
    return f"{time.perf_counter() - start:.1f} s, {float(peak):.0f} MB"


def peers():
    header("Whole command", "benchwatch", "Peer", "Target", "")
    with TemporaryDirectory() as name:
        for data_set in ("skab", "tep"):
            training_on_faults(Path(name), data_set)
        training_on_health(Path(name), "seat_leon")
        replaying(Path(name))


def sizes():
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        small, large = costs_on(Path(first), 3), costs_on(Path(second), 30)
    header("Command", "10,800 steps", "108,000 steps")
    for name in small:
        row(f"`{name}`", small[name], large[name])


if __name__ == "__main__":
    compile_sources()
    run_parts(peers, sizes)
