"""The Magic Formula itself."""

from mfjax.models.elementwise import Maths, Value


def angle(B: Value, C: Value, E: Value, x: Value, xp: Maths) -> Value:
    """The argument of the formula's sine (forces) or cosine (trail and weights)."""
    Bx = B * x
    return C * xp.atan(Bx - E * (Bx - xp.atan(Bx)))
