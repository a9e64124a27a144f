"""Steps as stored cases."""

from benchwatch.pipeline.events import Steps
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.history import Stretch
from benchwatch_adapters.store.layouts import Layout


def store_cases(store: Store, layout: Layout, timeline: int, steps: Steps) -> None:
    kept = steps.running
    if kept.any():
        cases = Stretch(steps.times[kept], steps.starts[kept], steps.readings[kept])
        store.history.append(timeline, layout, cases)
