"""The trials of unattended running, at full size. Name some to run only those."""

import sys
import tempfile
import traceback
from functools import partial
from pathlib import Path

from tests.benchmarks.common import header, row
from tests.support.trials.garbage import garbage
from tests.support.trials.kills import kills
from tests.support.trials.load import endurance, overload
from tests.support.trials.outages import outages

TRIALS = {
    "200 SIGKILLs while learning and alarming": partial(kills, count=167),  # and 33 in mid-start
    "Broker absent, restarted 50 times, and hung": partial(outages, restarts=50),
    "100,000 bad messages": partial(garbage, count=100_000),
    "Ten times the rate that it can sustain": partial(
        overload, seconds=30, padding=1000, least_ratio=10
    ),
    "30 days of data time": partial(endurance, steps=2_600_000, max_mb=32),
}


def main(names=()):
    header("Trial", "Seen", "Result")
    for title, trial in TRIALS.items():
        if names and trial.func.__name__ not in names:
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                row(title, trial(Path(folder)), True)
            except AssertionError:
                traceback.print_exc()
                row(title, "see the traceback", False)


if __name__ == "__main__":
    main(sys.argv[1:])
