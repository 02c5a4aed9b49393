"""The [UNITS] section of a .tir file.

Only keys with a dimension are converted. Magic Formula coefficients are made dimensionless by the
nominal load, radius, speed and pressure, and always assume radians.
"""

import math
from collections.abc import Iterable

from mfjax.errors import InputError
from mfjax.tirefiles.tir_syntax import Entry
from mfjax.units import SIZES

SI = {"LENGTH": "meter", "FORCE": "newton", "ANGLE": "radians", "MASS": "kg", "TIME": "second"}

# By quantity: the spellings of each unit. Messages use the first spelling.
_UNITS = {
    "LENGTH": {
        "m": "meter metre m",
        "mm": "millimeter millimetre mm",
        "cm": "centimeter centimetre cm",
        "km": "kilometer km",
        "in": "inch inches in",
        "ft": "foot feet ft",
        "mi": "mile",
    },
    "FORCE": {
        "N": "newton n",
        "kN": "knewton kilonewton kn",
        "lbf": "pound_force lbf",
        "kip": "kpound_force",
        "kgf": "kg_force kilogram_force",
        "ozf": "ounce_force",
        "dyn": "dyne",
    },
    "ANGLE": {"rad": "radian rad", "deg": "degree deg"},
    "TIME": {"s": "second sec s", "ms": "millisecond milli ms", "min": "minute min", "h": "hour"},
    "MASS": {"kg": "kilogram kg", "g": "gram", "lb": "pound_mass", "slug": "slug"},
    "PRESSURE": {"Pa": "pascal pa", "kPa": "kpascal kpa", "bar": "bar", "psi": "psi"},
}
QUANTITIES = frozenset(_UNITS)

_LENGTH, _FORCE = {"LENGTH": 1}, {"FORCE": 1}
_KEYS: dict[str, dict[str, int]] = {
    "UNLOADED_RADIUS WIDTH RIM_RADIUS RIM_WIDTH BOTTOM_OFFST": _LENGTH,
    "ROAD_INCREMENT ELLIPS_MAX_STEP": _LENGTH,
    "TESTED_FZ_LOW TESTED_FZ_HIGH": _FORCE,
    "TESTED_ALPHA_LOW TESTED_ALPHA_HIGH TESTED_GAMMA_LOW TESTED_GAMMA_HIGH": {"ANGLE": 1},
    "TESTED_PRESSURE_LOW TESTED_PRESSURE_HIGH": {"PRESSURE": 1},
    "FNOMIN FZMIN FZMAX Q_FYS1 Q_FYS2 Q_FYS3": _FORCE,
    "ALPMIN ALPMAX CAMMIN CAMMAX": {"ANGLE": 1},
    "LONGVL VXLOW": {"LENGTH": 1, "TIME": -1},
    "VERTICAL_STIFFNESS LONGITUDINAL_STIFFNESS LATERAL_STIFFNESS": {"FORCE": 1, "LENGTH": -1},
    "BOTTOM_STIFF": {"FORCE": 1, "LENGTH": -1},
    "VERTICAL_DAMPING": {"FORCE": 1, "TIME": 1, "LENGTH": -1},
    "Q_CAM2": {"LENGTH": -1},
    "NOMPRES INFLPRES PRESMIN PRESMAX": {"PRESSURE": 1},
    "MASS BELT_MASS MBELT": {"MASS": 1},
    "IXX IYY BELT_IXX BELT_IYY": {"MASS": 1, "LENGTH": 2},
    "GRAVITY": {"LENGTH": 1, "TIME": -2},
}
DIMENSIONS = {key: powers for keys, powers in _KEYS.items() for key in keys.split()}
_LOAD_TABLES = ("DEFLECTION_LOAD_CURVE", "BOTTOMING_CURVE")


class Units:
    def __init__(self, entries: Iterable[Entry]) -> None:
        stated = {
            entry.key.upper(): _factor(entry)
            for entry in entries
            if entry.section == "UNITS" and entry.key.upper() in _UNITS and entry.value
        }
        self._base = dict.fromkeys(SI, 1.0) | stated
        self._base.setdefault("PRESSURE", self._base["FORCE"] / self._base["LENGTH"] ** 2)

    @property
    def are_si(self) -> bool:
        return all(factor == 1 for factor in self._base.values())

    def to_si(self, key: str, value: float) -> float:
        powers = DIMENSIONS.get(key, {})
        return value * math.prod(self._base[base] ** power for base, power in powers.items())

    def row_to_si(self, section: str, row: list[float]) -> list[float]:
        if section not in _LOAD_TABLES or len(row) != 2:
            return row
        return [row[0] * self._base["LENGTH"], row[1] * self._base["FORCE"]]


def _factor(entry: Entry) -> float:
    known = _UNITS[entry.key.upper()]
    name = str(entry.value).strip().lower()
    for symbol, spellings in known.items():
        if name in spellings.split() or (len(name) > 3 and name.rstrip("s") in spellings.split()):
            return SIZES[symbol]
    choices = ", ".join(spellings.split()[0] for spellings in known.values())
    raise InputError(
        f"line {entry.line}: unknown {entry.key.upper()} unit {entry.value!r}; use one of {choices}"
    )
