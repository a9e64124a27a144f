"""The daemon's parts, how they are joined, and their start and stop."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog

from benchwatch.config import Config
from benchwatch.daemon.broker import Broker
from benchwatch.daemon.commands import CommandServer
from benchwatch.daemon.intake import MessageIntake
from benchwatch.daemon.learning import Handover, Learning
from benchwatch.daemon.outbox import Outbox
from benchwatch.daemon.self_report import SelfReport
from benchwatch.daemon.telemetry import Telemetry
from benchwatch.daemon.topics import HEARTBEAT, RetainedTopics
from benchwatch.daemon.trends import TrendKeeper
from benchwatch.daemon.warmup import warm_up
from benchwatch.daemon.writer import StoreWriter
from benchwatch.history.trends.forecast import Trend
from benchwatch.pipeline import Pipeline
from benchwatch.pipeline.events import (
    AlarmChanged,
    Event,
    LabelChanged,
    Rejected,
    Reply,
    Status,
    Steps,
)
from benchwatch.store import load_model, restore_pipeline
from benchwatch.store.identity import layout_of
from benchwatch.ui.page import Controls, Page
from benchwatch_adapters.store import Store, StoreError
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.systemd import Notifier
from benchwatch_bn.errors import InputError

FIXED_KEYS = ("bench", "state_dir", "step", "clock", "broker", "http")
LAST_EVENTS_SECONDS = 2.0  # seconds for the last events to reach the broker

log = structlog.get_logger()


class Daemon:
    """Get one from `running`."""

    def __init__(
        self,
        config: Config,
        store: Store,
        pipeline: Pipeline,
        notifier: Notifier,
        controls: Controls | None,
    ) -> None:
        self.config, self.store, self.url = config, store, ""
        self.pipeline = pipeline
        self._notifier = notifier
        self._prefix = prefix = f"benchwatch/{config.bench}"
        self._self_report = self_report = SelfReport()
        self._broker = broker = Broker(config, prefix, store)
        self._topics = RetainedTopics(prefix, broker.control, pipeline)
        self._telemetry = Telemetry(config, pipeline, broker, store, self_report)
        self._writer = StoreWriter(config, store, self_report)
        self._outbox = Outbox(f"{prefix}/events", broker.control, self._writer, self_report)
        self._learning = Learning(config, store, self_report, pipeline.version, self._adopt)
        self._trends = TrendKeeper(config, store, self._show_trends)
        self._intake = MessageIntake(
            config, broker.readings, pipeline, self._dispatch, self._telemetry, self_report
        )
        self._commands = CommandServer(pipeline, self._dispatch, self._writer, self_report)
        self.submit = self._commands.submit
        self.page = Page(
            config,
            pipeline,
            store,
            submit=self.submit,
            metrics=self._metrics,
            problems=self._problems,
            controls=controls,
        )

    async def reload(self, read: Callable[[], Config]) -> None:
        """Change to the config that `read` returns, or keep the old one and say why."""
        self._notifier.reloading(time.monotonic())
        try:
            config = await asyncio.to_thread(read)
            if fixed := [k for k in FIXED_KEYS if getattr(config, k) != getattr(self.config, k)]:
                raise InputError(f"a change of {', '.join(fixed)} needs a restart")
            self._reconfigure(config, await self._writer.call(layout_of, config, self.store))
            await self._writer.attempt(self._broker.remember, self._intake.topics)
        except (InputError, StoreError) as error:
            self._self_report.fail("config", f"reload refused, so the old config stays: {error}")
        else:
            self._self_report.recover("config")
            log.info("reloaded", sensors=len(config.sensors), faults=len(config.faults))
        self._notifier.ready()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        await self._writer.attempt(self._broker.remember, self._intake.topics)
        async with self.page.serving() as self.url, self._broker.control, self._broker.readings:
            self._topics.alarms()
            self._topics.no_diagnosis(self.pipeline.status.state, time.time())
            try:
                async with asyncio.TaskGroup() as group:
                    tasks = self._start(group)
                    yield
                    for task in tasks:
                        task.cancel()
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from errors.exceptions[0].__cause__
            finally:
                unstored = await self._finish()
        if unstored:
            raise StoreError(f"the latest alarms, labels or commands are lost: {unstored}")

    def _start(self, group: asyncio.TaskGroup) -> list[asyncio.Task[None]]:
        jobs = (
            self._keep_status(),
            self._intake.run(alive=self._notifier.feed_watchdog),
            self._each_second(),
            self._writer.run(self._intake.between_steps),
            self._outbox.run(),
            self._learning.run(self._intake.between_steps),
            self._trends.run(self._intake.between_steps),
            self._commands.serve_broker(self._broker.control, f"{self._prefix}/replies"),
            self._commands.serve_inbox(self.store),
        )
        return [group.create_task(job) for job in jobs]

    async def _finish(self) -> str | None:
        """Returns the reason if something could not be stored."""
        self._topics.no_diagnosis("offline", time.time())
        self._writer.add(self.pipeline.stop())
        unstored = await self._writer.flush()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._outbox.drain(), LAST_EVENTS_SECONDS)
        self._writer.close()
        await self._learning.close()
        return unstored

    def _dispatch(self, events: list[Event], now: float) -> None:
        """Every event takes this one path: to the broker, the page, the metrics and the store."""
        for event in events:
            self._telemetry.observe(event)
            match event:
                case Steps():
                    self._topics.steps(event, now)
                    self.page.stepped(event)
                case Status(state=state, baseline=baseline):
                    log.info("state", state=state, baseline=baseline)
                    self._self_report.changed.set()
                    if state == "no_data":
                        self._topics.no_diagnosis(state, now)
                case AlarmChanged(alarm=alarm, cause=cause, by=by):
                    report = log.warning if cause == "raised" else log.info
                    report("alarm", alarm=alarm.id, state=str(alarm.state), cause=cause, by=by)
                case LabelChanged(label=label, cause=cause, by=by):
                    log.info("label", id=label.id, faults=label.faults, cause=cause, by=by)
                case Reply(ok=True):
                    self._trends.renew(self.config)
                case Rejected(cause=cause, count=count):
                    log.warning("samples_discarded", kind=cause, count=count)
        if any(isinstance(event, AlarmChanged) for event in events):
            self._topics.alarms()
        self._writer.add(events)

    async def _adopt(self, handover: Handover) -> None:
        if handover.model:
            await self._intake.between_steps()
            await asyncio.to_thread(warm_up, self.config, handover.model)
            await self._intake.between_steps()
            now = time.time()
            self._dispatch(self.pipeline.adopt(handover.model, now), now)
        self._topics.alarms()  # a label may have named a new fault
        version = handover.version
        self._topics.model(version, handover.edits, bool(handover.held))
        if version:
            self._telemetry.adopted(version)
            beta = round(version.beta, 4)
            log.info("model", version=version.number, edges=len(version.edges), beta=beta)

    def _reconfigure(self, config: Config, layout: SensorLayout) -> None:
        now = time.time()
        events = self.pipeline.reconfigure(config, now, layout)
        self.config = config
        self._learning.reconfigure(config)
        self._intake.listen(config)
        self._dispatch(events, now)
        self._writer.reconfigure(config, layout)
        self.page.reconfigure(config)
        self._trends.renew(config)
        self._telemetry.reconfigure(config)
        self._topics.alarms()

    def _show_trends(self, trends: list[Trend]) -> None:
        self._topics.trends(trends)
        self._telemetry.trends = trends
        self.page.show_trends(trends)

    async def _metrics(self) -> bytes:
        await self._intake.between_steps()
        return self._telemetry.exposition.render()

    def _problems(self) -> list[str]:
        return [*filter(None, [self._broker.health.problem]), *self._self_report.problems.values()]

    async def _keep_status(self) -> None:
        while True:
            health, problems = (
                self._broker.health,
                dict[str, str](self._self_report.problems.items()),
            )
            # An outage would be over by the time that its status got through.
            refusal = {"broker": health.problem} if health.connected and health.problem else {}
            self._topics.status(problems | refusal)
            self._notifier.status("; ".join([self.pipeline.status.state, *self._problems()]))
            await self._self_report.changed.or_after(HEARTBEAT)

    async def _each_second(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._topics.alarms()  # the probability and evidence of active ones move
            self._intake.each_second(time.time())


def _warm_pipeline(config: Config, store: Store) -> Pipeline:
    model = load_model(config, store)
    warm_up(config, model)
    return restore_pipeline(config, store, time.time(), model)


@asynccontextmanager
async def running(
    config: Config, *, controls: Controls | None = None, notifier: Notifier | None = None
) -> AsyncIterator[Daemon]:
    """Watch the bench for as long as the block lasts. Entering does not wait for the broker."""
    notifier = notifier or Notifier({})
    store = Store(Path(config.state_dir))
    with store.daemon_lock(config.bench):
        pipeline = await asyncio.to_thread(_warm_pipeline, config, store)
        daemon = Daemon(config, store, pipeline, notifier, controls)
        async with daemon.serving():
            log.info("ready", bench=config.bench, page=daemon.url, store=str(store.path))
            notifier.ready()
            yield daemon
            notifier.stopping()
    log.info("stopped")
