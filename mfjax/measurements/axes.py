"""Sign conventions, and conversion from each to ISO."""

from collections.abc import Sequence

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements.response import LEAST_RESPONSE, response

Columns = dict[str, np.ndarray]

_LEAST_SWEEP = 0.01

# The quantities whose sign differs from ISO.
_NEGATED = {
    "iso": (),
    "sae": ("alpha", "fy", "fz", "my", "mz"),
    "adapted-sae": ("fy", "my", "mz"),
    "adapted-iso": ("alpha", "gamma"),
}


def to_iso(columns: Columns, axes: str) -> Columns:
    return {name: -x if name in _NEGATED[axes] else x for name, x in columns.items()}


def choose(runs: Sequence[Columns], stated: Sequence[str | None]) -> list[str]:
    """Each run's axes: those stated, or those that the signs of load and Fy's slope point to.

    A run that sweeps no slip angle cannot tell ISO from adapted SAE, and follows the others.
    """
    found = [given or _evident(run) for run, given in zip(runs, stated, strict=True)]
    upright = {axes for axes in found if axes and axes != "sae"} or {"iso"}
    if None in found and len(upright) > 1:
        raise InputError("the files differ in their axes, and some do not show theirs; see --axes")
    return [axes or min(upright) for axes in found]


def require_consistent(columns: Columns, axes: str) -> None:
    if axes not in _NEGATED:
        raise InputError(f"unknown axes {axes!r}; choose from {', '.join(_NEGATED)}")
    downward, slope = np.median(columns["fz"]) < 0, _slope(columns)
    if downward != (axes == "sae"):
        sign = "negative" if downward else "positive"
        raise InputError(f"the load is {sign}, which contradicts {axes} axes; see --axes")
    if slope == (-1 if axes.startswith("adapted") else 1):
        trend = "rises" if slope > 0 else "falls"
        raise InputError(f"Fy {trend} with slip angle, which contradicts {axes} axes; see --axes")


def _evident(columns: Columns) -> str | None:
    if np.median(columns["fz"]) < 0:
        return "sae"
    return {1: "adapted-sae", -1: "iso"}.get(_slope(columns))


def _slope(columns: Columns) -> int:
    """The sign of Fy's slope against slip angle; 0 if the data do not show it."""
    if "alpha" not in columns or "fy" not in columns or np.ptp(columns["alpha"]) < _LEAST_SWEEP:
        return 0
    slope = response(columns["alpha"], columns["fy"], columns["fz"])
    return int(np.sign(slope)) if abs(slope) > LEAST_RESPONSE else 0
