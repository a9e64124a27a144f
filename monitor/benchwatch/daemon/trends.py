"""Keeps the trends current, from the store and on a thread."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from benchwatch.config import Config
from benchwatch.history.chart import stored_extent
from benchwatch.history.trends.forecast import Trend
from benchwatch.history.trends.stored import stored_trends
from benchwatch_adapters.store import Store, StoreError
from benchwatch_bn.errors import InputError

POLL = 2.0  # seconds
RENEWAL = 600.0  # seconds of the bench's time
CPU_SHARE = 0.05  # at most, as when data come much faster than real time


class TrendKeeper:
    def __init__(
        self, config: Config, store: Store, publish: Callable[[list[Trend]], None]
    ) -> None:
        self._config, self._store, self._publish = config, store, publish
        self._is_outdated = True
        self._covered = self._stored = -math.inf  # bench times

    def renew(self, config: Config) -> None:
        """After a command or a reload, which may have changed what counts."""
        self._config, self._is_outdated = config, True

    async def run(self, between_steps: Callable[[], Awaitable[None]]) -> None:
        while True:
            is_outdated, self._is_outdated = self._is_outdated, False
            await asyncio.sleep(POLL)  # in which the writer stores what made them outdated
            await between_steps()
            began = time.monotonic()
            try:
                trends = await asyncio.to_thread(self._if_due, is_outdated)
            except (StoreError, InputError):  # the writer and the reload report these
                self._is_outdated, trends = True, None
            if trends is not None:
                self._publish(trends)
            await asyncio.sleep((time.monotonic() - began) / CPU_SHARE)

    def _if_due(self, is_outdated: bool) -> list[Trend] | None:
        before, (_, self._stored) = self._stored, stored_extent(self._store) or (0.0, 0.0)
        news = abs(self._stored - self._covered)
        if not (is_outdated or news >= RENEWAL or (news and self._stored == before)):
            return None
        self._covered = self._stored
        return stored_trends(self._config, self._store)
