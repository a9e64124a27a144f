"""`benchwatch demo` as a process, and its page in Chromium."""

import asyncio
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from unittest.mock import AsyncMock, Mock

from playwright.sync_api import expect

from benchwatch.simulator import Engine
from benchwatch.simulator.demo.controls import EngineControls
from benchwatch.simulator.demo.script import Script
from tests.support.browser import browser_tab, drag, place_of, scrolls_sideways
from tests.support.daemon import BENCHWATCH, PATIENCE

NOTE = "<img src=x onerror=alert(1)> & so on"


@contextmanager
def demo(folder, *options):
    # A real bench's settings must not reach the demo.
    environment = {"TMPDIR": str(folder), "BENCHWATCH_STATE_DIR": str(folder / "real")}
    command = [BENCHWATCH, "demo", "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, text):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if text in line:
            return "".join(lines)
    raise AssertionError(f"the demo ended without {text!r}:\n{''.join(lines)}")


def check_the_terminal(told, error):
    """Edges, then two faults and a sensor's error, each named and cleared."""
    assert re.search(
        r"Page: +http://127.0.0.1:\d+/.*edges.*added \w+ → .*Injecting", told, re.DOTALL
    )
    lines = re.findall(
        r"(Injecting|ALARM|Repairing|CLEARED).*? (\w+)(?:,|\n)", told[: told.rindex("Injecting")]
    )
    # Oil heats slowly, so its fault may be `unexplained` until it can be told from the others.
    assert lines[:4] + [line for line in lines[4:] if line[1] != "unexplained"] == [
        (what, fault)
        for fault in ("filter_blocked", "scavenge_pump_damaged")
        for what in ("Injecting", "ALARM", "Repairing", "CLEARED")
    ]
    assert re.search(
        r"ALARM unexplained.*\n +suspect oil_pressure -\d.*\n +oil_pressure reads", error
    )
    assert re.findall(r"(ALARM|CLEARED) (\w+)", error) == [
        ("ALARM", "unexplained"),
        ("CLEARED", "unexplained"),
    ]


def test_by_hand_nothing_is_injected_and_the_buttons_work_once_health_is_learned():
    engine, daemon, seen = EngineControls(Engine()), AsyncMock(), []
    script = Script(engine, gateway := AsyncMock(), daemon, Mock())
    gateway.run.side_effect = lambda *_: seen.append((bool(engine.waiting), dict(engine.injected)))
    asyncio.run(script.play(with_faults=False))
    assert seen == [(True, {})] * 3 + [(False, {})]
    daemon.submit.assert_not_called()


def test_the_demo_ends_by_itself(tmp_path):
    with demo(tmp_path, "--duration", "1s", "--manual") as process:
        assert "Traceback" not in read_until(process, "The demo is over")
        assert process.wait(PATIENCE) == 0


def test_the_terminal_names_the_scripted_faults_and_an_operator_handles_one_more(tmp_path):
    with demo(tmp_path) as process, browser_tab() as tab:
        told = read_until(process, "Page:")
        tab.goto(url := told.split()[-1])
        inject = tab.get_by_role("button", name="Inject filter blocked")
        expect(inject).to_be_disabled()
        early = tab.request.post(f"{url}simulator/inject", data={"fault": "filter_blocked"})
        assert "learned as health" in early.text()
        tab.goto("about:blank")  # drawing would only slow the demo down
        told += read_until(process, "instrument's error")
        check_the_terminal(told, read_until(process, "Your turn"))
        read_until(process, "Model version")
        tab.goto(url)
        tab.get_by_role("button", name="Acknowledge all").click()
        expect(tab.locator("h1")).to_have_text("✓ No alarms")
        expect(tab.locator("#sensors canvas")).to_have_count(18)
        expect(tab.locator("#model .node")).to_have_count(26)

        handle_an_alarm(tab)
        label_a_range(tab)
        tab.set_viewport_size({"width": 380, "height": 800})
        tab.emulate_media(color_scheme="dark")
        expect(tab.locator("body")).to_have_css("background-color", "rgb(16, 21, 27)")
        assert not scrolls_sideways(tab)
        assert tab.errors == []

        process.send_signal(signal.SIGSTOP)  # frozen: the connection stays open, and silent
        expect(tab.locator("h1")).to_have_text("✕ Connection lost")
        process.send_signal(signal.SIGCONT)
        expect(tab.locator("h1")).not_to_contain_text("✕")
        process.send_signal(signal.SIGINT)
        expect(tab.locator("h1")).to_have_text("✕ Daemon stopped")
        expect(tab.get_by_role("button", name="Label a range")).to_be_disabled()
        expect(tab.locator(".lanes b").first).to_be_empty()
        assert process.wait(PATIENCE) == 0
    assert list(tmp_path.iterdir()) == []


@contextmanager
def a_new_version(tab):
    """Assumed health makes versions too, so their numbers are not known."""
    title = tab.locator("#model h2")
    before = title.text_content()
    yield
    expect(title).not_to_have_text(before)
    expect(title).to_have_text(re.compile(r"^Network, version \d+$"))


def handle_an_alarm(tab):
    switch = tab.locator(".faults button", has_text="filter blocked")
    switch.click()
    place = place_of(switch)
    expect(tab.locator("h1")).to_contain_text("▲ filter blocked")
    card = tab.get_by_role("article", name="filter blocked")
    expect(card.locator(".evidence")).to_contain_text(re.compile(r"fuel pressure↓[\d.]+ kPa"))
    assert place_of(switch) == place
    expect(card).to_contain_text("Change the fuel filter")
    expect(tab.locator(".node.alarming").first).to_contain_text("filter blocked")

    tab.get_by_label("Your name").fill("Kim")
    card.get_by_role("button", name="Acknowledge").press("Enter")
    expect(card).to_contain_text("Acknowledged")
    with a_new_version(tab):
        card.get_by_role("button", name="Confirm fault").click()
        expect(tab.locator("#labels li").first).to_contain_text(re.compile("filter blocked.*Kim"))
    card.get_by_role("button", name="Shelve").click()
    expect(tab.locator("h1")).to_have_text("1 alarm silenced")
    tab.get_by_role("button", name="Repair filter blocked").click()


def label_a_range(tab):
    drag(tab, "#timeline .u-over", 0.3, 0.5)
    form = tab.get_by_role("form", name="New label")
    form.get_by_label("A new fault").fill("rattle")
    form.get_by_label("Note").fill(NOTE)
    with a_new_version(tab):
        form.get_by_label("Note").press("Enter")
    label = tab.locator("#labels li", has_text="rattle")
    expect(label).to_contain_text(re.compile(r"for (3 min|2 min 5\d s)"))
    expect(label).to_contain_text(NOTE)
    expect(tab.locator(".lanes")).to_contain_text("rattle")

    tab.get_by_role("button", name="‹ Earlier").click()
    expect(tab.locator("#model h2")).to_contain_text("(not in use)")
    tab.get_by_role("button", name="The one in use").click()
    tab.once("dialog", lambda dialog: dialog.accept())
    with a_new_version(tab):
        label.get_by_role("button", name="Retract").click()
    expect(label).to_have_count(0)
    card = tab.get_by_role("article", name="filter blocked")
    card.get_by_text("Undo label").click()
    card.get_by_text("Call it healthy").click()
    expect(tab.locator("#labels li").first).to_contain_text(re.compile("^healthy.*Kim"))
