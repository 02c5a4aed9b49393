"""Sign conventions, and conversion from each to ISO."""

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements.response import LEAST_RESPONSE, response

Columns = dict[str, np.ndarray]

# The quantities whose sign differs from ISO.
_NEGATED = {
    "iso": (),
    "sae": ("alpha", "fy", "fz", "my", "mz"),
    "adapted-sae": ("fy", "my", "mz"),
    "adapted-iso": ("alpha", "gamma"),
}


def to_iso(columns: Columns, axes: str) -> Columns:
    return {name: -x if name in _NEGATED[axes] else x for name, x in columns.items()}


def choose(columns: Columns, stated: str | None) -> str:
    """The axes that the signs of the load and of Fy's slope point to, or that were stated."""
    if stated is not None and stated not in _NEGATED:
        raise InputError(f"unknown axes {stated!r}; choose from {', '.join(_NEGATED)}")
    downward = np.nanmedian(columns["fz"]) < 0
    slope = 0.0
    if "alpha" in columns and "fy" in columns:
        slope = response(columns["alpha"], columns["fy"], columns["fz"])
    rising, falling = slope > LEAST_RESPONSE, slope < -LEAST_RESPONSE
    axes = stated or ("sae" if downward else "adapted-sae" if rising else "iso")
    if downward != (axes == "sae"):
        sign = "negative" if downward else "positive"
        raise InputError(f"the load is {sign}, which contradicts {axes} axes; see --axes")
    if falling if axes.startswith("adapted") else rising:
        trend = "rises" if rising else "falls"
        raise InputError(f"Fy {trend} with slip angle, which contradicts {axes} axes; see --axes")
    return axes
