"""The size of each unit in SI, and the rounding of figures. Both are defined only here."""

import math

# These are exact by definition. Importing them from SciPy would slow every start by 50 ms.
_INCH, _POUND, _GRAVITY = 0.0254, 0.45359237, 9.80665
_FOOT, _LBF = 12 * _INCH, _POUND * _GRAVITY

SIZES = {
    **dict.fromkeys(["1", "N", "N·m", "rad", "Pa", "m", "m/s", "s", "kg"], 1.0),
    "%": 0.01,
    "mrad": 1e-3,
    "deg": math.pi / 180,
    "daN": 10.0,
    "kN": 1e3,
    "dyn": 1e-5,
    "kgf": _GRAVITY,
    "ozf": _LBF / 16,
    "lbf": _LBF,
    "kip": 1e3 * _LBF,
    "N·mm": 1e-3,
    "N·cm": 1e-2,
    "daN·m": 10.0,
    "kN·m": 1e3,
    "kgf·m": _GRAVITY,
    "lbf·in": _LBF * _INCH,
    "lbf·ft": _LBF * _FOOT,
    "hPa": 1e2,
    "kPa": 1e3,
    "bar": 1e5,
    "MPa": 1e6,
    "psi": _LBF / (_INCH * _INCH),
    "kgf/cm²": 1e4 * _GRAVITY,
    "mm": 1e-3,
    "cm": 1e-2,
    "km": 1e3,
    "in": _INCH,
    "ft": _FOOT,
    "mi": 1760 * (3 * _FOOT),
    "km/h": 1e3 / 3600,
    "mph": 1760 * (3 * _FOOT) / 3600,
    "ft/s": _FOOT,
    "ms": 1e-3,
    "min": 60.0,
    "h": 3600.0,
    "g": 1e-3,
    "lb": _POUND,
    "slug": _LBF / _INCH / 12,
}
SIZES |= {"µs": 1e-6, "ns": 1e-9, "m/s²": 1.0, "g₀": _GRAVITY, "ft/s²": _FOOT}
SIZES |= {"rad/s": 1.0, "deg/s": math.pi / 180, "rpm": 2 * math.pi / 60.0}
SIZES |= {"knot": 1852 / 3600}
SIZES |= {"K": 1.0, "°C": 1.0, "°F": 1 / 1.8}

ZEROS = {"°C": 273.15, "°F": 273.15 - 32 * SIZES["°F"]}
"""Where a scale's zero lies in SI, if not at zero."""


def rounded(value: float, digits: int) -> float:
    """The value to so many significant digits, and never a negative zero."""
    return float(f"{value:.{digits}g}") + 0


def as_text(value: float, digits: int, *, grouped: bool = False) -> str:
    """The rounded value, with an exponent only if it is extreme, and `grouped` as in 12,300."""
    return format(rounded(value, digits), ",.10g" if grouped else ".10g")
