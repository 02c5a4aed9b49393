"""What the user states about the data, checked once."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real

from mfjax.errors import InputError
from mfjax.measurements import names, units
from mfjax.measurements.container import COLUMNS, CONDITIONS

AXES = ("iso", "sae", "adapted-sae", "adapted-iso")
IGNORED = "none"
_AMOUNT = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*([^\d,.].*)?", re.DOTALL)
# A bare number outside these is more likely in a customary unit than in SI.
_BARE = {
    "fz": (20.0, math.inf),
    "kappa": (0.0, 1.0),
    "alpha": (0.0, 0.35),
    "gamma": (0.0, 0.35),
    "pressure": (5e3, math.inf),
}
_EXAMPLES = {"fz": "4000N", "kappa": "5%", "pressure": "220kPa", "vx": "60km/h", "time": "90s"}


@dataclass(frozen=True)
class Hints:
    """The keyword arguments of `read`."""

    axes: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    conditions: Mapping[str, float | str] = field(default_factory=dict)
    sheet: str | None = None
    decimal: str | None = None
    keep_all: bool = False

    def __post_init__(self) -> None:
        if self.axes not in (None, *AXES):
            raise InputError(f"unknown axes {self.axes!r}; choose from {', '.join(AXES)}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        for given in (self.units, self.columns):
            if not isinstance(given, Mapping) or not all(
                isinstance(text, str) for text in given.values()
            ):
                raise InputError(f"expected text by quantity, as in {{'alpha': 'deg'}}: {given!r}")
            require_quantities(given, COLUMNS)
        if not isinstance(self.conditions, Mapping):
            raise InputError("conditions are by quantity, as in {'fz': '4000N'}")
        require_quantities(self.conditions, CONDITIONS)
        for name, unit in self.units.items():
            units.factor(name, unit)
        for name, value in self.conditions.items():
            amount(name, value)

    def mapped(self, header: str) -> dict[str, str]:
        """The quantities that the user gave this header, each with its sign: '+', '-' or ''."""
        spellings = {_folded(header), _folded(names.split_unit(header)[0])} - {""}
        found = {}
        for name, wanted in self.columns.items():
            if _folded(wanted) in spellings:
                found[name] = ""
            elif wanted.startswith(("+", "-")) and _folded(wanted[1:]) in spellings:
                found[name] = wanted[0]
        return found

    def quantities(self, header: str) -> list[str]:
        """All that a header may stand for."""
        return list(self.mapped(header)) or [m.quantity for m in names.meanings(header)]


def require_quantities(given: Iterable[str], allowed: tuple[str, ...]) -> None:
    for name in given:
        if name not in allowed:
            raise InputError(f"unknown quantity {name!r} here; choose from {', '.join(allowed)}")


def amount(name: str, value: float | str) -> float:
    """A number in SI, or text such as '4kN', as a number in SI."""
    example = f"as in {name}={_EXAMPLES.get(name, '2deg')}"
    match = _AMOUNT.fullmatch(value) if isinstance(value, str) else None
    size = float(match[1]) if match else float(value) if isinstance(value, Real) else math.nan
    if not abs(size) < 1e30:
        raise InputError(f"{name} takes a number and its unit, {example}, not {value!r}")
    unit = match and match[2]
    if unit and not units.is_unit_of(name, unit):
        raise InputError(f"{unit!r} is not a unit of {name}; write it {example}")
    low, high = _BARE.get(name, (0.0, math.inf))
    if size and not unit and not low <= abs(size) <= high:
        raise InputError(f"{name}={value} is unlikely in {units.SI[name]}; add its unit, {example}")
    return size * units.factor(name, unit or "")


def _folded(header: str) -> str:
    return " ".join(header.casefold().split())
