"""Follows the solutions of some equations as their last unknown rises, for as long as it can rise.

It stops at a limit, or where the curve of solutions turns back. That fold is the limit of grip, at
which Newton's method alone would fail. So each step holds its length along the curve's tangent,
which is Keller's pseudo-arclength continuation.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from mfjax.errors import InputError
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import Value
from mfjax.models.backend.primitives import stored

T = TypeVar("T")
Equations = Callable[[jax.Array, Any], jax.Array]
"""From n unknowns of about the size 1, and any pytree, to n − 1 residuals and then the limits.

A limit is a number that must stay below zero. Both arrays have two further axes: one for several
trials, and a last one for the curves, which are followed side by side.
"""

_MOST_ITERATIONS, _MOST_CORRECTIONS = 100, 3
_FIRST_STEP, _LONGEST_STEP, _GROWTH = 1.0, 2.0, 1.3
_STEEP, _BENT = 0.2, 0.02
"""Steeper than the first, a curve is far from its top, where its slope falls at the second rate."""
_STRAIGHT, _KINK = 0.75, 0.1
"""The cosine of the turn that a step may take, unless it is so short. More may be another curve."""


class End(NamedTuple):
    point: jax.Array
    limit: jax.Array
    """The index of the limit at which the curve ends, or −1 at a fold."""
    ok: jax.Array


class _Solution(NamedTuple):
    point: jax.Array
    tangent: jax.Array
    """It has the length 1."""
    room: jax.Array
    """The distance along the tangent to the nearest limit."""
    nearest: jax.Array
    """The index of that limit."""
    matrix: jax.Array
    """The Jacobian of the residuals, and in a last row that of the nearest limit."""


class _Search(NamedTuple):
    base: _Solution
    """The furthest solution at which the curve still rises."""
    trial: jax.Array
    step: jax.Array
    """The trial's distance from the base. It is zero until the start is found, or if lost."""
    corrections: jax.Array
    beyond: jax.Array
    falling: jax.Array
    """The distance from the base at which the curve falls, and its height and slope there."""
    done: jax.Array


def followed(equations: Equations, shape: tuple[int, int], given: Any) -> End:
    """The ends of the curves that begin where the last unknown is zero.

    `shape` has the numbers of the unknowns and of the curves. The derivative by `given` follows
    from the equations at the end alone.
    """
    end, matrix = _searched(equations, shape, jax.lax.stop_gradient(given))
    return end._replace(point=_point(equations, given, end, matrix))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _point(equations: Equations, given: Any, end: End, matrix: jax.Array) -> jax.Array:
    return end.point


@_point.defjvp
def _with_derivative(equations: Equations, values: Any, changes: Any) -> tuple[Value, Value]:
    given, end, matrix = values
    size = len(matrix)

    def at_end(given: Any) -> jax.Array:
        return in_kernels(partial(equations, end.point[:, None], given), is_brief=True)

    moved = jax.jvp(at_end, (first_order(given),), changes[:1])[1][:, 0]
    # At a fold the way along the curve is held, as the last unknown does not depend on it there.
    limit = _picked(moved[size - 1 :], end.limit)
    unit = jnp.broadcast_to(jnp.eye(size)[..., None], matrix.shape)
    inverse = end.ok * _solved(jnp.where(end.ok, matrix, unit), unit)
    change = -jnp.sum(inverse * jnp.concatenate([moved[: size - 1], limit]), axis=1)
    return end.point, change


@jax.custom_jvp
def first_order(given: Any) -> Any:
    """The identity, for the values in a rule that gives no second derivative."""
    return given


@first_order.defjvp
def _refuse(*_: Any) -> Any:
    raise InputError("a steady state has only first derivatives; take differences of those")


