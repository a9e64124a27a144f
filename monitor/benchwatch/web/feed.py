"""What each open page is sent: the parts of the bench's state that changed, and the new rows."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

import msgspec
from aiohttp import web

from benchwatch.config import Config
from benchwatch.pipeline.events import AlarmState, Steps
from benchwatch.web.history import History

if TYPE_CHECKING:
    from benchwatch.pipeline import Pipeline

PERIOD = 0.25  # seconds; even an empty message tells the page that the daemon lives


class Controls(Protocol):
    """A simulated engine, whose faults the page may inject and repair."""

    @property
    def faults(self) -> Sequence[str]: ...
    @property
    def injected(self) -> Mapping[str, float]: ...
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
    ) -> None:
        self.config = config
        self._pipeline, self._problems, self._controls = pipeline, problems, controls
        self._history = History(config.step)
        self._stepped_at: float | None = None

    def add(self, steps: Steps) -> None:
        self._history.add(steps)
        self._stepped_at = time.monotonic()

    async def push(self, socket: web.WebSocketResponse) -> None:
        sent: dict[str, object] = {}
        count = 0
        with suppress(ConnectionError):
            while True:
                state = self._state()
                changes = {k: v for k, v in state.items() if k not in sent or sent[k] != v}
                rows = self._history.since(0 if "layout" in changes else count)
                sent, count = state, self._history.count
                await socket.send_str(msgspec.json.encode(changes).decode())
                if len(rows):
                    await socket.send_bytes(rows.astype("<f8").tobytes())
                await asyncio.sleep(PERIOD)

    def _state(self) -> dict[str, object]:
        history, controls = self._history, self._controls
        return {
            "bench": self.config.bench,
            "sensors": [
                (name, sensor.unit, sensor.states, sensor.role == "operating_point")
                for name, sensor in self.config.sensors.items()
            ],
            "layout": {
                "epoch": history.epoch,
                "columns": history.columns,
                "lanes": history.lanes,
                "capacity": history.capacity,
                "resolution": history.resolution,
            },
            "status": self._pipeline.status,
            "silence": self._stepped_at and int(time.monotonic() - self._stepped_at),
            "problems": self._problems(),
            "alarms": [a for a in self._pipeline.alarms.values() if a.state != AlarmState.NORMAL],
            "spans": history.spans,
            "version": self._pipeline.version,
            "controls": controls and {f: f in controls.injected for f in controls.faults},
        }
