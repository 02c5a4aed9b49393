"""Small workarounds for XLA's CPU compiler. The folder's docstring gives each one's gain."""

import functools
import math
import mmap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

WIDE_VECTORS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
"""XLA uses only half of an AVX-512 register unless it is told otherwise. A GPU ignores this."""

_OLDER_CODE = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 1}
QUICK_TO_COMPILE = _OLDER_CODE if jax.__version_info__ < (0, 11) else {}
"""XLA's older code generator takes half the time, but its long loops run half as long again."""

FOLD = 16
"""`sums_of_products` needs a multiple of this many rows."""


def is_traced(arguments: Any) -> bool:
    """Whether this runs inside a transformation. Inside `jit`, even a constant becomes a tracer."""
    leaves = jax.tree.leaves((arguments, jax.device_put(0)))
    return any(isinstance(x, jax.core.Tracer) for x in leaves)


def spliced(values: Any, changes: Mapping[int, Any], shape: tuple[int, ...]) -> jax.Array:
    """A batch of `shape` of the vector `values`, with other values at some of its positions.

    XLA sees through a concatenation and never builds the batch, as it would for a scatter.
    """
    values = jnp.asarray(values)
    pieces, start = [], 0
    for position in sorted(changes):
        changed = jnp.asarray(changes[position], values.dtype)
        pieces += [values[..., start:position], changed[..., None]]
        start = position + 1
    pieces.append(values[..., start:])
    return jnp.concatenate([jnp.broadcast_to(x, (*shape, x.shape[-1])) for x in pieces], axis=-1)


def barrier(values: Any) -> Any:
    """The identity on a pytree. On a CPU it keeps XLA from computing the values anew for each user.

    A GPU is better off with one long kernel than with stored values, so there it does nothing.
    """
    return jax.lax.platform_dependent(values, cpu=jax.lax.optimization_barrier, default=lambda x: x)


def product(left: Any, right: Any) -> jax.Array:
    """The matrix product at full precision. A GPU would otherwise round float32 to 10 bits."""
    return jnp.matmul(left, right, precision=jax.lax.Precision.HIGHEST)


def padded_rows(vectors: Sequence[jax.Array]) -> list[jax.Array]:
    """The vectors and then zeros, up to a count that fills the registers of a matrix product."""
    return [
        *vectors,
        *[jnp.zeros_like(vectors[0])] * (-len(vectors) % (32 // vectors[0].dtype.itemsize)),
    ]


def as_rows(vectors: Sequence[jax.Array]) -> jax.Array:
    """`jnp.stack`. With the new axis added to each vector, XLA would compile slower loops."""
    return jnp.concatenate(vectors).reshape(len(vectors), -1)


def sums_of_products(columns: Sequence[jax.Array], pairs: Sequence[tuple[int, int]]) -> jax.Array:
    """For each pair of columns, the sum of their product over the first axis.

    XLA fuses the products into a sum of slices, but would store them all before a reduction.
    """
    parts = [jnp.split(column, FOLD) for column in barrier(columns)]
    sums = [sum(map(jnp.multiply, parts[i], parts[j])) for i, j in pairs]
    folded = barrier(jnp.concatenate(sums)).reshape(len(pairs), *parts[0][0].shape)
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


def map_tiles(function: Callable[[Any], Any], tiles: Any) -> Any:
    """`jax.lax.map` with the next tile in the loop's state, for the reason in `reduce_tiles`."""
    first = jax.tree.map(lambda x: x[0], tiles)
    if len(jax.tree.leaves(tiles)[0]) == 1:
        return jax.tree.map(lambda x: x[None], function(first))
    later = jax.tree.map(lambda x: jnp.roll(x, -1, axis=0), tiles)
    step = jax.checkpoint(lambda tile, following: (following, function(tile)), prevent_cse=False)
    return jax.lax.scan(step, first, later)[1]


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that a CPU device takes without a copy, and whose unused rows cost no memory or time.

    NumPy would ask for huge pages, of which the first number written clears all two megabytes.
    """
    memory = mmap.mmap(-1, math.prod(shape) * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(memory, dtype).reshape(shape)
