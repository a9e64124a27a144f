"""The oil system: a supply pump, two bearing chambers, a scavenge pump and a breather."""

import numpy as np

from benchwatch.simulator.parts import STANDARD_AMBIENT, Conditions, Lag, Sensor, Signals, System
from benchwatch_bn.arrays import Floats, Ints

SENSORS = {
    "oil_pressure": Sensor("kPa", 5),
    "oil_differential_pressure": Sensor("kPa", 5),
    "oil_temperature": Sensor("°C", 1),
    "mid_return_temperature": Sensor("°C", 2),
    "rear_return_temperature": Sensor("°C", 2),
    "total_return_temperature": Sensor("°C", 2),
    "rear_chamber_pressure": Sensor("kPa", 1.5),
    "oil_level": Sensor("%", 2),
}
FAULTS = ("scavenge_pump_damaged", "drain_cock_leaking", "breather_blocked")
OIL_STATES = ("healthy", *FAULTS)


def respond(now: Conditions, severity: Signals, lag: Lag) -> Signals:
    """A weak scavenge pump pools hot oil at the rear; a blocked breather pressurises it."""
    n = now.speed
    pump, leak, breather = (severity[fault] for fault in FAULTS)
    working = 60 + 30 * n + (now.ambient - STANDARD_AMBIENT) + 6 * leak
    supply = lag("oil supply", now.warmed(working), 30)
    pressure = lag("oil pressure", 400 * n * (1 - 0.003 * (supply - 85)) * (1 - 0.1 * leak), 1)
    mid = supply + lag("mid bearing", 45 * n + 4 * breather, 30)
    rear = supply + lag("rear bearing", 60 * n + 20 * pump + 8 * breather, 30)
    chamber = lag("rear chamber", 20 + 30 * n**2 + 4 * pump + 20 * breather, 1)
    return {
        "oil_pressure": pressure,
        "oil_differential_pressure": pressure - chamber,
        "oil_temperature": supply,
        "mid_return_temperature": mid,
        "rear_return_temperature": rear,
        "total_return_temperature": (mid + rear) / 2,
        "rear_chamber_pressure": chamber,
        "oil_level": lag("oil level", 80 - 8 * n - 8 * pump - 25 * leak - 5 * breather, 60),
    }


OIL = System(SENSORS, FAULTS, respond)


def steady_oil_rows(rows: int, seed: int = 0) -> tuple[Floats, Ints]:
    """Independent settled readings [row, sensor], and each row's index in `OIL_STATES`.

    Two fifths are healthy and a fifth has each fault, in random order.
    """
    random = np.random.default_rng(seed)
    states = random.permutation(np.resize([0, 1, 2, 3, 0], rows))
    size = random.uniform(0.2, 1, rows)
    severity = {fault: size * (states == OIL_STATES.index(fault)) for fault in FAULTS}
    speed, ambient = random.uniform(0.7, 1, rows), random.normal(STANDARD_AMBIENT, 3, rows)
    now = Conditions(speed, np.ones(rows), ambient, np.ones(rows))
    signals = respond(now, severity, lambda name, steady, seconds: steady)
    noisy = [random.normal(signals[name], sensor.noise) for name, sensor in SENSORS.items()]
    return np.column_stack(noisy), states
