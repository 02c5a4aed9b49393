"""The size of each unit in SI, and the rounding of figures. Both are defined only here."""

from scipy import constants

SIZES = {
    **dict.fromkeys(["1", "N", "N·m", "rad", "Pa", "m", "m/s", "s", "kg"], 1.0),
    "%": 0.01,
    "mrad": 1e-3,
    "deg": constants.degree,
    "daN": 10.0,
    "kN": 1e3,
    "dyn": constants.dyne,
    "kgf": constants.kgf,
    "ozf": constants.lbf / 16,
    "lbf": constants.lbf,
    "kip": 1e3 * constants.lbf,
    "N·mm": 1e-3,
    "N·cm": 1e-2,
    "daN·m": 10.0,
    "kN·m": 1e3,
    "kgf·m": constants.kgf,
    "lbf·in": constants.lbf * constants.inch,
    "lbf·ft": constants.lbf * constants.foot,
    "hPa": 1e2,
    "kPa": 1e3,
    "bar": constants.bar,
    "MPa": 1e6,
    "psi": constants.psi,
    "kgf/cm²": 1e4 * constants.kgf,
    "mm": 1e-3,
    "cm": 1e-2,
    "km": 1e3,
    "in": constants.inch,
    "ft": constants.foot,
    "mi": constants.mile,
    "km/h": constants.kmh,
    "mph": constants.mph,
    "ft/s": constants.foot,
    "ms": 1e-3,
    "min": constants.minute,
    "h": constants.hour,
    "g": 1e-3,
    "lb": constants.pound,
    "slug": constants.slug,
}
SIZES |= {"µs": 1e-6, "ns": 1e-9, "m/s²": 1.0, "g₀": constants.g, "ft/s²": constants.foot}
SIZES |= {"rad/s": 1.0, "deg/s": constants.degree, "rpm": 2 * constants.pi / constants.minute}
SIZES |= {"knot": constants.knot}
SIZES |= {"K": 1.0, "°C": 1.0, "°F": constants.degree_Fahrenheit}

ZEROS = {"°C": constants.zero_Celsius, "°F": constants.zero_Celsius - 32 * SIZES["°F"]}
"""Where a scale's zero lies in SI, if not at zero."""


def rounded(value: float, digits: int) -> float:
    """The value to so many significant digits, and never a negative zero."""
    return float(f"{value:.{digits}g}") + 0


def as_text(value: float, digits: int, *, grouped: bool = False) -> str:
    """The rounded value, with an exponent only if it is extreme, and `grouped` as in 12,300."""
    return format(rounded(value, digits), ",.10g" if grouped else ".10g")
