"""A made-up fan with a curved map, a lagging temperature and a switch among its operating points.

Run as a script under version 0.1, and no other, it wrote the fan's stores in `format_1`.
"""

import lzma
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import numpy as np

FIXTURE = Path(__file__).with_name("format_1")
FAULTS = {"healthy": (0, 0, 0), "rub": (0, 0, 6), "leak": (-14, 3, 0)}
REBUILT = 25, -6, 8  # by which the readings moved at the rebaseline


def fan_rows(state, steps, seed, rebuilt=False):
    """[step, (speed, bypass, pressure, flow, heat)]"""
    random = np.random.default_rng(seed)
    speed = np.repeat(random.uniform(1000, 2000, steps), 8)[:steps]
    bypass = np.repeat(random.integers(0, 2, steps), 13)[:steps]
    warmth = speed.copy()
    for step in range(1, steps):
        warmth[step] += np.exp(-1 / 5) * (warmth[step - 1] - speed[step])
    readings = np.c_[100 + speed**2 / 2e4 - 20 * bypass, speed / 50 + 20, 40 + warmth / 50]
    readings += random.normal(size=(steps, 3)) * [2, 0.5, 0.7] + FAULTS[state]
    return np.c_[speed, bypass, readings + np.multiply(REBUILT, rebuilt)].round(1)


def write_log(path, *states, seed, rebuilt=False, steps=150):
    """Each state is a run of its own."""
    lines = ["time,speed,bypass,pressure,flow,heat,trouble"]
    for run, state in enumerate(states, seed):
        for step, (speed, bypass, *rest) in enumerate(fan_rows(state, steps, run, rebuilt)):
            cells = 1_700_000_000 + 5000 * run + step, speed, ("shut", "open")[int(bypass)]
            lines.append(",".join(map(str, [*cells, *rest, state])))
    Path(path).write_text("\n".join([*lines, ""]))


def _benchwatch(line):
    subprocess.run([sys.executable, "-m", "benchwatch", *line.split()], check=True)


def _keep(name, query=None):
    with closing(sqlite3.connect(next(Path().glob("*.state/benchwatch.db")))) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        data = database.execute(query).fetchone()[0] if query else database.serialize()
    (FIXTURE / f"{name}.xz").write_bytes(lzma.compress(data, preset=9))


def _write_fan():
    write_log("first.csv", "healthy", "rub", "healthy", "leak", "healthy", "rub", "leak", seed=0)
    write_log("rebuilt.csv", "healthy", "healthy", "healthy", seed=20, rebuilt=True)
    _benchwatch("train fan.toml first.csv --second-opinions")
    _benchwatch("model rebaseline fan.toml")
    _keep("fan.rebaselined.learner", "SELECT data FROM learner WHERE name = 'state'")
    _benchwatch("train fan.toml rebuilt.csv")
    _keep("fan.db")


def _write_imported():
    write_log("first.csv", "healthy", "leak", seed=0, steps=60)
    _benchwatch("model import imported.toml expert.json")
    _benchwatch("train imported.toml first.csv")
    _keep("imported.db")


if __name__ == "__main__":
    for write in (_write_fan, _write_imported):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name in ("fan.toml", "imported.toml", "expert.json"):
                Path(name).write_bytes((FIXTURE / name).read_bytes())
            write()
