"""Starts a worker when there is something to learn, and hands each new version over."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchwatch.config import Config
from benchwatch.daemon.heap import return_freed_memory
from benchwatch.daemon.self_report import SelfReport
from benchwatch.learning.schedule import Schedule
from benchwatch.learning.trainer import Trainer
from benchwatch.learning.worker import Worker, WorkerError
from benchwatch.pipeline.model import Model
from benchwatch.store import load_model
from benchwatch_adapters.store import Store, StoreError
from benchwatch_adapters.store.records import EdgeEdit, Version
from benchwatch_bn.errors import InputError

POLL = 1.0  # seconds
LONGEST_PAUSE = 60.0  # between attempts that fail
IDLE_POLLS = 10  # after a round, for which the worker stays in case another follows
LATEST_EDITS = 50


@dataclass(frozen=True)
class Handover:
    model: Model | None  # None if the one in use stays
    version: Version | None
    edits: list[EdgeEdit]
    held: int | None
    latest: int | None  # a `train` makes one even while another is held


class Learning:
    def __init__(
        self,
        config: Config,
        store: Store,
        self_report: SelfReport,
        in_use: int | None,
        adopt: Callable[[Handover], Awaitable[None]],
    ) -> None:
        self._config, self._retry_at = config, 0.0
        self._store, self._self_report, self._adopt = store, self_report, adopt
        self._thread = ThreadPoolExecutor(1, "learner")
        self._in_use, self._idle_polls = in_use, 0
        self._schedule: tuple[Config, Schedule] | None = None
        self._worker, self._has_learned, self._is_closing = Worker(), False, False
        self._adopted: tuple[int | None, int | None] | None = None

    async def run(self, between_steps: Callable[[], Awaitable[None]]) -> None:
        pause, failure = POLL, None
        while True:
            await between_steps()
            # A rollback may be the cure, so it is looked for even while learning backs off.
            broken = await self._attempt(self._hand_over)
            if time.monotonic() >= self._retry_at:
                failure = await self._attempt(self._learn)
                pause = min(2 * pause, LONGEST_PAUSE) if failure else POLL
                self._retry_at = time.monotonic() + pause - POLL
            if not (broken or failure):
                self._self_report.recover("learner")
            if self._has_learned:  # so its version is handed over at once
                self._has_learned = False
            else:
                await asyncio.sleep(POLL)

    def reconfigure(self, config: Config) -> None:
        self._config, self._retry_at = config, 0.0

    async def close(self) -> None:
        """A round that is under way is given up, and the next start repeats it."""
        self._is_closing = True
        self._worker.interrupt()
        self._thread.submit(self._worker.stop)
        closed = self._thread.submit(self._store.close)
        self._thread.shutdown(wait=False)
        await asyncio.wait([asyncio.wrap_future(closed)], timeout=POLL)

    async def _attempt(self, work: Callable[[Config], Handover | None]) -> Exception | None:
        loop = asyncio.get_running_loop()
        try:
            if handover := await loop.run_in_executor(self._thread, work, self._config):
                await self._adopt(handover)
                self._in_use = handover.version.number if handover.version else None
                self._adopted = handover.latest, handover.held
        except Exception as error:
            self._schedule = None  # it starts again from the store
            self._report(error)
            return error
        return None

    def _report(self, error: Exception) -> None:
        self._self_report.count("learner_failures_total")
        is_told = isinstance(error, InputError | StoreError | WorkerError)
        is_bug = bool(error.trace) if isinstance(error, WorkerError) else not is_told
        cause = str(error) if is_told else f"{type(error).__name__}: {error}"
        problem = f"learning fails, so the model stays as it is: {cause[:500]}"
        self._self_report.fail("learner", problem, bug=error if is_bug else None)

    def _learn(self, config: Config) -> None:
        if self._schedule is None or self._schedule[0] is not config:
            self._schedule = config, Schedule(config, self._store)
        started = time.thread_time() + self._worker.cpu_seconds
        try:
            self._has_learned = self._schedule[1].catch_up(time.time(), lambda: self._round(config))
        finally:
            spent = time.thread_time() + self._worker.cpu_seconds - started
            self._self_report.count("learner_seconds_total", by=spent)
        self._idle_polls += 1
        if self._idle_polls % IDLE_POLLS == 0:
            self._worker.stop()
            return_freed_memory()

    def _round(self, config: Config) -> bool:
        if not Trainer(config, self._store).is_behind() or self._is_closing:
            return False
        self._idle_polls = 0
        try:
            return self._worker.learn(config)
        except WorkerError:
            self._worker.stop()
            raise

    def _hand_over(self, config: Config) -> Handover | None:
        models = self._store.models
        latest, held = models.latest(), models.held()
        if (latest, held) == self._adopted:
            return None
        active = held or latest
        return Handover(
            model=None if active == self._in_use else load_model(config, self._store, active),
            version=None if active is None else models.version(active),
            edits=models.edits(LATEST_EDITS),
            held=held,
            latest=latest,
        )
