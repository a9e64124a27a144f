"""The gas path of a turbocharged diesel: compressor, charge cooler, cylinder and turbine."""

from benchwatch.simulator.parts import DAY, Conditions, Lag, Sensor, Signals, System, relieved

SENSORS = {
    "exhaust_temperature": Sensor("°C", 4, 1),
    "intake_pressure": Sensor("kPa", 1.8, 1),
    "intake_temperature": Sensor("°C", 0.6, 1, period=2),
    "peak_firing_pressure": Sensor("bar", 1.5, 0.1),
    "peak_firing_temperature": Sensor("°C", 14, 1),
    "peak_firing_angle": Sensor("°CA", 0.2, 0.1),
    "fuel_consumption": Sensor("g/kWh", 1.5, 0.1, period=5),
    "injection_start_angle": Sensor("°CA", 0.1, 0.1),
    "injection_end_angle": Sensor("°CA", 0.15, 0.1),
    "turbocharger_speed": Sensor("krpm", 0.6, 0.1),
    "peak_injection_pressure": Sensor("bar", 10, 5),
    "mean_indicated_pressure": Sensor("bar", 0.12, 0.01),
}
FAULTS = ("compressor_inlet_blocked",)
ATMOSPHERE = 101.3  # kPa
KELVIN = 273.15


def respond(now: Conditions, severity: Signals, lag: Lag) -> Signals:
    """A blocked inlet leaves less air for the same torque, so the burn is later and hotter."""
    blockage = severity["compressor_inlet_blocked"]
    inlet_loss = blockage * (0.06 * now.speed + 0.08 * now.spool)  # next to none at idle
    driven = now.tolerance("turbine") * (40 * lag("exhaust flow", now.speed, 2) + 90 * now.spool)
    # The wastegate limits its speed. Thinner air loads the compressor less, so it spins faster.
    turbo = relieved(driven, 98 * now.tolerance("wastegate"), 0.2) * (1 + 0.2 * inlet_loss)
    inlet = now.ambient + KELVIN
    pressure_ratio = (1 + 0.0075 * turbo**2 / inlet) ** 3.5  # Euler's turbomachine equation
    barometer = ATMOSPHERE * (1 + 0.006 * now.drift("barometer", DAY))
    intake = barometer * (1 - inlet_loss) * pressure_ratio
    compressed = inlet * (pressure_ratio**0.286 - 1) / 0.75
    uncooled = 0.2 * now.tolerance("charge cooler") * compressed
    charge = lag("charge cooler", inlet + 0.12 * (now.coolant - now.ambient) + uncooled, 20)

    air = (intake / 240) * (320 / charge)  # per cycle; this and fuel are shares of the rated
    loss = now.tolerance("injectors") + 0.25 * inlet_loss + 0.04 * now.coldness
    loss += 0.004 * now.drift("fuel batch", DAY)
    firing = now.speed.clip(0, 0.2) / 0.2  # fades the cylinder's readings as the engine stops
    fuel = (0.05 * firing + 0.09 * now.speed + 0.86 * now.load) * loss
    richness = fuel / air
    start = -6 - 8 * now.speed + 2 * now.load
    ignition_delay = 5 * now.speed * (240 / intake) ** 0.7 * (320 / charge) ** 2
    return {
        "exhaust_temperature": lag("exhaust", charge - KELVIN + 470 * richness, 8),
        "intake_pressure": intake,
        "intake_temperature": charge - KELVIN,
        "peak_firing_pressure": firing * (0.42 * intake + 45 * fuel),
        "peak_firing_temperature": firing * (2.7 * charge + 1000 * richness - KELVIN),
        "peak_firing_angle": start + ignition_delay + 11 + 4 * fuel,
        "fuel_consumption": firing * 212 * fuel / now.load.clip(0.05),
        "injection_start_angle": start,
        "injection_end_angle": start + 26 * fuel * now.speed**0.5,
        "turbocharger_speed": turbo,
        "peak_injection_pressure": now.speed * (700 + 650 * fuel),
        "mean_indicated_pressure": 18 * now.load + 2 * now.speed + 1.5 * inlet_loss,
    }


GAS = System(SENSORS, FAULTS, respond)
