"""What a classic model supplies: its coefficients, and the law that gives each curve's factors.

`complete` checks the coefficients that are given for a tire, and adds those that follow from them.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.models import ranges
from mfjax.models.backend.maths import NUMPY, Maths, Value
from mfjax.models.formula import Shape
from mfjax.models.interface import Changes, Coefficient, Coefficients, Reshaping, Scaling
from mfjax.models.mf.coefficients import TABLE
from mfjax.models.quantities import ALL_RANGES

CURVES = {"fx": "x", "fy": "y", "mz": "z"}
"""The channels that have a curve, each with the letter that its coefficients carry."""

_SHARED = """LONGVL VXLOW UNLOADED_RADIUS WIDTH ASPECT_RATIO RIM_RADIUS RIM_WIDTH INFLPRES
    VERTICAL_STIFFNESS LONGITUDINAL_STIFFNESS LATERAL_STIFFNESS""".split()
COMMON = {
    **{
        name: replace(TABLE[name], versions=())
        for name in [*_SHARED, *(key for pair in ALL_RANGES for key in pair)]
    },
    "FNOMIN": Coefficient("VERTICAL", 4000.0, ("pac89", "pac94")),
}
"""The dimensions, nominal values and ranges that every model has."""
TRAIL = {name: Coefficient("", float(name == "Ct")) for name in ("Bt", "Ct", "Dt", "Dt1", "Et")}
SCALING_OF_FACTORS: Scaling = {
    f"{channel} {figure}": powers
    for channel, axes in (("fx", "x"), ("fy", "[yz]"))
    for figure, powers in {
        "friction": {rf"(D|Sv){axes}\d*": 1, rf"B{axes}\d*": -1},
        "stiffness": {rf"B{axes}\d*": 1},
        "shape": {rf"C{channel[1]}\d*": 1, rf"B{channel[1]}\d*": -1},
    }.items()
}
"""For the models whose coefficients are B, C and D themselves. Mz follows Fy."""
_FADING_LOAD = 0.05
"""The share of the nominal load below which `near_lift_off` acts."""


@dataclass(frozen=True)
class Factors:
    """The factors of one curve, for a slip that is a ratio or in radians."""

    B: Value
    C: Value
    D: Value
    E: Value
    SH: Value = 0.0
    SV: Value = 0.0
    asymmetry: Value = 0.0
    """By this share E is smaller at positive slip, and larger at negative slip."""

    def at(self, slip: Value, xp: Maths, fade: Value = 1.0) -> Shape:
        u = slip + self.SH * fade
        E = self.E * (1 - self.asymmetry * xp.sgp(u))
        return Shape(self.B, self.C, self.D, E, u, self.SH * fade, self.SV * fade)


Law = Callable[[Coefficients, str, Value, Value, Maths], Factors]
"""Takes the coefficients, the channel, the load [N] and the inclination [rad]."""


@dataclass(frozen=True, eq=False)
class Family:
    """One classic model, in the axes that its coefficients were published in."""

    coefficients: Mapping[str, Coefficient]
    law: Law
    has: Callable[[Coefficients, str], Value]
    """Whether the coefficients describe a channel."""
    needs: str
    """Which coefficients a force needs, in words."""
    odd: tuple[str, ...]
    """The coefficients that change sign in the tire's mirror image, such as the shifts of Fy."""
    curves: tuple[str, ...] = tuple(CURVES)
    """The channels that the model has. `law` and `has` are asked about no others."""
    main: Mapping[str, str] = field(default_factory=dict)
    """By channel: a pattern for the coefficients that are given in vain if the curve is absent."""
    peak: str = "D is a force in newtons, so multiply a friction by its load"
    """The unit of the peak's coefficients, in words."""
    has_trail: bool = False
    complete: Callable[[dict[str, float]], dict[str, float]] = dict
    """Checks the given coefficients, and adds those that follow from them."""
    scaling: Scaling | None = None
    bent: Reshaping | None = None
    """Makes the changes that `scaling` does not, which are the tilt and the curvature."""

    @property
    def table(self) -> dict[str, Coefficient]:
        """All of its coefficients, the common ones included."""
        return {**self.coefficients, **(TRAIL if self.has_trail else {}), **COMMON}

    def describes(self, p: Coefficients, channel: str) -> Value:
        """Whether the model has this curve, and the coefficients describe it."""
        return channel in self.curves and self.has(p, channel)

    def factors(self, p: Coefficients, channel: str, Fz: Value, gamma: Value, xp: Maths) -> Factors:
        """The factors of any channel. A curve that the model lacks is zero."""
        if channel not in self.curves:
            return Factors(0 * Fz, 1.0, 0 * Fz, 0.0)
        return self.law(p, channel, Fz, gamma, xp)

    def reshaped(
        self, p: Coefficients, channel: str, fz: Value, by: Changes, xp: Maths
    ) -> dict[str, Value]:
        """The coefficients that these changes of a curve at the load `fz` give."""
        assert self.bent and self.scaling
        new = self.bent(p, channel, fz, by, xp)
        for figure in ("friction", "stiffness", "shape"):
            for pattern, power in self.scaling[f"{channel} {figure}"].items():
                for name in filter(re.compile(pattern).fullmatch, self.coefficients):
                    new[name] = new.get(name, getattr(p, name)) * getattr(by, figure) ** power
        return new


def near_lift_off(p: Coefficients, Fz: Value, xp: Maths) -> Value:
    """A factor that takes a constant term smoothly to zero as the load vanishes."""
    t = xp.minimum(Fz / (_FADING_LOAD * p.FNOMIN), 1.0)
    return t * t * (3 - 2 * t)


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
