"""Reading a small log whole, for tests to compare."""

from typing import NamedTuple

import numpy as np

from benchwatch.config import parse_config
from benchwatch.logs import read_bench_log

BENCH = """
bench = "b"
[sensors.oil_pressure]
unit = "bar"
[sensors.speed]
[faults.label]
states = ["healthy", "leak"]
"""


class Whole(NamedTuple):
    times: list  # distinct
    sensors: dict  # name: values in time order
    labels: list


def saved(folder, content, name="log.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_whole(path, log="", config=BENCH, labels=None):
    config = parse_config(f"{config}\n[log]\n{log}" if log else config)
    blocks = list(read_bench_log(config, path, labels))
    times, channels, values = map(np.concatenate, zip(*(b.readings for b in blocks), strict=True))
    assert (np.diff(times) >= 0).all()
    assert blocks[-1].fraction == 1
    sensors = {name: values[channels == at].tolist() for at, name in enumerate(config.sensors)}
    return Whole(np.unique(times).tolist(), sensors, [r for b in blocks for r in b.labels])
