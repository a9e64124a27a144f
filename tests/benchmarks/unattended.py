"""Learning a bench from no model and no label, through `replay --learn`.

python -m tests.benchmarks.unattended week --seed 1
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchwatch.simulator import Engine, Episode, Recording, play
from tests.benchmarks.alarm_scores import per_hour, percent, raises, share, sounding, suspected
from tests.benchmarks.common import header, row
from tests.benchmarks.diagnosis_runs import Bench, replay
from tests.benchmarks.simulated import log_of
from tests.support.engines import ROAD_ENGINES, RealEngine

HOUR = 3600
SHIFT, WEEK, CLOG = 2 * HOUR, 14 * HOUR, 50 * HOUR  # seconds of running
TARGET_COLUMNS = "Measured", "Target", ""
KNOWN_REGION = ((1000, 0), (1800, 40))  # corners in rpm and % of load
NEW_REGION = ((2400, 60), (3000, 100))
DWELL, GRACE, LAST = 60, 90, 300  # seconds


def learned(folder, engine, blocks, *options):
    config = Bench(folder, "--profile", "engine").config
    return replay(config, log_of(engine, blocks), "--learn", *options)


def shifts(folder, seed, seconds, episode):
    engine = Engine(seed, warm=False)
    return learned(folder, engine, play(engine, seconds, [episode], SHIFT))


def has_verdict(replayed, verdict):
    return replayed["verdict"].eq_missing(verdict).to_numpy()


def week(folder, options):
    """Seven healthy shifts. Half an hour into the eighth, a fifth of the oil pressure is lost."""
    onset = WEEK + HOUR // 2
    loss = Episode("oil_pressure_low", onset, SHIFT, 0.2)
    replayed = shifts(folder, options.seed, WEEK + SHIFT, loss)
    false = raises(replayed[:WEEK]).sum()
    ok = share(has_verdict(replayed[WEEK - 4 * SHIFT : WEEK], "ok"))
    late = replayed[onset + 600 :]
    alone, among = map(share, suspected(late, "oil_pressure"))
    header("A healthy week, then oil pressure 20% low (simulated)", *TARGET_COLUMNS)
    row("False alarms", false, "at most 2", false <= 2)
    row("`ok` in the last four shifts", percent(ok), "85%", ok >= 0.85)
    row("The only `suspect`, after ten minutes", percent(alone), "80%", alone >= 0.8)
    row("A `suspect`, with or without others", percent(among), "", "")
    row("Any alarm", percent(share(sounding(late))), "", "")


def clog(folder, options):
    """After a healthy week it grows evenly to severity 1, over 25 shifts."""
    growth = Episode("filter_blocked", WEEK, CLOG, severity=1, ramp=CLOG)
    replayed = shifts(folder, options.seed, WEEK + CLOG, growth)
    is_on, count = sounding(replayed[WEEK:]), raises(replayed)[WEEK:].sum()
    late = share(is_on[-20 * HOUR :])
    header("A filter that clogs over 50 hours (simulated)", *TARGET_COLUMNS)
    row("Alarmed in the last 20 hours", percent(late), "95%", late >= 0.95)
    row("Raises", count, "1 to 3", 1 <= count <= 3)
    row("First alarm", f"{is_on.argmax() / HOUR:.1f} h" if is_on.any() else "never", "", "")


def road(folder, options):
    header(
        "All drives in order, after five hours",
        "Hours",
        "False alarms an hour",
        "`unknown`",
        "0.2 and 5%",
    )
    for name in ROAD_ENGINES:
        engine = RealEngine(name, folder)
        drives = pl.concat(map(engine.table, ("train", "test")), how="vertical_relaxed")
        replayed = replay(engine.config, drives.sort("time"), "--learn")
        rate = per_hour(raises(replayed)[5 * HOUR :])
        unknown = has_verdict(replayed[5 * HOUR :], "unknown")
        cells = f"{len(unknown) / HOUR:.1f}", f"{rate:.2f}", percent(share(unknown))
        row(name, *cells, rate <= 0.2 and share(unknown) < 0.05)


def excursion(seed, fault=None):
    """An hour at low power; half an hour at high power, where the fault begins; and 10 min back."""
    engine, random, stages = Engine(seed), np.random.default_rng(seed), []
    for region, seconds in ((KNOWN_REGION, HOUR), (NEW_REGION, HOUR // 2), (KNOWN_REGION, 600)):
        if fault and region is NEW_REGION:
            engine.inject(fault, 0.2 if fault == "oil_pressure_low" else 0.6)
        dwells = []
        for point in random.uniform(*region, (seconds // DWELL, 2)):
            engine.hold(tuple(point))
            dwells.append(engine.run(DWELL))
        stages.append(Recording.join(dwells))
    return engine, stages


def shown(replayed, engine, effects):
    """[row]: whether a sensor that has an expected reading is off it by half the fault's effect.

    Both are means over a minute, and the effect must be three times the sensor's noise.
    """
    flags = []
    for (name, sensor), effect in zip(engine.sensors.items(), effects.T, strict=True):
        departure = replayed[f"observed:{name}"].cast(float) - replayed[f"expected:{name}"].cast(
            float
        )
        seen, true = (x.rolling_mean(DWELL).to_numpy() for x in (departure, pl.Series(effect)))
        flags.append((abs(true) > 3 * sensor.noise) & (seen * np.sign(true) > abs(true) / 2))
    return np.any(flags, axis=0)


def region(folder, options):
    """The columns do not say what was assumed, so `ok` at the end of the visit stands for it."""
    twin, healthy = excursion(options.seed)
    first, back = np.cumsum([len(stage.times) for stage in healthy])[:2].tolist()
    columns = "`ok` there", "Taken for health by the end", "`ok` back in the known region"
    header(
        "A fault in a new region (simulated)", *columns, "`ok` though a sensor shows it", "Never"
    )
    faults, taken = (*twin.faults, *twin.unnamed_faults), []
    for fault in (None, *faults[: options.faults]):  # health first, which should end `ok`
        engine, stages = excursion(options.seed, fault)
        replayed = learned(folder, engine, stages, "--detail")
        effects = Recording.join(stages).readings - Recording.join(healthy).readings
        ok = has_verdict(replayed, "ok")
        wrong = (ok & shown(replayed, engine, effects))[first + GRACE :].sum()
        taken.append(share(ok[back - LAST : back]) > 0.5)
        there, later = (percent(share(x)) for x in (ok[first + GRACE : back], ok[back + GRACE :]))
        met = wrong == 0 if fault else ""
        row(fault or "No fault", there, "yes" if taken[-1] else "no", later, f"{wrong} s", met)
    row("All faults", "", f"{sum(taken[1:])} of {len(taken[1:])}", "", "", "")


PARTS = {part.__name__: part for part in (week, clog, road, region)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--seed", type=int, default=0, help="of the weather and the programme")
    parser.add_argument("--faults", type=int, help="only so many in a new region")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts or PARTS:
            PARTS[part](Path(folder), options)


if __name__ == "__main__":
    main()
