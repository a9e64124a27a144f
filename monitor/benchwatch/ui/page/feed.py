"""What each open page is sent: the parts of the bench's state that changed, and the new rows."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

import msgspec
from aiohttp import web

from benchwatch.config import Config
from benchwatch.history.trends.forecast import Trend
from benchwatch.pipeline.events import AlarmState, Steps
from benchwatch.store.series import WORDS
from benchwatch.ui.page.recent import RecentSteps

if TYPE_CHECKING:
    from benchwatch.pipeline import Pipeline

PERIOD = 0.25  # seconds; even an empty message tells the page that the daemon lives
_AT_REST = AlarmState.NORMAL, AlarmState.SUPPRESSED


class Controls(Protocol):
    """A simulated engine, whose faults the page may inject and repair."""

    @property
    def faults(self) -> Sequence[str]: ...
    @property
    def injected(self) -> Mapping[str, float]: ...
    @property
    def waiting(self) -> str | None:
        """Why the buttons must wait, while they must."""

    def inject(self, fault: str) -> None: ...
    def repair(self, fault: str) -> None: ...


class Feed:
    """Nothing is queued for a page: a slow one skips ahead, and costs no memory."""

    def __init__(
        self,
        config: Config,
        pipeline: "Pipeline",
        problems: Callable[[], list[str]],
        controls: Controls | None,
        stored_until: float | None,
    ) -> None:
        self.config = config
        self.trends: list[Trend] = []
        self._pipeline, self._problems, self._controls = pipeline, problems, controls
        self._recent = RecentSteps(config.step)
        self._stored_until = stored_until
        self._stepped_at: float | None = None
        self._latest: Steps | None = None

    def add(self, steps: Steps) -> None:
        self._recent.add(steps)
        self._latest, self._stepped_at = steps, time.monotonic()

    async def push(self, socket: web.WebSocketResponse) -> None:
        sent: dict[str, object] = {}
        count = 0
        with suppress(ConnectionError):
            while True:
                state = self._state()
                changes = {k: v for k, v in state.items() if k not in sent or sent[k] != v}
                rows = self._recent.since(0 if "layout" in changes else count)
                sent, count = state, self._recent.count
                await socket.send_str(msgspec.json.encode(changes).decode())
                if len(rows):
                    await socket.send_bytes(rows.astype("<f8").tobytes())
                await asyncio.sleep(PERIOD)

    def _state(self) -> dict[str, object]:
        recent, controls = self._recent, self._controls
        is_judging = self._pipeline.status.state in ("monitoring", "unfamiliar")
        latest = self._latest if is_judging else None
        return {
            "bench": self.config.bench,
            "sensors": [
                (name, sensor.unit, sensor.states, sensor.role == "operating_point")
                for name, sensor in self.config.sensors.items()
            ],
            "layout": {
                "epoch": recent.epoch,
                "columns": recent.columns,
                "lanes": recent.lanes,
                "capacity": recent.capacity,
                "resolution": recent.resolution,
                "words": WORDS,
            },
            "status": self._pipeline.status,
            "unjudged": latest.unjudged_at(-1) if latest else {},
            "suspects": latest.suspects_at(-1) if latest else (),
            "trends": self.trends,
            "silence": self._stepped_at and int(time.monotonic() - self._stepped_at),
            "problems": self._problems(),
            "alarms": [
                a for a in self._pipeline.alarms.values() if a.active or a.state not in _AT_REST
            ],
            "stored_until": self._stored_until,
            "version": self._pipeline.version,
            "controls": controls
            and {
                "faults": {fault: fault in controls.injected for fault in controls.faults},
                "waiting": controls.waiting,
            },
        }
