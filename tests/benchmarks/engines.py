"""Diagnosis of real engines through `train` and `replay`, beside the usual methods.

python -m tests.benchmarks.engines seat_leon --skip peers effects --runs 5
"""

import argparse
import tempfile
import time
from typing import NamedTuple

import numpy as np
import polars as pl

from tests.benchmarks import engines_peers as peers
from tests.benchmarks.alarm_scores import (
    onsets,
    per_hour,
    percent,
    raises,
    share,
    sounding,
    suspected,
    undiagnosed,
)
from tests.benchmarks.common import header, row
from tests.benchmarks.diagnosis_runs import accuracy, alarmed, chances, log_loss, replay
from tests.support.engines import ROAD_ENGINES, RealEngine, with_error

FALSE_ALARMS = 0.15  # an hour
EFFECTS = {  # as a user might declare them; none of these faults occurs
    "seat_leon": """
[faults]
boost_leak.effects = { manifold_pressure = "low" }
air_filter_blocked.effects = { air_flow = "low" }
charge_cooler_fouled.effects = { intake_temperature = "high" }
""",
    "etios": """
[faults]
vacuum_leak.effects = { manifold_pressure = "high", long_fuel_trim = "high" }
alternator_weak.effects = { voltage = "low" }
catalyst_too_hot.effects = { catalyst_front = "high", catalyst_rear = "high" }
""",
}


class Detection(NamedTuple):
    """Over the rows that have a sensor error."""

    alarmed: np.ndarray
    alone: np.ndarray  # its sensor is the only suspect
    among: np.ndarray

    @staticmethod
    def of(replayed, sensor):
        return Detection(sounding(replayed), *suspected(replayed, sensor))

    @staticmethod
    def join(parts):
        return Detection(*map(np.concatenate, zip(*parts, strict=True)))

    def shares(self):
        return share(self.alarmed), share(self.alone[self.alarmed]), share(self.among[self.alarmed])


def timed(work, *arguments):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def trained(engine, folder, options):
    """Its CPU seconds. Beside peers, loading the code is left out, as it is for them."""
    train = engine.table("train")
    if "peers" not in options.skip:
        spare = RealEngine("liu_ice", folder)
        spare.train(spare.table("train", runs=2))
    return timed(engine.train, train)[1]


def time_cell(seconds, ours):
    return f"{seconds:.1f} s" + (f" ({seconds / ours:.2f}× benchwatch's)" if ours else "")


def liu_ice(name, folder, options):
    engine, ours = RealEngine(name, folder), None
    test = engine.table("test", options.runs)
    columns = "Accuracy", "Log-loss", "Rows with a wrong fault's alarm", "Training, CPU"
    header(f"`liu_ice`, {len(test):,} rows", *columns)
    if "benchwatch" not in options.skip:
        ours = trained(engine, folder, options)
        replayed = replay(engine.config, test.drop("label"))
        given, truth = chances(replayed, test["label"])
        named = 1 + given[:, 1:].argmax(axis=1)  # the first state is health
        wrong = share(alarmed(replayed, "label") & (named != truth))
        right, loss = accuracy(given, truth), log_loss(given, truth)
        row("benchwatch", f"{right:.3f}", f"{loss:.3f}", percent(wrong), f"{ours:.1f} s")
        row("Target: .92, .30, 2%", right >= 0.92, loss <= 0.3, wrong <= 0.02, "")
    if "peers" not in options.skip:
        for peer, make in peers.CLASSIFIERS.items():
            right, loss, seconds = classify(make(), engine, test)
            row(peer, f"{right:.3f}", f"{loss:.3f}", "", time_cell(seconds, ours))


def classify(classifier, engine, test):
    """Its accuracy and log-loss, each at the smoothing that is best on the test part."""
    train, names = engine.table("train"), engine.operating_points + engine.evidence
    _, seconds = timed(classifier.fit, peers.values_of(train, names), train["label"].to_numpy())
    raw = classifier.predict_proba(peers.values_of(test, names))
    truth = np.searchsorted(classifier.classes_, test["label"].to_numpy())
    tried = [peers.smoothed(raw, test["run"], rows) for rows in peers.SMOOTHING_ROWS]
    return max(accuracy(p, truth) for p in tried), min(log_loss(p, truth) for p in tried), seconds


