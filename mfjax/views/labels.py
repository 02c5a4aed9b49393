"""The names, units and signs under which plots show each quantity."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements import units
from mfjax.measurements.container import Measurements
from mfjax.models.axes import AXES
from mfjax.models.quantities import INPUTS
from mfjax.units import SIZES, ZEROS

_UNITS = units.UNITS | {name: x.shown_in for name, x in INPUTS.items() if x.shown_in}
_SYMBOLS = {"fz": "Fz", "alpha": "α", "gamma": "γ", "pressure": "p", "temperature": "T"}


def title(name: str) -> str:
    return INPUTS[name].title if name in INPUTS else name.capitalize()


def label(name: str) -> str:
    return f"{title(name)} [{_UNITS[name]}]"


def customary(name: str, values: Any) -> np.ndarray:
    """SI values in the unit of `label`."""
    return (np.asarray(values) - ZEROS.get(_UNITS[name], 0.0)) / SIZES[_UNITS[name]]


def slope_unit(name: str) -> tuple[str, float]:
    """The unit per which a slope against this input is shown, and its size in SI."""
    unit = INPUTS[name].slope_per or _UNITS[name]
    return unit, SIZES[unit]


def slip(name: str, value: float) -> str:
    """A slip as in "9.8°" or "15 %"."""
    return f"{round(float(customary(name, value)), 1):g}" + ("°" if name == "alpha" else " %")


@dataclass(frozen=True)
class Signs:
    """The axes in which a plot is drawn. The load is positive in all of them."""

    axes: str = "iso"

    @classmethod
    def of(cls, axes: str, data: Measurements | None) -> "Signs":
        """The named axes. "data" stands for those in which the measurements were stored."""
        if axes not in ("data", *AXES):
            raise InputError(f"a plot's axes are {', '.join(AXES)} or data, not {axes!r}")
        if axes != "data":
            return cls(axes)
        if data is None:
            raise InputError("a plot in the axes of the data needs data; or name the axes")
        own = set(data._reading.axes)
        if len(own) > 1:
            raise InputError(f"the files are in {' and '.join(sorted(own))} axes; name one to plot")
        return cls(own.pop())

    @property
    def title(self) -> str:
        return f"{AXES[self.axes].title} axes"

    def sign(self, name: str) -> int:
        return 1 if name == "fz" else AXES[self.axes].sign(name)

    def customary(self, name: str, values: Any) -> np.ndarray:
        """Values in SI and ISO axes, in these axes and in the unit of `label`."""
        return customary(name, self.sign(name) * np.asarray(values))

    def shown(self, name: str, value: float) -> str:
        return units.shown(name, self.sign(name) * value)

    def caption(self, conditions: Mapping[str, float]) -> str:
        return ", ".join(f"{title(n).lower()} {self.shown(n, x)}" for n, x in conditions.items())

    def symbols(self, conditions: Mapping[str, float]) -> str:
        """A short caption, as in "γ = 2 deg, p = 220 kPa"."""
        return ", ".join(f"{_SYMBOLS[n]} = {self.shown(n, x)}" for n, x in conditions.items())


ISO = Signs()
