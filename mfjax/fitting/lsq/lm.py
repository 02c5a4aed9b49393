"""Bounded Levenberg-Marquardt for one least-squares problem.

The unknowns must be scaled so that a change of 1 is large. Their box is usually the unit box.
Bounds are handled by the affine scaling of Coleman and Li (SIAM J. Optim. 6, 1996): a step is
damped more the nearer it is to the bound that it heads for. Clipped steps strand many starts.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.models.backend.kernels import in_kernels

_FIRST_DAMPING = 1.0
_SHORT_OF_BOUND = 0.99


class Quadratic(NamedTuple):
    """The cost Σr² around a point, with Jᵀr and JᵀJ."""

    cost: jax.Array
    gradient: jax.Array
    gram: jax.Array

    @classmethod
    def of(cls, moments: Any, scale: Any) -> "Quadratic":
        """From [J r]ᵀ[J r], for unknowns that are measured in units of `scale`."""
        gram = moments[:-1, :-1] * scale * scale[:, None]
        return cls(moments[-1, -1], moments[-1, :-1] * scale, gram)


class State(NamedTuple):
    point: jax.Array
    there: Quadratic
    """Its cost stays infinite if the start could not be evaluated. At the end it may belong to the
    point before the last step, which changed the cost by less than the tolerance.
    """
    trial: jax.Array
    promised: jax.Array
    """The fall in cost that the trial should bring."""
    damping: jax.Array
    steps: jax.Array
    settled: jax.Array


Box = tuple[Any, Any]
"""The least and the greatest value of each unknown. They may be infinite."""
UNIT_BOX: Box = (0, 1)


def minimise(
    quadratic: Callable[[jax.Array], Quadratic],
    start: jax.Array,
    max_steps: ArrayLike,
    tolerance: ArrayLike,
    box: Box = UNIT_BOX,
) -> State:
    """Iterate until the cost changes by less than `tolerance` times itself. Nothing raises."""

    def step(state: State) -> State:
        return in_kernels(partial(advance, state, quadratic(state.trial), tolerance, box))

    return jax.lax.while_loop(lambda state: is_running(state, max_steps), step, begin(start))


def minimise_on_host(
    quadratic: Callable[[Any], Quadratic],
    start: np.ndarray,
    max_steps: ArrayLike,
    tolerance: ArrayLike,
    box: Box = UNIT_BOX,
) -> State:
    """`minimise` in NumPy."""
    state = begin(start, np)
    while is_running(state, max_steps):
        tried = quadratic(state.trial)
        with np.errstate(all="ignore"):
            state = advance(state, tried, tolerance, box, np)
    return state


def begin(start: Any, xp: Any = jnp) -> State:
    """The start is the first trial, so that a loop evaluates the problem in only one place."""
    zero, whole = xp.zeros_like(start[0]), xp.zeros_like(start[0], np.int32)
    nowhere = Quadratic(zero + np.inf, zero * start, zero * start * start[:, None])
    return State(start, nowhere, start, zero + 1, zero + _FIRST_DAMPING, whole, whole > 0)


def is_running(state: State, max_steps: ArrayLike) -> jax.Array:
    return ~state.settled & (state.steps <= max_steps)


def advance(
    state: State, tried: Quadratic, tolerance: ArrayLike, box: Box = UNIT_BOX, xp: Any = jnp
) -> State:
    """Accept or reject the trial, at which the problem is `tried`, and propose the next."""
    gain = state.there.cost - tried.cost
    better = (gain > 0) & xp.isfinite(xp.trace(tried.gram))
    point, there = jax.tree.map(
        lambda new, old: xp.where(better, new, old),
        (state.trial, tried),
        (state.point, state.there),
    )
    damping = next_damping(state.damping, better, gain / state.promised, xp)
    added = added_diagonal(point, there.cost, there.gradient, xp.diag(there.gram), damping, box, xp)
    # A step that was cut short at a bound may promise nothing. The next leaves those unknowns be.
    last = state.trial - state.point
    room = xp.where(last > 0, box[1] - state.point, state.point - box[0])
    pinned = ~better & (state.promised < 0) & (xp.abs(last) > _SHORT_OF_BOUND**2 * room)
    added += pinned * xp.diag(there.gram) / xp.finfo(point.dtype).eps
    solve: Any = np.linalg.solve if xp is np else _by_cholesky
    trial = inside(point, -solve(there.gram + xp.diag(added), there.gradient), box, xp)
    step = trial - point
    promised = -xp.sum(step * (2 * there.gradient + xp.sum(there.gram * step, axis=1)))
    settled = has_settled(there.cost, gain, promised, tolerance, state.steps, xp)
    # A step that promises little is taken on trust, if the one before kept its own promise.
    is_reliable = (xp.abs(gain - state.promised) < state.promised / 2) | (state.steps == 0)
    is_small = (promised > 0) & (promised <= tolerance * there.cost)
    trusted = is_reliable & is_small & (damping <= _FIRST_DAMPING)
    point = xp.where(trusted, trial, point)
    return State(point, there, trial, promised, damping, state.steps + 1, settled | trusted)


def _by_cholesky(matrix: jax.Array, right: jax.Array) -> jax.Array:
    """A failed factorisation gives NaN, which the next round rejects."""
    factor = jax.lax.linalg.cholesky(matrix, symmetrize_input=False)
    return jax.scipy.linalg.cho_solve((factor, True), right)


# The rules below are elementwise, so solvers with another memory layout share them.


def next_damping(
    damping: jax.Array, better: jax.Array, kept_promise: jax.Array, xp: Any = jnp
) -> jax.Array:
    """The damping for the next step, by Nielsen's rule."""
    eased = xp.maximum(0.2, 1 - (2 * xp.clip(kept_promise, 0, 1) - 1) ** 3)
    return xp.maximum(damping * xp.where(better, eased, 8.0), 1e-9)


def added_diagonal(
    point: jax.Array,
    cost: jax.Array,
    gradient: jax.Array,
    diagonal: jax.Array,
    damping: jax.Array,
    box: Box = UNIT_BOX,
    xp: Any = jnp,
) -> jax.Array:
    epsilon = xp.finfo(point.dtype).eps
    room = xp.clip(xp.where(gradient < 0, box[1] - point, point - box[0]), epsilon, 1)
    added = (damping * cost + xp.abs(gradient)) / room + 8 * epsilon * diagonal
    return xp.where(diagonal == 0, 1.0, added)


def inside(point: jax.Array, step: jax.Array, box: Box = UNIT_BOX, xp: Any = jnp) -> jax.Array:
    return point + xp.clip(step, *(_SHORT_OF_BOUND * (bound - point) for bound in box))


def has_settled(
    cost: jax.Array,
    gain: jax.Array,
    promised: jax.Array,
    tolerance: ArrayLike,
    steps: jax.Array,
    xp: Any = jnp,
) -> jax.Array:
    """Whether the last step gained almost nothing and the next promises no more, or it failed."""
    little = tolerance * cost + xp.finfo(cost.dtype).eps ** 2
    return ((gain <= little) & (xp.abs(promised) <= little) & (steps > 0)) | ~xp.isfinite(cost)
