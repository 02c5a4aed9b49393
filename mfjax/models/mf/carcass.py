"""Radii and relaxation lengths of MF 5.2 and 6.x, in the form that MFeval 4.3.1 evaluates."""

from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import Coefficients
from mfjax.models.mf.point import Point

# Both iterations gain a digit or more in each round. A fixed count suits every back end.
_SPIN_ROUNDS, _NEWTON_ROUNDS = 6, 6


def radii(
    p: Coefficients,
    s: Point,
    loads: tuple[Value, Value],
    kappa: Value,
    fx: Value,
    fy: Value,
    v62: bool,
    xp: Maths,
) -> tuple[Value, Value]:
    """The effective and the loaded radius [m].

    `loads` holds the true load, and the load within the mode's limits [N].
    """
    known = p.UNLOADED_RADIUS * p.VERTICAL_STIFFNESS * p.Q_RE0
    R0, F0 = xp.nonzero(p.UNLOADED_RADIUS), p.FNOMIN
    inflation = xp.maximum(1 + p.PFZ1 * s.dp, 1e-3)
    Cz = xp.where(known == 0, 100 * F0, p.VERTICAL_STIFFNESS)
    squash = (
        (p.DREFF * xp.atan(p.BREFF * loads[0] / F0) + p.FREFF * loads[0] / F0)
        * F0
        / (Cz * inflation)
    )
    tread, effective = (1 + kappa) * s.vx / xp.nonzero(p.LONGVL), R0
    for _ in range(_SPIN_ROUNDS):
        spin = tread * R0 / xp.maximum(effective, 0.1 * R0)
        free = R0 * (p.Q_RE0 + p.Q_V1 * spin * spin)
        effective = free - squash
    linear = xp.sqrt(xp.maximum((Cz * R0 / F0) ** 2 - 4 * p.Q_FZ2, 1e-12))
    stiffening = 1 + p.Q_V2 * xp.abs(spin) - (p.Q_FCX * fx / F0) ** 2
    load = loads[1] / (F0 * inflation)

    def deflection(softening: Value) -> Value:
        """The root of a quadratic, written so that Q_FZ2 may be zero."""
        c = load / xp.maximum(stiffening - softening, 1e-3)
        return 2 * R0 * c / (linear + xp.sqrt(xp.maximum(linear**2 + 4 * p.Q_FZ2 * c, 1e-12)))

    def excess(r: Value) -> Value:
        """MF 6.2 has the load as a function of the radius."""
        x = xp.maximum((free - r + _on_shoulder(p, s.g, r, free, xp)) / R0, 1e-12)
        ratio = r / xp.nonzero(free)
        side = (fy - (p.Q_FYS1 + (p.Q_FYS2 + p.Q_FYS3 * ratio) * ratio) * s.g) / F0
        softening = (xp.exp(p.Q_FCY2 * xp.log(x)) * p.Q_FCY * side) ** 2
        return (stiffening - softening) * (linear + p.Q_FZ2 * x) * x - load

    if v62:
        # Newton's method from beyond the root, with a difference for the slope.
        loaded, step = free - 2 * deflection(0.0) - 0.02 * R0, 1e-4 * R0
        for _ in range(_NEWTON_ROUNDS):
            here = excess(loaded)
            slope = xp.maximum((excess(loaded - step) - here) / step, 0.05 * linear / R0)
            loaded = xp.clip(loaded + here / slope, 0.0, free)
        loaded = xp.where(loads[1] > 0, loaded, free)
    else:
        loaded = xp.maximum(free - deflection((p.Q_FCY * fy / F0) ** 2), 0.0)
    return xp.given(known, effective), xp.given(known, loaded)


def _on_shoulder(p: Coefficients, g: Value, loaded: Value, free: Value, xp: Maths) -> Value:
    """What the inclination adds to the deflection [m]."""
    near, far = ((p.Q_CAM1 + p.Q_CAM2 * r) * r for r in (loaded, free))
    width = (1.075 - 0.5 * p.ASPECT_RATIO) * p.WIDTH
    lean = (near / xp.nonzero(far)) ** 2 * width / 8 * xp.abs(xp.tan(g))
    return xp.where(far == 0, 0.0, lean - p.Q_CAM3 * (free - loaded) * xp.abs(g))


def relaxation(p: Coefficients, s: Point, kx: Value, ky: Value, xp: Maths) -> tuple[Value, Value]:
    """The relaxation lengths of Fx and Fy [m], from the slip stiffnesses `kx` and `ky`."""
    df, dp, R0 = s.df, s.dp, p.UNLOADED_RADIUS
    if s.v6:
        along = p.LONGITUDINAL_STIFFNESS * (1 + (p.PCFX1 + p.PCFX2 * df) * df) * (1 + p.PCFX3 * dp)
        across = p.LATERAL_STIFFNESS * (1 + (p.PCFY1 + p.PCFY2 * df) * df) * (1 + p.PCFY3 * dp)
        return (
            xp.given(p.LONGITUDINAL_STIFFNESS, xp.abs(kx / xp.nonzero(along))),
            xp.given(p.LATERAL_STIFFNESS, xp.abs(ky / xp.nonzero(across))),
        )
    along = s.Fz * (p.PTX1 + p.PTX2 * df) * xp.exp(-p.PTX3 * df) * (R0 / p.FNOMIN * p.LSGKP)
    across = p.PTY1 * xp.sin(2 * xp.atan(s.Fz / xp.nonzero(p.PTY2 * p.LFZO * p.FNOMIN)))
    across = across * (1 - p.PKY3 * xp.abs(s.camber(p.LGAY))) * (R0 * p.LFZO * p.LSGAL)
    return xp.given(p.PTX1 * R0, along), xp.given(p.PTY1 * p.PTY2 * R0, across)
