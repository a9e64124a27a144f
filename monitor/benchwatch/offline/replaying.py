"""Diagnose logs with the stored model, changing nothing that is stored."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchwatch import training  # loads the learner only if a replay has to learn
from benchwatch.config import Config, duration_text
from benchwatch.offline.playing import BLOCK_STEPS, LogPlayer
from benchwatch.pipeline import Model, Saved
from benchwatch.pipeline.events import Commissioned, Event, LabelChanged
from benchwatch.state import Recorder, load_model
from benchwatch.state.identity import layout_of
from benchwatch.state.renaming import standing_labels
from benchwatch.training.expert import bench_spec, fingerprint
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.layouts import Layout
from benchwatch_adapters.store.records import Version
from benchwatch_adapters.store.store import FILE_NAME
from benchwatch_bn.errors import InputError

COMMISSIONING_STEPS = 8  # at once, so that diagnosis starts soon after commissioning ends


class Replay:
    def __init__(self, config: Config, version: int | None = None) -> None:
        self._config = config
        self.model = Model()
        self.version: Version | None = None
        self._layout: Layout | None = None
        if version or Path(config.state_dir, FILE_NAME).exists():
            with Store(Path(config.state_dir), create=False) as store:
                self._load(store, version)
        if self.model.diagnosis is None:
            period = duration_text(config.commissioning)
            message = f"no model is stored in {config.state_dir}, so the first {period} of running"
            warnings.warn(f"{message} are taken as healthy; `train` makes a model", stacklevel=1)

    def player(self, log: Path, label_file: Path | None) -> LogPlayer:
        saved = Saved(self.model, commissioned=Commissioned(), layout=self._layout)
        return LogPlayer(self._config, saved, log, label_file)

    def play(self, player: LogPlayer, progress: Callable[[float], None]) -> Iterator[Event]:
        events = player.play(progress)
        if self.model.diagnosis is None:
            yield from self._commission(player, events)
        yield from events

    def _load(self, store: Store, number: int | None) -> None:
        if number := number or store.models.active():
            self.version = store.models.version(number)
        self.model = load_model(self._config, store, number)
        self._layout = layout = layout_of(self._config, store)
        diagnosis, learned = self.model.diagnosis, self.model.layout
        if diagnosis is None or learned is None:
            return
        is_other_step = not layout.admits(learned.step)
        if number != store.models.latest():
            if is_other_step:
                raise InputError(f"version {number} was learned at another step")
            return
        spec = bench_spec(self._config, store, layout, standing_labels(self._config, store))
        if is_other_step or fingerprint(spec) != fingerprint(diagnosis.spec):
            # The config has changed; use the model that the daemon would make of it.
            trainer = training.Trainer(self._config, store)
            if draft := trainer.draft(trainer.inputs()):
                self.model = replace(draft.model, version=number)

    def _commission(self, player: LogPlayer, events: Iterator[Event]) -> Iterator[Event]:
        """Do as a new daemon would, on a store that is thrown away."""
        player.block_steps = COMMISSIONING_STEPS
        with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
            recorder, trainer = Recorder(self._config, store), training.Trainer(self._config, store)
            unrecorded = []
            for event in events:
                yield event
                unrecorded.append(event)
                if isinstance(event, LabelChanged):
                    recorder.record(unrecorded, 0.0)
                    unrecorded.clear()
                    trainer.learn(0.0)
                    self._load(store, None)
                    yield from player.pipeline.adopt(self.model, [], 0.0)
                    if self.model.diagnosis is not None:
                        break
        player.block_steps = BLOCK_STEPS
