"""The [UNITS] section of a .tir file.

Only keys with a dimension are converted. Magic Formula coefficients are made dimensionless by the
nominal load, radius, speed and pressure, and always assume radians.
"""

import math
from collections.abc import Iterable

from scipy import constants

from mfjax.errors import InputError
from mfjax.tirefiles.tir_syntax import Entry

SI = {"LENGTH": "meter", "FORCE": "newton", "ANGLE": "radians", "MASS": "kg", "TIME": "second"}

_UNITS = {
    "LENGTH": {
        "meter metre m": 1.0,
        "millimeter millimetre mm": 1e-3,
        "centimeter centimetre cm": 1e-2,
        "kilometer km": 1e3,
        "inch inches in": constants.inch,
        "foot feet ft": constants.foot,
        "mile": constants.mile,
    },
    "FORCE": {
        "newton n": 1.0,
        "knewton kilonewton kn": 1e3,
        "pound_force lbf": constants.lbf,
        "kpound_force": 1e3 * constants.lbf,
        "kg_force kilogram_force": constants.kgf,
        "ounce_force": constants.lbf / 16,
        "dyne": constants.dyne,
    },
    "ANGLE": {"radian rad": 1.0, "degree deg": constants.degree},
    "TIME": {"second sec s": 1.0, "millisecond milli ms": 1e-3, "minute min": 60.0, "hour": 3600.0},
    "MASS": {
        "kilogram kg": 1.0,
        "gram": 1e-3,
        "pound_mass": constants.pound,
        "slug": constants.slug,
    },
    "PRESSURE": {"pascal pa": 1.0, "kpascal kpa": 1e3, "bar": constants.bar, "psi": constants.psi},
}
QUANTITIES = frozenset(_UNITS)

_LENGTH, _FORCE = {"LENGTH": 1}, {"FORCE": 1}
_KEYS: dict[str, dict[str, int]] = {
    "UNLOADED_RADIUS WIDTH RIM_RADIUS RIM_WIDTH BOTTOM_OFFST": _LENGTH,
    "ROAD_INCREMENT ELLIPS_MAX_STEP": _LENGTH,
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
    for spellings, factor in known.items():
        if name in spellings.split() or (len(name) > 3 and name.rstrip("s") in spellings.split()):
            return factor
    choices = ", ".join(spellings.split()[0] for spellings in known)
    raise InputError(
        f"line {entry.line}: unknown {entry.key.upper()} unit {entry.value!r}; use one of {choices}"
    )
