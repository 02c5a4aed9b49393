"""The loop that runs an optax optimiser, for costs that are not sums of squares."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp


def minimise(
    cost: Callable[[Any], jax.Array], start: Any, optimizer: Any, steps: int
) -> tuple[Any, jax.Array]:
    """The best of the `steps` pytrees that the optimiser visits, and its cost."""
    import optax

    optimizer = optax.with_extra_args_support(optimizer)

    def step(_: jax.Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
        point, state, best, least = carry
        value, grad = jax.value_and_grad(cost)(point)
        best = jax.tree.map(partial(jnp.where, value < least), point, best)
        change, state = optimizer.update(grad, state, point, value=value, grad=grad, value_fn=cost)
        return optax.apply_updates(point, change), state, best, jnp.fmin(value, least)

    return jax.lax.fori_loop(0, steps, step, (start, optimizer.init(start), start, jnp.inf))[2:]
