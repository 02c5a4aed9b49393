"""MF 5.2, 6.1 and 6.2 as a whole: from inputs to the five outputs."""

from dataclasses import replace
from functools import partial

from mfjax.models.backend.maths import Maths, Value
from mfjax.models.combining import OWN, RULES
from mfjax.models.formula import Shape, kept_asymmetry
from mfjax.models.interface import (
    Changes,
    Coefficients,
    Forces,
    Mode,
    Model,
    ModelType,
    Properties,
    Structure,
)
from mfjax.models.mf import carcass, coefficients, factors, forces, moments
from mfjax.models.mf.coefficients import has_force
from mfjax.models.mf.moments import Motion, Tangential
from mfjax.models.mf.point import Point, operating_point
from mfjax.models.point import grip_of
from mfjax.models.quantities import Inputs


class _WithWeights:
    """The coefficients, with `forces.weight_terms` in place of those that they have."""

    def __init__(self, p: Coefficients, xp: Maths) -> None:
        vars(self).update(forces.weight_terms(p, xp), _others=p)

    def __getattr__(self, name: str) -> Value:
        return getattr(self._others, name)


def tangential(
    p: Coefficients, s: Point, xp: Maths, rule: str = OWN, mode: Mode = "plain"
) -> Tangential:
    """Fx and Fy in combined slip under this rule, when rolling forward on the reference road."""
    x, y = forces.longitudinal(p, s, xp), forces.lateral(p, s, xp)
    has_fx, has_fy = has_force(p, "fx"), has_force(p, "fy")
    upright = forces.lateral(p, s, xp, upright=True) if s.v6 else y
    if rule == OWN:
        weights = _WithWeights(p, xp) if mode == "capped" else p
        side = forces.combined_lateral(weights, s, y.force, y.mu, xp)
        fx, fy = forces.combined_longitudinal(weights, s, x.force, xp).force, side.force
        on_trail = side.G * upright.force
    else:
        along, across = (
            replace(curve.shape, B=xp.where(has, curve.shape.B, 0.0))
            for curve, has in ((x, has_fx), (y, has_fy))
        )
        fx, fy = RULES[rule](along, across, xp), RULES[rule](across, along, xp)
        on_trail = RULES[rule](upright.shape, along, xp)
    compliance = 1 / xp.where(has_fy, xp.guard(y.stiffness), 1.0)
    ke = 0.0 if rule == "none" else s.k * x.stiffness * compliance
    return Tangential(
        fx=xp.where(has_fx, fx, 0.0),
        fy=xp.where(has_fy, fy, 0.0),
        fy_on_trail=on_trail,
        ke=ke,
        are=moments.equivalent_angle(s.a + y.shape.SH + y.shape.SV * compliance, ke, xp),
        BCy=y.shape.B * y.shape.C,
    )


def _point(structure: Structure, p: Coefficients, x: Inputs, mode: Mode, xp: Maths) -> Point:
    # A lifted wheel is evaluated at the nominal load and then masked, so its gradients are finite.
    Fz = xp.where(x.fz <= 0, p.FNOMIN, x.fz)
    v6 = structure.model != "mf52"
    return operating_point(p, Fz, x, mode, v6, xp, structure.may_be_corrected)


def _moment_load(p: Coefficients, Fz: Value, mode: Mode, xp: Maths) -> Value:
    return xp.maximum(Fz, p.FZMIN) if mode == "limited" else Fz


def _forces(structure: Structure, p: Coefficients, x: Inputs, mode: Mode, xp: Maths) -> Forces:
    s = _point(structure, p, x, mode, xp)
    lifted, vx, grip = x.fz <= 0, s.vx, grip_of(x, xp)
    t = tangential(p, s, xp, structure.combining, mode)

    # "capped" takes the slip ratio over |vx|; the other modes, like MFeval, over the signed vx.
    if mode == "capped":
        fx, tread_speed = t.fx * grip, vx + x.kappa * xp.abs(vx)
    else:
        fx, tread_speed = t.fx * (grip * xp.sgp(vx)), vx * (1 + x.kappa)
    fx, fy = (xp.shared(xp.where(lifted, 0.0, force)) for force in (fx, t.fy * grip))

    load = _moment_load(p, s.Fz, mode, xp)
    motion = Motion(xp.sign(vx), vx / (vx * xp.sign(vx) + 1e-6), s.fade * grip)
    mz, _ = moments.aligning(p, s, load, replace(t, fx=fx, fy=fy), xp.cos(s.heading), motion, xp)
    mz = xp.where(has_force(p, "fy"), mz, 0.0)
    mx = moments.overturning(p, s, fy, xp)
    my = moments.rolling_resistance(p, s, xp.where(lifted, p.FNOMIN, x.fz), fx, vx, tread_speed, xp)
    return Forces(fx, fy, *(xp.where(lifted, 0.0, moment) for moment in (mz, mx, my)))


