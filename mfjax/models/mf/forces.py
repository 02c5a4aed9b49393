"""Fx and Fy of MF 5.2 and 6.x, in pure and combined slip.

The equations are those of Pacejka, Tire and Vehicle Dynamics, 3rd ed., section 4.3.2, in the form
that MFeval 4.3.1 evaluates. The equation numbers are the book's, as open implementations of it
quote them. Turn slip is left out. The `factors` are our own.

MFeval, and so mfjax, departs from the book in these points:

- The angles enter as α and γ. The book has tan α and sin γ.
- The vertical shifts take LMUX or LMUY as it is. The book has 10·L / (1 + 9·L) for such a factor L.
- Friction does not depend on the slip speed. In the book it falls as LMUV sets.
- The peak of the trail has the term QDZ3·γ. The book has QDZ3·|γ|.
- The trail and the lever arm of Fx take FNOMIN as the nominal load. The book has LFZO·FNOMIN.
- The equivalent slip angle is atan √(tan² α + k²), where k is the slip ratio times the slip
  stiffness over the cornering stiffness. The book has √(α² + k²).
- The residual torque has the factor cos α once. The book has it twice.
- In MF 6.x, the combined-slip weighting of the side force that acts on the trail includes camber.
  The book leaves camber out.
- In MF 6.x, FNOMIN multiplies the whole of My. The book has Fz.
"""

from dataclasses import dataclass
from typing import NamedTuple

from mfjax.models.backend.maths import NUMPY, Maths, Value
from mfjax.models.formula import Shape, angle
from mfjax.models.interface import Coefficients
from mfjax.models.mf import factors
from mfjax.models.mf.coefficients import has_force
from mfjax.models.mf.factors import Place
from mfjax.models.mf.point import Point

_USUAL_WEIGHTING = 0.8
"""RBX1, RBX2, RBY1 and RBY2 over stiffness per peak, as a fit finds them for a typical tire."""


class Standard(NamedTuple):
    """The factors of a pure-slip force before any correction. See `Curve` and `Shape`."""

    mu: Value
    K: Value
    C: Value
    E: Value
    u: Value
    SH: Value
    SV: Value


@dataclass(frozen=True)
class Curve:
    """A pure-slip force, with the factors that shaped it."""

    force: Value
    mu: Value
    stiffness: Value
    E: Value
    """The curvature factor before any cap."""
    shape: Shape
    angle: Value
    """The argument of the formula's sine."""


@dataclass(frozen=True)
class Combined:
    """A force in combined slip, with the weighting function G that it has, and G's factors."""

    force: Value
    G: Value
    B: Value
    C: Value
    E: Value


def curve(
    p: Coefficients, s: Point, axis: str, standard: Standard, place: Place | None, xp: Maths
) -> Curve:
    """The curve of the standard factors, once friction and stiffness have their corrections."""
    mu, K, C, E, u, SH, SV = standard
    if place is not None:
        of_friction, of_stiffness = factors.OF_A_CURVE[axis]
        mu = xp.stored(mu * of_friction.correction(p, place))
        K = xp.stored(K * of_stiffness.correction(p, place))
    D = mu * s.Fz  # (4.E12), (4.E22)
    B = K / xp.guard(C * D)  # (4.E16), (4.E26)
    shape = Shape(B, C, D, s.curvature(E, xp), u, SH, SV)
    phase = angle(B, C, shape.E, u, xp)
    return Curve(D * xp.sin(phase) + SV, mu, K, E, shape, phase)  # (4.E9), (4.E19)


def longitudinal(p: Coefficients, s: Point, xp: Maths) -> Curve:
    """Fx [N] in pure longitudinal slip."""
    Fz, df, dp, g = s.Fz, s.df, s.dp, s.camber(p.LGAX)
    SH = (p.PHX1 + p.PHX2 * df) * (p.LHX * s.fade)  # (4.E17)
    SV = Fz * (p.PVX1 + p.PVX2 * df) * (p.LVX * p.LMUX * s.fade)  # (4.E18)
    kx = s.k + SH  # (4.E10)
    C = p.PCX1 * p.LCX  # (4.E11)
    mu = (p.PDX1 + p.PDX2 * df) * (1 + (p.PPX3 + p.PPX4 * dp) * dp)
    mu = factors.MU_X.warmed(p, mu, s.dTx) * (1 - p.PDX3 * g * g) * p.LMUX  # (4.E13)
    E = (p.PEX1 + (p.PEX2 + p.PEX3 * df) * df) * (1 - p.PEX4 * xp.step(kx)) * p.LEX  # (4.E14)
    inflation = 1 + (p.PPX1 + p.PPX2 * dp) * dp
    K = Fz * (p.PKX1 + p.PKX2 * df) * xp.exp(p.PKX3 * df) * inflation * p.LKX  # (4.E15)
    K = factors.STIFFNESS_X.warmed(p, K, s.dTx)
    return curve(p, s, "X", Standard(mu, K, C, E, kx, SH, SV), s.place_x, xp)


