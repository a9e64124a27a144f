"""Staying connected: protocol fallback, back-off, and naming what goes wrong."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from benchwatch_adapters.mqtt.backoff import Backoff
from benchwatch_adapters.mqtt.health import Health
from benchwatch_adapters.mqtt.link import Link
from benchwatch_adapters.mqtt.messages import Will
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_bn.errors import InputError

log = structlog.get_logger()

_VERSIONS = {"auto": (True, False), "5": (True,), "3.1.1": (False,)}  # is it MQTT 5?


class Connection:
    def __init__(self, settings: BrokerSettings, health: Health, quiet: bool) -> None:
        self.link: Link | None = None  # the latest, open or not
        self.tried = asyncio.Event()
        self._settings, self._health, self._quiet = settings, health, quiet

    async def keep(
        self,
        make_link: Callable[[bool], Link],
        will: Will | None,
        serve: Callable[[Link], Awaitable[None]],
    ) -> None:
        """Run `serve` on one link after another, for ever."""
        backoff = Backoff()
        while True:
            opened = await self._open(make_link, will)
            if isinstance(opened, str):
                backoff.failed()
                self.report(f"cannot connect to {self._settings.url}: {opened}")
            else:
                began = time.monotonic()
                await serve(opened)
                cause = opened.ended.result()
                backoff.dropped(time.monotonic() - began)
                if backoff.suspects_takeover:
                    cause += ", again; does another client use the same client_id?"
                self.report(f"lost {self._settings.url}: {cause}")
            self.tried.set()
            await asyncio.sleep(backoff.delay())

    def report(self, problem: str | None) -> None:
        if problem and problem != self._health.problem and not self._quiet:
            log.warning("broker_problem", problem=problem)
        self._health.problem = problem

    def established(self, link: Link) -> None:
        health = self._health
        health.connected, health.problem = True, None
        health.protocol = "5" if link.version5 else "3.1.1"
        health.connects += 1
        self.tried.set()
        if not self._quiet:
            log.info("broker_connected", url=self._settings.url, protocol=health.protocol)

    async def _open(self, make_link: Callable[[bool], Link], will: Will | None) -> Link | str:
        """An open link, or the cause. MQTT 5 is tried anew each time: a close proves nothing."""
        for version5 in _VERSIONS[self._settings.protocol]:
            link = self.link = make_link(version5)
            try:
                if await link.open(will):
                    return link
            except InputError as error:
                return str(error)
            if not link.try_older_protocol:
                break
        return link.ended.result()