def _properties(
    structure: Structure, p: Coefficients, x: Inputs, mode: Mode, xp: Maths
) -> Properties:
    s = _point(structure, p, x, mode, xp)
    down = xp.where(x.fz <= 0, 0.0, 1.0)
    along, across = forces.longitudinal(p, s, xp), forces.lateral(p, s, xp)
    t = tangential(p, s, xp, structure.combining, mode)
    cos_a = xp.abs(xp.cos(s.heading)) * s.vx / (xp.abs(s.vx) + 1e-6)
    trail = moments.trail(p, s, _moment_load(p, s.Fz, mode, xp), t.ke, cos_a, xp).length
    loads = xp.maximum(x.fz, 0.0), _moment_load(p, s.Fz * down, mode, xp)
    v62 = structure.model == "mf62"
    effective, loaded = carcass.radii(p, s, loads, x.kappa, t.fx * down, t.fy * down, v62, xp)
    sigma_x, sigma_y = carcass.relaxation(p, s, along.stiffness, across.stiffness, xp)
    return Properties(
        slip_stiffness=along.stiffness * down,
        cornering_stiffness=across.stiffness * down,
        mu_x=along.mu * down,
        mu_y=(xp.abs(across.mu) if mode == "limited" else across.mu) * down,
        trail=trail * s.fade * down,
        effective_radius=effective,
        loaded_radius=loaded,
        relaxation_x=sigma_x * down,
        relaxation_y=sigma_y * down,
    )


def _shape(
    structure: Structure, p: Coefficients, x: Inputs, mode: Mode, channel: str, xp: Maths
) -> Shape:
    curve = forces.longitudinal if channel == "fx" else forces.lateral
    return curve(p, _point(structure, p, x, mode, xp), xp).shape


def _curvatures(structure: Structure, p: Coefficients, x: Inputs, xp: Maths) -> dict[str, Value]:
    s, has = _point(structure, p, x, "plain", xp), coefficients.channels(p)
    curvatures = {
        "Fx": forces.longitudinal(p, s, xp).E * has["fx"],
        "Fy": forces.lateral(p, s, xp).E * has["fy"],
        "the trail": moments.trail(p, s, s.Fz, 0.0, 1.0, xp).E * has["mz"],
    }
    if structure.combining == OWN:
        for name, weight in (
            ("Fx", forces.combined_longitudinal(p, s, 0.0, xp)),
            ("Fy", forces.combined_lateral(p, s, 0.0, 0.0, xp)),
        ):
            curvatures[f"{name} in combined slip"] = weight.E * (weight.B != 0) * has[name.lower()]
    return curvatures


_SCALING = {
    f"f{axis.lower()} {figure}": {f"L{stem}{axis}": 1}
    for axis in "XY"
    for figure, stem in (("friction", "MU"), ("stiffness", "K"), ("shape", "C"))
}


def _reshaped(p: Coefficients, channel: str, fz: Value, by: Changes, xp: Maths) -> dict[str, Value]:
    """The scaling factors are left to the user, and the corrections multiply the new curve."""
    axis, df = channel[1].upper(), fz / (p.LFZO * p.FNOMIN) - 1
    D1, D2, E1, E2 = (getattr(p, name.format(axis)) for name in "PD{}1 PD{}2 PE{}1 PE{}2".split())
    E = E1 + (E2 + p.PEX3 * df * (axis == "X")) * df
    added = by.curvature / xp.nonzero(getattr(p, f"LE{axis}"))
    scales = {f"PC{axis}1": by.shape}
    scales |= dict.fromkeys(factors.OF_A_CURVE[axis][1].scales, by.stiffness)
    scales |= dict.fromkeys(["PEX4"] if axis == "X" else ["PEY3", "PEY4"], kept_asymmetry(E, added))
    return {name: getattr(p, name) * factor for name, factor in scales.items()} | {
        f"PD{axis}1": (D1 - by.tilt * df) * by.friction,
        f"PD{axis}2": (D2 + by.tilt) * by.friction,
        f"PE{axis}1": E1 + added,
    }


def _model(structure: Structure) -> Model:
    return Model(
        coefficients.TABLE,
        partial(_forces, structure),
        partial(_properties, structure),
        partial(_shape, structure),
        partial(_curvatures, structure),
        coefficients.channels,
        coefficients.complete,
        coefficients.ODD,
        _SCALING,
        _reshaped,
    )


TYPES = [ModelType(name, _model, has_combined_terms=True) for name in coefficients.VERSIONS]
