"""What the classic models share: one curve each for Fx, Fy and Mz, joined by a combining rule.

A model supplies each curve's factors in the axes that it was published in.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace

from mfjax.errors import InputError
from mfjax.models import combining, mf_coefficients, ranges
from mfjax.models.elementwise import Maths, Value
from mfjax.models.formula import Shape, angle
from mfjax.models.interface import (
    Coefficient,
    Coefficients,
    Forces,
    Inputs,
    Mode,
    Model,
    Properties,
    Structure,
)
from mfjax.models.point import Point, conditioned, grip_of

CURVES = {"fx": "x", "fy": "y", "mz": "z"}
SIGNS = {
    "iso": (1, 1, 1),
    "sae": (-1, 1, -1),
    "adapted-sae": (1, 1, -1),
    "adapted-iso": (-1, -1, 1),
}
"""Those of slip angle, of inclination, and of Fy and Mz, against ISO."""

_SHARED = """LONGVL VXLOW UNLOADED_RADIUS WIDTH ASPECT_RATIO RIM_RADIUS RIM_WIDTH INFLPRES
    VERTICAL_STIFFNESS LONGITUDINAL_STIFFNESS LATERAL_STIFFNESS""".split()
COMMON = {
    **{
        name: replace(mf_coefficients.TABLE[name], versions=())
        for name in [*_SHARED, *(key for pair in ranges.RANGES.values() for key in pair)]
    },
    "FNOMIN": Coefficient("VERTICAL", 4000.0, ("pac89", "pac94")),
}
_FADING_LOAD = 0.05


@dataclass(frozen=True)
class Factors:
    """Of one curve, with its slip as a ratio or in radians."""

    B: Value
    C: Value
    D: Value
    E: Value
    SH: Value = 0.0
    SV: Value = 0.0
    lopsided: Value = 0.0
    """By this share E is smaller at positive slip, and larger at negative."""

    def at(self, slip: Value, xp: Maths, fade: Value = 1.0) -> Shape:
        u = slip + self.SH * fade
        E = self.E * (1 - self.lopsided * xp.sgp(u))
        return Shape(self.B, self.C, self.D, E, u, self.SH * fade, self.SV * fade)


Law = Callable[[Coefficients, str, Value, Value, Maths], Factors]
"""From coefficients, the channel, the load [N] and the inclination [rad]."""


@dataclass(frozen=True)
class Family:
    """One classic model."""

    coefficients: Mapping[str, Coefficient]
    law: Law
    has: Callable[[Coefficients, str], Value]
    """Whether the coefficients describe a channel."""
    needs: str
    """What a force needs, in words."""
    odd: tuple[str, ...]
    has_trail: bool = False


def near_lift_off(p: Coefficients, Fz: Value, xp: Maths) -> Value:
    """Takes a term that does not vanish with the load smoothly to zero."""
    t = xp.minimum(Fz / (_FADING_LOAD * p.FNOMIN), 1.0)
    return t * t * (3 - 2 * t)


def trail(p: Coefficients, Fz: Value, square: Value, E: Value, xp: Maths) -> Value:
    """The trail of the simple models, at a slip angle with this square."""
    return (p.Dt + p.Dt1 * Fz) * xp.cos(angle(p.Bt, p.Ct, E, xp.sqrt(square + 1e-16), xp))


TRAIL = {name: Coefficient("", float(name == "Ct")) for name in ("Bt", "Ct", "Dt", "Dt1", "Et")}


def model(family: Family, structure: Structure) -> Model:
    def channels(p: Coefficients) -> dict[str, Value]:
        found = {channel: family.has(p, channel) for channel in CURVES}
        if family.has_trail:
            found["mz"] = found["mz"] | (found["fy"] & (abs(p.Dt) + abs(p.Dt1) != 0))
        return found | {"mx": False, "my": False}

    def complete(given: dict[str, float]) -> dict[str, float]:
        p = SimpleNamespace(**{name: given.get(name, c.default) for name, c in table.items()})
        if not (family.has(p, "fx") or family.has(p, "fy")):
            raise InputError(f"the tire gives no force: {family.needs}")
        return ranges.within_limits(given)

    table = {**family.coefficients, **(TRAIL if family.has_trail else {}), **COMMON}
    return Model(
        table,
        partial(_forces, family, structure),
        partial(_properties, family, structure),
        partial(_shape, family, structure),
        partial(_curvatures, family, structure),
        channels,
        complete,
        family.odd,
    )


def _shapes(
    family: Family, axes: str, p: Coefficients, s: Point, xp: Maths
) -> tuple[Shape, Shape, Shape]:
    a, g = SIGNS[axes][0] * s.a, SIGNS[axes][1] * s.g

    def shape(channel: str, slip: Value) -> Shape:
        found = family.law(p, channel, s.Fz, g, xp).at(slip, xp, s.fade)
        B, SV = (xp.where(family.has(p, channel), x, 0.0) for x in (found.B, found.SV))
        return replace(found, B=B, E=s.curvature(found.E, xp), SV=SV)

    return shape("fx", s.k), shape("fy", a), shape("mz", a)


def _point(p: Coefficients, x: Inputs, mode: Mode, xp: Maths) -> Point:
    # A lifted wheel is evaluated at the nominal load and then masked, so its gradients are finite.
    return conditioned(p, xp.where(x.fz <= 0, p.FNOMIN, x.fz), x, mode, xp)


def _added_angle(rule: str, along: Shape, across: Shape, xp: Maths) -> Value:
    """The square of the slip angle that asks as much of the tire as the slip ratio does."""
    if rule == "none":
        return 0.0
    return combining.demand(along, xp) / xp.maximum((across.B * across.C) ** 2, 1.0)


def _forces(
    family: Family, structure: Structure, p: Coefficients, x: Inputs, mode: Mode, xp: Maths
) -> Forces:
    s = _point(p, x, mode, xp)
    along, across, aligning = _shapes(family, structure.axes, p, s, xp)
    rule = combining.RULES[structure.combining]
    fx, fy = rule(along, across, xp), rule(across, along, xp)
    added = _added_angle(structure.combining, along, across, xp)
    mz = combining.stretched(aligning, aligning.B**2 * added, xp)
    if family.has_trail:
        mz = mz - trail(p, s.Fz, s.a * s.a + added, s.curvature(p.Et, xp), xp) * fy
    grip = xp.where(x.fz <= 0, 0.0, grip_of(x, xp))
    side = SIGNS[structure.axes][2] * grip
    # As in the later models, "capped" takes the slip ratio over |vx| and the others over vx.
    forward = grip if mode == "capped" else grip * xp.sgp(s.vx)
    turning = side * s.fade * (s.vx / xp.sqrt(s.vx * s.vx + 1e-12))
    return Forces(fx * forward, fy * side, mz * turning, 0 * grip, 0 * grip)


def _properties(
    family: Family, structure: Structure, p: Coefficients, x: Inputs, mode: Mode, xp: Maths
) -> Properties:
    s = _point(p, x, mode, xp)
    along, across, aligning = _shapes(family, structure.axes, p, s, xp)
    square = s.a * s.a + _added_angle(structure.combining, along, across, xp)
    mz, fy = (c.D * c.B * combining.secant(c, c.B**2 * square, xp) for c in (aligning, across))
    length = xp.where(across.B == 0, 0.0, -mz / xp.guard(fy))
    if family.has_trail:
        length = length + trail(p, s.Fz, square, s.curvature(p.Et, xp), xp)
    down = xp.where(x.fz <= 0, 0.0, 1.0)
    slip, _, force = SIGNS[structure.axes]
    kx, ky = along.stiffness * down, across.stiffness * (slip * force * down)
    sunk = xp.where(p.VERTICAL_STIFFNESS == 0, 0.0, s.Fz * down / xp.nonzero(p.VERTICAL_STIFFNESS))
    R0 = p.UNLOADED_RADIUS
    return Properties(
        slip_stiffness=kx,
        cornering_stiffness=ky,
        mu_x=xp.abs(along.D) / s.Fz * down,
        mu_y=xp.abs(across.D) / s.Fz * down,
        trail=length * down,
        effective_radius=xp.given(R0, R0 - sunk / 3),
        loaded_radius=xp.given(R0 * p.VERTICAL_STIFFNESS, R0 - sunk),
        relaxation_x=xp.given(
            p.LONGITUDINAL_STIFFNESS, xp.abs(kx) / xp.nonzero(p.LONGITUDINAL_STIFFNESS)
        ),
        relaxation_y=xp.given(p.LATERAL_STIFFNESS, xp.abs(ky) / xp.nonzero(p.LATERAL_STIFFNESS)),
    )


def _shape(
    family: Family,
    structure: Structure,
    p: Coefficients,
    x: Inputs,
    mode: Mode,
    channel: str,
    xp: Maths,
) -> Shape:
    along, across, _ = _shapes(family, structure.axes, p, _point(p, x, mode, xp), xp)
    if channel == "fx":
        return along
    slip, _, force = SIGNS[structure.axes]
    B, u, SH = (slip * value for value in (across.B, across.u, across.SH))
    return Shape(B, across.C, force * across.D, across.E, u, SH, force * across.SV)


def _curvatures(
    family: Family, structure: Structure, p: Coefficients, x: Inputs, xp: Maths
) -> dict[str, Value]:
    shapes = _shapes(family, structure.axes, p, _point(p, x, "plain", xp), xp)
    found = {
        name: xp.where(c.B == 0, 0.0, c.E)
        for name, c in zip(("Fx", "Fy", "Mz"), shapes, strict=True)
    }
    return found | ({"the trail": p.Et} if family.has_trail else {})
