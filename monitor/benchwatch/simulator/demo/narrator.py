"""What the daemon learns and raises, told in the terminal."""

import asyncio
import time

from rich.console import Console

from benchwatch.daemon import Daemon
from benchwatch.pipeline.events import AlarmStatus
from benchwatch.ui.report.text import evidence_sentence, suspect_sentence
from benchwatch_adapters.store.records import Version

POLL = 0.1  # seconds; at the demo's pace, an alarm's off-delay alone lasts ten times as long
EDITS_SHOWN = 10


class Narrator:
    def __init__(self, console: Console, daemon: Daemon) -> None:
        self._console, self._daemon = console, daemon
        self._started = time.monotonic()

    def welcome(self) -> None:
        self._console.print("benchwatch demo: a simulated engine, watched by the real daemon")
        self._console.print(f"Page:   {self._daemon.url}", style="bold")
        self._console.print(f"Broker: {self._daemon.config.broker.url}\n")

    def say(self, text: str, style: str = "", *details: str) -> None:
        self._console.print(f"{time.monotonic() - self._started:5.1f}s  {text}", style=style)
        for detail in details:
            self._console.print(f"{'':10}{detail}", style="dim")

    async def follow(self) -> None:
        pipeline, models = self._daemon.pipeline, self._daemon.store.models
        told, active = None, set[str]()
        while True:
            if (number := pipeline.version) not in (told, None):
                told = number
                self._tell_version(await asyncio.to_thread(models.version, number or 0))
            holding = {name for name, alarm in pipeline.alarms.items() if alarm.active}
            for name in sorted(holding - active):
                self._tell_alarm(pipeline.alarms[name])
            for name in sorted(active - holding):
                self.say(f"CLEARED {name}", "green")
            active = holding
            await asyncio.sleep(POLL)

    def _tell_version(self, version: Version) -> None:
        lines = [edit.summary for edit in version.edits]
        if (more := len(lines) - EDITS_SHOWN) > 0:
            lines[EDITS_SHOWN:] = [f"and {more} more edits"]
        counts = f"{len(version.edges)} edges from {version.cases:,} cases, β = {version.beta:.2f}"
        self.say(f"Model version {version.number}: {counts}", "cyan", *lines)

    def _tell_alarm(self, alarm: AlarmStatus) -> None:
        chance = "" if alarm.probability is None else f", probability {alarm.probability:.3f}"
        details = [
            *map(suspect_sentence, alarm.suspects),
            *map(evidence_sentence, alarm.evidence[:3]),
        ]
        details += filter(None, [alarm.advice])
        self.say(f"ALARM {alarm.id}{chance}", "bold red", *details)
