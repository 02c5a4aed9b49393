"""The true maximum of Fx or Fy along its slip, with implicit derivatives."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models import evaluation, point, registry
from mfjax.models.arguments import as_argument
from mfjax.models.elementwise import JAX, Value
from mfjax.models.interface import Inputs, Mode, Structure, require_mode
from mfjax.models.ranges import RANGES
from mfjax.models.tire import Tire

SLIPS = {"fx": "kappa", "fy": "alpha"}
EDGES = {"fx": 1.0, "fy": math.radians(60)}
_GRID, _LOWEST = 28, 2e-3
_NEWTON_STEPS = 7
_SLACK = 1e-4
"""At the peak, rounding may put Newton's point just outside the bracket."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Peak:
    mu: Value
    """The size of the force over the load."""
    slip: Value
    force: Value
    """Both with their signs, in ISO axes."""
    reached: Value
    """False if the curve is highest at the edge of the search, or the wheel is lifted."""
    tested: Value
    """False if the slip or a condition lies outside the ranges that the tire states."""


class _Question(NamedTuple):
    structure: Structure
    channel: str
    mode: Mode


def peak(
    tire: Tire,
    fz: ArrayLike,
    channel: Literal["fx", "fy"] = "fy",
    side: ArrayLike = 1,
    *,
    kappa: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    gamma: ArrayLike = 0.0,
    pressure: ArrayLike | None = None,
    vx: ArrayLike | None = None,
    mu_scale: ArrayLike = 1.0,
    stiffness_scale: ArrayLike = 1.0,
    mode: Mode = "capped",
) -> Peak:
    """The highest point of a force along its own slip, shifts and combined slip included.

    The search runs to a slip ratio of 1 or a slip angle of 60°. Arguments broadcast with each
    other and with a batch of tires, and every output is differentiable to any order.

    Args:
        side: +1 for the peak at positive slip, -1 for that at negative.
        kappa, alpha: The other slip, which is held.

    The other arguments are those of `Tire.forces`.
    """
    require_mode(mode)
    if not isinstance(tire, Tire):
        raise InputError(f"peak takes a Tire, not {type(tire).__name__}; see mfjax.load")
    if channel not in list(SLIPS):
        raise InputError(f"peaks are for 'fx' and 'fy', not {channel!r}")
    if (kappa if channel == "fx" else alpha) is not None:
        raise InputError(f"the peak of {channel} is searched along {SLIPS[channel]}; leave it out")
    if not isinstance(tire._values, jax.core.Tracer) and channel not in tire.channels:
        raise InputError(f"this tire has no {channel.capitalize()}")
    if isinstance(side, int | float) and abs(side) != 1:
        raise InputError(f"side is +1 or -1, not {side}")
    slips = (0.0 if slip is None else slip for slip in (kappa, alpha))
    inputs = Inputs(*map(as_argument, (fz, *slips, gamma, pressure, vx, mu_scale, stiffness_scale)))
    return _peak(_Question(tire._structure, channel, mode), tire._values, inputs, as_argument(side))


@partial(jax.jit, static_argnums=0)
def _peak(question: _Question, values: jax.Array, x: Inputs, side: jax.Array) -> Peak:
    values, x = evaluation.in_one_precision(values, x)
    shape = jnp.broadcast_shapes(evaluation.shape_of(values, x), jnp.shape(side))
    edge = jnp.broadcast_to(jnp.where(side < 0, -1, 1) * EDGES[question.channel], shape)
    edge = edge.astype(values.dtype)
    slip = _slip(question, values, x, edge)
    force = _curve(question, values, x)(slip)
    p = evaluation.Unpacked(values, registry.positions(question.structure))
    tested = x.fz > 0
    for name, value in vars(replace(x, **{SLIPS[question.channel]: slip})).items():
        if name in RANGES and value is not None:
            low, high = (getattr(p, key) for key in RANGES[name])
            tested = tested & (low <= value) & (value <= high)
    mu = JAX.abs(force) / jnp.where(x.fz > 0, x.fz, 1.0)
    return Peak(mu, slip, force, _is_inside(slip, edge), tested)


