"""The page of an ordinary `benchwatch run`, in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import browser_tab
from tests.support.daemon import Rig

CONFIG = """
bench = "rig"
clock = "data"
broker.url = "BROKER"
http.token_file = "token"

[sensors.pressure]
topic = "rig/readings"
field = "pressure"
unit = "<b>kPa</b>"
limits = { low = 150, on_delay = 0 }

[sensors.valve]
topic = "rig/readings"
field = "valve"
states = ["shut", "open"]
"""


def test_the_page_asks_for_the_token_and_never_passes_silence_off_as_health(tmp_path):
    (tmp_path / "token").write_text("a long enough token")
    with Rig(tmp_path, CONFIG) as rig, browser_tab() as tab:
        tab.goto(rig.start().daemon.url)
        tab.get_by_label("Token").fill("a long enough token")
        tab.errors.clear()  # the 401 that asked for it
        tab.get_by_role("button", name="Open").click()
        expect(tab.locator("h1")).to_have_text("✕ No data")
        expect(tab.locator(".faults")).to_have_count(0)

        # Few, as the daemon waits for the next batch as long as this one lasted, and half again.
        rig.send([{"time": 1.7e9 + n, "pressure": 100 + n, "valve": "open"} for n in range(5)])
        expect(tab.locator("h1")).to_have_text("▲ limit: pressure")
        expect(tab.locator("#sensors li p")).to_contain_text(["<b>kPa</b>", "open"])

        expect(tab.locator("h1")).to_have_text("✕ No data")
        expect(tab.locator(".banner")).to_contain_text("Alarms: limit: pressure")
        expect(tab.locator("#sensors li p")).to_contain_text(["no reading"] * 2)
        rig.broker.stop()
        expect(tab.locator(".problem")).to_contain_text(str(rig.broker.port))
        assert tab.errors == []

        rig.daemon.kill()
        expect(tab.locator("h1")).to_have_text("✕ Connection lost")
