"""The "simple" model: B, D and E as quadratics in the load, which covers the tutorials' laws."""

from mfjax.models.backend.maths import Maths, Value
from mfjax.models.classic.family import CURVES, Factors, Family, near_lift_off
from mfjax.models.classic.model import model_type
from mfjax.models.interface import Coefficient, Coefficients

PATTERNS = "B{} B{}1 B{}2 B{}p C{} D{} D{}1 D{}2 E{} E{}1 E{}2 Sh{} Sv{} Sv{}1".split()


def names(channel: str) -> list[str]:
    axis = CURVES[channel]
    return [pattern.format(axis) for pattern in PATTERNS] + [f"Sv{axis}g"] * (channel != "fx")


def law(p: Coefficients, channel: str, Fz: Value, gamma: Value, xp: Maths) -> Factors:
    """The factors of one curve at a load [N] and an inclination [rad]."""
    B, B1, B2, power, C, D, D1, D2, E, E1, E2, Sh, Sv, Sv1, *Svg = (
        getattr(p, name) for name in names(channel)
    )
    floor = near_lift_off(p, Fz, xp)
    softening = xp.exp(-power * xp.log(xp.maximum(Fz / p.FNOMIN, 1e-6)))
    return Factors(
        B=(B + (B1 + B2 * Fz) * Fz) * softening,
        C=C,
        D=D * floor + (D1 + D2 * Fz) * Fz,
        E=E + (E1 + E2 * Fz) * Fz,
        SH=Sh,
        SV=Sv * floor + (Sv1 + sum(slope * gamma for slope in Svg)) * Fz,
    )


def _has(p: Coefficients, channel: str) -> Value:
    B, B1, B2, _, C, D, D1, D2 = (getattr(p, name) != 0 for name in names(channel)[:8])
    return (B + B1 + B2 != 0) * C * (D + D1 + D2 != 0)


FAMILY = Family(
    {name: Coefficient("") for channel in CURVES for name in names(channel)},
    law,
    _has,
    "Fx needs Bx, Cx, and Dx or Dx1, and Fy needs By, Cy, and Dy or Dy1; Mz likewise",
    odd=("Shy", "Svy", "Svy1", "Shz", "Svz", "Svz1"),
    has_trail=True,
)
TYPE = model_type("simple", FAMILY, takes_units=True)
