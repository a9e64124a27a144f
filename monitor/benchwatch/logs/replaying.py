"""Diagnose logs with the stored model, changing nothing that is stored."""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from benchwatch import learning  # loads the learner only if a replay has to learn
from benchwatch.config import Config, duration_text
from benchwatch.learning.expert import bench_spec, fingerprint
from benchwatch.logs.playing import BLOCK_STEPS, LogPlayer
from benchwatch.pipeline import Model, Pipeline, SavedState
from benchwatch.pipeline.events import SUSPECT_AT, Event, LabelChanged, Steps
from benchwatch.store import Recorder, load_model, restore_pipeline
from benchwatch.store.identity import layout_of
from benchwatch.store.renaming import standing_labels
from benchwatch.store.restoring import saved_state
from benchwatch_adapters.logs.writer import ColumnValues
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Version
from benchwatch_adapters.store.store import FILE_NAME
from benchwatch_bn.arrays import Flags
from benchwatch_bn.errors import InputError

COMMISSIONING_STEPS = 8  # at once, so that diagnosis starts soon after commissioning ends
LEARNING_STEPS = 60  # at once, and so at most from a label to its model
UNRECORDED = 200  # events


class Replay:
    def __init__(self, config: Config, version: int | None = None, learns: bool = False) -> None:
        self._config, self._number, self._learns = config, version, learns
        self._closing = ExitStack()
        self._store: Store | None = None
        self.model = Model()
        self.version: Version | None = None
        self._layout: SensorLayout | None = None

    def __enter__(self) -> Self:
        """Loads the model."""
        config, version, learns = self._config, self._number, self._learns
        if version or Path(config.state_dir, FILE_NAME).exists():
            with Store(Path(config.state_dir), create=False) as store:
                self._load(store, version)
                if learns:
                    self._go_on_from(store)
        if self.model.diagnosis is None:
            period = duration_text(config.commissioning)
            message = f"no model is stored in {config.state_dir}, so the first {period} of running"
            warnings.warn(f"{message} are taken as healthy; `train` makes a model", stacklevel=1)
        if learns and not config.assume_health:
            warnings.warn("`assume_health` is off, so only commissioning is learned", stacklevel=1)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def player(self, log: Path, label_file: Path | None) -> LogPlayer:
        saved = SavedState(self.model, layout=self._layout)
        return LogPlayer(self._config, saved, log, label_file)

    def play(self, player: LogPlayer, progress: Callable[[float], None]) -> Iterator[Event]:
        return (
            self._play_and_learn(player, progress) if self._is_learning else player.play(progress)
        )

    def _load(self, store: Store, number: int | None) -> None:
        if number := number or store.models.active():
            self.version = store.models.version(number)
        self.model = load_model(self._config, store, number)
        self._layout = layout = layout_of(self._config, store)
        diagnosis, learned = self.model.diagnosis, self.model.layout
        if diagnosis is None or learned is None or self._learns:
            return
        is_other_step = not layout.admits(learned.step)
        if number != store.models.latest():
            if is_other_step:
                raise InputError(f"version {number} was learned at another step")
            return
        spec = bench_spec(self._config, store, layout, standing_labels(self._config, store))
        if is_other_step or fingerprint(spec) != fingerprint(diagnosis.spec):
            # The config has changed; use the model that the daemon would make of it.
            trainer = learning.Trainer(self._config, store)
            if draft := trainer.draft(trainer.inputs()):
                self.model = replace(draft.model, version=number)

    def _play_and_learn(
        self, player: LogPlayer, progress: Callable[[float], None]
    ) -> Iterator[Event]:
        """Do as the daemon would, started anew for each log, on a store that is thrown away."""
        config, store = self._config, self._scratch()
        recorder, trainer = Recorder(config, store), learning.Trainer(config, store)
        if player.start_time() <= (last := store.history.timelines()[store.history.live].last):
            recorder.record(
                restore_pipeline(config, store, 0.0, self.model).end_timeline(last), 0.0
            )
        saved = replace(saved_state(config, store, self.model), alarms={})
        saved = saved if self._learns else replace(saved, gathered=None)
        player.pipeline, unrecorded = Pipeline(config, saved, 0.0, from_log=True), []
        player.block_steps, is_due = self._block_steps(), False
        for event in player.play(progress):
            yield event
            if not self._is_learning:
                continue
            unrecorded.append(event)
            is_due |= isinstance(event, LabelChanged)
            if is_due or len(unrecorded) >= UNRECORDED:
                recorder.record(unrecorded, 0.0)
                unrecorded.clear()
            for cut in trainer.screen_commissioning(0.0) if is_due else ():
                warnings.warn(f"commissioning took {cut.reason}", stacklevel=1)
                yield cut
            if is_due and trainer.learn(0.0):
                self.model = load_model(config, store)
                self.version = store.models.version(self.model.version or 0)
                unrecorded += player.pipeline.adopt(self.model, 0.0)
                yield from unrecorded
                player.block_steps = self._block_steps()
                recorder.prune()
            is_due = False
        recorder.record(unrecorded + player.pipeline.stop(), 0.0)

    @property
    def _is_learning(self) -> bool:
        return self._learns or self.model.diagnosis is None

    def _block_steps(self) -> int:
        if self.model.diagnosis is None:
            return COMMISSIONING_STEPS
        return LEARNING_STEPS if self._learns else BLOCK_STEPS

    def _scratch(self) -> Store:
        if self._store is None:
            folder = self._closing.enter_context(tempfile.TemporaryDirectory())
            self._store = self._closing.enter_context(Store(Path(folder)))
        return self._store

    def _go_on_from(self, store: Store) -> None:
        """The scratch store starts from the model that the daemon would make of this one."""
        from benchwatch.learning.model_file import exported_model, import_model

        if self.version and self.version.number != store.models.latest():
            raise InputError("--learn goes on from the latest version, not an earlier or held one")
        scratch = self._scratch()
        trainer = learning.Trainer(self._config, store)
        draft = trainer.draft(trainer.inputs())
        if draft and draft.model.diagnosis:
            import_model(self._config, scratch, draft.as_file())
        elif not draft and self.version and self.version.nodes:
            import_model(
                self._config, scratch, exported_model(self._config, store, self.version.number)
            )
        learning.Trainer(self._config, scratch).learn(0.0)
        self.model, self._layout = load_model(self._config, scratch), None


