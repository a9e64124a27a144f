"""The daemon's own condition: what is failing now, and what it has counted."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from typing import Literal

import structlog

Subsystem = Literal["store", "learner", "config", "intake"]

log = structlog.get_logger()


class Wakeup(asyncio.Event):
    """Wakes a task that also has a timetable."""

    async def or_after(self, seconds: float) -> bool:
        """Says whether it was set."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait()
        was_set = self.is_set()
        self.clear()
        return was_set


class SelfReport:
    def __init__(self) -> None:
        self.problems: dict[Subsystem, str] = {}
        self.figures: defaultdict[tuple[str, tuple[str, ...]], float] = defaultdict(float)
        self.changed = Wakeup()

    def count(self, metric: str, *labels: str, by: float = 1) -> None:
        self.figures[metric, labels] += by

    def fail(self, part: Subsystem, problem: str, bug: BaseException | None = None) -> None:
        """Say so in the log, the status, the page and the metrics, until `recover`."""
        log.error("failing", part=part, problem=problem, exc_info=bug)
        if part not in self.problems:
            self.changed.set()
        self.problems[part] = problem

    def recover(self, part: Subsystem) -> None:
        if self.problems.pop(part, None):
            log.info("recovered", part=part)
            self.changed.set()
