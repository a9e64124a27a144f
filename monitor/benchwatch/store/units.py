"""Conversions between the units that benches use for one quantity."""

import math

from benchwatch_adapters.logs.headings import known_unit, plain

# Each unit as (factor, offset) to the first of its quantity, spelt as `known_unit` has it.
_QUANTITIES: list[dict[str, float | tuple[float, float]]] = [
    {"pa": 1, "hpa": 1e2, "kpa": 1e3, "mpa": 1e6, "bar": 1e5, "psi": 6894.757},
    {"k": 1, "°c": (1, 273.15), "°f": (5 / 9, 459.67 * 5 / 9)},
    {"hz": 1, "khz": 1e3, "rpm": 1 / 60, "rad/s": 1 / math.tau},
    {"nm": 1, "lbft": 1.355818},
    {"n": 1, "kn": 1e3},
    {"w": 1, "kw": 1e3, "hp": 745.6999},
    {"v": 1, "mv": 1e-3},
    {"a": 1, "ma": 1e-3},
    {"l/s": 1, "l/min": 1 / 60, "l/h": 1 / 3600, "m3/h": 1 / 3.6, "gpm": 3.785412 / 60},
    {"kg/s": 1, "kg/h": 1 / 3600, "g/s": 1e-3},
    {"kg": 1, "g": 1e-3, "mg": 1e-6},
    {"m": 1, "cm": 1e-2, "mm": 1e-3},
    {"m/s": 1, "mm/s": 1e-3, "km/h": 1 / 3.6, "mph": 0.44704},
    {"s": 1, "ms": 1e-3, "us": 1e-6, "min": 60, "h": 3600},
    {"%": 1, "ppm": 1e-4},
]

Line = tuple[float, float]  # new = gain · old + shift


def spelling(unit: str) -> str:
    return known_unit(unit) or plain(unit)


def conversions_to(unit: str) -> dict[str, Line]:
    """From each other unit of its quantity."""
    for quantity in _QUANTITIES:
        lines = {name: x if isinstance(x, tuple) else (x, 0.0) for name, x in quantity.items()}
        if own := lines.pop(spelling(unit), None):
            return {name: (x[0] / own[0], (x[1] - own[1]) / own[0]) for name, x in lines.items()}
    return {}


def are_alike(one: Line, other: Line) -> bool:
    """As nearly as people type a conversion."""
    return math.isclose(one[0], other[0], rel_tol=2e-3) and math.isclose(
        one[1], other[1], rel_tol=2e-3, abs_tol=1e-9
    )
