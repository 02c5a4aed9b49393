"""The true maximum of Fx or Fy along its slip, with implicit derivatives.

In pure slip with E capped, the formula is inverted for its one peak. Otherwise Newton's method
refines the two highest local maxima on a geometric grid of slips.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models import evaluation, point, ranges, registry
from mfjax.models.arguments import (
    as_argument,
    as_inputs,
    elementwise,
    is_small,
    like_inputs,
)
from mfjax.models.backend.maths import JAX, NUMPY, Maths, Value
from mfjax.models.backend.programs import program
from mfjax.models.formula import peak_of_formula
from mfjax.models.interface import Coefficients, Mode, Structure, require_mode
from mfjax.models.quantities import EDGES, SLIP_OF, TESTED, Inputs
from mfjax.models.tire import Tire, with_temperature


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Peak:
    """The highest point of a curve. Each field has the shape to which the arguments broadcast.

    Attributes:
        mu: The size of the force over the load [-].
        slip: The slip ratio [-] or slip angle [rad] at the peak, with its sign in ISO axes.
        force: The force [N] at the peak, with its sign in ISO axes.
        reached: False if the curve is highest at the edge of the search, or the wheel is lifted.
        tested: False if the slip or a condition lies outside the ranges that the tire states.
    """

    mu: Value
    slip: Value
    force: Value
    reached: Value
    tested: Value


class _Search(NamedTuple):
    structure: Structure
    channel: str
    mode: Mode
    pure: bool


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
    temperature: ArrayLike | None = None,
    mode: Mode = "capped",
) -> Peak:
    """The highest point of a force along its own slip, shifts and combined slip included.

    The search runs to a slip ratio of 1 or a slip angle of 60°. Arguments broadcast with each
    other and with a batch of tires, and every output is differentiable to any order.

    Args:
        tire: One tire or a batch, of any model.
        fz: The load [N].
        channel: "fy" is searched along the slip angle, and "fx" along the slip ratio.
        side: +1 for the peak at positive slip, and -1 for the peak at negative slip.
        kappa: For "fy", the slip ratio [-] that is held. By default the slip is pure.
        alpha: For "fx", the slip angle [rad] that is held. By default the slip is pure.
        gamma: The inclination [rad].
        pressure: The inflation pressure [Pa]. By default it is the tire's own.
        vx: The forward speed [m/s]. By default it is the tire's own.
        mu_scale: A factor on the road's friction, as in `Tire.forces`.
        stiffness_scale: A factor on the slip stiffnesses, as in `Tire.forces`.
        temperature: The temperature of the tread [K]. By default it is the tire's reference.
        mode: "capped", "plain" or "limited", as in `Tire.forces`.

    Returns:
        A `Peak`, whose fields have the shape to which the arguments broadcast.
    """
    require_mode(mode)
    require_peak(tire, channel, side)
    own, other = (kappa, alpha) if channel == "fx" else (alpha, kappa)
    if own is not None:
        raise InputError(
            f"the peak of {channel} is searched along {SLIP_OF[channel]}; leave it out"
        )
    slips = (0.0 if slip is None else slip for slip in (kappa, alpha))
    inputs = as_inputs(fz, *slips, gamma, pressure, vx, mu_scale, stiffness_scale)
    inputs = with_temperature(tire, inputs, temperature)
    # Pure slip is the bare formula under every rule, and with E capped it has at most one peak.
    pure = other is None and mode == "capped"
    structure = tire._structure._replace(combining="none") if other is None else tire._structure
    structure = registry.as_needed(structure, tire._values)
    search, values, side = _Search(structure, channel, mode, pure), tire._values, as_argument(side)
    if not pure or not is_small([*vars(inputs).values(), side], values):
        return elementwise(partial(_peak, search), values, inputs, side)
    p, x = evaluation.named(values, structure), evaluation.in_float64(inputs)
    edge = np.sign(side) * EDGES[channel]
    with np.errstate(all="ignore"):
        top = _at(channel, p, x, edge, *_of_pure_slip(search, p, x, edge, NUMPY), NUMPY)
        return like_inputs(top, vars(inputs).values())


def tested_slip(p: Coefficients, channel: str, side: Value, xp: Maths) -> Value:
    """The size of the largest slip that was tested on one side, up to the edge of the search.

    A side that was not tested mirrors the other, and so takes its slip.
    """
    low, high = ranges.tested_ends(p, SLIP_OF[channel], xp)
    own, other = xp.where(side < 0, -low, high), xp.where(side < 0, high, -low)
    size = xp.where(ranges.reaches_side(own, other), own, other)
    return xp.where(size > 0, xp.minimum(size, EDGES[channel]), EDGES[channel])


def require_within(channel: str, within: ArrayLike | None) -> None:
    if within is None or isinstance(within, jax.core.Tracer):
        return
    size = np.asarray(as_argument(within))
    if not np.all((size > 0) & (size <= EDGES[channel] * (1 + 1e-6))):
        most = "1, as a ratio and not in percent" if channel == "fx" else "1.047 rad, which is 60°"
        raise InputError(f"within is the size of a slip, above 0 and at most {most}; not {within}")


def require_peak(tire: Tire, channel: str, side: ArrayLike) -> None:
    if not isinstance(tire, Tire):
        raise InputError(f"expected a Tire, not {type(tire).__name__}; see mfjax.load")
    if channel not in list(EDGES):
        raise InputError(f"peaks are for 'fx' and 'fy', not {channel!r}")
    if not isinstance(tire._values, jax.core.Tracer):
        on_host = Tire(tire._structure, np.asarray(tire._values))
        if channel not in on_host.channels:
            raise InputError(f"this tire has no {channel.capitalize()}")
    if not isinstance(side, jax.Array) and not np.isin(side, (1, -1)).all():
        raise InputError(f"side is +1 or -1, not {side!r}")


@program(1)
def _peak(search: _Search, values: jax.Array, x: Inputs, side: jax.Array) -> Peak:
    values, x = evaluation.in_one_precision(values, x)
    shape = jnp.broadcast_shapes(evaluation.shape_of(values, x), jnp.shape(side))
    edge = jnp.broadcast_to(jnp.where(side < 0, -1, 1) * EDGES[search.channel], shape)
    edge = edge.astype(values.dtype)
    p = evaluation.Unpacked(values, registry.positions(search.structure))
    if search.pure:
        slip, force = _of_pure_slip(search, p, x, edge, JAX)
    else:
        slip = _slip(search, values, x, edge)
        force = _curve(search, values, x)(slip)
    return _at(search.channel, p, x, edge, slip, force, JAX)


def _at(
    channel: str, p: Coefficients, x: Inputs, edge: Value, slip: Value, force: Value, xp: Maths
) -> Peak:
    tested = are_tested(p, replace(x, **{SLIP_OF[channel]: slip}), xp)
    mu = xp.abs(force) / xp.where(x.fz > 0, x.fz, 1.0)
    return Peak(mu, slip, force, _is_inside(slip, edge), tested)


def are_tested(p: Coefficients, x: Inputs, xp: Maths) -> Value:
    """Whether the wheel is loaded, and every input lies in its tested range."""
    tested = x.fz > 0
    for name, value in vars(x).items():
        if name in TESTED and value is not None:
            tested = tested & ranges.is_tested(p, name, value, xp)
    return tested


def _of_pure_slip(
    search: _Search, p: Coefficients, x: Inputs, edge: Value, xp: Maths
) -> tuple[Value, Value]:
    """The slip and the force at the peak. The force is D, so its derivatives need no slip."""
    structure, channel, mode, _ = search
    curve = registry.definition(structure).shape(
        p, replace(x, **{SLIP_OF[channel]: edge}), mode, channel, xp
    )
    side, grip = xp.sign(edge), xp.where(x.fz > 0, point.grip_of(x, xp), 0.0)
    size = peak_of_formula(curve, xp) - side * curve.SH
    size = size / xp.maximum(point.stretch(x, xp), 1e-9)
    size = xp.where(curve.stiffness * grip == 0, 0.0, xp.clip(size, 0.0, abs(edge)))
    top = side * xp.sign(curve.stiffness) * xp.abs(curve.D) + curve.SV
    end = replace(curve, u=xp.where(size == 0, curve.SH, curve.u)).force(xp)
    return side * size, grip * xp.where(_is_inside(side * size, edge), top, end)


def _is_inside(slip: Value, edge: Value) -> Value:
    return (abs(slip) < abs(edge)) & (slip != 0)


def _curve(search: _Search, values: jax.Array, x: Inputs) -> Callable[[jax.Array], jax.Array]:
    structure, channel, mode, _ = search

    def force(slip: jax.Array) -> jax.Array:
        p = evaluation.Unpacked(values, registry.positions(structure))
        forces = registry.definition(structure).forces(
            p, replace(x, **{SLIP_OF[channel]: slip}), mode, JAX
        )
        return jnp.broadcast_to(getattr(forces, channel), slip.shape)

    return force


def _slope(function: Callable[[jax.Array], jax.Array], slip: jax.Array) -> jax.Array:
    return jax.jvp(function, (slip,), (jnp.ones_like(slip),))[1]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _slip(search: _Search, values: jax.Array, x: Inputs, edge: jax.Array) -> jax.Array:
    return _searched_peak(_curve(search, values, x), edge, point.stretch(x, JAX))


@_slip.defjvp
def _(search: _Search, primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    """The slope stays zero at the peak. Calling `_slip` again gives the higher orders."""
    (values, x, edge), slip = primals, _slip(search, *primals)

    def slope(values: jax.Array, x: Inputs, slip: jax.Array) -> jax.Array:
        return _slope(_curve(search, values, x), slip)

    change = jax.jvp(partial(slope, slip=slip), (values, x), tangents[:2])[1]
    bend = _slope(partial(slope, values, x), slip)
    moves = _is_inside(slip, edge) & (bend != 0)
    return slip, change * jnp.where(moves, -1 / jnp.where(moves, bend, 1.0), 0.0)


_GRID, _LOWEST = 28, 2e-3
_NEWTON_STEPS = 12
_SLACK = 1e-4
"""At the peak, rounding may put Newton's point just outside the bracket."""


def _searched_peak(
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
