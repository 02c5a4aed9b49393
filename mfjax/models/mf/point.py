"""The operating point of an MF 5.2 or 6.x tire."""

from dataclasses import dataclass

from mfjax.models import point
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import AS_IN_MFEVAL, Coefficients, Mode
from mfjax.models.mf import factors, thermal
from mfjax.models.quantities import Inputs


@dataclass(frozen=True, kw_only=True)
class Point(point.Point):
    """An operating point with the increments that the MF equations use."""

    df: Value
    """The load increment over the scaled nominal load, (4.E2a)."""
    dp: Value
    """The pressure increment over the nominal pressure, (4.E2b)."""
    v6: bool
    """Whether the model is MF 6.x rather than 5.2."""
    dTx: Value = None
    dTy: Value = None
    """The temperature increments [K] of Fx, and of Fy and Mz. None is the reference temperature."""
    place_x: factors.Place | None = None
    place_y: factors.Place | None = None
    """Where the point lies for the corrections of Fx and of Fy. None leaves them out."""

    def camber(self, scale: Value) -> Value:
        """MF 5.2 scales the camber of each channel with LGAX, LGAY or LGAZ."""
        return self.g if self.v6 else self.g * scale


def increments(p: Coefficients, Fz: Value, pressure: Value, xp: Maths) -> tuple[Value, Value]:
    """The increments `df` and `dp`. A tire without a nominal pressure ignores the pressure."""
    nominal = p.LFZO * p.FNOMIN
    per_pascal = xp.where(p.NOMPRES == 0, 0.0, 1 / xp.nonzero(p.NOMPRES))
    return (Fz - nominal) * (1 / nominal), (pressure - p.NOMPRES) * per_pascal


def operating_point(
    p: Coefficients, Fz: Value, x: Inputs, mode: Mode, v6: bool, xp: Maths, corrected: bool = True
) -> Point:
    pressure = (
        xp.where(p.INFLPRES == 0, p.NOMPRES, p.INFLPRES) if x.pressure is None else x.pressure
    )
    if mode == "limited":
        pressure = xp.clip(pressure, p.PRESMIN, p.PRESMAX)
    s = point.conditioned(p, Fz, x, mode, xp)
    df, dp = increments(p, s.Fz, pressure, xp)
    dTx, dTy = (thermal.increment(p, x.temperature, axis, xp) for axis in "XY")
    corrected = corrected and mode not in AS_IN_MFEVAL
    along, across = (factors.place(p, axis, df, s.g, xp) if corrected else None for axis in "XY")
    return Point(**vars(s), df=df, dp=dp, v6=v6, dTx=dTx, dTy=dTy, place_x=along, place_y=across)
