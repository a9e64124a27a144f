"""The oil system: a supply pump and relief valve, two bearings, a scavenge pump, a breather."""

import numpy as np

from benchwatch.simulator.cell import AMBIENT_SPREAD, USUAL_AMBIENT
from benchwatch.simulator.cooling import WORKING_TEMPERATURE
from benchwatch.simulator.parts import DAY, Conditions, Lag, Sensor, Signals, System, relieved
from benchwatch_bn.arrays import Floats, Ints

SENSORS = {
    "oil_pressure": Sensor("kPa", 5, 4),
    "oil_differential_pressure": Sensor("kPa", 5, 1),
    "oil_temperature": Sensor("°C", 1, 0.5),
    "mid_return_temperature": Sensor("°C", 2, 1, period=2),
    "rear_return_temperature": Sensor("°C", 2, 1, period=2),
    "total_return_temperature": Sensor("°C", 2, 1, period=2),
    "rear_chamber_pressure": Sensor("kPa", 1.5, 0.5),
    "oil_level": Sensor("%", 2, 2, period=5),
}
FAULTS = ("scavenge_pump_damaged", "drain_cock_leaking", "breather_blocked")
PRESSURE_LOSS = "oil_pressure_low"  # its severity is the share that is lost
OIL_STATES = ("healthy", *FAULTS)


def respond(now: Conditions, severity: Signals, lag: Lag) -> Signals:
    """A weak scavenge pump pools hot oil at the rear; a blocked breather pressurises it."""
    n, fresh = now.speed, now.has_fresh_oil
    pump, leak, breather = (severity[fault] for fault in FAULTS)
    # The oil cooler ties the sump to the coolant, which it follows slowly.
    heating = now.tolerance("oil cooler") * (10 * n + 14 * now.power)
    sump = lag("sump", now.coolant - 0.1 * (now.coolant - now.ambient) + heating, 200)
    supply = sump + lag("low oil", 6 * leak, 45)
    # Vogel's law, against 90 °C: at 20 °C the oil is 17 times as thick.
    viscosity = np.exp(1000 / (supply + 120) - 1000 / 210) * (1 + 0.12 * fresh)
    viscosity *= 1 + 0.015 * now.drift("oil dilution", DAY) + 0.015 * now.drift("aeration", 120)

    delivered = 600 * now.tolerance("oil pump") * n * viscosity**0.55 * (1 - 0.2 * leak)
    opening = 380 * now.tolerance("relief valve")
    gallery = relieved(delivered, opening, 0.1) * (1 - severity[PRESSURE_LOSS])
    pressure = lag("oil pressure", gallery, 0.7)
    friction = n * viscosity**0.1 * (1 + 0.015 * now.drift("friction", 300))
    mid_rise = 45 * now.tolerance("mid bearing") * friction + 5 * n * breather
    rear_rise = now.tolerance("rear bearing") * (52 * friction + 10 * now.spool)
    mid = supply + lag("mid bearing", mid_rise, 30)
    rear = supply + lag("rear bearing", rear_rise + n * (24 * pump + 10 * breather), 30)
    blow_by = now.tolerance("rings") * (0.6 * n + 0.4 * now.spool) * (1 + 0.2 * now.coldness)
    chamber = lag("rear chamber", blow_by * (50 + 5 * pump + 26 * breather), 1)
    # Oil swells with heat, and at speed more of it is on its way round.
    filled = 80 * now.tolerance("sump") + 5 * fresh + 0.06 * (supply - 90)
    return {
        "oil_pressure": pressure,
        "oil_differential_pressure": pressure - chamber,
        "oil_temperature": supply,
        "mid_return_temperature": mid,
        "rear_return_temperature": rear,
        "total_return_temperature": (mid + rear) / 2,
        "rear_chamber_pressure": chamber,
        "oil_level": filled - lag("oil level", 8 * n + 8 * pump + 25 * leak + 5 * breather, 60),
    }


OIL = System(SENSORS, FAULTS, respond, (PRESSURE_LOSS,))


def steady_oil_rows(rows: int, seed: int = 0) -> tuple[Floats, Ints]:
    """Independent settled readings [row, sensor], and each row's index in `OIL_STATES`.

    They are at full load. Two fifths are healthy and a fifth has each fault, in random order.
    """
    random = np.random.default_rng(seed)
    states = random.permutation(np.resize([0, 1, 2, 3, 0], rows))
    size = random.uniform(0.2, 1, rows)
    severity = {fault: size * (states == OIL_STATES.index(fault)) for fault in FAULTS}
    severity[PRESSURE_LOSS] = np.zeros(rows)
    speed = random.uniform(0.7, 1, rows)
    now = Conditions(
        speed=speed,
        load=np.ones(rows),
        spool=speed,
        ambient=random.normal(USUAL_AMBIENT, AMBIENT_SPREAD, rows),
        coolant=np.full(rows, WORKING_TEMPERATURE),
        drift=lambda name, seconds: random.normal(size=rows),
        tolerance=lambda part: 1.0,
    )
    signals = respond(now, severity, lambda name, steady, seconds: steady)
    noisy = [random.normal(signals[name], sensor.noise) for name, sensor in SENSORS.items()]
    return np.column_stack(noisy), states
