"""Units as people write them, and their values in SI."""

import math
import re

import numpy as np

from mfjax.errors import InputError

_POUND, _FOOT, _INCH = 0.45359237 * 9.80665, 0.3048, 0.0254

_FORCE = {"n": 1.0, "dan": 10.0, "kn": 1e3, "lb lbf lbs": _POUND, "kgf": 9.80665}
_MOMENT = {
    "nm": 1.0,
    "knm": 1e3,
    "danm": 10.0,
    "nmm": 1e-3,
    "ftlb lbft ftlbf lbfft ftlbs": _POUND * _FOOT,
    "inlb lbin inlbf lbfin inlbs": _POUND * _INCH,
}
_ANGLE = {"rad radian radians": 1.0, "deg degree degrees °": math.pi / 180}
_RATIO = {"none 1 ratio sae": 1.0, "% percent pct": 0.01}
_SPELLINGS = {
    **dict.fromkeys(["fz", "fx", "fy"], _FORCE),
    **dict.fromkeys(["mz", "mx", "my"], _MOMENT),
    **dict.fromkeys(["alpha", "gamma"], _ANGLE),
    **dict.fromkeys(["kappa", "weight", "sweep"], _RATIO),
    "pressure": {"pa": 1.0, "kpa": 1e3, "mpa": 1e6, "bar": 1e5, "psi": _POUND / _INCH**2},
    "vx": {"m/s mps": 1.0, "km/h kph kmh": 1 / 3.6, "mph": 0.44704},
    "time": {"s sec": 1.0, "ms": 1e-3},
}
_FACTORS = {
    name: {word: factor for words, factor in table.items() for word in words.split()}
    for name, table in _SPELLINGS.items()
}

# No tire test in SI goes outside these, so values beyond them were given in another unit.
_SI_RANGES = {
    "alpha": (0.0, 1.6, "deg"),
    "gamma": (0.0, 1.2, "deg"),
    "kappa": (0.0, 3.0, "%"),
    "fz": (20.0, math.inf, "kN"),
    "pressure": (5e3, math.inf, "kPa"),
}


def plain(unit: str) -> str:
    """A unit without the punctuation that varies between files: 'N·m' and 'N-m' give 'nm'."""
    return re.sub(r"[\s\-·*._\[\]()]", "", unit.casefold())


def is_unit_of(name: str, unit: str) -> bool:
    return plain(unit) in _FACTORS[name]


def factor(name: str, unit: str) -> float:
    if not plain(unit):
        return 1.0
    if not is_unit_of(name, unit):
        known = ", ".join(words.split()[0] for words in _SPELLINGS[name])
        raise InputError(f"{unit!r} is not a unit of {name}; use --unit {name}=UNIT with {known}")
    return _FACTORS[name][plain(unit)]


def require_si(name: str, values: np.ndarray) -> None:
    """Refuse a column that cannot be in SI. Its unit is never guessed."""
    sizes = np.abs(values[np.isfinite(values)])
    if name not in _SI_RANGES or not len(sizes):
        return
    low, high, likely = _SI_RANGES[name]
    size = np.quantile(sizes, 0.98)
    if size > high or 0 < size < low:
        raise InputError(
            f"{name} reaches {size:.3g}, which no tire test does in SI units; "
            f"convert it, or state its unit, as in --unit {name}={likely}"
        )
