"""A pump's daemon on Mosquitto, with a model and a past, and its page in Chromium."""

import shutil

import pytest

from tests.support import daemon, rig
from tests.support.browser import browser_tab

# With `max_age`, a test that pauses is not a silent bench.
CONFIG = 'state_dir = "state"\nbroker.url = "BROKER"\n' + rig.PUMP.replace(
    'topic = "pump"', 'topic = "pump"\nmax_age = "10m"'
)
CONFIG += "[faults.overheat]\neffects = { heat = 12 }\n"


class Pump(daemon.Rig):
    def __init__(self, folder, time):
        super().__init__(folder, CONFIG, bench="pump")
        self.time = time

    def run(self, steps, stopped=False, **shifts):
        """With `stuck`, the flow repeats itself."""
        rows = rig.pump_rows(steps, int(self.time), **shifts) * (not stopped)
        rows[:, 2] = shifts.get("stuck") or rows[:, 2]
        names = "time", "speed", "pressure", "flow", "heat"
        table = [[self.time + at, *row] for at, row in enumerate(rows.tolist())]
        self.feed([dict(zip(names, row, strict=True)) for row in table], "pump")
        self.time += steps


@pytest.fixture(scope="module")
def commissioned(tmp_path_factory):
    """A clog was raised and acknowledged two days before the store's last steps."""
    bench = rig.Rig(CONFIG.replace("BROKER", "mqtt://127.0.0.1"), tmp_path_factory.mktemp("state"))
    bench.feed(rig.pump_rows(700))
    bench.learn()
    bench.feed(rig.pump_rows(60, 1, pressure=-30))
    bench.command("ack", alarm="clog", by="Sam")
    bench.feed(rig.pump_rows(100, 2))
    bench.now += 2 * 86400
    bench.feed(rig.pump_rows(100, 3))
    bench.store.close()
    return bench


@pytest.fixture
def pump(commissioned, tmp_path):
    shutil.copytree(commissioned.store.path.parent, tmp_path / "state")
    with Pump(tmp_path, commissioned.now) as pump:
        yield pump.start()


@pytest.fixture
def tab(pump):
    with browser_tab(timezone_id="Europe/Berlin") as tab:
        tab.goto(pump.daemon.url)
        yield tab
        assert [error for error in tab.errors if "ERR_CONNECTION" not in error] == []
