"""Follows the solutions of some equations as their last unknown rises, for as long as it can rise.

It stops at a limit, or where the curve of solutions turns back. That fold is the limit of grip, at
which Newton's method alone would fail. So each step holds the distance from the curve's start in
all unknowns, which goes on rising through a fold.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.maths import Value

T = TypeVar("T")
Equations = Callable[[jax.Array, Any], jax.Array]
"""From n unknowns of about the size 1, and any pytree, to n − 1 residuals and then the limits.

A limit is a number that must stay below zero. Both arrays have two further axes: one for several
trials, and a last one for the curves, which are followed side by side.
"""

_MOST_ITERATIONS, _MOST_CORRECTIONS = 80, 4
_CLOSE = 1e-3
"""After a step of this length, one more of Newton's leaves an error of about its square."""
_LEVEL = 1e-4
"""A curve that rises less steeply than this has come to its top."""


class End(NamedTuple):
    point: jax.Array
    reached: jax.Array
    """For each limit, whether the curve ends there. If none is true, it ends at a fold."""
    ok: jax.Array


class _Known(NamedTuple):
    """A solution, with its derivative by the distance."""

    distance: jax.Array
    point: jax.Array
    tangent: jax.Array


class _Search(NamedTuple):
    start: jax.Array
    distance: jax.Array
    """That of the trial from the start. It is zero until the start is found."""
    trial: jax.Array
    step: jax.Array
    """How far the trial was predicted."""
    corrections: jax.Array
    before: _Known
    """The furthest solution at which the curve still rises within its limits."""
    beyond: jax.Array
    """The least distance at which it does not."""
    last: _Known
    done: jax.Array
    lost: jax.Array
    reached: jax.Array
    matrix: jax.Array


@partial(jax.custom_jvp, nondiff_argnums=(0, 1, 2))
def followed(equations: Equations, steadying: tuple[Any, ...], curves: int, given: Any) -> End:
    """The ends of the curves that begin where the last unknown is zero, on a last axis.

    `steadying` has the rows of a matrix that is added to the residuals' Jacobian, and so gives the
    number of unknowns. The derivative by `given` follows from the equations at the end alone.
    """
    return _searched(equations, steadying, curves, given)[0]


@followed.defjvp
def _with_derivative(
    equations: Equations, steadying: tuple[Any, ...], curves: int, given: Any, changes: Any
) -> tuple[End, End]:
    end, matrix = _searched(equations, steadying, curves, _first_order(*given))
    size = len(matrix)
    unit = jnp.eye(size)[..., None] + 0 * end.point
    inverse = _solved(jnp.where(end.ok, matrix, unit), unit)
    moved = jax.jvp(partial(equations, end.point[:, None]), given, changes)[1][:, 0]
    # At a fold the distance is held, as the last unknown does not depend on it there.
    limit = jnp.sum(end.reached * moved[size - 1 :], axis=0, keepdims=True)
    change = -_times(end.ok * inverse, jnp.concatenate([moved[: size - 1], limit]))
    return end, End(change, *(np.zeros(x.shape, jax.dtypes.float0) for x in end[1:]))


@jax.custom_jvp
def _first_order(given: Any) -> Any:
    return given


@_first_order.defjvp
def _refuse(*_: Any) -> Any:
    raise InputError("a steady state has only first derivatives; take differences of those")


def _searched(
    equations: Equations, steadying: tuple[Any, ...], curves: int, given: Any
) -> tuple[End, jax.Array]:
    """The ends, and the Jacobians of the equations that fix them."""
    size = len(steadying[0])
    zero, no = jnp.zeros((size, curves)), jnp.zeros(curves, bool)
    nudge = 10 * float(jnp.finfo(zero.dtype).eps) ** 0.5
    nudges, rising = nudge * jnp.eye(size, size + 1, 1)[..., None], zero.at[-1].set(1)

    def advance(carry: tuple[jax.Array, _Search]) -> tuple[jax.Array, _Search]:
        count, s = carry
        # Differences compile in a third of the time that derivatives take.
        trials = equations(s.trial[:, None] + nudges, given)
        slopes, values = (trials[:, 1:] - trials[:, :1]) / nudge, trials[:, 0]
        jacobian, of_limits = (
            slopes[: size - 1] + jnp.array(steadying)[..., None],
            slopes[size - 1 :],
        )
        is_first, away = s.distance == 0, s.trial - s.start
        row = jnp.where(is_first, rising, away / _length(away))
        errors = jnp.concatenate([values[: size - 1], _times(row[None], away) - s.distance])
        solved = _solved(jnp.concatenate([jacobian, row[None]]), jnp.stack([-errors, rising], 1))
        correction, tangent = jnp.unstack(solved, axis=1)
        tangent /= jnp.where(is_first, _length(tangent), 1)

        limits = values[size - 1 :] + _times(of_limits, correction)
        closing = _times(of_limits, tangent)
        rooms = jnp.where(
            closing > 0, -limits / closing, jnp.where(limits > _CLOSE, -1, 1) * jnp.inf
        )
        later, is_limited = _next(s, correction, tangent, rooms.min(0), max(_CLOSE, 5 * nudge))
        reached = is_limited & (np.arange(len(rooms))[:, None] == rooms.argmin(0))
        row = jnp.where(is_limited, jnp.sum(jnp.where(reached[:, None], of_limits, 0), 0), row)
        later = later._replace(reached=reached, matrix=jnp.concatenate([jacobian, row[None]]))
        return count + 1, _chosen(s.done | s.lost, s, later)

    def is_running(carry: tuple[jax.Array, _Search]) -> jax.Array:
        return (carry[0] < _MOST_ITERATIONS) & ~jnp.all(carry[1].done | carry[1].lost)

    limits = len(jax.eval_shape(equations, zero[:, None], given)) - size + 1
    none, known = zero[0], _Known(zero[0], zero, zero)
    first = _Search(
        *(zero, none, zero, none, none, known, none + jnp.inf, known, no, no),
        jnp.zeros((limits, curves), bool),
        jnp.zeros((size, size, curves)),
    )
    count, s = jax.lax.while_loop(is_running, advance, (jnp.array(0), first))
    import os

    if os.environ.get("DBG"):
        jax.debug.print("its {}", count)
    return End(jnp.where(s.done, s.trial, 0), s.reached & s.done, s.done), s.matrix


