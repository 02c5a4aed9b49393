"""The elementwise functions that the equations may use, for JAX and for NumPy.

Equations take one of these namespaces as `xp` and use nothing else but arithmetic and comparisons,
so a new back end is one more namespace.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend import primitives

Value = Any
"""A number or array of whichever back end is in use."""

Unary = Callable[[Value], Value]
Binary = Callable[[Value, Value], Value]


@dataclass(frozen=True)
class Maths:
    """One array library's elementwise functions, and the helpers that are built from them."""

    sin: Unary
    cos: Unary
    tan: Unary
    atan: Unary
    exp: Unary
    log: Unary
    sqrt: Unary
    rsqrt: Unary
    sign: Unary
    minimum: Binary
    maximum: Binary
    where: Callable[[Value, Value, Value], Value]
    shared: Unary = lambda x: x
    """The identity. It marks a costly value with several users, to be computed only once."""
    stored: Unary = lambda x: x
    """The same, for arrays of any size."""

    def step(self, x: Value) -> Value:
        """The sign, where it makes a kink. An export may round off this, `sgp` and `cap`."""
        return self.sign(x)

    def cap(self, x: Value, limit: Value) -> Value:
        """The smaller of `x` and `limit`."""
        return self.minimum(x, limit)

    def abs(self, x: Value) -> Value:
        """|x| with slope 0 at 0 on every back end, as central differences give at zero camber."""
        return x * self.step(x)

    def sgp(self, x: Value) -> Value:
        """The sign, with zero counted as positive."""
        return self.where(x == 0, 1.0, self.sign(x))

    def guard(self, x: Value) -> Value:
        """Move a denominator away from zero, as MFeval does."""
        return self.where(x < 0, x - 1e-6, x + 1e-6)

    def nonzero(self, x: Value) -> Value:
        """Replace 0 by 1, so that it is safe to divide by a coefficient that a tire may lack."""
        return self.where(x == 0, 1.0, x)

    def given(self, coefficient: Value, x: Value) -> Value:
        """`x`, or NaN if the tire lacks the coefficient that `x` depends on."""
        return self.where(coefficient == 0, float("nan"), x)

    def clip(self, x: Value, low: Value, high: Value) -> Value:
        return self.maximum(low, self.minimum(high, x))

    def cos_atan(self, x: Value) -> Value:
        """cos(atan(x)), computed without either function."""
        return self.rsqrt(1 + x * x)


JAX = Maths(
    sin=primitives.sin,
    cos=primitives.cos,
    tan=primitives.tan,
    atan=primitives.atan,
    exp=jnp.exp,
    log=jnp.log,
    sqrt=jnp.sqrt,
    rsqrt=jax.lax.rsqrt,
    sign=jnp.sign,
    minimum=jnp.minimum,
    maximum=jnp.maximum,
    where=jnp.where,
    shared=primitives.shared,
    stored=primitives.stored,
)

NUMPY = Maths(
    sin=np.sin,
    cos=np.cos,
    tan=np.tan,
    atan=np.arctan,
    exp=np.exp,
    log=np.log,
    sqrt=np.sqrt,
    rsqrt=lambda x: 1 / np.sqrt(x),
    sign=np.sign,
    minimum=np.minimum,
    maximum=np.maximum,
    where=np.where,
)

FLOATS = Maths(
    **{name: getattr(math, name) for name in "sin cos tan atan exp log sqrt".split()},
    rsqrt=lambda x: 1 / math.sqrt(x),
    sign=lambda x: (x > 0) - (x < 0.0) + 0.0,
    minimum=lambda x, y: x if x < y or x != x else y,  # Unlike `min`, it passes a NaN on.
    maximum=lambda x, y: x if x > y or x != x else y,
    where=lambda condition, x, y: x if condition else y,
)
"""For finite Python floats. It is several times as fast as NumPy, but raises in place of NaN."""
