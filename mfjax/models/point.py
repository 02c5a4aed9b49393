"""The operating point of any tire: what each mode and the two scales do to the inputs."""

import math
from dataclasses import dataclass

from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import AS_FITTED, Coefficients, Mode
from mfjax.models.quantities import Inputs

_LEAST_MU_SCALE = 1e-6


@dataclass(frozen=True, kw_only=True)
class Point:
    """Inputs as the equations see them, in the symbols of the book."""

    Fz: Value
    k: Value
    a: Value
    """The slip ratio `k` and the slip angle `a`, both multiplied by stiffness_scale/mu_scale."""
    g: Value
    heading: Value
    """The slip angle before stretching, for the geometry of the trail."""
    vx: Value = None
    cap: bool = False
    fade: Value = 1.0
    """A factor that takes the shifts and the aligning moment to zero at rest."""

    def curvature(self, E: Value, xp: Maths) -> Value:
        return xp.cap(E, 1.0) if self.cap else E


def conditioned(p: Coefficients, Fz: Value, x: Inputs, mode: Mode, xp: Maths) -> Point:
    """The point for these inputs, after the mode's limits and the two scales."""
    k, a, g = x.kappa, x.alpha, x.gamma
    vx = p.LONGVL if x.vx is None else x.vx
    fade = 1.0
    is_plain = mode in ("plain", AS_FITTED)
    if not is_plain:
        # The speed is in units of VXLOW.
        signed_speed = xp.where(p.VXLOW > 0, vx / xp.nonzero(p.VXLOW), 1.0)
        speed = xp.abs(signed_speed)
        # The fade is even anyway, and `abs` would erase its second derivative at rest.
        fade = xp.where(
            speed >= 1, 1.0, xp.sin(math.pi / 2 * xp.clip(signed_speed, -1.0, 1.0)) ** 2
        )
    if mode == "limited":
        k = xp.clip(k * xp.minimum(speed, 1.0), p.KPUMIN, p.KPUMAX)
        a = xp.clip(a * xp.minimum(1.0, speed * (1 + xp.abs(xp.tan(a)))), p.ALPMIN, p.ALPMAX)
        g = xp.clip(g, p.CAMMIN, p.CAMMAX)
        Fz = xp.minimum(Fz, p.FZMAX)
    by = stretch(x, xp)
    return Point(Fz=Fz, k=k * by, a=a * by, g=g, heading=a, vx=vx, cap=not is_plain, fade=fade)


def stretch(x: Inputs, xp: Maths) -> Value:
    """By how much the two scales multiply the slips."""
    stiffness = 1.0 if x.stiffness_scale is None else x.stiffness_scale
    return stiffness if x.mu_scale is None else stiffness / xp.maximum(x.mu_scale, _LEAST_MU_SCALE)


def grip_of(x: Inputs, xp: Maths) -> Value:
    """The factor by which the road's friction multiplies every force."""
    return 1.0 if x.mu_scale is None else xp.where(x.mu_scale < 0, 0.0, x.mu_scale)