def _searched(equations: Equations, shape: tuple[int, int], given: Any) -> tuple[End, jax.Array]:
    """The ends, and the Jacobians of the equations that fix them."""
    size, zero = shape[0], jnp.zeros(shape)
    rounding = float(jnp.finfo(zero.dtype).eps)
    nudge, close = 10 * rounding**0.5, 0.4 * rounding ** (1 / 3)
    nudges, last = nudge * jnp.eye(size, size + 1, 1)[..., None], zero.at[-1].set(1)

    def advance(carry: tuple[jax.Array, _Search]) -> tuple[jax.Array, _Search]:
        count, s = carry
        # Differences compile in a third of the time that derivatives take.
        trials = in_kernels(partial(equations, s.trial[:, None] + nudges, given))
        (residuals, limits), (jacobian, of_limits) = (
            jnp.split(x, [size - 1])
            for x in (trials[:, 0], (trials[:, 1:] - trials[:, :1]) / nudge)
        )
        row = s.base.tangent[None]
        errors = jnp.concatenate([residuals, _times(row, s.trial - s.base.point) - s.step])
        solved = _solved(jnp.concatenate([jacobian, row]), jnp.stack([-errors, last], 1))
        correction, tangent = solved[:, 0], solved[:, 1] / _length(solved[:, 1])

        limits, closing = limits + _times(of_limits, correction), _times(of_limits, tangent)
        rooms = jnp.where(closing > 0, -limits / closing, jnp.where(limits > 0, -1, 1) * jnp.inf)
        nearest = rooms.argmin(axis=0)
        matrix = jnp.concatenate([jacobian, _picked(of_limits, nearest)])
        here = _Solution(s.trial + correction, tangent, rooms.min(axis=0), nearest, matrix)
        return count + 1, _chosen(s.done, s, _next(s, here, close, max(1e-3, 10 * nudge)))

    def is_running(carry: tuple[jax.Array, _Search]) -> jax.Array:
        return (carry[0] < _MOST_ITERATIONS) & ~carry[1].done.all()

    none = zero[0]
    base = _Solution(zero, last, none, none.astype(int), jnp.zeros((size, *shape)))
    first = _Search(base, zero, none, none, none + jnp.inf, zero[:2], none > 0)
    s = jax.lax.while_loop(is_running, advance, (jnp.array(0), first))[1]

    point, tangent, room, nearest, matrix = s.base
    is_limited, ok = jnp.abs(room) < close, s.done & (room > -close) & (s.step != 0)
    point = jnp.where(ok, point + jnp.where(is_limited, room, 0) * tangent, 0)
    matrix = matrix.at[-1].set(jnp.where(is_limited, matrix[-1], tangent))
    return End(point, jnp.where(is_limited & ok, nearest, -1), ok), matrix


