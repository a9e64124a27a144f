"""A small made-up rig for tests of the daemon: four sensors, a fault and a hard limit."""

import numpy as np

START = 1_700_000_000.0

# With `max_age`, a test that pauses on a busy machine is not a silent bench.
CONFIG = """
bench = "rig"
step = "1s"
clock = "data"
commissioning = "300s"

[broker]
url = "BROKER"

[sensors.load]
topic = "rig/readings"
field = "load"
role = "operating_point"

[sensors.pressure]
topic = "rig/readings"
field = "pressure"
unit = "kPa"
max_age = "10m"

[sensors.flow]
topic = "rig/readings"
field = "flow"
unit = "l/h"
max_age = "10m"

[sensors.temperature]
topic = "rig/readings"
field = "temperature"
unit = "°C"
max_age = "10m"
limits = { high = 120 }

[faults.filter_blocked]
effects = { pressure = -30, flow = -3 }
advice = "Change the filter."
"""


class Plant:
    """Each call gives the next rows, a second apart."""

    def __init__(self, seed=0, start=START):
        self.time = start
        self._random = np.random.default_rng(seed)

    def rows(self, count, blocked=False, loads=(20, 100), **overrides):
        noise = self._random.normal(size=(3, count))
        load = self._random.uniform(*loads, count)
        pressure = 200 + 2 * load + 3 * noise[0] - 30 * blocked
        columns = {
            "time": self.time + np.arange(count),
            "load": load,
            "pressure": pressure,
            "flow": 0.1 * pressure + 0.2 * noise[1],
            "temperature": 70 + 0.2 * load + noise[2],
        }
        self.time += count
        table = np.column_stack(list(columns.values())).round(3).tolist()
        return [dict(zip(columns, row, strict=True)) | overrides for row in table]


def commission(rig, plant):
    """Run the rig in health until the daemon diagnoses."""
    rig.feed(plant.rows(400))
    rig.wait_for("model", lambda model: model["nodes"])
    rig.feed(plant.rows(20))
    rig.wait_for("status", state="monitoring")
