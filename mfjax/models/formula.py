"""The Magic Formula itself."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.models.arguments import as_argument, elementwise, is_small, precision_of
from mfjax.models.backend.maths import JAX, NUMPY, Maths, Value
from mfjax.models.backend.programs import program


def angle(B: Value, C: Value, E: Value, x: Value, xp: Maths) -> Value:
    """The argument of the formula's sine (forces) or cosine (trail and weights)."""
    Bx = B * x
    return C * xp.atan(Bx - E * (Bx - xp.atan(Bx)))


@dataclass(frozen=True)
class Shape:
    """One pure-slip curve at one operating point."""

    B: Value
    C: Value
    D: Value
    E: Value
    u: Value
    """The slip plus SH."""
    SH: Value
    SV: Value

    @property
    def stiffness(self) -> Value:
        return self.B * self.C * self.D

    def force(self, xp: Maths) -> Value:
        return self.D * xp.sin(angle(self.B, self.C, self.E, self.u, xp)) + self.SV


def curve(
    x: ArrayLike,
    B: ArrayLike,
    C: ArrayLike,
    D: ArrayLike,
    E: ArrayLike,
    Sh: ArrayLike = 0.0,
    Sv: ArrayLike = 0.0,
) -> Value:
    """Evaluate the Magic Formula, y = D·sin(C·atan(B·u − E·(B·u − atan(B·u)))) + Sv.

    Here u = x + Sh, and the slope at u = 0 is B·C·D. All arguments broadcast. The source is
    Pacejka, Tire and Vehicle Dynamics, 3rd ed., section 4.3.1.

    Args:
        x: The slip, in any unit.
        B: The stiffness factor, in the inverse of the unit of `x`.
        C: The shape factor [-].
        D: The peak value, in the unit of the result.
        E: The curvature factor [-]. It is used as given, even above 1.
        Sh: The horizontal shift, in the unit of `x`.
        Sv: The vertical shift, in the unit of the result.

    Returns:
        The values y, in the broadcast shape and the precision of the arguments.

    Examples:
        >>> fy = mfjax.curve(np.linspace(-12, 12, 25), B=0.2, C=1.4, D=3500, E=-0.5)
    """
    given = x, B, C, D, E, Sh, Sv = [as_argument(value) for value in (x, B, C, D, E, Sh, Sv)]
    if is_small(given):
        return Shape(B, C, D, E, x + Sh, Sh, Sv).force(NUMPY)
    return elementwise(lambda _, *x: _curve(*x), np.zeros(1), *given)


@program()
def _curve(*given: jax.Array) -> jax.Array:
    x, B, C, D, E, Sh, Sv = (jnp.asarray(value, precision_of(given)) for value in given)
    return Shape(B, C, D, E, x + Sh, Sh, Sv).force(JAX)
