"""The HTTP server: the page, its feed, its commands, and `/metrics`."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from aiohttp import WSCloseCode, web
from aiohttp.typedefs import Handler

from benchwatch.config import Config
from benchwatch.history.chart import stored_extent
from benchwatch.history.trends.forecast import Trend
from benchwatch.pipeline.commands import MAX_BYTES, read_body
from benchwatch.pipeline.events import Steps
from benchwatch.ui.drawing.document import MEDIA_TYPES, HtmlShell
from benchwatch.ui.page.access import Access
from benchwatch.ui.page.feed import Controls, Feed
from benchwatch.ui.page.records import Records, json_response
from benchwatch_adapters.store import Store, StoreError
from benchwatch_bn.errors import InputError

if TYPE_CHECKING:
    from benchwatch.pipeline import Pipeline

MOST_PAGES = 50
METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Page:
    def __init__(
        self,
        config: Config,
        pipeline: "Pipeline",
        store: Store,
        *,
        submit: Callable[[str, bytes], Awaitable[bytes]],
        metrics: Callable[[], Awaitable[bytes]],
        problems: Callable[[], list[str]] = list,
        controls: Controls | None = None,
    ) -> None:
        extent = stored_extent(store)
        self._feed = Feed(config, pipeline, problems, controls, extent and extent[1])
        self._records = Records(config, store)
        self._submit, self._metrics, self._controls = submit, metrics, controls
        self._document = HtmlShell(Path(__file__).parent / "static")
        self._sockets: set[web.WebSocketResponse] = set()

    def stepped(self, steps: Steps) -> None:
        self._feed.add(steps)

    def show_trends(self, trends: list[Trend]) -> None:
        self._feed.trends = trends

    def reconfigure(self, config: Config) -> None:
        self._feed.config = self._records.config = config

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Listen where the config says, and yield the page's address."""
        host, port = self._feed.config.http.host, self._feed.config.http.port
        runner = web.AppRunner(self._application(), access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError as error:
                raise OSError(  # no config error: the address may be there at the next start
                    f"cannot serve the page on {host} port {port}: {error.strerror}; "
                    "change http.port or http.host"
                ) from None
            yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/"
        finally:
            await runner.cleanup()

    def _application(self) -> web.Application:
        app = web.Application(client_max_size=MAX_BYTES, middlewares=[_explain_errors])
        Access(self._feed.config.http, self._feed.config.bench).guard(app)
        app.on_shutdown.append(self._close_sockets)
        app.add_routes(
            [
                web.get("/", self._index),
                web.get("/static/{name}", self._static),
                web.get("/metrics", self._scrape),
                web.get("/feed", self._stream),
                *self._records.routes(),
                web.post("/commands/{verb}", self._command),
                web.post("/simulator/{action:inject|repair}", self._simulate),
            ]
        )
        return app

    async def _index(self, _: web.Request) -> web.Response:
        html = self._document.served(f"{self._feed.config.bench} · benchwatch")
        return web.Response(text=html, content_type="text/html")

    async def _static(self, request: web.Request) -> web.FileResponse:
        path = self._document.files.get(request.match_info["name"])
        if path is None:
            raise web.HTTPNotFound
        return web.FileResponse(path, headers={"Content-Type": MEDIA_TYPES[path.suffix]})

    async def _scrape(self, _: web.Request) -> web.Response:
        return web.Response(body=await self._metrics(), headers={"Content-Type": METRICS_TYPE})

    async def _stream(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._sockets) >= MOST_PAGES:
            raise web.HTTPServiceUnavailable(text=f"At most {MOST_PAGES} pages may be open.")
        socket = web.WebSocketResponse(heartbeat=30, compress=False, max_msg_size=1024, timeout=1)
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            async with asyncio.TaskGroup() as tasks:
                pushing = tasks.create_task(self._feed.push(socket))
                await socket.receive()  # a page says nothing until it leaves
                pushing.cancel()
        finally:
            self._sockets.discard(socket)
        return socket

    async def _close_sockets(self, _: web.Application) -> None:
        closing = [s.close(code=WSCloseCode.GOING_AWAY, drain=False) for s in self._sockets]
        await asyncio.gather(*closing)

    async def _command(self, request: web.Request) -> web.Response:
        # The stamp is ours, since a browser's clock may be wrong.
        stamp = {"id": f"page-{uuid.uuid4().hex[:8]}", "time": time.time(), "by": "page"}
        body = msgspec.json.encode(stamp | await _read(request))
        return json_response(msgspec.Raw(await self._submit(request.match_info["verb"], body)))

    async def _simulate(self, request: web.Request) -> web.Response:
        if self._controls is None:
            raise web.HTTPNotFound
        if self._controls.waiting:
            raise InputError(self._controls.waiting)
        fault = str((await _read(request)).get("fault"))
        injecting = request.match_info["action"] == "inject"
        (self._controls.inject if injecting else self._controls.repair)(fault)
        return json_response(
            {"ok": True, "message": f"{'Injected' if injecting else 'Repaired'} {fault}"}
        )


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except InputError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except StoreError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None


async def _read(request: web.Request) -> dict[str, object]:
    # No form can send this type, and a script on another site would first have to ask.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Send application/json.")
    return read_body(await request.read())
