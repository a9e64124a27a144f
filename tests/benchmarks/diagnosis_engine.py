"""Diagnosis of the simulated engine: health, each fault, each pair, and instrument errors.

Every trial has its own weather and programme, and may idle through its fault.

python -m tests.benchmarks.diagnosis_engine pairs --taught effects --trials 5
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np

from benchwatch.simulator import Engine, Episode, play
from tests.benchmarks.alarm_scores import percent, raises, share, sounding, suspected, undiagnosed
from tests.benchmarks.common import header, row
from tests.benchmarks.diagnosis_runs import Bench, alarmed
from tests.benchmarks.simulated import log_of
from tests.support.commands import command

ENGINE = Engine()
FAULTS = ENGINE.faults
SEVERITIES = (0.2, 0.4, 0.6, 0.8, 1.0)
COMMISSIONING, LEAD_IN, EPISODE, RECOVERY, DAY = 1800, 300, 300, 200, 86_400
GRACE = 90  # seconds into a fault, after which silence counts
GAIN, OFFSET = 0.1, 10  # a share of the reading; times the sensor's noise
LESSONS = {
    "effects": [],
    "episodes": [Episode(f, COMMISSIONING + 700 * n, EPISODE) for n, f in enumerate(FAULTS)],
}
TITLES = {"effects": "Effects only", "episodes": "One episode each, at 0.6"}


def simulated(seed, seconds, episodes=(), warm=True, labelled=False):
    engine = Engine(seed, warm=warm)
    return log_of(engine, play(engine, seconds, episodes), labelled)


def trained(folder, episodes):
    """Half an hour of health from a cold start on an ordinary day, and then the episodes."""
    bench, seconds = Bench(folder, "--profile", "engine"), COMMISSIONING + 700 * len(episodes)
    simulated(0, seconds, episodes, warm=False, labelled=True).write_csv(folder / "t.csv")
    command("train", bench.config, folder / "t.csv")
    return bench


def trial(bench, seed, faults, severity):
    """The replay's rows during the faults, and after their repair."""
    episodes = [Episode(fault, LEAD_IN, EPISODE, severity) for fault in faults]
    replayed = bench.replay(simulated(seed, LEAD_IN + EPISODE + RECOVERY, episodes))
    return replayed[LEAD_IN : LEAD_IN + EPISODE], replayed[LEAD_IN + EPISODE :]


def others_alarmed(replayed, faults):
    return np.any([alarmed(replayed, other) for other in FAULTS if other not in faults], axis=0)


def outcomes(bench, trials, severity):
    """By trial: named at the end; silent; another fault before or after repair; the delay."""
    found = []
    for seed, faults in enumerate(trials, round(10_000 * severity)):
        during, after = trial(bench, seed, faults, severity)
        named = np.all([alarmed(during, fault) for fault in faults], axis=0)
        others, later = others_alarmed(during, faults), others_alarmed(after, faults)
        is_silent = not sounding(during)[GRACE:].all()
        delay = named.argmax() if named.any() else np.nan
        found.append((named[-1] and not others[-1], is_silent, others.any(), later.any(), delay))
    return np.array(found).T


OUTCOMES = (
    "Named, and no other",
    f"No alarm at some time after {GRACE} s",
    "Another, before repair",
    "After",
    "Median delay",
)


def outcome_cells(*flags, delays):
    known = delays[~np.isnan(delays)]
    median = f"{np.median(known):.0f} s" if len(known) else "never"
    return *(f"{each.sum():.0f}" for each in flags), median


def healthy(benches, most):
    seconds = DAY if most is None else most * LEAD_IN
    log = simulated(12, seconds, [Episode("stop", 40_000, 1800)], warm=False)
    columns = "False alarms", "Running steps without a diagnosis", "None and 3%"
    header(f"{seconds / 3600:.3g} healthy hours (simulated)", *columns)
    for name, bench in benches.items():
        replayed = bench.replay(log)
        false = raises(replayed).sum()
        blind = share(undiagnosed(replayed.filter(log["speed"] > 700)))
        row(name, false, percent(blind), false == 0 and blind <= 0.03)


def pairs(benches, most):
    trials, missed = [*itertools.combinations(FAULTS, 2)][:most], []
    header(f"{len(trials)} pairs at 0.6 (simulated)", *OUTCOMES, "24 of 28 named", "None silent")
    for name, bench in benches.items():
        named, silent, *flags, delays = outcomes(bench, trials, 0.6)
        cells = outcome_cells(named, silent, *flags, delays=delays)
        row(name, *cells, named.mean() >= 24 / 28, not silent.any())
        for title, chosen in (("not named", named == 0), ("silent", silent)):
            if chosen.any():
                listed = ", ".join(map(" + ".join, itertools.compress(trials, chosen)))
                missed.append(f"- {name}, {title}: {listed}")
    print("", *missed, sep="\n")


def singles(benches, most):
    trials = [*zip(FAULTS)][:most]
    header(f"{len(trials)} single faults (simulated)", "Severity", *OUTCOMES)
    for (name, bench), severity in itertools.product(benches.items(), SEVERITIES):
        *flags, delays = outcomes(bench, trials, severity)
        row(name, severity, *outcome_cells(*flags, delays=delays))


def instruments(benches, most):
    sensors = [name for name in ENGINE.sensors if name not in ENGINE.operating_points][:most]
    columns = "Time alarmed", "Right `suspect`", "Or with others", "Time with a fault's alarm"
    header(f"Errors on {len(sensors)} sensors, after {GRACE} s (simulated)", "Error", *columns)
    for (name, bench), kind in itertools.product(benches.items(), ("offset", "gain")):
        found = []
        for n, sensor in enumerate(sensors):
            size = (-1) ** n * (GAIN if kind == "gain" else OFFSET * ENGINE.sensors[sensor].noise)
            late = trial(bench, 20_000 + n, [f"{sensor}.{kind}"], size)[0][GRACE:]
            found.append([sounding(late), *suspected(late, sensor), others_alarmed(late, ())])
        is_on, alone, among, blamed = np.hstack(found)
        title = f"gain ±{GAIN:.0%}" if kind == "gain" else f"offset ±{OFFSET} σ of noise"
        row(name, title, *(percent(share(x)) for x in (is_on, alone[is_on], among[is_on], blamed)))


PARTS = {part.__name__: part for part in (healthy, pairs, singles, instruments)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--taught", nargs="+", default=LESSONS, choices=LESSONS)
    parser.add_argument("--trials", type=int, help="only so many of each; of health, 5 min each")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benches = {TITLES[how]: trained(Path(folder), LESSONS[how]) for how in options.taught}
        for part in options.parts or PARTS:
            PARTS[part](benches, options.trials)


if __name__ == "__main__":
    main()
