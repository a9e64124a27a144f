"""The fuel system: pump and regulator, filter, float chamber and metering plug, in that order."""

import numpy as np

from benchwatch.simulator.parts import DAY, Conditions, Lag, Sensor, Signals, System, relieved

SENSORS = {
    "fuel_temperature": Sensor("°C", 0.5, 1, period=2),
    "fuel_level": Sensor("%", 1.2, 1, period=2),
    "mixture": Sensor("λ", 0.008, 0.005),
    "pump_pressure": Sensor("kPa", 4, 1),
    "fuel_pressure": Sensor("kPa", 4, 4),
    "fuel_flow": Sensor("L/h", 0.35, 0.05),
}
FAULTS = ("fuel_level_high", "fuel_too_hot", "filter_blocked", "fuel_pump_weak", "plug_blocked")
RATED_FLOW = 60.0  # L/h


def respond(now: Conditions, severity: Signals, lag: Lag) -> Signals:
    flooding, heat, clog, wear, plug = (severity[fault] for fault in FAULTS)
    demand = now.speed * (0.2 + 0.8 * now.load)  # share of the rated flow
    soak = lag("fuel soak", 0.25 * (now.coolant - now.ambient) + 6 * now.power, 300)
    temperature = now.ambient + soak + lag("fuel heating", 22 * heat, 30)
    batch = now.drift("fuel batch", DAY)
    viscosity = np.exp(-0.018 * (temperature - 40) + 0.04 * batch)
    density = 1 - 0.001 * (temperature - 40) + 0.004 * batch

    # A gear pump slips more on thin fuel, and when worn. Above idle its regulator is open.
    head = 1000 * now.tolerance("fuel pump") * now.speed * viscosity**0.15 * (1 - 0.35 * wear)
    regulated = relieved(head, 310 * now.tolerance("fuel regulator"), 0.09)
    regulated *= (1 - 0.2 * wear) * (1 + 0.005 * now.drift("fuel regulator", 45))
    throttled = 12 * demand * (clog + plug)  # a restriction moves the pump up its curve
    pump = lag("fuel pump", regulated - 30 * demand**2 + throttled, 0.7)
    # The pump also feeds a return line, so the filter carries flow even at light load.
    filter_drop = 28 * now.tolerance("fuel filter") * viscosity * (0.6 * now.speed + 0.4 * demand)
    pressure = pump - lag("fuel filter", filter_drop * (1 + 5 * clog), 1)
    starved = lag("fuel supply", (0.45 * wear + 0.3 * clog) * (0.2 + 1.3 * demand), 1)

    usual_level = 55 * now.tolerance("float") - 10 * demand
    flooded = lag("float chamber", 30 * flooding - 20 * starved, 15)
    # The plug is an orifice: its flow goes with its area, and with the root of the head on it.
    area = now.tolerance("plug") * (1 - 0.22 * plug) * (1 + 0.004 * now.drift("metering", 90))
    delivery = area * np.sqrt((1 + 0.004 * flooded) * (1 - starved / 3))
    enrichment = 1 + 0.12 * now.load**2 + 0.15 * now.coldness
    # Fuel follows a step of load at once, and air only as the turbocharger does.
    air = (1 + 0.3 * (now.spool - now.power)) * (1 + 0.006 * now.drift("barometer", DAY))
    return {
        "fuel_temperature": temperature,
        "fuel_level": lag("fuel level", usual_level, 15) + flooded,
        "mixture": lag("mixture", 1.05 * air / (enrichment * delivery * density), 2),
        "pump_pressure": pump,
        "fuel_pressure": pressure,
        "fuel_flow": lag("fuel flow", RATED_FLOW * demand * enrichment * delivery, 1),
    }


FUEL = System(SENSORS, FAULTS, respond)
