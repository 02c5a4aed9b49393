"""Branch-free `atan`, `sin`, `cos` and `tan` that a CPU compiler can vectorise.

Each is a range reduction and one polynomial, good to about two units in the last place in float32
and float64. The sines assume arguments of a few turns at most, which is all that a tire produces.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

_TAN_PI_8 = math.tan(math.pi / 8)

# For an odd f(t) = t + t^3 g(t^2): the Taylor series of g, the largest t, and the terms of g to
# keep in float32 and in float64.
_SERIES = {
    "atan": ([(-1) ** n / (2 * n + 1) for n in range(1, 26)], _TAN_PI_8, 4, 11),
    "sin": ([(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 14)], math.pi / 2, 4, 8),
}


@functools.cache
def _economised(function: str, double: bool) -> list[float]:
    """A near-minimax polynomial: the Taylor series, cut off in the Chebyshev basis."""
    taylor, reach, single_terms, double_terms = _SERIES[function]
    series = Polynomial(taylor).convert(kind=Chebyshev, domain=[0, reach**2])
    kept = series.truncate(double_terms if double else single_terms)
    return [float(x) for x in kept.convert(kind=Polynomial).coef]


def _odd_polynomial(function: str, t: jax.Array) -> jax.Array:
    """Evaluate it by Estrin's scheme, as in Horner's each step would have to wait for the last."""
    terms: list[Any] = list(_economised(function, t.dtype == np.float64))
    power = square = t * t
    while len(terms) > 1:
        pairs = [low + high * power for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, power = pairs + terms[2 * len(pairs) :], power * power
    return t + (t * square) * terms[0]


def atan(x: jax.Array) -> jax.Array:
    size = jnp.abs(x)
    small, large = size < _TAN_PI_8, size > 1 / _TAN_PI_8
    # atan(s) = atan(c) + atan((s - c)/(1 + s*c)) with c = 0, 1 or infinity: one division for all.
    top = jnp.where(small, size, jnp.where(large, -1.0, size - 1))
    bottom = jnp.where(small, 1.0, jnp.where(large, size, size + 1))
    rest = _odd_polynomial("atan", top / bottom)
    angle = rest + jnp.where(small, 0.0, jnp.where(large, math.pi / 2, math.pi / 4))
    return jnp.where(x < 0, -angle, angle)


def _sin_after(x: jax.Array, half_turns: jax.Array, parity: jax.Array) -> jax.Array:
    """(-1)^parity * sin(x - half_turns*pi), where that angle lies within a quarter turn."""
    head = 3.140625  # few bits, so its multiples are exact
    rest = (x - half_turns * head) - half_turns * 9.676535897932384626e-4
    value = _odd_polynomial("sin", jnp.clip(rest, -1.6, 1.6))
    return jnp.where(jnp.floor(parity * 0.5) * 2 == parity, value, -value)


def sin(x: jax.Array) -> jax.Array:
    half_turns = jnp.floor(x * (1 / math.pi) + 0.5)
    return _sin_after(x, half_turns, half_turns)


def cos(x: jax.Array) -> jax.Array:
    half_turns = jnp.floor(x * (1 / math.pi))
    return _sin_after(x, half_turns + 0.5, half_turns + 1)


def tan(x: jax.Array) -> jax.Array:
    return sin(x) / cos(x)
