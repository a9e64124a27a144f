"""Diagnosis of the simulated engine: a healthy day, each fault, and each fuel-oil pair."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch.simulator import Engine, Episode, Recording, fuel, oil, play
from tests.benchmarks.common import header, row
from tests.benchmarks.diagnosis_runs import Bench, alarmed
from tests.support.commands import command

FAULTS = fuel.FAULTS + oil.FAULTS
TRIALS = [*zip(FAULTS), *itertools.product(fuel.FAULTS, oil.FAULTS)]
SEVERITIES = (0.2, 0.4, 0.6, 0.8, 1.0)
COMMISSIONING, LEAD_IN, EPISODE, RECOVERY, DAY = 1800, 300, 300, 200, 86_400


def simulated(seed, seconds, episodes=(), warm=True):
    engine = Engine(seed, warm=warm)
    recording = Recording.join(play(engine, seconds, episodes))
    labels = np.array(["healthy", "present", ""])[recording.faults]
    columns = [recording.times + 1.8e9, *recording.readings.T, *labels.T]
    return pl.DataFrame(dict(zip(["time", *engine.sensors, *FAULTS], columns, strict=True)))


def trained(folder, episodes):
    """Half an hour of health from a cold start, and then the episodes."""
    bench = Bench(folder, "--profile", "engine")
    simulated(11, COMMISSIONING + 700 * len(episodes), episodes, warm=False).write_csv(
        folder / "t.csv"
    )
    command("train", bench.config, folder / "t.csv")
    return bench


def healthy_day(bench):
    replayed = bench.replay(simulated(12, DAY, [Episode("stop", 40_000, 1800)], warm=False))
    raised = replayed["alarms"].list.join("") != ""
    return (raised & ~raised.shift(1, fill_value=False)).sum(), replayed["unexplained"].null_count()


def trials(bench, severity):
    """For each trial: whether it was named; another before or after repair; the delay."""
    length, first_seed = LEAD_IN + EPISODE + RECOVERY, round(10_000 * severity)
    logs = [
        simulated(first_seed + n, length, [Episode(f, LEAD_IN, EPISODE, severity) for f in faults])
        for n, faults in enumerate(TRIALS)
    ]
    for faults, log in zip(TRIALS, logs, strict=True):
        replayed = bench.replay(log)[LEAD_IN:]
        raised = {fault: alarmed(replayed, fault) for fault in FAULTS}
        named = np.all([raised.pop(fault) for fault in faults], axis=0)[:EPISODE]
        others, later = np.split(np.any([*raised.values()], axis=0), [EPISODE])
        delay = named.argmax() if named.any() else np.nan
        yield named[-1] and not others[-1], others.any(), later.any(), delay


def main():
    episodes = [Episode(f, COMMISSIONING + 700 * n, EPISODE) for n, f in enumerate(FAULTS)]
    with tempfile.TemporaryDirectory() as folder:
        benches = {
            "Effects only": trained(Path(folder), []),
            "One episode each, at 0.6": trained(Path(folder), episodes),
        }
        header("24 healthy hours (simulated)", "False alarms", "Steps not diagnosed", "Target", "")
        for name, bench in benches.items():
            false, undiagnosed = healthy_day(bench)
            row(name, false, f"{undiagnosed / DAY:.1%}", "none", false == 0)
        columns = (
            "Severity",
            "Named, and no other",
            "Another, before repair",
            "After",
            "Median delay",
            "Longest",
        )
        header("8 faults, 15 pairs (simulated)", *columns, "95% named")
        for name, bench in benches.items():
            results = {severity: [*trials(bench, severity)] for severity in SEVERITIES}
            results["all"] = [*itertools.chain(*results.values())]
            for severity, outcomes in results.items():
                named, others, later, delays = np.array(outcomes).T
                seconds = (f"{each(delays):.0f} s" for each in (np.nanmedian, np.nanmax))
                met = named.mean() >= 0.95 if severity == "all" else ""
                shares = (f"{each.mean():.0%}" for each in (named, others, later))
                row(name, severity, *shares, *seconds, met)


if __name__ == "__main__":
    main()
