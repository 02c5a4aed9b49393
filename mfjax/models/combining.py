"""Three rules for combined slip, for tires that have no terms of their own for it.

Each takes a force's own pure-slip curve and the other slip. With the other slip at zero it gives
the pure force exactly, shifts included, and it is smooth at the origin.
"""

from collections.abc import Callable

from mfjax.models.backend.maths import Maths, Value
from mfjax.models.formula import Shape, angle

_TINY = 1e-12
WEIGHTING = 0.6
"""In typical MF 6.1 sets, RBX1, RBX2, RBY1 and RBY2 are this share of stiffness over peak."""
LARGEST_RADIUS = 1.07
"""The largest resultant in combined slip, with each force measured against its pure peak."""


def demand(curve: Shape, xp: Maths) -> Value:
    """The square of a slip, in units of the slip at which its tangent would reach the peak.

    It counts from the curve's own origin, yet is zero where the unshifted slip is.
    """
    own, shift = (curve.B * curve.C * x for x in (curve.u, curve.SH))
    return own * own * (1 - shift * shift / ((own - shift) ** 2 + shift * shift + _TINY))


def secant(curve: Shape, square: Value, xp: Maths) -> Value:
    """The unshifted curve divided by D·z, where z = B·slip. It takes z², and is smooth in that."""
    return xp.sin(secant_angle(curve, square, xp)) / xp.sqrt(square + _TINY)


def secant_angle(curve: Shape, square: Value, xp: Maths) -> Value:
    return angle(1.0, curve.C, curve.E, xp.sqrt(square + _TINY), xp)


def stretched(curve: Shape, extra: Value, xp: Maths) -> Value:
    """The curve's value in combined slip, where the other slip adds `extra` to (B·u)².

    The curve is evaluated at the resultant slip, and this force gets its own slip's share of that.
    """
    z = curve.B * curve.u
    left = xp.sqrt((1 + z * z) / (1 + z * z + extra))
    return curve.D * z * secant(curve, z * z + extra, xp) + curve.SV * left


def _equivalent_slip(own: Shape, other: Shape, xp: Maths) -> Value:
    return stretched(own, demand(other, xp) / xp.nonzero(own.C * own.C), xp)


def _weighting(own: Shape, other: Shape, xp: Maths) -> Value:
    return own.force(xp) * usual_weight(own.B * own.C * own.u, demand(other, xp), xp)


def usual_weight(own: Value, other_square: Value, xp: Maths) -> Value:
    """The share of a pure force that the rule "weighting" leaves, at slips as `demand` has them.

    It is cos(atan(b·other)), where b falls like cos(atan(b·own)). That is MF 5.2's form with C = 1.
    """
    return xp.rsqrt(1 + WEIGHTING**2 * other_square / (1 + (WEIGHTING * own) ** 2))


def _ellipse(own: Shape, other: Shape, xp: Maths) -> Value:
    """Each pure force is the half-axis of an ellipse, cut in the direction of the slip."""
    stiffness = own.D * own.B * secant(own, (own.B * own.u) ** 2, xp)
    ratio = stiffness / xp.guard(other.stiffness)
    return own.force(xp) * xp.rsqrt(1 + ratio * ratio * demand(other, xp))


RULES: dict[str, Callable[[Shape, Shape, Maths], Value]] = {
    "weighting": _weighting,
    "equivalent-slip": _equivalent_slip,
    "ellipse": _ellipse,
    "none": lambda own, other, xp: own.force(xp),
}
OWN = "own"
"""The name that stands in place of a rule for the R coefficients of MF 5.2 and 6.x."""
