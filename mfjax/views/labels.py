"""The names and units under which plots show each quantity."""

from typing import Any

import numpy as np

from mfjax.measurements.units import UNITS
from mfjax.models.quantities import INPUTS
from mfjax.units import SIZES, ZEROS

_UNITS = UNITS | {name: x.shown_in for name, x in INPUTS.items() if x.shown_in}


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
