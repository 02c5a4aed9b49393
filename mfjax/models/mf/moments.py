"""Mz, Mx and My of MF 5.2 and 6.x. The source and the equation numbers are as in `forces`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mfjax.models.backend.maths import Maths, Value
from mfjax.models.formula import angle
from mfjax.models.interface import Coefficients
from mfjax.models.mf import factors
from mfjax.models.mf.point import Point

# Slips stretched for a slippery road can pass a right angle, where the tangent would wrap round.
_RIGHT_ANGLE = 1.5707


@dataclass(frozen=True)
class Tangential:
    """Fx and Fy [N], and what else Mz takes from their equations."""

    fx: Value
    fy: Value
    fy_on_trail: Value
    """The side force that acts on the trail, (4.E74)."""
    ke: Value
    """The slip ratio, times the slip stiffness over the cornering stiffness."""
    are: Value
    """The equivalent slip angle, counted from where the side force is zero, (4.E78)."""
    BCy: Value = 0.0
    """B times C of the pure side force."""


class Motion(NamedTuple):
    """The factors by which speed and road change Mz. The defaults are for a test on a rig."""

    sign: Value = 1.0
    """The sign of the forward speed."""
    smooth_sign: Value = 1.0
    scale: Value = 1.0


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
    """One slip angle for both slips, as in (4.E77). It has no sign, as Mz is even in it."""
    tangent = xp.tan(xp.clip(a, -_RIGHT_ANGLE, _RIGHT_ANGLE))
    # Adding to the root's argument keeps Mz's second derivative right at zero; a `where` does not.
    return xp.atan(xp.sqrt(tangent * tangent + ke * ke + 1e-16))


def aligning(
    p: Coefficients, s: Point, load: Value, t: Tangential, cos_a: Value, motion: Motion, xp: Maths
) -> tuple[Value, Trail]:
    """Mz [N·m], and the trail that it has. `cos_a` is the cosine of the slip angle."""
    pneumatic = trail(p, s, load, t.ke, xp.abs(cos_a), xp)
    residual = _residual_torque(p, s, load, t, cos_a, xp) * motion.sign
    of_side_force = pneumatic.length * t.fy_on_trail * motion.smooth_sign  # (4.E72)
    arm = p.SSZ1 + p.SSZ2 / p.FNOMIN * t.fy + (p.SSZ3 + p.SSZ4 * s.df) * s.g
    arm = arm * (p.UNLOADED_RADIUS * p.LS)  # (4.E76)
    return (residual - of_side_force) * motion.scale + arm * t.fx, pneumatic  # (4.E71)


def trail(p: Coefficients, s: Point, load: Value, ke: Value, cos_a: Value, xp: Maths) -> Trail:
    """The pneumatic trail. `ke` is as in `Tangential`."""
    df, g = s.df, s.camber(p.LGAZ)
    at = s.a + p.QHZ1 + p.QHZ2 * df + (p.QHZ3 + p.QHZ4 * df) * g  # (4.E34), (4.E35)
    B = (p.QBZ1 + (p.QBZ2 + p.QBZ3 * df) * df) * (1 + p.QBZ4 * g + p.QBZ5 * xp.abs(g))
    B = B * (p.LKY / xp.nonzero(p.LMUY))  # (4.E40)
    D = (p.QDZ1 + p.QDZ2 * df) * (1 - p.PPZ1 * s.dp) * (1 + (p.QDZ3 + p.QDZ4 * g) * g)
    D = D * load * (p.UNLOADED_RADIUS / p.FNOMIN * p.LTR)  # (4.E42), (4.E43)
    D = factors.TRAIL.warmed(p, D, s.dTy)
    asymmetry = (p.QEZ4 + p.QEZ5 * g) * (2 / math.pi) * xp.atan(B * p.QCZ1 * at)
    E = (p.QEZ1 + (p.QEZ2 + p.QEZ3 * df) * df) * (1 + asymmetry)  # (4.E44)
    phase = angle(B, p.QCZ1, s.curvature(E, xp), equivalent_angle(at, ke, xp), xp)
    return Trail(D * xp.cos(phase) * cos_a, B, D, E, phase)  # (4.E73)


def _residual_torque(
    p: Coefficients, s: Point, load: Value, t: Tangential, cos_a: Value, xp: Maths
) -> Value:
    df, g = s.df, s.camber(p.LGAZ)
    B = p.QBZ9 * p.LKY / xp.nonzero(p.LMUY) + p.QBZ10 * t.BCy  # (4.E45)
    camber = (p.QDZ8 + p.QDZ9 * df) * (1 + p.PPZ2 * s.dp) + (p.QDZ10 + p.QDZ11 * df) * xp.abs(g)
    D = (p.QDZ6 + p.QDZ7 * df) * p.LRES + camber * g * p.LKZC  # (4.E47)
    return load * D * (p.UNLOADED_RADIUS * p.LMUY) * cos_a * xp.cos_atan(B * t.are)  # (4.E75)


def overturning(p: Coefficients, s: Point, fy: Value, xp: Maths) -> Value:
    """Mx [N·m]. It is (4.E69), with the further terms QSX12 to QSX14."""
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
    """My [N·m], after (4.E70). `Fz` is the true load, and must be positive. FZMAX is ignored."""
    load = xp.where(Fz < p.FZMIN, Fz * Fz * (1 / xp.nonzero(p.FZMIN)), Fz) * (1 / p.FNOMIN)
    tread_share = tread_speed * (1 / xp.maximum(p.VXLOW, 1e-6))
    roll = xp.sin(math.pi / 2 * xp.clip(tread_share, -1.0, 1.0))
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
