"""What an operator does on the page of a real daemon."""

import asyncio
import re
import signal
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.support.browser import place_of
from tests.support.commands import command
from tests.support.firefox import firefox_tab
from tests.support.rig import T0


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def strip(tab, name):
    return tab.locator("#timeline").get_by_role("list", name=name).locator("li")


def test_after_a_restart_the_past_is_there_with_its_gaps(pump, tab):
    expect(tab.locator("h1")).to_have_text("✕ No data")
    expect(strip(tab, "State")).to_have_text(["No record", "Monitoring"])
    pump.time += 300
    pump.run(200)
    expect(strip(tab, "State")).to_have_text(["No record", "Monitoring"] * 2)
    expect(strip(tab, "Alarms")).to_have_count(0)
    button(tab, "7 days").click()
    expect(strip(tab, "Alarms")).to_have_text(["clog"])

    past = tab.locator("#past li")
    expect(past).to_have_text(re.compile("clog.*acknowledged by Sam.*pressure .* expected"))
    button(past, "Show").click()
    expect(tab.locator(".windows")).to_contain_text("The past, up to 2023-11-14")
    expect(strip(tab, "State")).to_have_text(["Learning", "Monitoring"])
    with tab.expect_download() as download:
        button(past, "Download").click()
    assert download.value.suggested_filename.startswith("pump-clog-20231114T")
    command("export", pump.config, "--alarm", "clog", "-o", log := pump.config.with_name("a.csv"))
    assert download.value.path().read_text() == log.read_text()


def test_alarms_come_by_severity_and_no_control_moves_under_the_pointer(pump, tab):
    pump.run(40, heat=12)
    card, cards = tab.get_by_role("article", name="overheat"), tab.locator(".alarm h3")
    controls = [*(button(card, name) for name in ("Acknowledge", "Shelve", "Call it healthy"))]
    controls += [button(tab, "Label a range"), button(tab, "Retract"), button(tab, "Later ›")]
    places = list(map(place_of, controls))
    controls[0].dblclick()
    expect(card).to_contain_text("Acknowledged")
    expect(controls[0]).to_be_focused()

    # The pointer stays busy on the card while a worse alarm comes.
    controls[0].evaluate("""button => {
        const {x, y, width, height} = button.getBoundingClientRect();
        const at = {clientX: x + width / 2, clientY: y + height / 2, pointerType: "mouse"};
        const move = () => new PointerEvent("pointermove", {...at, bubbles: true});
        window.moving = setInterval(() => button.dispatchEvent(move()), 100);
    }""")
    pump.run(100, heat=12, stuck=40)
    pump.run(20, heat=12, stuck=40, pressure=-200)
    expect(tab.locator("h1")).to_have_text(re.compile("^▲ limit: pressure · overheat"))
    assert list(map(place_of, controls)) == places
    tab.evaluate("clearInterval(window.moving)")
    expect(cards.first).to_contain_text("limit: pressure")
    tab.mouse.down()  # another alarm's button has come under the resting pointer
    tab.mouse.up()
    expect(cards.last).to_contain_text("sensor: flow")
    expect(tab.locator("#sensors .troubled h3")).to_have_text("! stuck flow")

    names = strip(tab, "Alarms").locator("span")
    expect(names).to_contain_text(["overheat", "sensor: flow"])
    assert len({place_of(name)[1] for name in names.all()}) == names.count()
    names.get_by_text("overheat").hover()
    expect(tab.locator(".pointed")).to_contain_text(re.compile(r"Alarm: overheat, .*\d:\d\d:\d\d"))

    button(card, "Shelve").dblclick()
    expect(tab.locator(".banner")).to_contain_text(re.compile("▲ limit.*1 shelved"))
    pump.run(30, stopped=True)
    expect(tab.locator(".banner")).to_contain_text(re.compile("1 shelved.*Engine off"))
    expect(tab.locator("#alarms")).not_to_contain_text("Suppressed")
    assert [e["cause"] for e in pump.heard("events") if e.get("by") == "page"] == ["ack", "shelve"]
    button(tab, "Acknowledge all").click()
    expect(tab.get_by_role("status")).to_contain_text("Limit: pressure is acknowledged")
    expect(tab.locator("#alarms")).not_to_contain_text("Not acknowledged")


def test_the_page_says_what_is_not_judged_and_which_sensor_is_off(pump, tab):
    banner, flow = tab.locator(".banner"), tab.locator("#sensors li", has_text="flow")
    pump.run(30)
    expect(banner).to_contain_text(re.compile("✓ No alarms.*Verdict: ok.*Health is assumed"))
    expect(tab.locator("#labels li")).to_contain_text(re.compile("assumed.*benchwatch"))
    pump.run(60, flow=-6)
    expect(banner).to_contain_text(re.compile("▲ unexplained: flow.*Verdict: fault"))
    expect(tab.locator(".suspects tbody tr")).to_contain_text(re.compile(r"flow−[56]\.\d"))
    expect(flow).to_contain_text("Suspect: −")
    pump.run(100)
    pump.run(100, stuck=40)
    expect(banner).to_contain_text("Not judged: flow (stuck)")
    expect(flow).to_contain_text("Not judged: stuck")
    pump.run(60, heat=12)
    expect(tab.locator(".alarm .size").first).to_contain_text(re.compile(r"heat \+1[12]\."))


