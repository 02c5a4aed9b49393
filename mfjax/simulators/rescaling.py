"""Moves a factor between the coefficients of an MF tire, and leaves what the tire does alone."""

from mfjax.models.tire import Tire

_TIMES_THE_RADIUS = """QDZ1 QDZ2 QDZ6 QDZ7 QDZ8 QDZ9 QDZ10 QDZ11 SSZ1 SSZ2 SSZ3 SSZ4
    QSX1 QSX2 QSX3 QSX4 QSX10 QSX12 QSX13 QSX14 QSY1 QSY2 QSY3 QSY4 QSY5 QSY6 PTX1 PTX2 PTY1"""
_TIMES_LMUY = "PDY1 PDY2 PVY1 PVY2 PVY3 PVY4 QDZ6 QDZ7 QDZ8 QDZ9 QDZ10 QDZ11"
_TIMES_LKY_OVER_LMUY = "QBZ1 QBZ2 QBZ3 QBZ9"


def scaled(tire: Tire, names: str, factor: float) -> dict[str, float]:
    return {name: factor * x for name, x in tire.coefficients(names.split()).items()}


def with_radius(tire: Tire, radius: float) -> Tire:
    """The tire with another UNLOADED_RADIUS, and the same moments and relaxation lengths."""
    terms = scaled(tire, _TIMES_THE_RADIUS, (tire.UNLOADED_RADIUS or radius) / radius)
    return tire.replace(UNLOADED_RADIUS=radius, **terms)


def without_lateral_factors(tire: Tire) -> Tire:
    """The same tire with LMUY and LKY at 1."""
    terms = scaled(tire, _TIMES_LMUY, tire.LMUY) | scaled(tire, "PKY1", tire.LKY)
    terms |= scaled(tire, _TIMES_LKY_OVER_LMUY, tire.LKY / (tire.LMUY or 1))
    return tire.replace(LMUY=1.0, LKY=1.0, **terms)
