"""The Jacobian of an elementwise residual, and its products, for one tile of rows."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

from mfjax.models.backend.compiler import as_rows, padded_rows, product
from mfjax.models.backend.storing import with_stores

Elementwise = Callable[[Sequence[jax.Array]], jax.Array]
"""Gives each row's residual from the unknowns."""


def with_jacobian(residual: Elementwise, unknowns: jax.Array, factor: jax.Array) -> list[jax.Array]:
    """The columns of J and then r, with each row multiplied by its `factor`."""

    def columns() -> list[jax.Array]:
        # Every row gets its own copy of the unknowns, so one reverse pass yields all of J.
        copies = [jnp.broadcast_to(x, factor.shape) for x in jnp.unstack(unknowns)]
        value, pull_back = jax.vjp(residual, copies)
        return [*pull_back(factor)[0], value * factor]

    return with_stores(columns)


def gram(
    columns: Sequence[jax.Array], changed: Callable[[jax.Array], jax.Array] = lambda x: x
) -> jax.Array:
    """The sums of the products of all pairs of columns.

    `changed` may first alter the matrix that has a row for each column, and then rows of zeros.
    """
    both = changed(as_rows(padded_rows(columns)))
    return product(both, both.T)[: len(columns), : len(columns)]
