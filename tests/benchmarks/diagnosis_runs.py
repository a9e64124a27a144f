"""A bench driven through `init`, `train` and `replay`, and the scores of what comes back."""

import itertools

import numpy as np
import polars as pl

from tests.support.commands import command
from tests.support.needs import public_data

_numbers = itertools.count()


def read(name, part):
    return pl.read_csv(public_data(f"{name}/{part}.csv.gz"), infer_schema_length=None)


def sensors_of(table):
    return [name for name in table.columns if name not in ("time", "run", "label")]


class Bench:
    def __init__(self, folder, *options):
        self.config = folder / f"bench{next(_numbers)}.toml"
        command("init", *options, "-o", self.config)

    @classmethod
    def trained_on(cls, folder, table):
        table.write_csv(log := folder / "train.csv")
        bench = cls(folder, "--from-log", log, "--label", "label", "--ignore", "run")
        command("train", bench.config, log)
        return bench

    def replay(self, table):
        return replay(self.config, table)


def replay(config, table, *options):
    """One row for each of the table's, with `alarms` as a list."""
    table.write_csv(log := config.with_suffix(".csv"))
    command("replay", config, log, "--out", out := log.with_suffix(".out.csv"), *options)
    replayed = pl.read_csv(out, infer_schema=False).cast({"time": float})
    times = table.select(pl.col("time").cast(float))
    joined = times.join(replayed, on="time", how="left", maintain_order="left")
    return joined.with_columns(pl.col("alarms").fill_null("").str.split(" "))


def alarmed(replayed, name):
    return replayed["alarms"].list.contains(name).to_numpy()


def chances(replayed, labels):
    """[row, state], and each row's true state. A row with no diagnosis is an even guess."""
    states = [name for name in replayed.columns if name.startswith("label.")]
    given = replayed.select(pl.col(states).cast(float).fill_null(1 / len(states))).to_numpy()
    return given, np.array([states.index(f"label.{label}") for label in labels])


def accuracy(given, truth):
    return ((given.argmax(axis=1) == truth) & (np.ptp(given, axis=1) > 0)).mean()


def log_loss(given, truth):
    return -np.log(given[np.arange(len(truth)), truth].clip(1e-15)).mean()


def calibration_error(given, truth, bins=15):
    confidence, right = given.max(axis=1), given.argmax(axis=1) == truth
    gaps = np.bincount((confidence * bins).astype(int).clip(0, bins - 1), confidence - right)
    return np.abs(gaps).sum() / len(truth)
