"""Reading and writing logs, beside pandas and beside polars' bare parser."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl

from benchwatch_adapters.logs.writer import writing_log
from tests.benchmarks.common import cpu_seconds, header, row

ROWS, SENSORS = 100_000, 50
NAMES = [f"s{at}" for at in range(SENSORS)]
CONFIG = 'bench = "b"\n[faults.label]\n' + "".join(f"[sensors.{name}]\n" for name in NAMES)

# Each reader runs in a process of its own, which reports CPU seconds and its peak memory.
MEASURE = """
import sys, time, pathlib
{setup}
path, start = pathlib.Path(sys.argv[1]), time.process_time()
{work}
status = pathlib.Path("/proc/self/status").read_text()
print(time.process_time() - start, int(status.split("VmHWM:")[1].split()[0]) / 1024)
"""
OURS = MEASURE.format(
    setup="from benchwatch.config import parse_config\nfrom benchwatch.logs import read_bench_log",
    work=f"for block in read_bench_log(parse_config({CONFIG!r}), path): pass",
)


def table(rows):
    values = np.random.default_rng(0).normal(100, 30, (rows, SENSORS)).round(4)
    labels = np.where(np.arange(rows) // 5000 % 2, "present", "healthy")
    frame = pl.DataFrame(values, schema=NAMES)
    return frame.select(
        (1_700_000_000 + pl.int_range(rows)).alias("time"), *NAMES, label=pl.Series(labels)
    )


def files(folder):
    """For each kind of log: its path, and how pandas and polars read it."""
    frame = table(ROWS)
    dates = pl.from_epoch("time").dt.strftime("%d.%m.%Y %H:%M:%S")
    frame.write_csv(path := folder / "log.csv")
    yield "CSV", path, "pd.read_csv(path)", "pl.read_csv(path)"
    frame.write_csv(path := folder / "log.csv.gz", compression="gzip")
    yield "CSV, gzipped", path, "pd.read_csv(path)", "pl.read_csv(path)"
    frame.with_columns(dates).write_csv(
        path := folder / "de.csv", separator=";", decimal_comma=True
    )
    yield (
        "CSV, decimal commas and dates",
        path,
        "pd.read_csv(path, sep=';', decimal=',', parse_dates=['time'], dayfirst=True)",
        "pl.read_csv(path, separator=';', decimal_comma=True, try_parse_dates=True)",
    )
    frame.reverse().write_csv(path := folder / "reversed.csv")
    yield (
        "CSV, newest first",
        path,
        "pd.read_csv(path).sort_values('time')",
        "pl.read_csv(path).sort('time')",
    )
    readings = frame.unpivot(NAMES, index="time", variable_name="sensor").sort("time")
    readings.write_csv(path := folder / "readings.csv")
    yield (
        "CSV, a row per reading",
        path,
        "pd.read_csv(path).pivot(index='time', columns='sensor', values='value')",
        "pl.read_csv(path).pivot('sensor', index='time')",
    )
    frame.write_ndjson(path := folder / "log.jsonl")
    yield "JSON Lines", path, "pd.read_json(path, lines=True)", "pl.read_ndjson(path)"
    frame.write_parquet(path := folder / "log.parquet")
    yield "Parquet", path, None, "pl.read_parquet(path)"


def measure(script, path):
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    return tuple(map(float, output.split()))


def figures(script, path):
    return "{:.2f} s, {:.0f} MB".format(*measure(script, path))


def peer(setup, work, path):
    return figures(MEASURE.format(setup=setup, work=work), path) if work else ""


def write_ours(path, frame):
    with writing_log(path, frame.columns) as log:
        for block in frame.iter_slices(10_000):
            log.write(
                [block[name].to_numpy() for name in block.columns[:-1]] + [list(block[:, -1])]
            )


def reading(folder):
    header(f"Reading {ROWS:,} rows of {SENSORS} sensors", "benchwatch", "pandas", "polars")
    for kind, path, pandas, polars in files(folder):
        peers = peer("import pandas as pd", pandas, path), peer("import polars as pl", polars, path)
        row(kind, figures(OURS, path), *peers)


def growth(folder):
    header("Ten times as long", "Time", "Peak memory", "Memory is flat (under ×1.5)")
    long = table(10 * ROWS)
    for kind, frame, short in ("In order", long, "log"), ("Newest first", long[::-1], "reversed"):
        frame.write_csv(folder / "long.csv")
        cpu, memory = np.divide(*(measure(OURS, folder / f"{n}.csv") for n in ("long", short)))
        row(kind, f"×{cpu:.1f}", f"×{memory:.2f}", memory < 1.5)


def writing(folder):
    frame = table(ROWS)
    theirs = pd.DataFrame(frame.to_dict(as_series=False))
    ours = cpu_seconds(lambda: write_ours(folder / "out.csv", frame))
    pandas = cpu_seconds(lambda: theirs.to_csv(folder / "out.csv", index=False))
    header(f"Writing {ROWS:,} rows", "benchwatch", "pandas")
    row("CSV", f"{ours:.2f} s", f"{pandas:.2f} s")


def main():
    with TemporaryDirectory() as folder:
        for part in reading, growth, writing:
            part(Path(folder))


if __name__ == "__main__":
    main()