def table_columns(steps: Steps, detail: bool) -> dict[str, ColumnValues]:
    """Of `replay --out`."""
    states = [f"{fault}.{state}" for fault, own in steps.faults.items() for state in own]
    columns: dict[str, ColumnValues] = {"time": steps.times}
    columns |= zip(states, steps.probabilities.T, strict=True)
    columns["unexplained"] = steps.unexplained
    columns["alarms"] = _name_lists(steps.alarm_ids, steps.alarms)
    columns["suspect"] = _name_lists(steps.sensors, steps.suspicion.probabilities > SUSPECT_AT)
    columns["verdict"] = steps.verdicts
    if detail:
        columns["state"] = steps.states
        for kind, values in (("observed", steps.observed), ("expected", steps.expected)):
            columns |= zip((f"{kind}:{name}" for name in steps.sensors), values.T, strict=True)
        for opinion, chances in steps.opinions.items():
            columns |= zip((f"{opinion}:{state}" for state in states), chances.T, strict=True)
    return columns


def _name_lists(names: Sequence[str], chosen: Flags) -> list[str]:
    is_change = np.concatenate(([True], (chosen[1:] != chosen[:-1]).any(axis=1)))
    texts = [" ".join(compress(names, row)) for row in chosen[is_change].tolist()]
    return [texts[place - 1] for place in np.cumsum(is_change).tolist()]
