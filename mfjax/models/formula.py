"""The Magic Formula itself, and the place of its peak."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.models.arguments import as_argument, elementwise, is_small, precision_of
from mfjax.models.backend.maths import JAX, NUMPY, Maths, Value
from mfjax.models.backend.programs import program

_INVERSION_STEPS, _HUGE = 6, 1e9


def angle(B: Value, C: Value, E: Value, x: Value, xp: Maths) -> Value:
    """The argument of the formula's sine (forces) or cosine (trail and weights)."""
    Bx = B * x
    return C * xp.atan(Bx - E * (Bx - xp.atan(Bx)))


def kept_asymmetry(E: Value, added: Value) -> Value:
    """The factor on a share by which E differs between the sides, when something is added to E.

    The difference itself must not grow, since beside an E near zero the share may be huge.
    """
    return (E * (E + added) + 1e-6) / ((E + added) ** 2 + added**2 + 1e-6)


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


def peak_of_formula(curve: Shape, xp: Maths) -> Value:
    """The size of u at which the sine reaches 1, for E ≤ 1. It is huge if that is never."""
    E, C = curve.E, xp.maximum(abs(curve.C), 1.0)
    target = abs(xp.tan(xp.minimum(math.pi / (2 * C), 1.570796)))
    if xp is JAX:
        z = _inverse(*jnp.broadcast_arrays(E, target))
    else:
        z = _first_guess(E, target, xp)
        for _ in range(_INVERSION_STEPS):
            z = _improved(z, E, target, xp)
    return z / xp.maximum(abs(curve.B), 1e-6)


def _first_guess(E: Value, target: Value, xp: Maths) -> Value:
    # Solve (1 − E)·z + E·atan z = target. With π/2 − 1/(z + 2/π) for atan z that is a quadratic,
    # whose root lies on the side from which Newton's method converges without overshooting.
    b = target - E * (math.pi / 2) + (1 - E) * (2 / math.pi)
    root = xp.sqrt(xp.maximum(b * b + 4 * E * (1 - E), 0.0))
    over, under = xp.where(b > 0, b + root, 2 * E), xp.where(b > 0, 2 * (1 - E), root - b)
    z = over / xp.maximum(under, 1 / _HUGE) - 2 / math.pi
    return xp.minimum(xp.where(E > 0, xp.maximum(z, target), xp.minimum(z, target)), _HUGE)


def _improved(z: Value, E: Value, target: Value, xp: Maths) -> Value:
    excess, spread = (1 - E) * z + E * xp.atan(z) - target, 1 + z * z
    return xp.minimum(z - excess * spread / ((1 - E) * spread + E), _HUGE)


@jax.custom_jvp
def _inverse(E: jax.Array, target: jax.Array) -> jax.Array:
    first = _first_guess(E, target, JAX)
    return jax.lax.fori_loop(0, _INVERSION_STEPS, lambda _, z: _improved(z, E, target, JAX), first)


@_inverse.defjvp
def _(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    E, z = primals[0], _inverse(*primals)
    # So far out it is beyond the edge and does not count, but must stay finite in float32.
    near = jnp.minimum(z, 1e4)
    return z, (tangents[1] + (near - JAX.atan(near)) * tangents[0]) / (
        1 - E + E / (1 + near * near)
    )
