"""Compiling and fitting, done on a thread before the event loop would run into them."""

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline import Model, Pipeline, SavedState
from benchwatch_adapters.readings import Readings

_START = 1e9  # any time will do
_BLOCKS = (8, 1, 1, 2)  # steps at a time: numba compiles anew for arrays of another layout


def warm_up(config: Config, model: Model) -> None:
    """Run made-up readings, one of them missing, through a pipeline that is then dropped."""
    pipeline, now = Pipeline(config, SavedState(model=model), _START), _START
    usual = _usual_readings(config, model)
    for steps in _BLOCKS:
        values = np.tile(usual, steps)
        values[-1] = np.nan if steps == 2 else values[-1]
        times = np.repeat(now + config.step * np.arange(1, steps + 1), len(usual))
        now = float(times[-1])
        pipeline.feed(Readings(times, np.tile(np.arange(len(usual)), steps), values), now)
        pipeline.flush()
    if model.diagnosis is not None:  # only an alarm asks for evidence
        spec, tracker = model.diagnosis.spec, model.diagnosis.tracker(None)
        tracker.track(np.zeros((1, len(spec.sensors))), np.ones(1, np.bool_))
        for fault in (None, 0) if spec.faults else (None,):
            tracker.explain(0, fault)


def _usual_readings(config: Config, model: Model) -> list[float]:
    """Values that every sensor's range allows, with the engine running."""
    values = []
    for name, sensor in config.sensors.items():
        habit = model.signal_stats.get(name)
        value = (habit.low + habit.high) / 2 if habit and not sensor.states else 0.0
        if config.running and name == config.running.sensor and value <= config.running.above:
            value = float(np.floor(config.running.above)) + 1
        values.append(
            min(max(value, sensor.range.low), sensor.range.high) if sensor.range else value
        )
    return values