def _next(
    s: _Search, correction: jax.Array, tangent: jax.Array, room: jax.Array, flat: float
) -> tuple[_Search, jax.Array]:
    """The search after one of Newton's steps, and whether it has come to a limit.

    `room` is the distance to the nearest limit, and `flat` that to a fold which counts as none.
    """
    here, error = _Known(s.distance, s.trial + correction, tangent), _length(correction)
    is_first = s.distance == 0
    is_near = error < jnp.where(is_first, 0.05, 0.2 * s.step + _CLOSE)
    has_failed = ~is_near & ~is_first & ~((s.corrections < _MOST_CORRECTIONS) & (error < 2))
    rises = is_near & (tangent[-1] > _LEVEL)
    is_inside = rises & (room > 0)
    before = _chosen(is_inside | is_first, here, s.before)
    beyond = jnp.where(has_failed | (is_near & ~is_inside & ~is_first), s.distance, s.beyond)

    # A fold is sought by the secant on the curve's slope, and a limit by Newton's method.
    gap, fall = s.distance - s.last.distance, s.last.tangent[-1] - tangent[-1]
    to_fold = jnp.where(fall * gap > 0, (tangent[-1] - _LEVEL) * gap / fall, jnp.inf)
    to_fold = jnp.where(beyond < jnp.inf, to_fold, 0.8 + 0.4 * s.distance)
    wanted = s.distance + jnp.minimum(to_fold, room)
    is_between = is_near & (before.distance < wanted) & (wanted <= beyond)
    distance = jnp.where(is_between, wanted, (before.distance + beyond) / 2)
    is_limited = rises & (jnp.abs(room) < _CLOSE)
    is_fold = ((jnp.abs(to_fold) < flat) | (beyond - before.distance < flat)) & (room > 0)
    done = is_near & ~is_first & (error < 5 * _CLOSE) & (is_limited | is_fold)

    is_closer = is_near & (2 * jnp.abs(distance - s.distance) < distance - before.distance)
    base, moves_on = _chosen(is_closer, here, before), is_near | has_failed
    predicted = base.point + (distance - base.distance) * base.tangent
    trial = jnp.where(moves_on, predicted, s.trial + correction / jnp.maximum(error, 1))
    return s._replace(
        start=jnp.where(is_first, here.point, s.start) * jnp.where(is_first, is_near, 1),
        distance=jnp.where(moves_on, distance, s.distance),
        trial=jnp.where(done, here.point + jnp.where(is_limited, room, 0) * tangent, trial),
        step=jnp.where(moves_on, jnp.abs(distance - base.distance), s.step),
        corrections=jnp.where(moves_on, 0, s.corrections + 1),
        before=before,
        beyond=beyond,
        last=_chosen(is_near, here, s.last),
        done=done,
        lost=(moves_on & ~(distance < jnp.inf)) | (is_first & ~(s.corrections < 20)),
    ), is_limited


def _solved(matrix: jax.Array, right: jax.Array) -> jax.Array:
    """The solutions for the columns of `right`, by Gram-Schmidt, which needs no pivots.

    The lower half of the table records which columns of the matrix each column has lost.
    """
    size, count = right.shape[:2]
    record = jnp.broadcast_to(
        jnp.eye(size, size + count)[..., None], (size, size + count, right.shape[2])
    )

    def take_out(k: Value, table: jax.Array) -> jax.Array:
        column = table[:, k, None]
        shares = _total(column[:size] * table[:size])
        return table - column * (shares / shares[k] * (np.arange(size + count)[:, None] > k))

    table = jnp.concatenate([jnp.concatenate([matrix, right], axis=1), record])
    return -jax.lax.fori_loop(0, size, take_out, table)[size:, size:]


def _total(array: jax.Array) -> jax.Array:
    """The sum over the first axis, written out so that it stays in the compiler's loop."""
    return sum(jnp.unstack(array[1:]), array[0])


def _times(matrix: jax.Array, vector: jax.Array) -> jax.Array:
    return _total(jnp.swapaxes(matrix * vector, 0, 1))


def _length(vector: jax.Array) -> jax.Array:
    return jnp.sqrt(_total(vector**2) + 1e-30)


def _chosen(condition: Value, one: T, other: T) -> T:
    return jax.tree.map(partial(jnp.where, condition), one, other)
