"""MF 5.2, 6.1 and 6.2 as a whole: from inputs to the five outputs."""

from dataclasses import dataclass
from functools import partial

from mfjax.models import mf_coefficients, mf_forces, mf_moments
from mfjax.models.elementwise import Maths, Value
from mfjax.models.interface import Coefficients, Forces, Inputs, Mode, Model
from mfjax.models.mf_coefficients import has_force
from mfjax.models.mf_point import Point, operating_point


@dataclass(frozen=True)
class Tangential:
    """Fx and Fy when rolling forward on the reference road, and what Mz takes from them."""

    fx: Value
    fy: Value
    fy_on_trail: Value
    ke: Value
    are: Value
    BCy: Value


def tangential(p: Coefficients, s: Point, xp: Maths) -> Tangential:
    x, y = mf_forces.longitudinal(p, s, xp), mf_forces.lateral(p, s, xp)
    has_fx, has_fy = has_force(p, "fx"), has_force(p, "fy")
    Gy = xp.shared(mf_forces.lateral_weight(p, s, xp).G)
    fx = mf_forces.longitudinal_weight(p, s, xp).G * x.force
    fy = Gy * y.force + mf_forces.induced_side_force(p, s, y.mu, xp)
    on_trail = mf_forces.lateral(p, s, xp, upright=True) if s.v6 else y
    compliance = 1 / xp.where(has_fy, xp.guard(y.stiffness), 1.0)
    ke = s.k * x.stiffness * compliance
    return Tangential(
        fx=xp.where(has_fx, fx, 0.0),
        fy=xp.where(has_fy, fy, 0.0),
        fy_on_trail=Gy * on_trail.force,
        ke=ke,
        are=mf_moments.equivalent_angle(s.a + y.SH + y.SV * compliance, ke, xp),
        BCy=y.BC,
    )


def forces(p: Coefficients, x: Inputs, mode: Mode, xp: Maths, *, v6: bool) -> Forces:
    lifted = x.fz <= 0
    # A lifted wheel is evaluated at the nominal load and then masked, so its gradients are finite.
    Fz = xp.where(lifted, p.FNOMIN, x.fz)
    vx = p.LONGVL if x.vx is None else x.vx
    grip = 1.0 if x.mu_scale is None else xp.where(x.mu_scale < 0, 0.0, x.mu_scale)
    s = operating_point(p, Fz, vx, x, mode, v6, xp)
    t = tangential(p, s, xp)

    # "capped" takes the slip ratio over |vx|; the other modes, like MFeval, over the signed vx.
    if mode == "capped":
        fx, tread_speed = t.fx * grip, vx + x.kappa * xp.abs(vx)
    else:
        fx, tread_speed = t.fx * (grip * xp.sgp(vx)), vx * (1 + x.kappa)
    fx, fy = (xp.shared(xp.where(lifted, 0.0, force)) for force in (fx, t.fy * grip))

    load = xp.maximum(s.Fz, p.FZMIN) if mode == "limited" else s.Fz
    cos_a = xp.cos(s.heading)
    trail = mf_moments.trail(p, s, load, t.ke, xp.abs(cos_a), xp).length
    residual = mf_moments.residual_torque(p, s, load, t.are, t.BCy, cos_a, xp)
    direction = vx / (xp.abs(vx) + 1e-6)
    mz = (residual * xp.sign(vx) - trail * t.fy_on_trail * direction) * (s.fade * grip)
    mz = xp.where(has_force(p, "fy"), mz + mf_moments.arm(p, s, fy) * fx, 0.0)
    mx = mf_moments.overturning(p, s, fy, xp)
    my = mf_moments.rolling_resistance(p, s, Fz, fx, vx, tread_speed, xp)
    return Forces(fx, fy, *(xp.where(lifted, 0.0, moment) for moment in (mz, mx, my)))


def _model(*, v6: bool) -> Model:
    table = mf_coefficients.TABLE
    return Model(table, partial(forces, v6=v6), mf_coefficients.channels, mf_coefficients.complete)


# 6.2 differs from 6.1 only in the loaded radius.
MODELS = {"mf52": _model(v6=False), "mf61": _model(v6=True), "mf62": _model(v6=True)}
