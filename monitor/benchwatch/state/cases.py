"""Steps as stored cases."""

from benchwatch.config import Config
from benchwatch.pipeline.events import Steps
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import Layout, Stretch


def layout_of(config: Config) -> Layout:
    return {name: sensor.states for name, sensor in config.sensors.items()}


def store_cases(config: Config, store: Store, timeline: int, steps: Steps) -> None:
    kept = steps.running
    if kept.any():
        # Steps from just before a reload may have other sensors than the config.
        known = layout_of(config)
        layout = {name: known.get(name, ()) for name in steps.sensors}
        cases = Stretch(steps.times[kept], steps.starts[kept], steps.readings[kept])
        store.history.append(timeline, layout, cases)
