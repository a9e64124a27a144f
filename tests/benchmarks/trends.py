"""Trends on simulated clogs, from no model and no label, asked for after every running hour.

python -m tests.benchmarks.trends --hours 20 50 --seed 1
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchwatch.config import load_config
from benchwatch.simulator import Engine, Episode, play
from benchwatch.trends.forecast import find_trends
from benchwatch.trends.record import DepartureRecord
from tests.benchmarks.alarm_scores import percent
from tests.benchmarks.common import header, row
from tests.benchmarks.diagnosis_runs import Bench, alarmed, replay
from tests.benchmarks.simulated import log_of
from tests.benchmarks.unattended import HOUR, SHIFT, WEEK

SENSOR, LIMIT = "fuel_pressure", 200  # kPa; a clog meets it at about three quarters of its growth


def forecasts(folder, hours, seed):
    """The trends in the healthy week, the hours from onset to limit, and (hours left, range)."""
    path, engine = Bench(folder, "--profile", "engine").config, Engine(seed, warm=False)
    path.write_text(path.read_text().replace("low = 80", f"low = {LIMIT}"))
    clog = Episode("filter_blocked", WEEK, hours * HOUR, severity=1, ramp=hours * HOUR)
    log = log_of(engine, play(engine, WEEK + hours * HOUR, [clog], SHIFT))
    replayed, config = replay(path, log, "--learn", "--detail"), load_config(path)
    reached = WEEK + np.flatnonzero(alarmed(replayed, f"limit.{SENSOR}")[WEEK:])[0]
    record, false, asked = DepartureRecord(config), 0, []
    for end in range(HOUR, reached, HOUR):
        hour = replayed[end - HOUR : end]
        series = (
            hour.select(f"{kind}:{name}" for name in config.sensors).cast(float).to_numpy()
            for kind in ("observed", "expected", "spread")
        )
        record.add(hour["time"].to_numpy(), hour["state"].ne_missing("idle").to_numpy(), *series)
        trends = {t.sensor: t.hours_to_limit for t in find_trends(config, record.periods())}
        if end <= WEEK:
            false += len(trends)
        else:
            asked.append(((reached - end) / HOUR, trends.get(SENSOR) or (np.nan, np.nan)))
    return false, (reached - WEEK) / HOUR, asked


def scored(life, asked):
    """Flags for each hour asked. From half-way, an hour with no range counts as wrong."""
    left, (earliest, latest) = np.array([a[0] for a in asked]), np.array([a[1] for a in asked]).T
    holds, error = (earliest <= left) & (left <= latest), abs((earliest + latest) / 2 - left)
    late = left <= life / 2
    return holds[~np.isnan(latest)], (error <= left / 4)[late], (error <= life / 4)[late]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, nargs="+", default=[20, 30, 50, 100])
    parser.add_argument(
        "--seed", type=int, default=1, help="of the first clog; each takes the next"
    )
    options = parser.parse_args()
    header(
        "A healthy week, then a steady clog (simulated)",
        "Trends in the week",
        "The range holds the truth",
        "From half-way, its middle is within 25% of the time left",
        "Or of the time from onset to limit",
    )
    falses, scores = [], []
    with tempfile.TemporaryDirectory() as folder:
        for seed, hours in enumerate(options.hours, options.seed):
            false, life, asked = forecasts(Path(folder), hours, seed)
            falses.append(false)
            scores.append(scored(life, asked))
            shares = (percent(flags.mean()) for flags in scores[-1])
            row(f"{hours} h, at the limit after {life:.0f} h", false, *shares)
    row(
        "All",
        sum(falses),
        *(percent(np.concatenate(own).mean()) for own in zip(*scores, strict=True)),
    )
    row("Target", 0, "80%", "always", "")


if __name__ == "__main__":
    main()
