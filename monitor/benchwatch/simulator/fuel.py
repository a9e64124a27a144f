"""The fuel system: pump, filter, float chamber and metering plug, in that order."""

import numpy as np

from benchwatch.simulator.parts import Conditions, Lag, Sensor, Signals, System

SENSORS = {
    "fuel_temperature": Sensor("°C", 0.5),
    "fuel_level": Sensor("%", 1.2),
    "mixture": Sensor("λ", 0.008),
    "pump_pressure": Sensor("kPa", 4),
    "fuel_pressure": Sensor("kPa", 4),
    "fuel_flow": Sensor("L/h", 0.35),
}
FAULTS = ("fuel_level_high", "fuel_too_hot", "filter_blocked", "fuel_pump_weak", "plug_blocked")
RATED_FLOW = 60.0  # L/h


def respond(now: Conditions, severity: Signals, lag: Lag) -> Signals:
    flooding, heat, clog, wear, plug = (severity[fault] for fault in FAULTS)
    demand = now.speed * (0.2 + 0.8 * now.load)  # share of the rated flow
    soaked = now.warmed(now.ambient + 16 + 6 * now.load)
    temperature = lag("fuel temperature", soaked + 22 * heat, 30)
    viscosity = np.exp(-0.012 * (temperature - 40))
    density = 1 - 0.001 * (temperature - 40)

    # The pump also feeds a return line, so the filter carries flow even at light load.
    head = 440 * now.speed**0.7 - 45 * demand**2
    filter_drop = 28 * viscosity * (0.6 * now.speed + 0.4 * demand)
    throttled = 12 * demand * (clog + plug)  # a restriction moves the pump up its curve
    pump = lag("fuel pump", head * (1 - 0.45 * wear) + throttled, 1)
    pressure = pump - lag("fuel filter", filter_drop * (1 + 5 * clog), 1)
    starved = lag("fuel supply", 0.45 * wear + 0.3 * clog, 1)

    usual_level = 55 - 10 * demand
    level = lag("fuel level", usual_level + 30 * flooding - 20 * starved, 15)
    # The plug is an orifice: its flow goes with its area, and with the root of the head on it.
    delivery = (1 - 0.22 * plug) * np.sqrt((1 + 0.004 * (level - usual_level)) * (1 - starved / 3))
    enrichment = 1 + 0.12 * now.load**2 + 0.15 * (1 - now.warmth)
    return {
        "fuel_temperature": temperature,
        "fuel_level": level,
        "mixture": lag("mixture", 1.05 / (enrichment * delivery * density), 2),
        "pump_pressure": pump,
        "fuel_pressure": pressure,
        "fuel_flow": lag("fuel flow", RATED_FLOW * demand * enrichment * delivery, 1),
    }


FUEL = System(SENSORS, FAULTS, respond)
