"""The Jacobian of an elementwise residual, and its products, for one tile of rows."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

from mfjax.models.backend.compiler import as_rows


def with_jacobian(
    residual: Callable[[Sequence[jax.Array]], jax.Array], unknowns: jax.Array, factor: jax.Array
) -> jax.Array:
    """[J r]ᵀ, of shape (unknowns + 1, rows), with each row multiplied by its `factor`.

    Every row gets its own copy of the unknowns, so one reverse pass yields all of J.
    """
    copies = [jnp.broadcast_to(x, factor.shape) for x in jnp.unstack(unknowns)]
    value, pull_back = jax.vjp(residual, copies)
    return as_rows([*pull_back(factor)[0], value * factor])


def product(left: jax.Array, right: jax.Array) -> jax.Array:
    """The matrix product at full precision. A GPU would otherwise round to 10 bits."""
    return jnp.matmul(left, right, precision=jax.lax.Precision.HIGHEST)