def _is_inside(slip: jax.Array, edge: jax.Array) -> jax.Array:
    return (slip != edge) & (slip != 0) & jnp.isfinite(slip)


def _curve(question: _Question, values: jax.Array, x: Inputs) -> Callable[[jax.Array], jax.Array]:
    structure, channel, mode = question

    def force(slip: jax.Array) -> jax.Array:
        p = evaluation.Unpacked(values, registry.positions(structure))
        found = registry.definition(structure).forces(
            p, replace(x, **{SLIPS[channel]: slip}), mode, JAX
        )
        return jnp.broadcast_to(getattr(found, channel), slip.shape)

    return force


def _slope(function: Callable[[jax.Array], jax.Array], slip: jax.Array) -> jax.Array:
    return jax.jvp(function, (slip,), (jnp.ones_like(slip),))[1]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _slip(question: _Question, values: jax.Array, x: Inputs, edge: jax.Array) -> jax.Array:
    curve = _curve(question, values, x)
    # A slippery road moves the peak towards zero, and the grid follows it.
    lowest = jnp.log(_LOWEST / jnp.maximum(point.stretch(x, JAX), 1.0)) + jnp.zeros_like(edge)

    def share(index: jax.Array) -> jax.Array:
        """Of the edge: 0, and then a geometric series up to 1."""
        index = jnp.minimum(index, _GRID)
        power = lowest * (_GRID - index) / (_GRID - 1)
        return jnp.where(index <= 0, 0.0, jnp.where(index == _GRID, 1.0, jnp.exp(power)))

    direction, candidates = _two_highest(lambda index: curve(edge * share(index)), edge)
    low, start, high = (share(candidates + offset) for offset in (-1, 0, 1))
    found, height = _climb(lambda t: direction * curve(edge * t), low, start, high)
    best = jnp.where(height[0] >= height[1], found[0], found[1])
    return edge * jnp.where(direction == 0, 0.0, best)


@_slip.defjvp
def _(question: _Question, primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    """The slope stays zero at the peak. Calling `_slip` again gives the higher orders."""
    (values, x, edge), slip = primals, _slip(question, *primals)

    def slope(values: jax.Array, x: Inputs, slip: jax.Array) -> jax.Array:
        return _slope(_curve(question, values, x), slip)

    change = jax.jvp(partial(slope, slip=slip), (values, x), tangents[:2])[1]
    bend = _slope(partial(slope, values, x), slip)
    moves = _is_inside(slip, edge) & (bend != 0)
    return slip, change * jnp.where(moves, -1 / jnp.where(moves, bend, 1.0), 0.0)


def _two_highest(
    force_at: Callable[[jax.Array], jax.Array], like: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Which way the force first goes, and the grid's two highest local maxima in that direction."""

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
    start = (zero, zero, zero > 0, (zero - jnp.inf,) * 2, (zero + 1,) * 2)
    direction, _, _, _, places = jax.lax.fori_loop(0, _GRID + 2, visit, start)
    return direction, jnp.stack(places)


def _climb(
    height_at: Callable[[jax.Array], jax.Array], low: jax.Array, start: jax.Array, high: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Newton's method on the slope, which bisects where a step would leave the bracket."""

    def step(_: int, state: tuple) -> tuple:
        low, t, high, _ = state
        ones = jnp.ones_like(t)
        (height, slope), (_, bend) = jax.jvp(
            lambda t: jax.jvp(height_at, (t,), (ones,)), (t,), (ones,)
        )
        low, high = jnp.where(slope >= 0, t, low), jnp.where(slope >= 0, high, t)
        newton = t - slope / jnp.where(bend < 0, bend, -1.0)
        trusted = (bend < 0) & (newton >= low * (1 - _SLACK)) & (newton <= high * (1 + _SLACK))
        return low, jnp.where(trusted, jnp.clip(newton, low, high), (low + high) / 2), high, height

    _, found, _, height = jax.lax.fori_loop(0, _NEWTON_STEPS, step, (low, start, high, start))
    return found, height
