"""Checks the coefficients given for a classic tire, and adds those that follow from them."""

import re
from types import SimpleNamespace

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.models import ranges
from mfjax.models.classic.family import CURVES, Family


def complete(family: Family, given: dict[str, float]) -> dict[str, float]:
    """The given coefficients with those that follow from them. The tire must give a force."""
    given = family.complete(given)
    given = middle_of_loads(given) | given
    p = SimpleNamespace(
        **{name: np.float64(given.get(name, c.default)) for name, c in family.table.items()}
    )
    with np.errstate(all="ignore"):
        present = {channel for channel in CURVES if family.describes(p, channel)}
    if not present & {"fx", "fy"}:
        raise InputError(f"the tire gives no force: {family.needs}")
    for channel, main in family.main.items():
        if channel not in present and any(x and re.fullmatch(main, n) for n, x in given.items()):
            remark(
                f"{channel.capitalize()} is zero, as a main coefficient is missing: {family.needs}"
            )
    return ranges.within_limits(given)


def middle_of_loads(given: dict[str, float]) -> dict[str, float]:
    """FNOMIN as the middle of the range of loads, or nothing if no range is given."""
    if not 0 < given.get("FZMAX", 0.0) < ranges.NO_LIMIT / 2:
        return {}
    return {"FNOMIN": (max(given.get("FZMIN", 0.0), 0.0) + given["FZMAX"]) / 2}
