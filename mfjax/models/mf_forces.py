"""Fx and Fy of MF 5.2 and 6.x, in pure and combined slip.

The equations are those of Pacejka, Tire and Vehicle Dynamics, 3rd ed., section 4.3.2, in the form
that MFeval 4.3.1 evaluates; docs/models.md lists where that departs from the book. Turn slip is
left out.
"""

from dataclasses import dataclass

from mfjax.models.elementwise import Maths, Value
from mfjax.models.formula import Shape, angle
from mfjax.models.interface import Coefficients
from mfjax.models.mf_point import Point


@dataclass(frozen=True)
class Curve:
    """A pure-slip force with the factors that shaped it."""

    force: Value
    mu: Value
    stiffness: Value
    BC: Value
    E: Value
    """Before any cap."""
    SH: Value
    SV: Value
    shape: Shape
    angle: Value
    """The argument of the formula's sine."""


@dataclass(frozen=True)
class Weight:
    """What the other slip leaves of a pure force, with the factors that shaped it."""

    G: Value
    B: Value
    E: Value


def _curve(shape: Shape, mu: Value, K: Value, E: Value, xp: Maths) -> Curve:
    turn = angle(shape.B, shape.C, shape.E, shape.u, xp)
    force = shape.D * xp.sin(turn) + shape.SV
    return Curve(force, mu, K, shape.B * shape.C, E, shape.SH, shape.SV, shape, turn)


def longitudinal(p: Coefficients, s: Point, xp: Maths) -> Curve:
    Fz, df, dp, g = s.Fz, s.df, s.dp, s.camber(p.LGAX)
    SH = (p.PHX1 + p.PHX2 * df) * (p.LHX * s.fade)
    SV = Fz * (p.PVX1 + p.PVX2 * df) * (p.LVX * p.LMUX * s.fade)
    kx = s.k + SH
    C = p.PCX1 * p.LCX
    mu = (p.PDX1 + p.PDX2 * df) * (1 + (p.PPX3 + p.PPX4 * dp) * dp) * (1 - p.PDX3 * g * g) * p.LMUX
    D = mu * Fz
    E = (p.PEX1 + (p.PEX2 + p.PEX3 * df) * df) * (1 - p.PEX4 * xp.step(kx)) * p.LEX
    inflation = 1 + (p.PPX1 + p.PPX2 * dp) * dp
    K = Fz * (p.PKX1 + p.PKX2 * df) * xp.exp(p.PKX3 * df) * inflation * p.LKX
    B = K / xp.guard(C * D)
    shape = Shape(B, C, D, s.curvature(E, xp), kx, SH, SV)
    return _curve(shape, mu, K, E, xp)


def lateral(p: Coefficients, s: Point, xp: Maths, *, upright: bool = False) -> Curve:
    """With `upright`, the force that the same tire gives without camber."""
    Fz, df, dp = s.Fz, s.df, s.dp
    g = 0.0 if upright else s.camber(p.LGAY)
    nominal = p.LFZO * p.FNOMIN
    stiffest_load = xp.nonzero(nominal * (p.PKY2 + p.PKY5 * g * g) * (1 + p.PPY2 * dp))
    K = p.PKY1 * nominal * p.LKY * (1 + p.PPY1 * dp) * xp.sin(p.PKY4 * xp.atan(Fz / stiffest_load))
    mu = (p.PDY1 + p.PDY2 * df) * (1 + (p.PPY3 + p.PPY4 * dp) * dp) * p.LMUY
    SH = (p.PHY1 + p.PHY2 * df) * p.LHY
    SV = Fz * (p.PVY1 + p.PVY2 * df) * (p.LVY * p.LMUY)
    if not upright:
        K = xp.shared(K * (1 - p.PKY3 * xp.abs(g)))
        mu = mu * (1 - p.PDY3 * g * g)
        SVg = Fz * (p.PVY3 + p.PVY4 * df) * g * (p.LKYC * p.LMUY)
        SV = SV + SVg
        if s.v6:
            camber_stiffness = Fz * (p.PKY6 + p.PKY7 * df) * (1 + p.PPY5 * dp) * p.LKYC
            SH = SH + (camber_stiffness * g - SVg) / xp.guard(K)
        else:
            SH = SH + p.PHY3 * g * p.LKYC
    SH, SV = SH * s.fade, SV * s.fade
    ay = s.a + SH
    C = p.PCY1 * p.LCY
    D = mu * Fz
    E = (p.PEY1 + p.PEY2 * df) * (1 + p.PEY5 * g * g - (p.PEY3 + p.PEY4 * g) * xp.sgp(ay)) * p.LEY
    B = K / xp.guard(C * D)
    shape = Shape(B, C, D, s.curvature(E, xp), ay, SH, SV)
    return _curve(shape, mu, K, E, xp)


def _weight(B: Value, C: Value, E: Value, slip: Value, SH: Value, s: Point, xp: Maths) -> Weight:
    capped = s.curvature(E, xp)
    G = xp.cos(angle(B, C, capped, slip + SH, xp)) / xp.cos(angle(B, C, capped, SH, xp))
    return Weight(G, B, E)


def longitudinal_weight(p: Coefficients, s: Point, xp: Maths) -> Weight:
    B = (p.RBX1 + p.RBX3 * s.g * s.g) * xp.cos_atan(p.RBX2 * s.k) * p.LXAL
    return _weight(B, p.RCX1, p.REX1 + p.REX2 * s.df, s.a, p.RHX1, s, xp)


def lateral_weight(p: Coefficients, s: Point, xp: Maths) -> Weight:
    B = (p.RBY1 + p.RBY4 * s.g * s.g) * xp.cos_atan(p.RBY2 * (s.a - p.RBY3)) * p.LYKA
    return _weight(B, p.RCY1, p.REY1 + p.REY2 * s.df, s.k, p.RHY1 + p.RHY2 * s.df, s, xp)


def induced_side_force(p: Coefficients, s: Point, muy: Value, xp: Maths) -> Value:
    """The side force that the slip ratio causes."""
    D = muy * s.Fz * (p.RVY1 + p.RVY2 * s.df + p.RVY3 * s.g) * xp.cos_atan(p.RVY4 * s.a)
    return D * xp.sin(p.RVY5 * xp.atan(p.RVY6 * s.k)) * (p.LVYKA * s.fade)
