"""The Magic Formula itself."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from mfjax.models.arguments import as_argument, precision_of
from mfjax.models.backend.maths import JAX, Maths, Value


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
) -> jax.Array:
    """The Magic Formula: D·sin(C·atan(B·u − E·(B·u − atan(B·u)))) + Sv, where u = x + Sh.

    `Sh` has the unit of `x`, and `B` its inverse. `D` and `Sv` have the unit of the result. All
    arguments broadcast, and the result has their common shape. The slope at u = 0 is B·C·D. The
    source is Pacejka, Tire and Vehicle Dynamics, 3rd ed., section 4.3.1.
    """
    return _curve(*(as_argument(value) for value in (x, B, C, D, E, Sh, Sv)))


@jax.jit
def _curve(*given: jax.Array) -> jax.Array:
    x, B, C, D, E, Sh, Sv = (jnp.asarray(value, precision_of(given)) for value in given)
    return D * JAX.sin(angle(B, C, E, x + Sh, JAX)) + Sv
