"""Bounded Levenberg-Marquardt for one least-squares problem in the unit box.

Bounds are handled by the affine scaling of Coleman and Li (SIAM J. Optim. 6, 1996): a step is
damped more the nearer it is to the bound that it heads for. Clipped steps strand many starts.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

_FIRST_DAMPING = 1.0
_SHORT_OF_BOUND = 0.99


class Quadratic(NamedTuple):
    """The cost Σr² around a point, with Jᵀr and JᵀJ."""

    cost: jax.Array
    gradient: jax.Array
    gram: jax.Array


class State(NamedTuple):
    point: jax.Array
    there: Quadratic
    """Its cost stays infinite if the start could not be evaluated."""
    trial: jax.Array
    promised: jax.Array
    """The fall in cost that the trial should bring."""
    damping: jax.Array
    steps: jax.Array
    settled: jax.Array


def minimise(
    quadratic: Callable[[jax.Array], Quadratic],
    start: jax.Array,
    max_steps: ArrayLike,
    tolerance: ArrayLike,
) -> State:
    """Iterate until the cost changes by less than `tolerance` times itself. Nothing raises."""
    size, one = start.shape[0], jnp.ones((), start.dtype)

    def iterate(state: State) -> State:
        # The start is the first trial, so that `quadratic` is compiled only once.
        tried = quadratic(state.trial)
        gain = state.there.cost - tried.cost
        better = (gain > 0) & jnp.isfinite(jnp.trace(tried.gram))
        point, there = jax.tree.map(
            lambda new, old: jnp.where(better, new, old),
            (state.trial, tried),
            (state.point, state.there),
        )
        damping = next_damping(state.damping, better, gain / state.promised)
        added = added_diagonal(point, there.cost, there.gradient, jnp.diag(there.gram), damping)
        # A failed factorisation gives NaN, which the next round rejects.
        factor = jax.lax.linalg.cholesky(there.gram + jnp.diag(added), symmetrize_input=False)
        trial = inside(point, -jax.scipy.linalg.cho_solve((factor, True), there.gradient))
        step = trial - point
        promised = -jnp.sum(step * (2 * there.gradient + jnp.sum(there.gram * step, axis=1)))
        settled = has_settled(there.cost, gain, promised, tolerance, state.steps)
        return State(point, there, trial, promised, damping, state.steps + 1, settled)

    nowhere = Quadratic(one * jnp.inf, jnp.zeros_like(start), jnp.zeros((size, size), start.dtype))
    first = State(start, nowhere, start, one, one * _FIRST_DAMPING, jnp.int32(0), jnp.bool_(False))
    return jax.lax.while_loop(lambda s: ~s.settled & (s.steps <= max_steps), iterate, first)


# The rules below are elementwise, so solvers with another memory layout share them.


def next_damping(damping: jax.Array, better: jax.Array, kept_promise: jax.Array) -> jax.Array:
    """The damping for the next step, by Nielsen's rule."""
    eased = jnp.maximum(0.2, 1 - (2 * jnp.clip(kept_promise, 0, 1) - 1) ** 3)
    return jnp.maximum(damping * jnp.where(better, eased, 8.0), 1e-9)


def added_diagonal(
    point: jax.Array, cost: jax.Array, gradient: jax.Array, diagonal: jax.Array, damping: jax.Array
) -> jax.Array:
    epsilon = jnp.finfo(point.dtype).eps
    room = jnp.maximum(jnp.where(gradient < 0, 1 - point, point), epsilon)
    added = (damping * cost + jnp.abs(gradient)) / room + 8 * epsilon * diagonal
    return jnp.where(diagonal == 0, 1.0, added)


def inside(point: jax.Array, step: jax.Array) -> jax.Array:
    return point + jnp.clip(step, -_SHORT_OF_BOUND * point, _SHORT_OF_BOUND * (1 - point))


def has_settled(
    cost: jax.Array, gain: jax.Array, promised: jax.Array, tolerance: ArrayLike, steps: jax.Array
) -> jax.Array:
    """Whether the last step gained almost nothing and the next promises no more, or it failed."""
    little = tolerance * cost + jnp.finfo(cost.dtype).eps ** 2
    return ((gain <= little) & (jnp.abs(promised) <= little) & (steps > 0)) | ~jnp.isfinite(cost)
