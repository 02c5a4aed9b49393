"""Checks the coefficients given for a classic tire, and adds those that follow from them."""

import math
import re
from types import SimpleNamespace

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.models import ranges
from mfjax.models.classic.family import CURVES, Family

_LIGHTEST_CAR_LOAD = 2000.0


def complete(family: Family, given: dict[str, float]) -> dict[str, float]:
    """The given coefficients with those that follow from them. The tire must give a force."""
    given = family.complete(given)
    if "FNOMIN" not in given:
        given = given | _implied_load(given)
    p = SimpleNamespace(
        **{name: np.float64(given.get(name, c.default)) for name, c in family.table.items()}
    )
    with np.errstate(all="ignore"):
        present = {channel for channel in CURVES if family.has(p, channel)}
    if not present & {"fx", "fy"}:
        raise InputError(f"the tire gives no force: {family.needs}")
    for channel, axis in CURVES.items():
        main = rf"{dict(x='b', y='a', z='c')[axis]}\d+|[BCD]{axis}\d?"
        if channel not in present and any(x and re.fullmatch(main, n) for n, x in given.items()):
            remark(
                f"{channel.capitalize()} is zero, as a main coefficient is missing: {family.needs}"
            )
    return ranges.within_limits(given)


def _implied_load(given: dict[str, float]) -> dict[str, float]:
    """The nominal load that the coefficients suggest, if it is not that of a car."""
    if powers := [name for name in ("Bxp", "Byp", "Bzp") if given.get(name)]:
        raise InputError(f"{powers[0]} needs FNOMIN, the load at which B is as given")
    if loads := [value for name, value in given.items() if name.startswith("Fz")]:
        return {"FNOMIN": float(np.median(loads))}
    if 0 < given.get("FZMAX", 0.0) < ranges.NO_LIMIT / 2:
        return {"FNOMIN": (max(given.get("FZMIN", 0.0), 0.0) + given["FZMAX"]) / 2}
    # Take a quarter of the load at which a linear law would bring friction or B to zero.
    laws = [
        (f"{stem}{axis}{n}".removesuffix("0"), f"{stem}{axis}{n + 1}")
        for stem, n in (("D", 1), ("B", 0))
        for axis in "xy"
    ]
    ends = [-given[a] / given[b] / 4 for a, b in laws if given.get(a, 0.0) * given.get(b, 0.0) < 0]
    if min(ends, default=math.inf) < _LIGHTEST_CAR_LOAD:
        return {"FNOMIN": min(ends)}
    rising = any(given.get(f"D{axis}{power}") for axis in "xy" for power in (1, 2))
    peak = max(abs(given.get(name, 0.0)) for name in ("Dx", "Dy"))
    return {"FNOMIN": peak} if peak and not rising else {}