def liu_ice_healthy(name, folder, options):
    if "benchwatch" in options.skip:
        return
    engine = RealEngine("liu_ice", folder)
    engine.train(engine.table("train").filter(label="healthy"))
    test = engine.table("test", options.runs)
    columns = "Faulty rows alarmed", "Healthy rows alarmed", "Right `suspect`", "Or with others"
    header(f"`liu_ice` from its healthy run, {len(test):,} rows", *columns, "85%, 2%, 85%")
    labels, is_healthy = test["label"], (test["label"] == "healthy").to_numpy()
    # In one log an alarm stays on from one faulty run into the next, which flatters.
    for title, logs in (("As one log", [test]), ("Each run alone", test.partition_by("run"))):
        replayed = pl.concat(replay(engine.config, log.drop("label")) for log in logs)
        faulty, healthy = (share(sounding(replayed)[rows]) for rows in (~is_healthy, is_healthy))
        _, alone, among = Detection.join(
            Detection.of(replayed.filter(labels == f"{sensor}_sensor"), sensor)
            for sensor in engine.evidence
        ).shares()
        met = faulty >= 0.85 and healthy <= 0.02 and alone >= 0.85
        row(title, *map(percent, (faulty, healthy, alone, among)), met)


def road(name, folder, options):
    engine, ours, rate = RealEngine(name, folder), None, FALSE_ALARMS
    test = engine.table("test", options.runs)
    errors = {error: with_error(test, *error) for error in engine.errors()}
    found = {}  # by method, a Detection for each error
    columns = "False alarms an hour", "Time alarmed", "Steps without a diagnosis", "Training, CPU"
    header(f"`{name}`, {len(test) / 3600:.1f} healthy hours", *columns, "0.15 and 3%")
    if "benchwatch" not in options.skip:
        ours = trained(engine, folder, options)
        rate = max(rate, healthy_drives("benchwatch", engine, test, ours))
        if "effects" not in options.skip:
            declared = RealEngine(name, folder, EFFECTS[name])
            healthy_drives("With three `effects`", declared, test, timed(declared.train)[1])
        if "errors" not in options.skip:
            found["benchwatch"] = [
                Detection.of(replay(engine.config, table).filter(is_off), sensor)
                for (sensor, _, _), (table, is_off) in errors.items()
            ]
    if "peers" not in options.skip:
        for peer, (kind, settings) in peers.DETECTORS.items():
            tried = [r for s in settings for r in detect(kind, s, engine, test, errors, rate)]
            found[peer], is_on, seconds = max(tried, key=lambda r: Detection.join(r[0]).shares()[0])
            cells = f"{per_hour(onsets(is_on)):.2f}", percent(share(is_on)), percent(0)
            row(peer, *cells, time_cell(seconds, ours), "")
    if found:
        print_detections(name, errors, found)


def healthy_drives(title, engine, test, seconds):
    replayed = replay(engine.config, test)
    rate, blind = per_hour(raises(replayed)), share(undiagnosed(replayed))
    cells = f"{rate:.2f}", percent(share(sounding(replayed))), percent(blind), f"{seconds:.1f} s"
    row(title, *cells, rate <= FALSE_ALARMS and blind <= 0.03)
    return rate


def detect(kind, setting, engine, test, errors, rate):
    """For each window: a peer's detections, its alarms in health, and its training time.

    Its limits are the lowest that keep the test part within `rate` false alarms an hour.
    """
    detector, seconds = timed(peers.Detector, kind, setting, engine, engine.table("train"))
    tables = [test, *(table for table, _ in errors.values())]
    for healthy, *faulty in zip(*map(detector.departures, tables), strict=True):
        in_health, detections = peers.alarm(healthy, test["run"]), []
        factor = peers.lowest_factor(in_health, rate)
        for ((sensor, _, _), (_, is_off)), departures in zip(errors.items(), faulty, strict=True):
            is_worst = (departures.argmax(axis=1) == engine.evidence.index(sensor))[is_off]
            is_on = peers.alarm(departures, test["run"])(factor)[is_off]
            detections.append(Detection(is_on, is_worst, is_worst))
        yield detections, in_health(factor), seconds


def print_detections(name, errors, found):
    titles = [f"{sensor}, {kind} ±{size:g}" for sensor, kind, size in errors]
    columns = "All errors", "Right `suspect`", "Or with others", "60% and 85%"
    header(f"`{name}`, time alarmed with a simulated error", *titles, *columns)
    for method, detections in found.items():
        caught, alone, among = Detection.join(detections).shares()
        figures = *(share(each.alarmed) for each in detections), caught, alone, among
        met = caught >= 0.6 and alone >= 0.85 if method == "benchwatch" else ""
        row(method, *map(percent, figures), met)


SETS = {"liu_ice": liu_ice, "liu_ice_healthy": liu_ice_healthy} | dict.fromkeys(ROAD_ENGINES, road)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SETS)}; all by default")
    parts = "benchwatch", "effects", "errors", "peers"
    parser.add_argument("--skip", nargs="+", default=(), choices=parts)
    parser.add_argument("--runs", type=int, help="only the first runs of each test part")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.sets or SETS:
            SETS[name](name, folder, options)


if __name__ == "__main__":
    main()
