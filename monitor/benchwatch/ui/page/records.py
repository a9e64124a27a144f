"""What the page asks of the store. It is read on threads, so that no step waits for it."""

import asyncio
import math
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec
from aiohttp import web

from benchwatch.config import Config
from benchwatch.history.alarms import AlarmHistory, between
from benchwatch.history.chart import stored_chart
from benchwatch.ui.drawing.network import stored_version
from benchwatch_adapters.store import Store
from benchwatch_adapters.timestamps import LATEST
from benchwatch_bn.errors import InputError

MOST_LISTED = 200
MOST_SPANS = 2000
CHART_POINTS, CHART_CELLS = 1200, 300_000


class Records:
    def __init__(self, config: Config, store: Store) -> None:
        self.config, self._store = config, store
        self._alarms = AlarmHistory()
        # However many pages are open, the daemon does one of each kind at a time.
        self._reading_alarms, self._charting = asyncio.Lock(), asyncio.Lock()
        self._exporting, self._loading = asyncio.Lock(), asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/labels", self._labels),
            web.get("/alarms", self._past_alarms),
            web.get("/history", self._history),
            web.get("/export", self._export),
            web.get("/model", self._hold),
            web.get("/versions", self._versions),
            web.get(r"/versions/{number:\d{1,15}}", self._version),
        ]

    async def _labels(self, request: web.Request) -> web.Response:
        start, end = _range(request)
        labels = await asyncio.to_thread(self._store.labels.all)
        timelines = await asyncio.to_thread(self._store.history.timelines)
        live = {timeline.id for timeline in timelines.values() if timeline.log is None}
        labels.sort(key=lambda label: (label.time, label.start), reverse=True)
        shown = [n for n in labels if n.timeline in live and n.start <= end and n.stop > start]
        return json_response(
            {"total": len(labels), "latest": labels[:MOST_LISTED], "shown": shown[:MOST_SPANS]}
        )

    async def _past_alarms(self, request: web.Request) -> web.Response:
        """The list ends with the range, so that looking back lists older alarms."""
        start, end = _range(request)
        async with self._reading_alarms:
            episodes = await asyncio.to_thread(self._alarms.catch_up, self._store)
        shown = between(episodes, start, end)[-MOST_SPANS:]
        if len(episodes) > MOST_LISTED:
            episodes = between(episodes, -math.inf, end)
        latest = episodes[-MOST_LISTED:][::-1]
        return json_response(
            {"total": len(episodes), "latest": latest, "shown": [e.span for e in shown]}
        )

    async def _history(self, request: web.Request) -> web.Response:
        start, end = _time(request, "start"), _time(request, "end")
        points = min(CHART_POINTS, CHART_CELLS // (3 * len(self.config.sensors)))
        async with self._charting:
            return json_response(
                await asyncio.to_thread(stored_chart, self.config, self._store, start, end, points)
            )

    async def _export(self, request: web.Request) -> web.StreamResponse:
        with tempfile.TemporaryDirectory(prefix="benchwatch-") as folder:
            async with self._exporting:
                path = await asyncio.to_thread(self._write_log, request, Path(folder))
            headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
            # The open file outlives its folder, and aiohttp closes it.
            return web.Response(body=path.open("rb"), content_type="text/csv", headers=headers)

    def _write_log(self, request: web.Request, folder: Path) -> Path:
        # Here, so that a daemon which never exports never loads polars.
        from benchwatch.history.export import alarm_range, export_log, find_alarm

        if alarm := request.query.get("alarm"):
            episode = find_alarm(self._store, alarm, named := _time(request, "raised"))
            start, end = alarm_range(episode)
        else:
            start, end = _time(request, "start"), _time(request, "end")
            named = start
        when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(named))
        path = folder / f"{'-'.join(filter(None, [self.config.bench, alarm, when]))}.csv"
        export_log(self.config, self._store, start, end, path)
        return path

    async def _hold(self, _: web.Request) -> web.Response:
        models = self._store.models
        held, latest = await asyncio.to_thread(lambda: (models.held(), models.latest()))
        return json_response({"held": held, "latest": latest})

    async def _versions(self, _: web.Request) -> web.Response:
        """Each with how its edges differ from those of the one before."""
        versions = await asyncio.to_thread(self._store.models.versions)
        return json_response(
            [
                {
                    "number": version.number,
                    "time": version.time,
                    "cause": version.cause,
                    "added": set(version.edges) - set(before.edges),
                    "removed": set(before.edges) - set(version.edges),
                }
                for before, version in pairwise([*versions[:1], *versions])
            ]
        )

    async def _version(self, request: web.Request) -> web.Response:
        number = int(request.match_info["number"])
        async with self._loading:
            return json_response(
                await asyncio.to_thread(stored_version, self.config, self._store, number)
            )


def json_response(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")


def _range(request: web.Request) -> tuple[float, float]:
    if not request.query:
        return -math.inf, math.inf
    return _time(request, "start"), _time(request, "end")


def _time(request: web.Request, key: str) -> float:
    with suppress(KeyError, ValueError):
        if abs(seconds := float(request.query[key])) < LATEST:
            return seconds
    raise InputError(f"{key} must be a Unix time")
