"""Learning, on a thread beside the event loop. It hands over only finished, compiled models."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from benchwatch.config import Config
from benchwatch.daemon.heap import return_freed_memory
from benchwatch.daemon.vitals import Vitals
from benchwatch.pipeline.model import Model
from benchwatch.store import load_model
from benchwatch_adapters.store import Store, StoreError
from benchwatch_adapters.store.records import EdgeEdit, Version
from benchwatch_bn.errors import InputError

if TYPE_CHECKING:
    from benchwatch.learning import Trainer

POLL = 1.0  # seconds
LONGEST_PAUSE = 60.0  # between attempts that fail
TRIM_POLLS = 60  # memory goes back two polls after a round, and then this often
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
        vitals: Vitals,
        in_use: int | None,
        adopt: Callable[[Handover], Awaitable[None]],
    ) -> None:
        self._config, self._retry_at = config, 0.0
        self._store, self._vitals, self._adopt = store, vitals, adopt
        self._thread = ThreadPoolExecutor(1, "learner")
        self._in_use, self._idle_polls = in_use, 0
        self._trainer: tuple[Config, Trainer] | None = None
        self._adopted: tuple[int | None, int | None] | None = None

    async def run(self) -> None:
        pause, failure = POLL, None
        while True:
            # A rollback may be the cure, so it is looked for even while learning backs off.
            broken = await self._attempt(self._hand_over)
            if time.monotonic() >= self._retry_at:
                failure = await self._attempt(self._learn)
                pause = min(2 * pause, LONGEST_PAUSE) if failure else POLL
                self._retry_at = time.monotonic() + pause - POLL
            if not (broken or failure):
                self._vitals.recover("learner")
            await asyncio.sleep(POLL)

    def reconfigure(self, config: Config) -> None:
        self._config, self._retry_at = config, 0.0

    async def close(self) -> None:
        """A round cannot be interrupted, so this thread closes the store once it is over."""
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
            self._trainer = None  # it starts again from the store
            self._report(error)
            return error
        return None

    def _report(self, error: Exception) -> None:
        self._vitals.count("learner_failures_total")
        expected = isinstance(error, InputError | StoreError)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        problem = f"learning fails, so the model stays as it is: {cause[:500]}"
        self._vitals.fail("learner", problem, bug=None if expected else error)

    def _learn(self, config: Config) -> Handover | None:
        if self._trainer is None or self._trainer[0] is not config:
            from benchwatch.learning import Trainer  # here, so that the start does not wait for it

            self._trainer = config, Trainer(config, self._store)
        started = time.thread_time()
        has_learned = self._trainer[1].catch_up(time.time())
        self._vitals.count("learner_seconds_total", by=time.thread_time() - started)
        self._idle_polls = 0 if has_learned else self._idle_polls + 1
        if self._idle_polls % TRIM_POLLS == 2:
            self._trainer[1].rest()
            return_freed_memory()
        return self._hand_over(config) if has_learned else None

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
