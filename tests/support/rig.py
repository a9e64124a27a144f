"""A small made-up bench, and a pipeline driven by hand."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchwatch.config import parse_config
from benchwatch.learning import Trainer, labelled_cases
from benchwatch.pipeline import Pipeline, SavedState
from benchwatch.pipeline.events import AlarmChanged, Steps
from benchwatch.store import Recorder, load_model, restore_pipeline
from benchwatch.store.identity import layout_of
from benchwatch.store.review import review
from benchwatch_adapters.readings import Readings
from benchwatch_adapters.store import Store

T0 = 1_700_000_000.0

PUMP = """
bench = "pump"
clock = "data"
commissioning = "10m"
running = { sensor = "speed", above = 400 }

[sensors.speed]
topic = "pump"
field = "speed"
role = "operating_point"

[sensors.pressure]
topic = "pump"
field = "pressure"
unit = "kPa"
limits = { low = 100, deadband = 10 }
range = { low = 0, high = 1000 }

[sensors.flow]
topic = "pump"
field = "flow"

[sensors.heat]
topic = "pump"
field = "heat"

[faults.clog]
effects = { pressure = "low" }
advice = "Change the filter."
"""


def pump_rows(steps, seed=0, **shifts):
    """[step, (speed, pressure, flow, heat)] of a healthy pump, with readings shifted by name."""
    noise = np.random.default_rng(seed).normal(size=(steps, 4))
    speed = 2000 + 100 * noise[:, 0]
    rows = np.column_stack((speed, speed / 8, speed / 50, np.full(steps, 70.0)))
    rows[:, 1:] += noise[:, 1:] * [2, 0.5, 1]
    return rows + [shifts.get(name, 0) for name in ("speed", "pressure", "flow", "heat")]


def write_pump_log(path, *stretches, start=T0):
    """Each stretch is (rows, the state of `clog`)."""
    cells = [[*row, truth] for rows, truth in stretches for row in rows.round(4).tolist()]
    lines = [",".join(map(str, [start + i, *row])) for i, row in enumerate(cells)]
    Path(path).write_text("\n".join(["time,speed,pressure,flow,heat,clog", *lines, ""]))
    return path


def samples(*triples):
    """Readings from (time, channel, value) triples."""
    times, channels, values = zip(*triples, strict=True)
    return Readings(np.array(times, float), np.array(channels, np.int64), np.array(values, float))


class Rig:
    """Feeds a row a second, with the wall clock in step. With a folder it stores and learns."""

    def __init__(self, text=PUMP, folder=None):
        self.config = replace(parse_config(text), state_dir=str(folder))
        self.store = Store(folder) if folder else None
        self.now, self.events, self._commands = T0, [], 0
        self.restart()

    def restart(self, text=None):
        if text:
            self.config = replace(parse_config(text), state_dir=self.config.state_dir)
        if self.store is None:
            self.pipeline = Pipeline(self.config, SavedState(), self.now)
            return
        self.pipeline = restore_pipeline(self.config, self.store, self.now)
        self.recorder = Recorder(self.config, self.store)
        self.trainer = Trainer(self.config, self.store)

    def stop(self):
        self.take(self.pipeline.stop())

    def reload(self, text):
        config = replace(parse_config(text), state_dir=self.config.state_dir)
        self.config, layout = config, self.store and layout_of(config, self.store)
        self.take(self.pipeline.reconfigure(self.config, self.now, layout))
        if self.store:
            self.recorder.reconfigure(self.config, layout)
            self.trainer = Trainer(self.config, self.store)

    def take(self, events):
        self.events += events
        if self.store:
            self.recorder.record(events, self.now)
        return events

    def feed(self, rows, silent=()):
        rows = np.atleast_2d(np.array(rows, float))
        steps, channels = np.nonzero(~np.isin(np.indices(rows.shape)[1], silent))
        readings = Readings(self.now + steps, channels.astype(np.int64), rows[steps, channels])
        self.now += len(rows)
        return self.take(self.pipeline.feed(readings, self.now - 1) + self.pipeline.flush())

    def wait(self, seconds):
        self.now += seconds
        return self.take(self.pipeline.tick(self.now))

    def command(self, verb, retained=False, **fields):
        self._commands += 1
        body = {"id": f"c{self._commands}", "time": self.now, "by": "operator"} | fields
        payload = json.dumps(body).encode()
        found = self.store and review(
            self.config, self.store, verb, payload, self.pipeline.time, self.now
        )
        return self.take(self.pipeline.command(verb, payload, self.now, retained, found))[-1]

    def learn(self):
        has_news = self.trainer.learn(self.now)
        model = load_model(self.config, self.store)
        self.take(self.pipeline.adopt(model, self.now))
        return has_news

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def column(self, name):
        return np.concatenate([getattr(steps, name) for steps in self.of(Steps)])

    def state(self, alarm):
        return self.pipeline.alarms[alarm].state

    def raised(self):
        return [change.alarm.id for change in self.of(AlarmChanged) if change.cause == "raised"]

    def version(self):
        return self.store.models.version(self.store.models.active())

    def episode(self, faults, steps=200, **shifts):
        """A labelled stretch, and then health. Returns the label's id."""
        start = self.now
        self.feed(pump_rows(steps, seed=2, **shifts))
        reply = self.command("label", faults=faults, start=start, end=self.now - 1)
        assert reply.ok, reply.message
        self.feed(pump_rows(100, seed=3))
        return reply.id

    def active(self):
        return [name for name, alarm in self.pipeline.alarms.items() if alarm.active]

    def taught(self):
        """How many cases the labels teach of each truth, such as "clog leak", or "" for health."""
        spec, cases = labelled_cases(self.config, self.store)
        names = np.array([fault.name for fault in spec.faults])
        return Counter(" ".join(names[row > 0]) for row in cases.faults if row.min() >= 0)
