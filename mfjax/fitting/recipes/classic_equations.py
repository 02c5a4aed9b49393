"""Each stage's share of a classic model's equations, with the margins that a plausible tire keeps.

The column `added` is what the other slip adds to the square of a curve's own slip.
"""

import functools
from collections.abc import Collection
from typing import Any

from mfjax.fitting.search.equation import Equation, Prediction
from mfjax.fitting.search.expectations import Points
from mfjax.models import combining
from mfjax.models.axes import AXES
from mfjax.models.backend.maths import Maths
from mfjax.models.classic import model
from mfjax.models.classic.family import Family
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficients
from mfjax.models.point import Point

_INPUTS = {"Fz": "fz", "k": "kappa", "a": "alpha", "g": "gamma"}
TYPICAL_TRAIL = 0.01


def columns(points: Points, wanted: Collection[str] = ()) -> dict[str, Any]:
    return {column: points.get(name, 0.0) for column, name in _INPUTS.items()}


def point(row: Any) -> Point:
    return Point(Fz=row.Fz, k=row.k, a=row.a, g=row.g, heading=row.a)


def slope(axes: str, channel: str) -> int:
    """The sign of a real tire's slope of this channel against its slip, in these axes."""
    cornering = AXES[axes].cornering_slope
    return {"fx": 1, "fy": cornering, "mz": -cornering}[channel]


def shape_figures(curve: Shape, added: Any, xp: Maths) -> dict[str, Any]:
    z = curve.B * curve.u
    angle = combining.secant_angle(curve, z * z + curve.B**2 * added, xp)
    return {"angle": angle, "shape": curve.C, "curvature": curve.E}


@functools.cache
def of_curve(family: Family, axes: str, channel: str, unknowns: tuple[str, ...]) -> Equation:
    """The equation of Fx, Fy or Mz as a curve of its own, in ISO axes."""
    sign = slope(axes, channel)

    def evaluate(p: Coefficients, row: Any, xp: Maths) -> Prediction:
        curve = model.curve(family, axes, p, channel, point(row), xp)
        size = row.Fz * (TYPICAL_TRAIL if channel == "mz" else 1.0)
        peak = curve.D * (sign if channel == "mz" else 1) / size
        stiffness = sign * curve.stiffness / size
        value = AXES[axes].sign(channel) * model.in_combined_slip(curve, row.added, xp)
        figures = {"friction": peak, "stiffness": stiffness, **shape_figures(curve, row.added, xp)}
        return Prediction(value, [1 - curve.E, peak, 0.1 * stiffness], figures)

    defaults = {name: coefficient.default for name, coefficient in family.table.items()}
    constants = tuple(name for name in defaults if name not in unknowns)
    return Equation(evaluate, unknowns, constants, (*_INPUTS, "added"), defaults)


def _trail(p: Coefficients, row: Any, xp: Maths) -> Prediction:
    trail = model.trail(p, point(row), row.added, xp)
    length = trail.D / TYPICAL_TRAIL
    figures = {
        "friction": length / row.Fz,
        "stiffness": p.Bt,
        "angle": trail.angle,
        "shape": p.Ct,
        "curvature": p.Et,
    }
    return Prediction(trail.moment(row.fy), [length], figures)


TRAIL = Equation(_trail, ("Bt", "Ct", "Dt", "Dt1", "Et"), (), (*_INPUTS, "added", "fy"), {})
"""The equation of Mz as a trail times the fitted Fy."""
