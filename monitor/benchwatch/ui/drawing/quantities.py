"""Measured values in words."""


def quantity(value: float, unit: str = "", digits: int = 3, signed: bool = False) -> str:
    """Such as "2,400 rpm" or "+0.0125"."""
    sign = "+" if signed else ""
    is_whole = abs(value) >= 10 ** (digits - 1)
    return f"{value:{sign},{'.0f' if is_whole else f'.{digits}g'}} {unit}".rstrip()
