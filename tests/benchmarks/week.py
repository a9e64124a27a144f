"""A week of a bench with 50 sensors at 1 Hz and nobody there: what learning costs, and whether the
full store is slower to read than an early copy of it. An argument gives another number of days.
"""

import asyncio
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import numpy as np
from scipy.signal import lfilter

from benchwatch.daemon.warmup import warm_up
from benchwatch.learning import Trainer
from benchwatch.learning.schedule import Schedule
from benchwatch.learning.worker import Worker
from benchwatch.store import load_model
from tests.benchmarks.common import command_seconds, compile_sources, cpu_seconds, header, row
from tests.support import daemon
from tests.support.rig import Rig

DAY, BLOCK = 86_400, 600  # steps
POINTS, SENSORS = 3, 50
WEATHER = 0.1  # its effect, against that of speed or load
CONFIG = 'bench = "rig"\nclock = "data"\nbroker = { url = "BROKER" }\n' + "".join(
    f'sensors.s{n} = {{ topic = "rig/s{n}", role = "{role}" }}\n'
    for n, role in enumerate(["operating_point"] * POINTS + ["evidence"] * (SENSORS - POINTS))
)


def readings(steps):
    """Speed and load change every five minutes, over twice the range on the last day, so that it
    too has much to learn. The weather changes slowly, and the sensors lag and wander.
    """
    random = np.random.default_rng(0)

    def lagged(values, seconds):
        return lfilter([1 / seconds], [1, 1 / seconds - 1], values, axis=0)

    settings = random.uniform(0, 0.3, (steps // 300, POINTS - 1)).repeat(300, axis=0)
    settings = lagged(settings * (1 + (np.arange(steps) >= steps - DAY))[:, None], 10)
    weather = 0.4 * np.sin(2 * np.pi * np.arange(steps) / DAY) + np.arange(steps) / (14 * DAY)
    table = np.empty((steps, SENSORS), np.float32)
    table[:, :POINTS] = points = np.column_stack([settings, weather])
    for sensor in range(POINTS, SENSORS):
        weights = random.normal(size=POINTS) * [1, 1, WEATHER]
        level = np.tanh(lagged(points @ weights, random.choice([1, 5, 60])))
        table[:, sensor] = level + 0.3 * lagged(random.normal(size=steps), 1000)
    return 100 + 10 * table + 0.2 * random.standard_normal(table.shape, np.float32)


class Learning:
    """As in the daemon, with the bench's time for the clock. Each round starts a new worker."""

    def __init__(self, rig):
        self._rig, self._worker = rig, Worker()
        self._schedule = Schedule(rig.config, rig.store)
        self.rounds, self._seconds = 0, 0.0

    @property
    def seconds(self):
        return self._seconds + self._worker.cpu_seconds

    def after_block(self):
        self._seconds += cpu_seconds(self._poll)
        self._seconds += cpu_seconds(lambda: [self._poll() for _ in range(10)]) * BLOCK / 10

    def _poll(self):
        rig = self._rig
        if self._schedule.catch_up(rig.now, self._round):
            warm_up(rig.config, model := load_model(rig.config, rig.store))
            rig.take(rig.pipeline.adopt(model, rig.now))
            self.rounds += 1

    def _round(self):
        config = self._rig.config
        try:
            return Trainer(config, self._rig.store).is_behind() and self._worker.learn(config)
        finally:
            self._worker.stop()


def run(folder, days):
    """Returns the end of the tenth's data and of the whole's."""
    rig = Rig(CONFIG.replace("BROKER", "mqtt://unused"), folder / "full/rig.state")
    learning, blocks = Learning(rig), readings(days * DAY).reshape(-1, BLOCK, SENSORS)
    shares, rounds, alarmed = [], [0], 0
    for number, block in enumerate(blocks, 1):
        # A sensor drops out every two hours, which also gives the journal its alarms.
        rig.feed(block.round(3), silent=[POINTS + number // 12 % 40] * (number % 12 == 0))
        alarmed += np.isin(rig.column("verdicts"), "fault").sum()
        rig.events.clear()
        learning.after_block()
        if number == len(blocks) // 25:  # the models take their room from the first day
            tenth = copy_store(rig, folder / "tenth/rig.state")
        if number * BLOCK % DAY == 0:
            rig.recorder.prune()
            shares.append(learning.seconds / DAY - sum(shares))
            rounds.append(learning.rounds)
    assert learning.rounds
    rig.store.close()
    header("Day", *range(1, days + 1), "Target", "")
    row("Rounds of learning", *np.diff(rounds), "", "")
    each = (
        f"{s * DAY / n:.1f} s" if n else "" for s, n in zip(shares, np.diff(rounds), strict=True)
    )
    row("CPU for each", *each, "", "")
    is_flat = shares[-1] <= 1.5 * max(shares[: (days + 1) // 2])
    cells = (f"{share:.3%}" for share in shares)
    row("Of a core", *cells, "under 2%, and flat", max(shares) < 0.02 and is_flat)
    print(f"\nThe verdict was `fault` in {alarmed / (days * DAY):.2%} of the steps.")
    return tenth, rig.now - 1


def copy_store(rig, folder):
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(rig.store.path)) as source:
        source.execute("VACUUM INTO ?", [str(folder / rig.store.path.name)])
    return rig.now - 1


async def open_page(url, end):
    """Seconds for what the page asks for as it opens on the last hour, without the drawing."""
    hour, start = f"?start={end - 3600}&end={end}", time.perf_counter()
    async with aiohttp.ClientSession(url, raise_for_status=True) as session:
        async with session.ws_connect("/feed") as feed:
            await feed.receive()
        latest = (await (await session.get("/model")).json())["latest"]
        paths = [f"/{name}{hour}" for name in ("history", "labels", "alarms")]
        for path in ("/", *paths, "/versions", f"/versions/{latest}"):
            await (await session.get(path)).read()
    return time.perf_counter() - start


def reading_costs(folder, end):
    size = sum(path.stat().st_size for path in folder.glob("rig.state/*.db*")) / 1e6
    with daemon.Rig(folder, CONFIG) as rig:
        export = daemon.BENCHWATCH, "export", rig.config, "--from", end - 3600, "--to", end
        exports = [command_seconds(*export, "-o", folder / "out.csv", "--force") for _ in range(3)]
        openings = []
        for _ in range(3):  # of a daemon that has just started, and so remembers nothing
            openings.append(asyncio.run(open_page(rig.daemon.start().url, end)))
            rig.daemon.stop()
    return size, min(exports)[0], min(openings)


def main(days=7):
    with TemporaryDirectory() as name:
        ends = run(Path(name), days)
        tenth, full = map(reading_costs, (Path(name, "tenth"), Path(name, "full")), ends)
    header("What", f"A store of {full[0]:.0f} MB", f"Of {tenth[0]:.0f} MB", "Target", "")
    whats = "`export` of an hour", "Opening the page"
    for what, large, small in zip(whats, full[1:], tenth[1:], strict=True):
        ours = f"{large:.3f} s ({large / small:.1f}×)"
        row(what, ours, f"{small:.3f} s", "≤ 2×", large <= 2 * small)


if __name__ == "__main__":
    compile_sources()
    main(*map(int, sys.argv[1:]))
