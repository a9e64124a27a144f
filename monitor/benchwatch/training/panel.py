"""Fit the second opinions and store them with a model version."""

import time

from benchwatch.config import Config
from benchwatch.training.expert import bench_spec
from benchwatch.training.ledger import read_ledger, write_ledger
from benchwatch.training.trainer import Progress, Trainer
from benchwatch.training.versions import save_version
from benchwatch_adapters.store import Store
from benchwatch_bn.opinions import Panel, fit_panel


def add_second_opinions(
    config: Config, store: Store, trainer: Trainer, search_seconds: float, progress: Progress
) -> Panel:
    """The caller holds the learning lock, and the trainer has caught up."""
    spec = bench_spec(config, store, store.labels.all())
    learner = trainer.learner(spec)
    panel = fit_panel(
        learner, search_seconds=search_seconds, clock=time.monotonic, progress=progress
    )
    ledger = read_ledger(store)
    ledger.panel = ledger.taught
    parts = store.models.parts(store.models.latest() or 0) | {"panel": panel.to_bytes()}
    with store.database.transaction():
        save_version(store, spec, learner.model(), parts, [], "added second opinions", time.time())
        write_ledger(store, ledger)
    return panel
