"""The "simple" model: B, D and E as quadratics in the load, which covers the tutorials' laws."""

import math

from mfjax.errors import InputError
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.classic.family import (
    CURVES,
    SCALING_OF_FACTORS,
    Factors,
    Family,
    middle_of_loads,
    near_lift_off,
)
from mfjax.models.classic.model import model_type
from mfjax.models.interface import Changes, Coefficient, Coefficients

PATTERNS = "B{} B{}1 B{}2 B{}p C{} D{} D{}1 D{}2 E{} E{}1 E{}2 Sh{} Sv{} Sv{}1".split()
_LIGHTEST_CAR_LOAD, _MOST_FRICTION = 2000.0, 3.0


def names(channel: str) -> list[str]:
    axis = CURVES[channel]
    return [pattern.format(axis) for pattern in PATTERNS] + [f"Sv{axis}g"] * (channel != "fx")


def law(p: Coefficients, channel: str, Fz: Value, gamma: Value, xp: Maths) -> Factors:
    """The factors of one curve at a load [N] and an inclination [rad]."""
    B, B1, B2, power, C, D, D1, D2, E, E1, E2, Sh, Sv, Sv1, *Svg = (
        getattr(p, name) for name in names(channel)
    )
    floor = near_lift_off(p, Fz, xp)
    softening = xp.exp(-power * xp.log(xp.maximum(Fz / p.FNOMIN, 1e-6)))
    return Factors(
        B=(B + (B1 + B2 * Fz) * Fz) * softening,
        C=C,
        D=D * floor + (D1 + D2 * Fz) * Fz,
        E=E + (E1 + E2 * Fz) * Fz,
        SH=Sh,
        SV=Sv * floor + (Sv1 + sum(slope * gamma for slope in Svg)) * Fz,
    )


def _bent(p: Coefficients, channel: str, fz: Value, by: Changes, xp: Maths) -> dict[str, Value]:
    axis = CURVES[channel]
    added = {f"D{axis}1": -by.tilt, f"D{axis}2": by.tilt / fz, f"E{axis}": by.curvature}
    return {name: getattr(p, name) + x for name, x in added.items()}


def _has(p: Coefficients, channel: str) -> Value:
    B, B1, B2, _, C, D, D1, D2 = (getattr(p, name) != 0 for name in names(channel)[:8])
    return (B + B1 + B2 != 0) * C * (D + D1 + D2 != 0)


def _complete(given: dict[str, float]) -> dict[str, float]:
    return given if "FNOMIN" in given else given | _implied_load(given)


def _implied_load(given: dict[str, float]) -> dict[str, float]:
    """The nominal load that the coefficients suggest, if it is not that of a car."""
    if powers := [name for name in ("Bxp", "Byp", "Bzp") if given.get(name)]:
        raise InputError(f"{powers[0]} needs FNOMIN, the load at which B is as given")
    if middle := middle_of_loads(given):
        return middle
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
    # A smaller peak is more likely a friction, and is refused at a car's load.
    return {"FNOMIN": peak} if peak > _MOST_FRICTION and not rising else {}


FAMILY = Family(
    {name: Coefficient("") for channel in CURVES for name in names(channel)},
    law,
    _has,
    "Fx needs Bx, Cx, and Dx or Dx1, and Fy needs By, Cy, and Dy or Dy1; Mz likewise",
    odd=("Shy", "Svy", "Svy1", "Shz", "Svz", "Svz1"),
    main={channel: rf"[BCD]{axis}\d?" for channel, axis in CURVES.items()},
    peak="Dx and Dy are forces in newtons, so give a friction as Dx1 or Dy1. For a very light "
    "tire, state FNOMIN",
    has_trail=True,
    complete=_complete,
    scaling=SCALING_OF_FACTORS,
    bent=_bent,
)
TYPE = model_type("simple", FAMILY, takes_units=True)
