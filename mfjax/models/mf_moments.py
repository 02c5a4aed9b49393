"""Mz, Mx and My of MF 5.2 and 6.x. The source is that of `mf_forces`."""

import math
from dataclasses import dataclass

from mfjax.models.elementwise import Maths, Value
from mfjax.models.formula import angle
from mfjax.models.interface import Coefficients
from mfjax.models.mf_point import Point

# Slips stretched for a slippery road can pass a right angle, where the tangent would wrap round.
_RIGHT_ANGLE = 1.5707


@dataclass(frozen=True)
class Trail:
    """The pneumatic trail [m] when rolling forward, with the factors that shaped it."""

    length: Value
    B: Value
    D: Value
    E: Value
    angle: Value
    """The argument of the formula's cosine."""


def equivalent_angle(a: Value, ke: Value, xp: Maths) -> Value:
    """One slip angle for both slips. Its users are even in it, so it needs no sign."""
    tangent = xp.tan(xp.clip(a, -_RIGHT_ANGLE, _RIGHT_ANGLE))
    # Adding to the root's argument keeps Mz's second derivative right at zero; a `where` does not.
    return xp.atan(xp.sqrt(tangent * tangent + ke * ke + 1e-16))


def trail(p: Coefficients, s: Point, load: Value, ke: Value, cos_a: Value, xp: Maths) -> Trail:
    """`ke` is the slip ratio times the ratio of the two slip stiffnesses."""
    df, g = s.df, s.camber(p.LGAZ)
    at = s.a + p.QHZ1 + p.QHZ2 * df + (p.QHZ3 + p.QHZ4 * df) * g
    B = (p.QBZ1 + (p.QBZ2 + p.QBZ3 * df) * df) * (1 + p.QBZ4 * g + p.QBZ5 * xp.abs(g))
    B = B * (p.LKY / xp.nonzero(p.LMUY))
    D = (p.QDZ1 + p.QDZ2 * df) * (1 - p.PPZ1 * s.dp) * (1 + (p.QDZ3 + p.QDZ4 * g) * g)
    D = D * load * (p.UNLOADED_RADIUS / p.FNOMIN * p.LTR)
    lopsided = (p.QEZ4 + p.QEZ5 * g) * (2 / math.pi) * xp.atan(B * p.QCZ1 * at)
    E = (p.QEZ1 + (p.QEZ2 + p.QEZ3 * df) * df) * (1 + lopsided)
    turn = angle(B, p.QCZ1, s.curvature(E, xp), equivalent_angle(at, ke, xp), xp)
    return Trail(D * xp.cos(turn) * cos_a, B, D, E, turn)


def residual_torque(
    p: Coefficients, s: Point, load: Value, are: Value, BCy: Value, cos_a: Value, xp: Maths
) -> Value:
    """When rolling forward. `are` is the equivalent angle from where the side force is zero."""
    df, g = s.df, s.camber(p.LGAZ)
    B = p.QBZ9 * p.LKY / xp.nonzero(p.LMUY) + p.QBZ10 * BCy
    camber = (p.QDZ8 + p.QDZ9 * df) * (1 + p.PPZ2 * s.dp) + (p.QDZ10 + p.QDZ11 * df) * xp.abs(g)
    D = (p.QDZ6 + p.QDZ7 * df) * p.LRES + camber * g * p.LKZC
    return load * D * (p.UNLOADED_RADIUS * p.LMUY) * cos_a * xp.cos_atan(B * are)


def arm(p: Coefficients, s: Point, fy: Value) -> Value:
    """The lever [m] on which Fx adds to Mz."""
    share = p.SSZ1 + p.SSZ2 / p.FNOMIN * fy + (p.SSZ3 + p.SSZ4 * s.df) * s.g
    return share * (p.UNLOADED_RADIUS * p.LS)


def overturning(p: Coefficients, s: Point, fy: Value, xp: Maths) -> Value:
    g = s.g
    Fz = xp.where(s.Fz < p.FZMIN, s.Fz * (s.Fz * (1 / xp.nonzero(p.FZMIN))) ** 2, s.Fz)
    load, side = Fz * (1 / p.FNOMIN), fy * (1 / p.FNOMIN)
    linear = p.QSX1 * p.LVMX - p.QSX2 * g * (1 + p.PPMX1 * s.dp) + p.QSX3 * side
    fall = xp.cos(p.QSX5 * xp.atan((p.QSX6 * load) ** 2))
    wave = p.QSX4 * fall * xp.sin(p.QSX7 * g + p.QSX8 * xp.atan(p.QSX9 * side))
    camber = (p.QSX10 * xp.atan(p.QSX11 * load) - p.QSX12 * xp.abs(g)) * g
    lever = p.QSX13 + p.QSX14 * xp.abs(g)
    return (Fz * (linear + wave + camber) + fy * lever) * (p.UNLOADED_RADIUS * p.LMX)


def rolling_resistance(
    p: Coefficients, s: Point, Fz: Value, fx: Value, vx: Value, tread_speed: Value, xp: Maths
) -> Value:
    """`Fz` is the true load, which must be positive: My ignores FZMAX."""
    load = xp.where(Fz < p.FZMIN, Fz * Fz * (1 / xp.nonzero(p.FZMIN)), Fz) * (1 / p.FNOMIN)
    pace = tread_speed * (1 / xp.maximum(p.VXLOW, 1e-6))
    roll = xp.sin(math.pi / 2 * xp.clip(pace, -1.0, 1.0))
    speed = vx * (1 / xp.nonzero(p.LONGVL))
    drag = p.QSY1 + p.QSY2 / p.FNOMIN * fx + p.QSY3 * xp.abs(speed) + p.QSY4 * speed**4
    if s.v6:
        # The floors keep a flat or barely loaded tire finite.
        powers = p.QSY7 * xp.log(xp.maximum(load, 1e-12))
        powers = powers + p.QSY8 * xp.log(xp.maximum(1 + s.dp, 1e-6))
        drag = (drag + (p.QSY5 + p.QSY6 * load) * s.g * s.g) * xp.exp(powers)
    else:
        drag = drag * load
    return -roll * drag * (p.UNLOADED_RADIUS * p.FNOMIN * p.LMY)
