"""Evaluates an elementwise function of many points on a CPU, in blocks that stay in the cache.

Derivatives store over a hundred values per point, and JAX 0.10 stores every quotient even without
them. Whole arrays of those are bound by memory.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from mfjax.models.backend.compiler import barrier

Function = Callable[[Any, Any], Any]

_BLOCK, _DERIVATIVE_BLOCK = 49152, 16384


def pays(shape: tuple[int, ...]) -> bool:
    size = math.prod(shape)
    alone = jax.default_backend() == "cpu" and jax.device_count() == 1
    return alone and isinstance(size, int) and size > 4 * _BLOCK


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def apply(function: Function, whole: Any, points: Any) -> Any:
    """`function(whole, points)`, for points that are scalars or share the outputs' shape."""
    if jax.__version_info__ >= (0, 11):
        return function(whole, points)
    shape = _shape(points)
    flat = jax.tree.map(lambda x: x.ravel() if x.ndim else x, points)
    # The barriers keep slicing out of the equations' loops, which would then not be vectorised.

    def fill(index: jax.Array, outputs: Any) -> Any:
        first = index * _BLOCK  # the last block is moved back to end with the array

        def read(x: jax.Array) -> jax.Array:
            return barrier(jax.lax.dynamic_slice(x, [first], [_BLOCK])) if x.ndim else x

        def write(output: jax.Array, part: jax.Array) -> jax.Array:
            return jax.lax.dynamic_update_slice(output, barrier(part), [first])

        return jax.tree.map(write, outputs, function(whole, jax.tree.map(read, flat)))

    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, whole, flat))
    filled = jax.lax.fori_loop(0, -(-math.prod(shape) // _BLOCK), fill, blank)
    return jax.tree.map(lambda x: x.reshape(shape), filled)


@partial(apply.defjvp, symbolic_zeros=True)
def _(function: Function, primals: Any, tangents: Any) -> Any:
    leaves, structure = jax.tree.flatten(primals)
    moving = {i: t for i, t in enumerate(jax.tree.leaves(tangents)) if type(t) is not SymbolicZero}

    def of(moved: dict[int, jax.Array]) -> Any:
        arguments = jax.tree.unflatten(structure, [moved.get(i, x) for i, x in enumerate(leaves)])
        return _reversible(function, *arguments)

    return jax.jvp(of, ({i: leaves[i] for i in moving},), (moving,))


def _reversible(function: Function, whole: Any, points: Any) -> Any:
    """A padded scan, since reversing the loop in `apply` would cost a whole array per block."""
    shape = _shape(points)
    size = math.prod(shape)
    leaves, structure = jax.tree.flatten(points)
    blocks = {
        i: jnp.pad(x.ravel(), (0, -size % _DERIVATIVE_BLOCK), "edge").reshape(-1, _DERIVATIVE_BLOCK)
        for i, x in enumerate(leaves)
        if x.ndim
    }

    @partial(jax.checkpoint, prevent_cse=False)
    def evaluate(block: dict[int, jax.Array]) -> Any:
        block = barrier(block)
        some = jax.tree.unflatten(structure, [block.get(i, x) for i, x in enumerate(leaves)])
        return function(whole, some)

    return jax.tree.map(lambda x: x.ravel()[:size].reshape(shape), jax.lax.map(evaluate, blocks))


def _shape(points: Any) -> tuple[int, ...]:
    return jnp.broadcast_shapes(*map(jnp.shape, jax.tree.leaves(points)))
