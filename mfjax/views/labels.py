"""Quantities as plots name and scale them."""

from typing import Any

import numpy as np

from mfjax.measurements import units

_UNITS = units.CUSTOMARY | {"kappa": "%"}
_TITLES = {
    "fz": "Load",
    "kappa": "Slip ratio",
    "alpha": "Slip angle",
    "gamma": "Inclination",
    "pressure": "Pressure",
    "vx": "Speed",
    "time": "Time",
}


def label(name: str) -> str:
    unit = _UNITS[name].replace("Nm", "N·m")
    return f"{_TITLES.get(name, name.capitalize())} [{unit}]"


def customary(name: str, values: Any) -> np.ndarray:
    """SI values in the unit of `label`."""
    return np.asarray(values) / units.factor(name, _UNITS[name])
