"""Small workarounds for XLA's CPU compiler. The folder's docstring gives each one's gain."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
"""XLA uses only half of an AVX-512 register unless it is told otherwise. A GPU ignores this."""

FOLD = 16
"""`sums_of_products` needs a multiple of this many rows."""


def barrier(values: Any) -> Any:
    """The identity on a pytree. It keeps XLA from computing the values anew in each user's loop."""
    return jax.lax.optimization_barrier(values)


def sums_of_products(columns: Sequence[jax.Array], pairs: Sequence[tuple[int, int]]) -> jax.Array:
    """For each pair of columns, the sum of their product over the first axis.

    XLA fuses the products into a sum of slices, but would store them all before a reduction.
    """
    parts = [jnp.split(column, FOLD) for column in barrier(columns)]
    folded = barrier(jnp.stack([sum(map(jnp.multiply, parts[i], parts[j])) for i, j in pairs]))
    if folded.shape[1] > FOLD:
        return folded.sum(axis=1)
    return functools.reduce(jnp.add, jnp.unstack(folded, axis=1))


def reduce_tiles(
    add: Callable[[Any, Any, jax.Array], Any],
    fetch: Callable[[jax.Array], Any],
    count: jax.Array,
    tile: int,
    total: Any,
) -> Any:
    """Apply `total = add(total, fetch(first), first)` for each tile of `count` rows.

    The next tile travels in the loop's state. If its slicing were fused into the equations, XLA
    would not vectorise them.
    """

    def step(carry: tuple[jax.Array, Any, Any]) -> tuple[jax.Array, Any, Any]:
        first, rows, total = carry
        return first + tile, fetch(first + tile), add(total, rows, first)

    zero = jnp.zeros_like(count)
    return jax.lax.while_loop(lambda carry: carry[0] < count, step, (zero, fetch(zero), total))[2]


def aligned_zeros(shape: tuple[int, int], dtype: type) -> np.ndarray:
    """Zeros that a CPU device takes without a copy, so unused rows cost no memory or time."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
