"""Finds where a curve is highest, from the formula's factors or by a search of any function."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp

from mfjax.models.backend.maths import JAX, Maths, Value
from mfjax.models.formula import Shape

_GRID, _LOWEST = 28, 2e-3
_NEWTON_STEPS, _INVERSION_STEPS = 12, 6
_SLACK = 1e-4
"""At the peak, rounding may put Newton's point just outside the bracket."""
_HUGE = 1e9


def of_formula(curve: Shape, xp: Maths) -> Value:
    """The size of u at which the sine reaches 1, for E ≤ 1. It is huge if that is never."""
    E, C = curve.E, xp.maximum(abs(curve.C), 1.0)
    target = abs(xp.tan(xp.minimum(math.pi / (2 * C), 1.570796)))
    if xp is JAX:
        z = _inverse(*jnp.broadcast_arrays(E, target))
    else:
        z = _first_guess(E, target, xp)
        for _ in range(_INVERSION_STEPS):
            z = _improved(z, E, target, xp)
    return z / xp.maximum(abs(curve.B), 1e-6)


def _first_guess(E: Value, target: Value, xp: Maths) -> Value:
    # Solve (1 − E)·z + E·atan z = target. With π/2 − 1/(z + 2/π) for atan z that is a quadratic,
    # whose root lies on the side from which Newton's method converges without overshooting.
    b = target - E * (math.pi / 2) + (1 - E) * (2 / math.pi)
    root = xp.sqrt(xp.maximum(b * b + 4 * E * (1 - E), 0.0))
    over, under = xp.where(b > 0, b + root, 2 * E), xp.where(b > 0, 2 * (1 - E), root - b)
    z = over / xp.maximum(under, 1 / _HUGE) - 2 / math.pi
    return xp.minimum(xp.where(E > 0, xp.maximum(z, target), xp.minimum(z, target)), _HUGE)


def _improved(z: Value, E: Value, target: Value, xp: Maths) -> Value:
    excess, spread = (1 - E) * z + E * xp.atan(z) - target, 1 + z * z
    return xp.minimum(z - excess * spread / ((1 - E) * spread + E), _HUGE)


@jax.custom_jvp
def _inverse(E: jax.Array, target: jax.Array) -> jax.Array:
    first = _first_guess(E, target, JAX)
    return jax.lax.fori_loop(0, _INVERSION_STEPS, lambda _, z: _improved(z, E, target, JAX), first)


@_inverse.defjvp
def _(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    E, z = primals[0], _inverse(*primals)
    # So far out it is beyond the edge and does not count, but must stay finite in float32.
    near = jnp.minimum(z, 1e4)
    return z, (tangents[1] + (near - JAX.atan(near)) * tangents[0]) / (
        1 - E + E / (1 + near * near)
    )


def of_function(
    curve: Callable[[jax.Array], jax.Array], edge: jax.Array, stretch: jax.Array
) -> jax.Array:
    """The slip, between 0 and `edge`, of the highest point in the direction of the first slope."""
    # A slippery road moves the peak towards zero, and the grid follows it.
    lowest = jnp.log(_LOWEST / jnp.maximum(stretch, 1.0)) + jnp.zeros((), edge.dtype)

    def share(index: jax.Array) -> jax.Array:
        """The grid's slip as a share of the edge. It is 0, and then a geometric series up to 1."""
        index = jnp.minimum(index, _GRID)
        power = lowest * (_GRID - index) / (_GRID - 1)
        return jnp.where(index <= 0, 0.0, jnp.where(index == _GRID, 1.0, jnp.exp(power)))

    direction, candidates = _two_highest(lambda index: curve(edge * share(index)), edge)

    def refine(state: tuple) -> tuple:
        rank, best, highest = state
        low, start, high = (share(candidates[rank] + offset) for offset in (-1, 0, 1))
        place, height = _newton(lambda t: direction * curve(edge * t), low, start, high)
        better = (height > highest) & (candidates[rank] >= 0)
        return rank + 1, jnp.where(better, place, best), jnp.where(better, height, highest)

    # Most batches have no curve with a second maximum.
    ranks = 1 + jnp.any(candidates[1] >= 0)
    start = (jnp.zeros_like(ranks), jnp.zeros_like(edge), jnp.full_like(edge, -jnp.inf))
    best = jax.lax.while_loop(lambda state: state[0] < ranks, refine, start)[1]
    return edge * jnp.where(direction == 0, 0.0, best)


def _two_highest(
    force_at: Callable[[jax.Array], jax.Array], like: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Which way the force first goes, and the grid's two highest local maxima in that direction.

    The place of a maximum that does not exist is negative.
    """

    def visit(index: jax.Array, state: tuple) -> tuple:
        direction, before, rose, heights, places = state
        force = force_at(index.astype(like.dtype))
        direction = jnp.where(index == 1, jnp.sign(force - before), direction)
        # Past the edge the curve counts as falling, which makes the edge a candidate.
        rises = (direction * force >= direction * before) & (index <= _GRID)
        height = jnp.where(rose & ~rises, direction * before, -jnp.inf)
        place = jnp.zeros_like(like) + (index - 1)
        first, second = height > heights[0], height > heights[1]

        def ranked(new: jax.Array, old: tuple) -> tuple:
            return jnp.where(first, new, old[0]), jnp.where(
                first, old[0], jnp.where(second, new, old[1])
            )

        return direction, force, rises, ranked(height, heights), ranked(place, places)

    zero = jnp.zeros_like(like)
    start = (zero, zero, zero > 0, (zero - jnp.inf,) * 2, (zero - 9,) * 2)
    direction, _, _, _, places = jax.lax.fori_loop(0, _GRID + 2, visit, start)
    return direction, jnp.stack(places)


def _newton(
    height_at: Callable[[jax.Array], jax.Array], low: jax.Array, start: jax.Array, high: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Newton's method on the slope, which bisects where a step would leave the bracket."""

    def step(state: tuple) -> tuple:
        low, t, high, _, count, _ = state
        ones = jnp.ones_like(t)
        (height, slope), (_, bend) = jax.jvp(
            lambda t: jax.jvp(height_at, (t,), (ones,)), (t,), (ones,)
        )
        low, high = jnp.where(slope >= 0, t, low), jnp.where(slope >= 0, high, t)
        newton = t - slope / jnp.where(bend < 0, bend, -1.0)
        trusted = (bend < 0) & (newton >= low * (1 - _SLACK)) & (newton <= high * (1 + _SLACK))
        moved = jnp.where(trusted, jnp.clip(newton, low, high), (low + high) / 2)
        # Newton's next step would be the square of this one.
        unsettled = jnp.any(jnp.abs(moved - t) > jnp.finfo(t.dtype).eps ** 0.4 * t)
        return low, moved, high, height, count + 1, unsettled

    state = (low, start, high, start, 0, True)
    state = jax.lax.while_loop(lambda state: state[5] & (state[4] < _NEWTON_STEPS), step, state)
    return state[1], state[3]
