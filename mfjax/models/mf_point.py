"""The operating point of an MF 5.2 or 6.x tire: what each mode does to the inputs."""

import math
from dataclasses import dataclass

from mfjax.models.elementwise import Maths, Value
from mfjax.models.interface import Coefficients, Inputs, Mode

_LEAST_MU_SCALE = 1e-6


@dataclass(frozen=True)
class Point:
    """Inputs as the equations see them, in the symbols of the book."""

    Fz: Value
    df: Value
    """Load increment over the scaled nominal load."""
    dp: Value
    """Pressure increment over the nominal pressure."""
    k: Value
    a: Value
    """Slip ratio and angle, stretched by stiffness_scale/mu_scale."""
    g: Value
    heading: Value
    """The slip angle before stretching, for the geometry of the trail."""
    v6: bool
    """MF 6.x rather than 5.2."""
    cap: bool = False
    fade: Value = 1.0
    """Takes shifts and aligning moment to zero at rest."""

    def curvature(self, E: Value, xp: Maths) -> Value:
        return xp.minimum(E, 1.0) if self.cap else E

    def camber(self, scale: Value) -> Value:
        """MF 5.2 scales the camber of each channel with LGAX, LGAY or LGAZ."""
        return self.g if self.v6 else self.g * scale


def increments(p: Coefficients, Fz: Value, pressure: Value, xp: Maths) -> tuple[Value, Value]:
    """df and dp. A tire without a nominal pressure does not respond to pressure."""
    nominal = p.LFZO * p.FNOMIN
    per_pascal = xp.where(p.NOMPRES == 0, 0.0, 1 / xp.nonzero(p.NOMPRES))
    return (Fz - nominal) * (1 / nominal), (pressure - p.NOMPRES) * per_pascal


def operating_point(
    p: Coefficients, Fz: Value, vx: Value, x: Inputs, mode: Mode, v6: bool, xp: Maths
) -> Point:
    k, a, g, pressure = x.kappa, x.alpha, x.gamma, x.pressure
    if pressure is None:
        pressure = xp.where(p.INFLPRES == 0, p.NOMPRES, p.INFLPRES)
    fade = 1.0
    if mode != "plain":
        signed_pace = xp.where(p.VXLOW > 0, vx / xp.nonzero(p.VXLOW), 1.0)
        pace = xp.abs(signed_pace)
        # The fade is even anyway, and `abs` would erase its second derivative at rest.
        fade = xp.where(pace >= 1, 1.0, xp.sin(math.pi / 2 * xp.clip(signed_pace, -1.0, 1.0)) ** 2)
    if mode == "limited":
        k = xp.clip(k * xp.minimum(pace, 1.0), p.KPUMIN, p.KPUMAX)
        a = xp.clip(a * xp.minimum(1.0, pace * (1 + xp.abs(xp.tan(a)))), p.ALPMIN, p.ALPMAX)
        g = xp.clip(g, p.CAMMIN, p.CAMMAX)
        pressure = xp.clip(pressure, p.PRESMIN, p.PRESMAX)
        Fz = xp.minimum(Fz, p.FZMAX)
    stretch = 1.0 if x.stiffness_scale is None else x.stiffness_scale
    if x.mu_scale is not None:
        stretch = stretch / xp.maximum(x.mu_scale, _LEAST_MU_SCALE)
    df, dp = increments(p, Fz, pressure, xp)
    return Point(Fz, df, dp, k * stretch, a * stretch, g, a, v6, mode != "plain", fade)
