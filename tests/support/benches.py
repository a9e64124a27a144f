"""Benches for the diagnosis's tests and benchmarks: a made-up rig and the simulated engine."""

import tomllib

import numpy as np

from benchwatch.config.profiles import profile_text
from benchwatch.simulator import Engine, Recording, play
from benchwatch_bn.diagnosis import BenchSpec, Cases, DiagnosisLearner
from benchwatch_bn.diagnosis.bench import FaultSpec, SensorSpec

YES_OR_NO = ("healthy", "present")


def learned(spec, *lessons):
    learner = DiagnosisLearner(spec)
    for cases in lessons:
        learner.learn(cases)
    return learner


def diagnose(model, cases):
    return model.tracker().track(cases.readings, np.diff(cases.runs, prepend=-1) != 0)


def rows_of(cases, rows):
    return Cases(*(part[rows] for part in cases))


def engine_spec():
    profile = tomllib.loads(profile_text("engine"))
    sensors = [SensorSpec(name, "role" in own) for name, own in profile["sensors"].items()]
    faults = [
        FaultSpec(n, YES_OR_NO, {"present": f["effects"]}) for n, f in profile["faults"].items()
    ]
    return BenchSpec(tuple(sensors), tuple(faults), tuple(map(tuple, profile["network"]["edges"])))


def engine_cases(seed, seconds, episodes=(), warm=True):
    """The steps with the engine running; each start begins a run."""
    recording = Recording.join(play(Engine(seed, warm=warm), seconds, episodes))
    running = np.flatnonzero(recording.readings[:, 0] > 400)
    runs = 100 * seed + np.cumsum(np.diff(running, prepend=running[0]) > 1)
    return Cases(recording.readings[running], recording.faults[running], runs)


RIG_SENSORS = ("pressure", "flow", "temperature", "vibration", "level")
RIG_FAULTS = {  # how each moves the readings, whose noise is 1
    "clog": {"pressure": -8, "flow": -5},
    "heat": {"temperature": 7},
    "leak": {"level": -9},
}


def rig_spec(effects=False, sensors=RIG_SENSORS, faults=tuple(RIG_FAULTS), **settings):
    stated = {name: {"present": RIG_FAULTS[name]} if effects else {} for name in faults}
    faults = tuple(FaultSpec(name, YES_OR_NO, stated[name]) for name in faults)
    return BenchSpec(tuple(map(SensorSpec, sensors)), faults, **settings)


def rig_cases(seed, *stretches, size=1.0):
    """One run. A stretch is its number of steps, then the faults present."""
    faults = np.vstack(
        [np.tile(np.isin([*RIG_FAULTS], names), (steps, 1)) for steps, *names in stretches]
    )
    shifts = [[own.get(sensor, 0) for sensor in RIG_SENSORS] for own in RIG_FAULTS.values()]
    noise = np.random.default_rng(seed).normal(size=(len(faults), len(RIG_SENSORS)))
    noise[:, 1] = 0.6 * noise[:, 0] + 0.8 * noise[:, 1]
    readings = np.array([200, 30, 70, 5, 50]) + noise + size * faults @ shifts
    return Cases(readings, faults.astype(np.int64), np.full(len(faults), seed))


def rig_lesson():
    return rig_cases(1, (400,), (150, "clog"), (100,), (150, "heat"), (100,), (150, "leak"))
