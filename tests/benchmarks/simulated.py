"""The simulated engine as the benchmarks' tables."""

import tempfile
from pathlib import Path

import polars as pl

from benchwatch.simulator.log import write_log

START = 1.7e9


def log_of(engine, blocks, labelled=False):
    """As `simulate` writes it, with empty cells between a slow sensor's samples."""
    with tempfile.TemporaryDirectory() as folder:
        write_log(path := Path(folder, "log.csv"), engine, blocks, START)
        table = pl.read_csv(path, infer_schema_length=None)
    return table if labelled else table.drop(engine.faults)
