"""Staying connected: protocol fallback, back-off, and naming what goes wrong."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

import structlog

from benchwatch_adapters.mqtt.health import ConnectionHealth
from benchwatch_adapters.mqtt.link import Link
from benchwatch_adapters.mqtt.messages import Will
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_bn.errors import InputError

log = structlog.get_logger()

_VERSIONS = {"auto": (True, False), "5": (True,), "3.1.1": (False,)}  # is it MQTT 5?
_FIRST_DELAY, _LONGEST_DELAY = 0.1, 5.0
_SHORT_LIFE = 3 * _LONGEST_DELAY  # a rival with the same back-off returns within this
_DROPS_OF_A_TAKEOVER = 3


class Backoff:
    """How long to wait before connecting again."""

    def __init__(self) -> None:
        self._failures = 0
        self._rapid_drops = 0

    def failed(self) -> None:
        self._failures += 1
        self._rapid_drops = 0

    def dropped(self, lifetime: float) -> None:
        self._failures = 0
        self._rapid_drops = self._rapid_drops + 1 if lifetime < _SHORT_LIFE else 0

    @property
    def suspects_takeover(self) -> bool:
        return self._rapid_drops >= _DROPS_OF_A_TAKEOVER

    def delay(self) -> float:
        if not self._failures and not self.suspects_takeover:
            return 0.0  # a broker that is restarting refuses this, which tells it from a takeover
        doublings = min(self._failures + self._rapid_drops, 10)
        return min(_FIRST_DELAY * 2.0**doublings, _LONGEST_DELAY) * random.uniform(0.5, 1)


class Connection:
    def __init__(self, settings: BrokerSettings, health: ConnectionHealth, quiet: bool) -> None:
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
