"""Debian's Firefox, driven over WebDriver BiDi. Playwright needs a build of its own."""

import asyncio
import json
import re
import subprocess
from contextlib import asynccontextmanager
from itertools import count

import aiohttp

from tests.support.daemon import PATIENCE, eventually
from tests.support.needs import program


class FirefoxTab:
    def __init__(self, socket):
        self.errors = []
        self._socket, self._ids = socket, count()

    async def start(self):
        await self._call("session.new", capabilities={})
        await self._call("session.subscribe", events=["log.entryAdded"])
        self._context = (await self._call("browsingContext.create", type="tab"))["context"]
        return self

    async def goto(self, url):
        await self._call(
            "browsingContext.navigate", context=self._context, url=url, wait="complete"
        )

    async def until(self, expression):
        """Evaluate JavaScript until it is true."""
        script = {"expression": f"Boolean({expression})", "target": {"context": self._context}}
        async with asyncio.timeout(PATIENCE):
            while True:
                outcome = await self._call("script.evaluate", awaitPromise=False, **script)
                assert not self.errors
                if outcome.get("result", {}).get("value"):
                    return
                await asyncio.sleep(0.05)

    async def _call(self, method, **params):
        number = next(self._ids)
        await self._socket.send_json({"id": number, "method": method, "params": params})
        while (message := json.loads(await self._socket.receive_str())).get("id") != number:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@asynccontextmanager
async def firefox_tab(folder):
    profile, log = folder / "firefox", folder / "firefox.log"
    profile.mkdir()
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')  # loopback only
    options = "--headless", "--remote-debugging-port", "0", "--profile", profile
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            program("firefox-esr"), *options, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        url = eventually(lambda: re.search(r"(ws://\S+)\n", log.read_text()))[1]
        async with aiohttp.ClientSession() as client, client.ws_connect(f"{url}/session") as socket:
            yield await FirefoxTab(socket).start()
    finally:
        process.terminate()
        await process.wait()
