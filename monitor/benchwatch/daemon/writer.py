"""Store writes, in order, on a thread of their own: a slow or full disk never holds up a step."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from benchwatch.config import Config
from benchwatch.daemon.self_report import SelfReport, Wakeup
from benchwatch.pipeline.events import AlarmChanged, Event, LabelChanged, Rejected, Status, Steps
from benchwatch.pipeline.labels.commands import Review
from benchwatch.store import Recorder
from benchwatch.store.review import REVIEWED, review
from benchwatch_adapters.store import Store, StoreError
from benchwatch_adapters.store.layouts import SensorLayout

BATCH_SECONDS = 1.0  # a crash loses no more history than this
HUNG_SECONDS = 30.0
PRUNE_SECONDS = 60.0
PRUNE_SHARE = 0.03  # of `history.max_mb`; data that come faster than real time are pruned sooner
MAX_WAITING_VALUES = 1 << 20  # of steps; alarms, labels and replies are never dropped

Result = TypeVar("Result")


class StoreWriter:
    def __init__(self, config: Config, store: Store, self_report: SelfReport) -> None:
        self.recorder = Recorder(config, store)
        self._config, self._store = config, store
        self.has_unsent = asyncio.Event()
        self._self_report = self_report
        self._thread = ThreadPoolExecutor(1, "store")
        self._events: list[Event] = []
        self._values = 0
        self._unpruned = 0  # bytes of history since the last pruning, roughly
        self._due = Wakeup()
        self._loss: str | None = None  # why the latest steps were not stored

    def add(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Steps):
                self._add_steps(event)
            elif not isinstance(event, Rejected | Status):
                self._events.append(event)
            if isinstance(event, AlarmChanged | LabelChanged):
                self._due.set()

    async def flush(self) -> str | None:
        """Write all that was added. Returns the reason if more than history is left unstored."""
        events, self._events, self._values = self._events, [], 0
        write = self.call(self._write, events)
        # Unlike a plain await, `wait` does not cancel the write, which would lose its events.
        while not (await asyncio.wait([write], timeout=HUNG_SECONDS))[0]:
            self.failed(StoreError(f"a write has taken more than {HUNG_SECONDS:.0f} s"))
        try:
            self._loss = write.result()
        except StoreError as error:
            return self.failed(error)
        finally:
            if self._self_report.figures["outbox_events", ()]:
                self.has_unsent.set()
        if self._loss:
            self._self_report.count("store_failures_total")
            self._self_report.fail(
                "store", f"alarms and labels are stored, but no history: {self._loss}"
            )
        return None

    async def run(self, between_steps: Callable[[], Awaitable[None]]) -> None:
        pruned = time.monotonic()
        while True:
            if not (await self.flush() or self._loss) and "store" in self._self_report.problems:
                await self._probe()
            if self._has_grown or time.monotonic() - pruned > PRUNE_SECONDS:
                self._unpruned, pruned = 0, time.monotonic()
                await self.attempt(self.recorder.prune)
            if not await self._due.or_after(BATCH_SECONDS):
                await between_steps()

    async def review(self, verb: str, payload: bytes, present: float | None) -> Review:
        """Of a command, against all that has happened so far."""
        if verb not in REVIEWED:
            return Review()
        await self.flush()
        return await self.call(
            review, self._config, self._store, verb, payload, present, time.time()
        )

    def call(self, work: Callable[..., Result], *arguments: object) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def attempt(self, work: Callable[..., Result], *arguments: object) -> Result | None:
        """As `call`, but a failure of the store is reported and gives None."""
        try:
            return await self.call(work, *arguments)
        except StoreError as error:
            self.failed(error)
            return None

    def failed(self, error: StoreError) -> str:
        self._self_report.count("store_failures_total")
        self._self_report.fail("store", f"diagnosis goes on, but nothing is stored: {error}")
        return str(error)

    def reconfigure(self, config: Config, layout: SensorLayout) -> None:
        """What was added under the old config is written under it."""
        self._config, events, self._events = config, self._events, []
        self._thread.submit(self._write, events)
        self._thread.submit(self.recorder.reconfigure, config, layout)

    def close(self) -> None:
        self._thread.shutdown()

    @property
    def _has_grown(self) -> bool:
        return self._unpruned > PRUNE_SHARE * 1e6 * self._config.history.max_mb

    async def _probe(self) -> None:
        """A flush with nothing to write does not show that the store works again."""
        with suppress(StoreError):
            await self.call(self._store.database.need_room)
            await self.call(self._store.database.set, "probed", time.time())
            self._self_report.recover("store")

    def _write(self, events: list[Event]) -> str | None:
        try:
            return self.recorder.record(events, time.time())
        finally:
            # This also notices what the learner and the CLI have journalled.
            self._self_report.figures["outbox_events", ()] = self.recorder.waiting()

    def _add_steps(self, steps: Steps) -> None:
        if self._values > MAX_WAITING_VALUES:
            self.failed(StoreError("the disk is too slow, so history is being dropped"))
            return
        self._events.append(steps)
        # The arrays of even one step take as much room as this many values.
        self._values += steps.readings.size + 64
        self._unpruned += steps.readings.nbytes + 32 * len(steps.times)
        if self._values > MAX_WAITING_VALUES // 8 or self._has_grown:
            self._due.set()
