"""What the recipes of the classic models are made of: kinds of terms, and each stage's equation.

Classic coefficients have dimensions, so each range is that of a term's effect at the test's load.

The column `added` is what the other slip adds to the square of a curve's own slip.
"""

import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mfjax.fitting.planning.terms import Shifts, Term, TermGroup, main, ordered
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

SHAPES = {"fx": (1.0, 2.0, 1.6), "fy": (1.0, 2.0, 1.3), "mz": (1.2, 3.0, 2.4)}
"""The least, the greatest and the usual C of each curve."""
_START_SHARE = 0.05


@dataclass(frozen=True)
class Scale:
    """The size of one curve in the model's own axes, from the data."""

    load: float
    """The middle load [N]."""
    peak: float
    """The peak over the load. It is negative for Mz where that falls with slip angle."""
    slip: float
    """The slip at which the tangent would reach the peak. It is negative if Fy falls with slip."""
    camber: float
    """The largest inclination [rad]."""


class CurveTerms(NamedTuple):
    """The terms of one curve, by the factor of the formula that they act on."""

    shape: TermGroup
    peak: TermGroup
    stiffness: TermGroup
    curvature: TermGroup
    horizontal_shift: TermGroup = ()
    vertical_shift: TermGroup = ()
    others: Sequence[TermGroup] = ()

    def groups(self) -> list[TermGroup]:
        shifts = Shifts(self.horizontal_shift), Shifts(self.vertical_shift)
        return [self.shape, self.peak, self.stiffness, self.curvature, *shifts, *self.others]

    def beyond_stiffness(self) -> list[str]:
        """The terms that data in the linear range say nothing about."""
        return names([self.shape, self.peak, self.curvature[1:], self.vertical_shift])


def names(groups: Iterable[TermGroup]) -> list[str]:
    return [term.name for group in groups for term in group]


def leading(name: str, value: float, low: float = -4.0, high: float = 6.0) -> Term:
    """The first term of a sum, between `low` and `high` times its estimated `value`.

    The other terms of the sum may outweigh it, so by default it can have the other sign.
    """
    starts = ordered(0.75 * value, 1.4 * value)
    return main(name, *ordered(low * value, high * value), value, starts)


def minor(name: str, basis: str, limit: float) -> Term:
    """A term that is neutral at zero, and at most `limit` in size. `basis` is as in `Term`."""
    spread = _START_SHARE * abs(limit)
    return main(name, -abs(limit), abs(limit), 0.0, (-spread, spread), basis)


def shape(name: str, channel: str) -> Term:
    low, high, guess = SHAPES[channel]
    return main(name, low, high, guess, (low + 0.05, high - 0.1))


def curvature(name: str, channel: str) -> Term:
    return main(name, -30.0, 10.0, -1.0 if channel == "mz" else -0.3, (-3.0, 0.6))


def trail(length: float, fy: Scale) -> list[TermGroup]:
    """The terms of a pneumatic trail that is about this long [m]."""
    B = 0.75 / fy.slip
    return [
        [main("Bt", 0.1 * B, 4 * B, B, (0.5 * B, 1.5 * B))],
        [main("Ct", 1.0, 2.0, 1.2, (1.05, 1.8))],
        [leading("Dt", length), minor("Dt1", "df", 4 * length / fy.load)],
        [main("Et", -20.0, 1.0, -1.0, (-5.0, 0.5))],
    ]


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