def lateral(p: Coefficients, s: Point, xp: Maths, *, upright: bool = False) -> Curve:
    """Fy [N] in pure side slip. With `upright`, it is the force without camber."""
    Fz, df, dp = s.Fz, s.df, s.dp
    g = 0.0 if upright else s.camber(p.LGAY)
    nominal = p.LFZO * p.FNOMIN
    stiffest_load = nominal * (p.PKY2 + p.PKY5 * g * g) * (1 + p.PPY2 * dp)
    stiffest_load = xp.nonzero(factors.STIFFEST_LOAD.warmed(p, stiffest_load, s.dTy))
    K = factors.STIFFNESS_Y.warmed(p, p.PKY1 * nominal * p.LKY * (1 + p.PPY1 * dp), s.dTy)
    K = K * xp.sin(p.PKY4 * xp.atan(Fz / stiffest_load))  # (4.E25)
    mu = (p.PDY1 + p.PDY2 * df) * (1 + (p.PPY3 + p.PPY4 * dp) * dp) * p.LMUY  # (4.E23)
    mu = factors.MU_Y.warmed(p, mu, s.dTy)
    SH = (p.PHY1 + p.PHY2 * df) * p.LHY  # (4.E27)
    SV = Fz * (p.PVY1 + p.PVY2 * df) * (p.LVY * p.LMUY)  # (4.E29)
    if not upright:
        K = xp.shared(K * (1 - p.PKY3 * xp.abs(g)))
        mu = mu * (1 - p.PDY3 * g * g)
        SVg = Fz * (p.PVY3 + p.PVY4 * df) * g * (p.LKYC * p.LMUY)  # (4.E28)
        SV = SV + SVg
        if s.v6:
            camber_stiffness = Fz * (p.PKY6 + p.PKY7 * df) * (1 + p.PPY5 * dp) * p.LKYC  # (4.E30)
            SH = SH + (camber_stiffness * g - SVg) / xp.guard(K)
        else:
            SH = SH + p.PHY3 * g * p.LKYC
    SH, SV = SH * s.fade, SV * s.fade
    ay = s.a + SH  # (4.E20)
    C = p.PCY1 * p.LCY  # (4.E21)
    by_side = 1 + p.PEY5 * g * g - (p.PEY3 + p.PEY4 * g) * xp.sgp(ay)
    E = (p.PEY1 + p.PEY2 * df) * by_side * p.LEY  # (4.E24)
    place = s.place_y._replace(lean=0.0) if upright and s.place_y else s.place_y
    return curve(p, s, "Y", Standard(mu, K, C, E, ay, SH, SV), place, xp)


def weight_terms(p: Coefficients, xp: Maths) -> dict[str, Value]:
    """The tire's main terms for combined slip. A force that has none gets an ordinary tire's.

    Without them it would ignore the other slip, so that a locked wheel would still steer.
    """
    # The slope of each curve over its peak, at the nominal load.
    lateral = p.PKY1 * p.LKY * xp.sin(p.PKY4 * xp.atan(1 / xp.nonzero(p.PKY2)))
    slopes = {
        "X": has_force(p, "fx") * p.PKX1 * p.LKX / xp.nonzero(p.PDX1 * p.LMUX),
        "Y": has_force(p, "fy") * lateral / xp.nonzero(p.PDY1 * p.LMUY),
    }
    rates = {axis: _USUAL_WEIGHTING * xp.abs(slope) for axis, slope in slopes.items()}
    terms: dict[str, Value] = {}
    for own, other in ("X", "Y"), ("Y", "X"):
        lacks = getattr(p, f"RB{own}1") * getattr(p, f"RC{own}1") == 0
        usual = {f"RB{own}1": rates[other], f"RB{own}2": rates[own], f"RC{own}1": 1.0}
        terms |= {name: xp.where(lacks, x, getattr(p, name)) for name, x in usual.items()}
    return terms


def assumed_weights(p: Coefficients) -> dict[str, float]:
    """Those of `weight_terms` that one tire lacks, if it has both forces."""
    if not has_force(p, "fx") * has_force(p, "fy"):
        return {}
    return {name: float(x) for name, x in weight_terms(p, NUMPY).items() if x != getattr(p, name)}


def _weight(B: Value, C: Value, E: Value, slip: Value, SH: Value, s: Point, xp: Maths) -> Value:
    """The weighting function G of (4.E51) to (4.E53), and of (4.E59) to (4.E61)."""
    capped = s.curvature(E, xp)
    return xp.cos(angle(B, C, capped, slip + SH, xp)) / xp.cos(angle(B, C, capped, SH, xp))


def combined_longitudinal(p: Coefficients, s: Point, pure: Value, xp: Maths) -> Combined:
    """Fx [N] in combined slip, from the `pure` force at the same point."""
    B = (p.RBX1 + p.RBX3 * s.g * s.g) * xp.cos_atan(p.RBX2 * s.k) * p.LXAL  # (4.E54)
    E = p.REX1 + p.REX2 * s.df  # (4.E56)
    G = _weight(B, p.RCX1, E, s.a, p.RHX1, s, xp)
    return Combined(G * pure, G, B, p.RCX1, E)  # (4.E50)


def combined_lateral(p: Coefficients, s: Point, pure: Value, mu: Value, xp: Maths) -> Combined:
    """Fy [N] in combined slip, from the `pure` force and its friction at the same point."""
    B = (p.RBY1 + p.RBY4 * s.g * s.g) * xp.cos_atan(p.RBY2 * (s.a - p.RBY3)) * p.LYKA  # (4.E62)
    E = p.REY1 + p.REY2 * s.df  # (4.E64)
    G = xp.shared(_weight(B, p.RCY1, E, s.k, p.RHY1 + p.RHY2 * s.df, s, xp))
    DV = mu * s.Fz * (p.RVY1 + p.RVY2 * s.df + p.RVY3 * s.g) * xp.cos_atan(p.RVY4 * s.a)  # (4.E67)
    SV = DV * xp.sin(p.RVY5 * xp.atan(p.RVY6 * s.k)) * (p.LVYKA * s.fade)  # (4.E66)
    return Combined(G * pure + SV, G, B, p.RCY1, E)  # (4.E58)