def test_a_label_is_what_was_typed_and_can_be_undone(pump, tab):
    pump.run(60, heat=12)
    card = tab.get_by_role("article", name="overheat")
    button(card, "Confirm fault").click()
    expect(card).to_contain_text(re.compile(r"✓ Labelled overheat for \d+ s by page"))
    expect(tab.get_by_role("status")).to_contain_text(
        re.compile(r"is added.* from [-\d]+ 23:.* as overheat")
    )
    expect(card).to_contain_text("Weight is in nats: each 2.3 is tenfold evidence")
    expect(tab.locator("body")).not_to_contain_text(re.compile(r"[0-9a-f]{32}|\d\.\d+ min"))
    button(card, "Undo label").click()
    expect(card).not_to_contain_text("✓ Labelled")
    expect(tab.locator("#labels li")).to_have_count(1)

    pump.run(120, heat=12, pressure=-30)
    button(tab, "Label a range").press("Enter")
    form = tab.get_by_role("form", name="New label")
    for fault in ("clog", "overheat"):
        form.get_by_label(fault).check()
    start = form.get_by_label("From (Europe/Berlin)")
    assert not start.input_value().endswith(":00")
    start.fill(minute := start.input_value()[:16])
    form.get_by_label("Note").press_sequentially("both ")
    pump.daemon.process.send_signal(signal.SIGSTOP)
    expect(tab.locator("h1")).to_have_text("✕ Connection lost")
    tab.keyboard.type("at once")
    pump.daemon.process.send_signal(signal.SIGCONT)
    expect(button(form, "Save label")).to_be_enabled()
    tab.keyboard.press("Enter")
    label = pump.wait_for("events", reason="both at once")["label"]
    typed = datetime.fromisoformat(minute).replace(tzinfo=ZoneInfo("Europe/Berlin"))
    assert label["start"] == typed.timestamp()
    assert label["faults"] == {"clog": "present", "overheat": "present"}
    expect(button(tab, "Label a range")).to_be_focused()
    expect(strip(tab, "Labels")).to_have_text(["clog + overheat"])

    tab.on("dialog", lambda question: question.accept())  # and again, as it is the only health
    button(tab.locator("#labels li", has_text="assumed"), "Retract").click()
    expect(tab.locator("#labels li")).to_have_text([re.compile("^clog")])


def test_versions_keep_their_layout_and_a_held_one_is_shown(pump, tab):
    command("model", "rollback", pump.config, "1")
    pump.command("label", faults={"clog": "present"}, start=T0 + 700, end=T0 + 759)
    pump.run(200, flow=8)
    pump.command("label", faults={"overheat": "present"}, start=pump.time - 200, end=pump.time - 2)
    expect(tab.locator(".banner")).to_contain_text("Model version 1 (held; the latest is")
    expect(tab.locator(".held")).to_contain_text("newer version")

    button(tab.locator("#model"), "flow").click()
    tab.mouse.move(0, 0)
    nodes = tab.locator(".node").all()
    places = list(map(place_of, nodes))

    def has_learned():
        tab.get_by_label("Model version").select_option(index=0)
        return re.search(r"overheat ↑ [78]", tab.locator(".relatives ul").first.inner_text())

    pump.daemon.until(has_learned)
    expect(tab.locator("#model h2")).to_contain_text("(not in use)")
    expect(tab.locator(".about")).to_contain_text("learned new cases")
    expect(tab.locator("#model")).to_contain_text(re.compile(r"β = [\d.]+ \(near 0 edges change"))
    expect(tab.locator("#model")).to_contain_text("predict the readings better (its gain, in nats)")
    expect(tab.locator(".edge.fresh.near").first).to_be_attached()
    assert list(map(place_of, nodes)) == places


def test_firefox_draws_the_page_and_the_report_and_sends_a_command(pump, tmp_path):
    pump.run(40, heat=12)
    command("report", pump.config, "-o", tmp_path / "report.html")
    drawn = "document.querySelector('.node') && document.querySelector('#timeline canvas')"

    async def check():
        async with firefox_tab(tmp_path) as tab:
            await tab.goto(pump.daemon.url)
            await tab.until(f"{drawn} && document.querySelector('h1').innerText == '▲ overheat'")
            await tab.until("!document.querySelector('.alarm .primary').click()")
            await tab.until("document.querySelector('.alarm').innerText.includes('Acknowledged')")
            await tab.goto((tmp_path / "report.html").as_uri())
            await tab.until(f"{drawn} && document.body.innerText.includes('acknowledged by Sam')")

    asyncio.run(check())
