"""Debian's Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.daemon import PATIENCE
from tests.support.needs import program


@contextmanager
def browser_tab(**options):
    """A tab whose `errors` hold every console error and uncaught exception."""
    chromium = program("chromium")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as b:
        tab = b.new_page(**{"viewport": {"width": 1400, "height": 900}, **options})
        tab.set_default_timeout(1000 * PATIENCE)
        errors = tab.errors = []
        tab.on("console", lambda line: line.type == "error" and errors.append(line.text))
        tab.on("pageerror", lambda error: errors.append(str(error)))
        yield tab


def drag(tab, selector, start, end):
    """Across an element, from one share of its width to another."""
    tab.locator(selector).scroll_into_view_if_needed()
    box = tab.locator(selector).bounding_box()
    y = box["y"] + box["height"] / 2
    tab.mouse.move(box["x"] + start * box["width"], y)
    tab.mouse.down()
    tab.mouse.move(box["x"] + end * box["width"], y, steps=3)
    tab.mouse.up()


def scrolls_sideways(tab):
    return tab.evaluate("document.documentElement.scrollWidth > innerWidth")


def place_of(element):
    """Where it is on the page, however far that is scrolled."""
    box, scrolled = element.bounding_box(), element.page.evaluate("[scrollX, scrollY]")
    return round(box["x"] + scrolled[0], 1), round(box["y"] + scrolled[1], 1)
