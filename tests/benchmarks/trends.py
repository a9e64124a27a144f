"""Trends on simulated clogs, from no model and no label, asked for after every running hour.

python -m tests.benchmarks.trends --hours 20 50 --seed 1
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchwatch.config import parse_config
from benchwatch.config.profiles import profile_text
from benchwatch.history.trends.forecast import find_trends
from benchwatch.history.trends.record import DepartureRecord
from benchwatch.logs.replaying import Replay
from benchwatch.pipeline.events import Steps
from benchwatch.simulator import Engine, Episode, play
from benchwatch.simulator.log import write_log
from tests.benchmarks.alarm_scores import percent
from tests.benchmarks.common import header, row
from tests.benchmarks.simulated import START
from tests.benchmarks.unattended import HOUR, SHIFT, WEEK

SENSOR, LIMIT = "fuel_pressure", 200  # kPa; a clog meets it at about three quarters of its growth


def forecasts(folder, hours, seed):
    """The trends in the healthy week, the hours from onset to limit, and (hours left, range)."""
    config = parse_config(
        profile_text("engine"),
        {
            "BENCHWATCH_STATE_DIR": str(folder / "none"),
            f"BENCHWATCH_SENSORS__{SENSOR.upper()}__LIMITS__LOW": str(LIMIT),
        },
    )
    engine = Engine(seed, warm=False)
    clog = Episode("filter_blocked", WEEK, hours * HOUR, severity=1, ramp=hours * HOUR)
    write_log(
        log := folder / "log.csv", engine, play(engine, WEEK + hours * HOUR, [clog], SHIFT), START
    )
    record, done, asked = DepartureRecord(config), 0, {}
    with warnings.catch_warnings(action="ignore"), Replay(config, learns=True) as replay:
        for steps in replay.play(replay.player(log, None), lambda _: None):
            if not isinstance(steps, Steps):
                continue
            below = steps.running & (steps.observed[:, steps.sensors.index(SENSOR)] < LIMIT)
            if done > WEEK and (below[:-2] & below[1:-1] & below[2:]).any():  # the usual on-delay
                break
            record.add_steps(steps)
            if (done := done + len(steps.times)) % HOUR < len(steps.times):
                asked[done] = {
                    t.sensor: t.hours_to_limit for t in find_trends(config, record.periods())
                }
    ranges = [
        ((done - at) / HOUR, trends.get(SENSOR) or (np.nan, np.nan))
        for at, trends in asked.items()
        if WEEK + HOUR <= at < done
    ]
    return (
        sum(len(own) for at, own in asked.items() if at < WEEK + HOUR),
        (done - WEEK) / HOUR,
        ranges,
    )


def scored(life, asked):
    """Flags for each hour asked. From half-way, an hour with no range counts as wrong."""
    left, (earliest, latest) = np.array([a[0] for a in asked]), np.array([a[1] for a in asked]).T
    holds, error = (earliest <= left) & (left <= latest), abs((earliest + latest) / 2 - left)
    late = left <= life / 2
    return holds[~np.isnan(latest)], (error <= left / 4)[late], (error <= life / 4)[late]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, nargs="+", default=[20, 50, 100])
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
