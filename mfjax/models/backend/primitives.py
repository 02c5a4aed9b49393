"""JAX functions whose implementation follows the device and the size of the array.

They are primitives because only a lowering rule sees both: under `vmap` a tracer looks scalar.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from mfjax.models.backend import polynomials

Unary = Callable[[Any], jax.Array]

# Up to a car's four wheels, libm is quicker to call and to compile than the polynomials.
_WORTH_VECTORISING = 5
_WORTH_STORING = 8192


def _elementwise(name: str, plain: Unary, on_cpu: Unary, least_size: int) -> Primitive:
    """`on_cpu` serves arrays from `least_size` up."""
    primitive = Primitive(f"mfjax_{name}")
    primitive.def_impl(plain)
    primitive.def_abstract_eval(lambda x: x)
    batching.defvectorized(primitive)

    def by_size(x: jax.Array) -> jax.Array:
        # An export with symbolic shapes has no size yet.
        return plain(x) if isinstance(x.size, int) and x.size < least_size else on_cpu(x)

    mlir.register_lowering(primitive, mlir.lower_fun(plain, multiple_results=False))
    mlir.register_lowering(primitive, mlir.lower_fun(by_size, multiple_results=False), "cpu")
    return primitive


_shared = _elementwise("shared", lambda x: x, jax.lax.optimization_barrier, _WORTH_STORING)
ad.deflinear2(_shared, lambda cotangent, _: [shared(cotangent)])


def shared(x: Any) -> jax.Array:
    """The identity. It stops the CPU compiler from computing `x` anew in each user's loop."""
    return _shared.bind(jnp.asarray(x))


def _by_one(x: jax.Array) -> jax.Array:
    """JAX 0.10 ignores the barrier, but never computes a quotient twice."""
    return jax.lax.optimization_barrier(x / jnp.where(x == x, jnp.ones_like(x), 2))


_stored = _elementwise("stored", lambda x: x, _by_one, 0)
ad.deflinear2(_stored, lambda cotangent, _: [stored(cotangent)])


def stored(x: Any) -> jax.Array:
    """Like `shared`, at any size and on every version of JAX."""
    return _stored.bind(jnp.asarray(x))


def _trigonometric(plain: Unary, polynomial: Unary, slope: Callable[[Any, Any], Any]) -> Unary:
    """`slope` takes x and f(x)."""
    primitive = _elementwise(polynomial.__name__, plain, polynomial, _WORTH_VECTORISING)

    def jvp(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> tuple[jax.Array, jax.Array]:
        x = shared(*primals)
        value = shared(primitive.bind(x))
        return value, shared(*tangents) * slope(x, value)

    ad.primitive_jvps[primitive] = jvp
    return lambda x: primitive.bind(jnp.asarray(x))


sin: Unary = _trigonometric(jnp.sin, polynomials.sin, lambda x, _: cos(x))
cos: Unary = _trigonometric(jnp.cos, polynomials.cos, lambda x, _: -sin(x))
tan = _trigonometric(jnp.tan, polynomials.tan, lambda _, value: 1 + value * value)
atan = _trigonometric(jnp.arctan, polynomials.atan, lambda x, _: 1 / (1 + x * x))
