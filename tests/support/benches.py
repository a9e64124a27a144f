"""Benches for the diagnosis's tests and benchmarks: a small made-up rig and the simulated engine."""

import tomllib

import numpy as np

from benchwatch.profiles import profile_text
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
    running = np.flatnonzero(recording.readings[:, 0] > 1500)
    runs = 100 * seed + np.cumsum(np.diff(running, prepend=running[0]) > 1)
    return Cases(recording.readings[running], recording.faults[running], runs)
