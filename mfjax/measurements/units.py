"""Units as people write them, and their values in SI."""

import math
import re
import unicodedata

from mfjax.errors import InputError

_POUND, _FOOT, _INCH = 0.45359237 * 9.80665, 0.3048, 0.0254

_FORCE = {
    "N newton newtons": 1.0,
    "daN": 10.0,
    "kN": 1e3,
    "lbf lb lbs pound pounds": _POUND,
    "kgf kg kp": 9.80665,
}
_MOMENT = {
    "Nm newtonmeter newtonmetre": 1.0,
    "daNm": 10.0,
    "kNm": 1e3,
    "Ncm": 1e-2,
    "Nmm": 1e-3,
    "ft-lb lbft ftlbf lbfft ftlbs lbsft": _POUND * _FOOT,
    "in-lb lbin inlbf lbfin inlbs lbsin": _POUND * _INCH,
    "kgfm kgm kpm": 9.80665,
}
# The masculine ordinal, which is often typed for a degree sign, normalises to "o".
_ANGLE = {
    "rad rads radian radians": 1.0,
    "mrad": 1e-3,
    "deg degs degree degrees ° o": math.pi / 180,
}
_RATIO = {"ratio none 1 sae fraction unitless dimensionless": 1.0, "% percent pct": 0.01}
_PRESSURE = {
    "Pa N/m2": 1.0,
    "hPa mbar": 1e2,
    "kPa": 1e3,
    "bar bars": 1e5,
    "MPa": 1e6,
    "psi psig": _POUND / _INCH**2,
}
_SPEED = {
    "m/s mps ms m/sec": 1.0,
    "km/h kph kmh kmph km/hr": 1 / 3.6,
    "mph": 0.44704,
    "ft/s": _FOOT,
}
_SPELLINGS = {
    **dict.fromkeys(["fz", "fx", "fy"], _FORCE),
    **dict.fromkeys(["mz", "mx", "my"], _MOMENT),
    **dict.fromkeys(["alpha", "gamma"], _ANGLE),
    **dict.fromkeys(["kappa", "weight", "sweep"], _RATIO),
    "pressure": _PRESSURE,
    "vx": _SPEED,
    "time": {"s sec secs second seconds": 1.0, "ms msec": 1e-3, "min": 60.0},
}

SI = {name: next(iter(table)).split()[0] for name, table in _SPELLINGS.items()}
CUSTOMARY = SI | {"alpha": "deg", "gamma": "deg", "pressure": "kPa"}
STEPS = {"fz": ("kN", 1e3), "gamma": ("deg", math.pi / 180), "pressure": ("bar", 1e5)}
"""What a slope against each condition is given per."""


def plain(unit: str) -> str:
    """A unit without the punctuation that varies between files: 'N·m' and 'N-m' give 'nm'."""
    return re.sub(r"[\s\-–—−·⋅*^._\[\](){}]", "", unicodedata.normalize("NFKC", unit).casefold())


_FACTORS = {
    name: {plain(word): size for words, size in table.items() for word in words.split()}
    for name, table in _SPELLINGS.items()
}


def is_unit_of(name: str, unit: str) -> bool:
    return plain(unit) in _FACTORS[name]


def factor(name: str, unit: str) -> float:
    if not plain(unit):
        return 1.0
    if not is_unit_of(name, unit):
        known = ", ".join(words.split()[0] for words in _SPELLINGS[name])
        raise InputError(
            f"{unit[:40]!r} is not a unit of {name}; use --unit {name}=UNIT with {known}"
        )
    return _FACTORS[name][plain(unit)]


def shown(name: str, *values: float) -> str:
    """SI values as an engineer would say them, such as '0, 2, 4 deg'."""
    unit = CUSTOMARY[name]
    sizes = (value / factor(name, unit) for value in values)
    digits = {"alpha": 1, "gamma": 1, "kappa": 3}.get(name, 9)
    figures = (f"{float(f'{round(size, digits):.4g}') + 0:g}" for size in sizes)
    return f"{', '.join(figures)} {unit}".removesuffix(" ratio")