def _next(s: _Search, here: _Solution, close: float, flat: float) -> _Search:
    """The search after one of Newton's steps.

    A limit is found once it is nearer than `close`, and a fold once it is nearer than `flat`.
    """
    is_first, size = s.step == 0, jnp.abs(s.step)
    error, slope = _length(here.point - s.trial), here.tangent[-1]
    is_near = error < jnp.where(
        is_first, 0.1, jnp.minimum(0.25 * size + close, 0.25 * slope.clip(0) + 0.1)
    )
    is_near &= (jnp.abs(slope) > _BENT * flat) | (error < 5 * close)
    # Only near its top has the curve neighbours, onto which a long step could jump.
    strayed = _length(here.point - s.base.point - s.step * s.base.tangent)
    is_straight = (_total(here.tangent * s.base.tangent) > _STRAIGHT) & (strayed < 0.6 * size)
    is_found = is_near & (is_first | is_straight | (slope > _STEEP) | (size < _KINK))
    is_found &= (size < _KINK) | (here.room > -0.5 * size)
    is_hopeless = ~((s.corrections < _MOST_CORRECTIONS) & (error < size + 0.3))
    has_failed = ~is_found & ~is_first & (is_near | is_hopeless)

    rises = is_found & ((slope > 0.15 * _BENT * flat) | (s.step < 0))
    falls = is_found & ~rises
    base = _chosen(rises, here, s.base)
    beyond = jnp.where(falls, s.step, s.beyond - rises * s.step)
    beyond = jnp.where(beyond > 0, beyond, jnp.inf)
    falling = jnp.where(falls, jnp.stack([here.point[-1], jnp.minimum(slope, 0)]), s.falling)
    to_fold = beyond * jnp.where(rises & (beyond < flat), 1, _share_to_top(base, beyond, *falling))
    longest = jnp.where(is_first, _FIRST_STEP, size * jnp.where(has_failed, 0.4, _GROWTH))
    longest = jnp.clip(longest, jnp.where(has_failed, 0, 2 * flat), _LONGEST_STEP)
    step = jnp.minimum(jnp.minimum(longest, to_fold), base.room)

    is_exact = is_found & ~is_first & (error < 5 * close)
    is_level = is_exact & (jnp.abs(slope) < _BENT * flat) & (beyond < jnp.inf) & (here.room > 0)
    is_limited = is_exact & rises & (jnp.abs(here.room) < close)
    is_top = is_level | (falls & (size < 1.01 * flat) & (size * jnp.abs(slope) < _BENT * flat / 3))
    is_stuck = (has_failed | falls) & (size * jnp.abs(base.tangent[-1]) < close / 100)
    is_lost = is_first & (falls | (s.corrections > 20) | (rises & (base.room < -0.1)))
    is_lost |= is_stuck & has_failed & (base.tangent[-1] > _BENT)
    moves_on = is_found | has_failed
    corrected = s.trial + (here.point - s.trial) / jnp.maximum(error, 1)
    # A step of zero would pass for the start.
    step = jnp.where(step == 0, 1e-9, step)
    return _Search(
        _chosen(is_level, here, base),
        jnp.where(moves_on, base.point + step * base.tangent, corrected),
        jnp.where(is_lost, 0, jnp.where(moves_on, step, s.step)),
        jnp.where(moves_on, 0, s.corrections + 1),
        beyond,
        falling,
        is_top | is_limited | is_stuck | is_lost,
    )


def _share_to_top(base: _Solution, distance: Value, height: Value, slope: Value) -> jax.Array:
    """Where the cubic from the base to a falling point has its top, as a share of the way."""
    first = base.tangent[-1]
    # Over a short way, the heights' errors would outweigh what they tell.
    bow = (distance > 0.3) * (3 * (first + slope) - 6 * (height - base.point[-1]) / distance)
    fall = first - slope + bow
    share = 2 * first / (fall + jnp.sqrt(jnp.maximum(fall**2 - 4 * bow * first, 0)))
    return jnp.where(
        (slope < 0) & (share > 0), jnp.clip(share, jnp.where(bow == 0, 0.02, 0.2), 0.95), 0.5
    )


def _solved(matrix: jax.Array, right: jax.Array) -> jax.Array:
    """The solutions for the columns of `right`, by Gram-Schmidt, which needs no pivots.

    The table's lower half records what each column has lost. LAPACK would be no faster, and its
    batches can wait for each other forever when they come from several threads.
    """
    size, count = right.shape[:2]
    record = jnp.eye(size, size + count)[..., None] + jnp.zeros_like(right[0, 0])
    table = jnp.concatenate([jnp.concatenate([matrix, right], axis=1), record])
    for _ in range(size):
        column, table = table[:, :1], table[:, 1:]
        shares = _total(column[:size] * table[:size]) / _total(column[:size] ** 2)
        table = stored(table - column * shares)
    return -table[size:]


def _picked(rows: jax.Array, index: jax.Array) -> jax.Array:
    """For each curve its own row, or zeros if it has none, on a first axis of the length 1."""
    return _total(jnp.stack([jnp.where(index == i, row, 0) for i, row in enumerate(rows)]))[None]


def _total(array: jax.Array) -> jax.Array:
    """The sum over the first axis, written out so that it stays in the compiler's loop."""
    return sum(jnp.unstack(array[1:]), array[0])


def _times(matrix: jax.Array, vector: jax.Array) -> jax.Array:
    return _total(jnp.swapaxes(matrix * vector, 0, 1))


def _length(vector: jax.Array) -> jax.Array:
    return jnp.sqrt(_total(vector**2))


def _chosen(condition: Value, one: T, other: T) -> T:
    return jax.tree.map(partial(jnp.where, condition), one, other)
