"""The equations that all classic models share: three curves, joined by a combining rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mfjax.models import combining
from mfjax.models.axes import AXES
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.classic.family import CURVES, Family, complete
from mfjax.models.formula import Shape, angle
from mfjax.models.interface import (
    Coefficients,
    Forces,
    Mode,
    Model,
    ModelType,
    Properties,
    Structure,
)
from mfjax.models.point import Point, conditioned, grip_of
from mfjax.models.quantities import Inputs


def model_type(
    name: str, family: Family | Callable[[tuple[int, ...]], Family], **others: Any
) -> ModelType:
    """A classic model, ready to register.

    Args:
        family: The model, or a function that makes it from the structure's `loads`.
        others: Further fields of `ModelType`. The usual axes are adapted SAE.
    """

    def define(structure: Structure) -> Model:
        return _model(family(structure.loads) if callable(family) else family, structure)

    usual: dict[str, Any] = {"axes": "adapted-sae", "axes_by_slope": ("adapted-sae", "iso")}
    return ModelType(name, define, **usual | others)


def _model(family: Family, structure: Structure) -> Model:
    def channels(p: Coefficients) -> dict[str, Value]:
        present = {channel: family.describes(p, channel) for channel in CURVES}
        if family.has_trail:
            present["mz"] = present["mz"] | (present["fy"] & (abs(p.Dt) + abs(p.Dt1) != 0))
        return present | {"mx": False, "my": False}

    return Model(
        family.table,
        partial(_forces, family, structure),
        partial(_properties, family, structure),
        partial(_shape, family, structure),
        partial(_curvatures, family, structure),
        channels,
        partial(complete, family),
        family.odd,
        family.scaling,
        family.reshaped if family.bent else None,
    )


def curve(family: Family, axes: str, p: Coefficients, channel: str, s: Point, xp: Maths) -> Shape:
    """One channel's pure-slip curve in the model's axes, at a point that is in ISO axes."""
    factors = family.factors(p, channel, s.Fz, AXES[axes].gamma * s.g, xp)
    return factors.at(s.k if channel == "fx" else AXES[axes].alpha * s.a, xp, s.fade)


def in_combined_slip(shape: Shape, added: Value, xp: Maths) -> Value:
    """A curve's value where the other slip adds `added` to the square of its own slip."""
    return combining.stretched(shape, shape.B**2 * added, xp)


@dataclass(frozen=True)
class Trail:
    """The pneumatic trail of the simple models, and the moment that it gives."""

    length: Value
    D: Value
    angle: Value
    """The argument of the formula's cosine."""

    def moment(self, fy: Value) -> Value:
        return -self.length * fy


def trail(p: Coefficients, s: Point, added: Value, xp: Maths) -> Trail:
    """The cosine formula, as in (4.E33) of Pacejka's book. `added` is as in `in_combined_slip`."""
    D, slip = p.Dt + p.Dt1 * s.Fz, xp.sqrt(s.a * s.a + added + 1e-16)
    phase = angle(p.Bt, p.Ct, s.curvature(p.Et, xp), slip, xp)
    return Trail(D * xp.cos(phase), D, phase)


def _shapes(
    family: Family, axes: str, p: Coefficients, s: Point, xp: Maths
) -> tuple[Shape, Shape, Shape]:
    def masked(channel: str) -> Shape:
        shape = curve(family, axes, p, channel, s, xp)
        B, SV = (xp.where(family.describes(p, channel), x, 0.0) for x in (shape.B, shape.SV))
        return replace(shape, B=B, E=s.curvature(shape.E, xp), SV=SV)

    return masked("fx"), masked("fy"), masked("mz")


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
    mz = in_combined_slip(aligning, added, xp)
    if family.has_trail:
        mz = mz + trail(p, s, added, xp).moment(fy)
    grip = xp.where(x.fz <= 0, 0.0, grip_of(x, xp))
    side = AXES[structure.axes].fy * grip
    # As in the later models, "capped" takes the slip ratio over |vx| and the others over vx.
    forward = grip if mode == "capped" else grip * xp.sgp(s.vx)
    turning = side * s.fade * (s.vx / xp.sqrt(s.vx * s.vx + 1e-12))
    return Forces(fx * forward, fy * side, mz * turning, 0 * grip, 0 * grip)


def _properties(
    family: Family, structure: Structure, p: Coefficients, x: Inputs, mode: Mode, xp: Maths
) -> Properties:
    s = _point(p, x, mode, xp)
    along, across, aligning = _shapes(family, structure.axes, p, s, xp)
    added = _added_angle(structure.combining, along, across, xp)
    square = s.a * s.a + added
    mz, fy = (c.D * c.B * combining.secant(c, c.B**2 * square, xp) for c in (aligning, across))
    length = xp.where(across.B == 0, 0.0, -mz / xp.guard(fy))
    if family.has_trail:
        length = length + trail(p, s, added, xp).length
    down = xp.where(x.fz <= 0, 0.0, 1.0)
    slip, force = AXES[structure.axes].alpha, AXES[structure.axes].fy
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
    along, across, aligning = _shapes(family, structure.axes, p, _point(p, x, mode, xp), xp)
    if channel == "fx":
        return along
    across = aligning if channel == "mz" else across
    slip, force = AXES[structure.axes].alpha, AXES[structure.axes].fy
    B, u, SH = (slip * value for value in (across.B, across.u, across.SH))
    return Shape(B, across.C, force * across.D, across.E, u, SH, force * across.SV)


def _curvatures(
    family: Family, structure: Structure, p: Coefficients, x: Inputs, xp: Maths
) -> dict[str, Value]:
    shapes = _shapes(family, structure.axes, p, _point(p, x, "plain", xp), xp)
    of_curves = {
        name: xp.where(c.B == 0, 0.0, c.E)
        for name, c in zip(("Fx", "Fy", "Mz"), shapes, strict=True)
    }
    return of_curves | ({"the trail": p.Et} if family.has_trail else {})
