"""Checks the coefficients given for a classic tire, and adds those that follow from them."""

import re
from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.models import ranges
from mfjax.models.backend.maths import NUMPY
from mfjax.models.classic.family import COMMON, CURVES, Family

SAVED = {name: COMMON[name].default for name in ("LONGVL", "VXLOW")}
"""Coefficients that every saved or fitted tire lists, and that no published set has."""
_LEAST_FRICTION = 0.01


def complete(family: Family, given: dict[str, float]) -> dict[str, float]:
    """The given coefficients with those that follow from them. The tire must give a force."""
    given = family.complete(given)
    given = middle_of_loads(given) | given
    p, filled = _named(family, given), _named(family, dict.fromkeys(family.table, 1.0) | given)
    with np.errstate(all="ignore"):
        present = [channel for channel in CURVES if family.describes(p, channel)]
        if not {"fx", "fy"}.intersection(present):
            raise InputError(f"the tire gives no force: {family.needs}")
        for channel, main in family.main.items():
            is_begun = any(x and re.fullmatch(main, name) for name, x in given.items())
            if is_begun and channel not in present and family.describes(filled, channel):
                refuse_if_typed(
                    given, f"{channel.capitalize()} lacks a main coefficient: {family.needs}"
                )
        for channel in (channel for channel in present if channel != "mz"):
            _require_grip(family, p, channel, given)
    return ranges.within_limits(given)


def refuse_if_typed(given: Mapping[str, float], fault: str) -> None:
    """Refuse a published set. A tire that was saved must open, so that it can be mended."""
    if not given.keys() >= SAVED.keys():
        raise InputError(fault)
    remark(fault)


def _named(family: Family, given: Mapping[str, float]) -> SimpleNamespace:
    return SimpleNamespace(
        **{name: np.float64(given.get(name, c.default)) for name, c in family.table.items()}
    )


def _require_grip(
    family: Family, p: SimpleNamespace, channel: str, given: Mapping[str, float]
) -> None:
    """Refuse a peak that is a friction or in kN. The lighter load suits a small tire's law."""
    loads = p.FNOMIN * np.array([1.0, 0.1])
    mu = np.abs(family.factors(p, channel, loads, 0.0, NUMPY).D) / loads
    if mu[0] < _LEAST_FRICTION and mu[1] < _LEAST_FRICTION:
        refuse_if_typed(
            given,
            f"{channel.capitalize()} peaks at {mu[0] * p.FNOMIN:.3g} N under a load of "
            f"{p.FNOMIN:g} N; {family.peak}",
        )


def middle_of_loads(given: dict[str, float]) -> dict[str, float]:
    """FNOMIN as the middle of the range of loads, or nothing if no range is given."""
    if not 0 < given.get("FZMAX", 0.0) < ranges.NO_LIMIT / 2:
        return {}
    return {"FNOMIN": (max(given.get("FZMIN", 0.0), 0.0) + given["FZMAX"]) / 2}
