import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from benchwatch.config import parse_config
from benchwatch.config.schema import HttpSettings
from benchwatch.pipeline import Pipeline, SavedState
from benchwatch.ui.page import Page
from benchwatch.ui.page.access import Access
from benchwatch_adapters.store import Store
from benchwatch_bn.errors import InputError

TOKEN = "a long enough token"
AFAR = {"Host": "bench.example:9478"}


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    return str(tmp_path / "token")


@asynccontextmanager
async def served(folder, port=0):
    text = f'bench = "rig"\nhttp.port = {port}\n[sensors.pressure]\ntopic = "p"'
    config, submitted = parse_config(text), []

    async def submit(verb, body):
        submitted.append((verb, json.loads(body)))
        return b'{"ok": true}'

    with Store(folder) as store:
        pipeline = Pipeline(config, SavedState(), 0.0)
        page = Page(
            config, pipeline, store, submit=submit, metrics=lambda: asyncio.sleep(0, b"up 1\n")
        )
        async with page.serving() as url, aiohttp.ClientSession(url) as client:
            yield url, client, submitted


def guarded(**settings):
    """A server on loopback, under the rules for these settings."""

    async def answer(_):
        return web.Response()

    app = web.Application()
    Access(HttpSettings(**settings), "rig").guard(app)
    app.router.add_get("/{anything:.*}", answer)
    return TestClient(TestServer(app))


async def statuses(client, *paths, headers=None):
    return [(await client.get(path, headers=headers)).status for path in paths]


def test_only_this_site_can_read_or_command(tmp_path):
    async def check():
        async with served(tmp_path) as (url, client, submitted):
            paths = "/", "/labels", "/versions", "/metrics", "/static/main.js"
            assert await statuses(client, *paths) == [200] * 5
            assert await statuses(client, *paths, headers={"Host": "localhost:1"}) == [200] * 5
            others = "http://other.example", "http://127.0.0.1:1", "null"
            for foreign in [AFAR, *({"Origin": origin} for origin in others)]:
                assert await statuses(client, *paths, headers=foreign) == [403] * 5
                assert (await client.post("/commands/ack", json={}, headers=foreign)).status == 403
                with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                    await client.ws_connect("/feed", headers=foreign)
            assert (await client.post("/commands/ack", data="{}")).status == 415
            assert submitted == []

            own = {"Origin": url.rstrip("/")}
            answer = await client.post("/commands/ack", json={"alarm": "leak"}, headers=own)
            assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
            [(verb, body)] = submitted
            assert (verb, sorted(body)) == ("ack", ["alarm", "by", "id", "time"])

    asyncio.run(check())


def test_bad_requests_get_a_cause(tmp_path):
    async def check():
        async with served(tmp_path) as (url, client, _):
            answer = await client.post("/commands/ack", json=[])
            assert (answer.status, "JSON object" in await answer.text()) == (400, True)
            assert (await client.post("/commands/ack", json={"by": "x" * 20_000})).status == 413
            assert (await client.post("/simulator/inject", json={})).status == 404
            assert await statuses(client, "/versions/9", "/static/server.py") == [400, 404]
            with pytest.raises(OSError, match=r"already in use.*http\.port"):
                async with served(tmp_path / "second", port=url.split(":")[2].rstrip("/")):
                    pass

    asyncio.run(check())


def test_beyond_loopback_without_a_token_only_metrics_are_served():
    async def check():
        async with guarded(host="0.0.0.0") as client:
            for headers in (AFAR, {"Host": "localhost"}):
                assert await statuses(client, "/metrics", "/", headers=headers) == [200, 403]

    asyncio.run(check())


def test_the_token_opens_the_page_as_a_header_or_through_the_form(token_file):
    async def check():
        async with guarded(host="0.0.0.0", token_file=token_file) as client:
            assert await statuses(client, "/metrics", "/", headers=AFAR) == [200, 401]
            for token, status in ((TOKEN, 200), ("wrong", 401), ("", 401)):
                headers = {**AFAR, "Authorization": f"Bearer {token}"}
                assert await statuses(client, "/labels", headers=headers) == [status]
            assert (await client.post("/login", data={"token": "wröng"})).status == 401
            assert (await client.post("/login", data={"token": TOKEN})).status == 200
            assert await statuses(client, "/labels") == [200]
            assert await statuses(client, "/", headers={"Origin": "http://other.example"}) == [403]

    asyncio.run(check())


@pytest.mark.parametrize(("content", "message"), [(None, "cannot read"), ("\n", "at least 12")])
def test_a_missing_or_short_token_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "token").write_text(content)
    with pytest.raises(InputError, match=message):
        Access(HttpSettings(token_file=str(tmp_path / "token")), "rig")


def test_a_token_given_in_place_of_its_file_is_not_repeated(tmp_path):
    with pytest.raises(InputError, match=r"^cannot read http\.token_file: No such file[a-z ]*$"):
        Access(HttpSettings(token_file=str(tmp_path / "the-token-itself")), "rig")
