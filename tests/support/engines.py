"""The real engines of the public data: their configs, logs and sensor errors."""

import tomllib
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl

from tests.support.commands import command
from tests.support.needs import public_data

ROAD_ENGINES = ("seat_leon", "etios")


class RealEngine:
    """`config` is a copy under `folder`, with a store of its own; `more` is added to its text."""

    def __init__(self, name, folder, more=""):
        self._data = public_data(f"engines/{name}")
        text = (self._data / "bench.toml").read_text("utf-8") + more
        self.config = Path(mkdtemp(dir=folder), "bench.toml")
        self.config.write_text(text, "utf-8")
        sensors = tomllib.loads(text)["sensors"]
        self.operating_points = [n for n in sensors if sensors[n].get("role") == "operating_point"]
        self.evidence = [n for n in sensors if n not in self.operating_points]

    def log(self, part):
        """The path of "train" or "test"."""
        return self._data / f"{part}.csv.gz"

    def table(self, part, runs=None):
        """That log's rows, or those of its first `runs` runs."""
        table = pl.read_csv(self.log(part), infer_schema_length=None)
        return table.filter(pl.col("run").rle_id() < runs) if runs else table

    def train(self, table=None):
        """On the training log or on `table`. Without a `label` column the rows are healthy."""
        table = self.table("train") if table is None else table
        table.write_csv(log := self.config.with_name("train.csv"))
        command("train", self.config, log, *([] if "label" in table else ["--healthy"]))
        return self

    def errors(self):
        """A road engine's (sensor, kind, size), for `with_error`."""
        return pl.read_csv(self._data / "errors.tsv", separator="\t").rows()


def with_error(table, sensor, kind, size):
    """The table with an error in each run's second half, and those rows. The sign alternates."""
    late = (pl.int_range(pl.len()) >= pl.len() // 2).over("run")
    is_off, number = table.select(late=late, number=pl.col("run").rle_id())
    error = size * is_off.to_numpy() * np.where(number.to_numpy() % 2, -1, 1)
    reading = {"gain": pl.col(sensor) * (1 + error), "offset": pl.col(sensor) + error}[kind]
    return table.with_columns(reading), is_off.to_numpy()
