"""`lap`: the quasi-steady time round a closed track.

The car's limits are tabulated against the speed and the lateral acceleration. One pass forwards
speeds up as hard as they allow, one backwards brakes as late, and the car takes the slower of both.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models.backend.compiler import WIDE_VECTORS
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle import drivers
from mfjax.vehicle.car import Car
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.steady import balance
from mfjax.vehicle.steady.balance import Ray, Setting
from mfjax.vehicle.steady.states import outline_angles

_SPEEDS, _RAYS = 7, 9
"""The table has so many speeds, and so many rays in each quarter of the g-g diagram."""
_WITH_ENGINE = np.radians([0, 35, 55, 70, 85])
_PASSES, _MOST_POINTS = 4, 10**6


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Lap:
    """The result of `lap`. Its figures are NaN unless `ok` is true.

    Attributes:
        time: The time of a flying lap [s].
        speed: The speed at each point of the track [m/s], on a last axis.
        ok: Whether the car's limits were found, and it can take every bend.
    """

    time: Value
    speed: Value
    ok: Value


class _Table(NamedTuple):
    """Each field has a first axis for the speeds."""

    square: Value
    """The square of the speed."""
    ax: Value
    ay: Value
    """The outline of the grip, from driving to braking."""
    turn: Value
    loss: Value
    spin: Value
    """At these squares of ay and full throttle: the drive's force over the mass less ax, and the
    driven wheels' spin over the speed."""
    ok: Value


def lap(
    model: Vehicle,
    curvature: ArrayLike,
    ds: ArrayLike,
    *,
    mu_scale: ArrayLike = 1.0,
    stiffness_scale: ArrayLike = 1.0,
) -> Lap:
    """Find the fastest lap of a closed line, for a car that is always within its `envelope`.

    It works under `jit`, `vmap` and `grad`.

    Args:
        model: A `SingleTrack` or `TwoTrack`, or a batch of them.
        curvature: One over the line's radius at each point [1/m], of the shape (points,). The first
            point follows the last one.
        ds: The distance from each point to the next [m], as one number or one for each point.
        mu_scale: The factor [-] on the tires' peak forces. An array broadcasts with the vehicles.
        stiffness_scale: The factor [-] on their slip stiffnesses, likewise.

    Returns:
        A `Lap` in the shape of the batch.

    Examples:
        >>> model = mfjax.vehicle.TwoTrack(mfjax.example_tire())
        >>> oval = np.tile(np.repeat([0.0, 1 / 50], [200, 157]), 2)
        >>> round(float(mfjax.vehicle.lap(model, oval, 1.0).time))
        29
    """
    road = {"mu_scale": mu_scale, "stiffness_scale": stiffness_scale}
    curvature, ds, *scales = balance.checked(model, curvature=curvature, ds=ds, **road)
    shape = np.shape(curvature)
    if len(shape) != 1 or not 2 <= shape[0] <= _MOST_POINTS or np.shape(ds) not in ((), shape):
        raise InputError(
            f"the curvature is 1-D with 2 to {_MOST_POINTS:,} points, and ds one number or as many; "
            f"they have the shapes {shape} and {np.shape(ds)}"
        )
    if not isinstance(curvature, jax.core.Tracer) and not np.any(curvature):
        raise InputError("a closed track needs a bend, but its curvature is zero everywhere")
    track = 1.0 * abs(curvature), ds + 0.0 * curvature
    solve = partial(_laps, *track)
    return balance.for_each(solve, 16, balance.within_grip(model), *scales)


@program(**WIDE_VECTORS)
def _laps(bends: Value, ds: Value, model: Vehicle, *road: Value) -> Lap:
    # The search for one car's limits fills the cache, while the passes gain from many cars.
    if model.shape:
        table = jax.lax.map(lambda x: _table(bends, ds, *x), (model, *road))
    else:
        table = jax.lax.map(lambda x: _table(bends, ds, model, *x), road)
    return jax.vmap(partial(_driven, bends, ds), (0 if model.shape else None, 0))(model.car, table)


def _table(bends: Value, ds: Value, model: Vehicle, *road: Value) -> _Table:
    car, grip = model.car, Setting.of(model, 0.0, *road).grip[0]
    # No lap is faster than the air allows, than all power for half of it, or than its gentlest bend.
    corner, air = jnp.sqrt(grip / bends.max()), car.drag / car.mass
    fastest = (corner**3 + 1.5 * car.max_power / car.mass * ds.sum()) ** (1 / 3)
    fastest = jnp.minimum(fastest, jnp.sqrt(corner**2 + grip * ds.sum()) * 2)
    fastest = jnp.minimum(fastest, (car.max_power / car.mass / (air + 1e-9)) ** (1 / 3))
    pressing = 1.3 * grip / 9.8 * car.downforce / car.mass
    fastest = jnp.minimum(fastest, jnp.sqrt(1.3 * grip / jnp.maximum(bends.min() - pressing, 1e-9)))
    slowest = 0.8 * jnp.minimum(corner, fastest)
    speeds = slowest * (fastest / slowest) ** np.linspace(0, 1, _SPEEDS)
    angles = np.tile(np.append(outline_angles(2 * _RAYS - 1), _WITH_ENGINE), _SPEEDS)
    rays = len(angles) // _SPEEDS
    has_engine = np.arange(len(angles)) % rays >= 2 * _RAYS - 1
    at = Setting.of(model, jnp.repeat(speeds, rays), *road)
    ahead = jnp.where(has_engine, balance.most_forward(at), at.grip)
    heading = ahead * np.cos(angles), at.grip * np.sin(angles).round(9)
    m, ok, _ = balance.furthest(at, Ray((at.coasting, 0.0), heading, has_engine=has_engine))
    spin = drivers.driven_spin(car, balance.state_of(at, m)[0], balance.SIDE_BY_SIDE) / at.speed
    outline = (x.reshape(_SPEEDS, -1)[:, : 2 * _RAYS - 1] for x in (m.ax, m.ay))
    engine = m.ay**2, m.pedal * at.grip - m.ax, spin
    driven = (x.reshape(_SPEEDS, -1)[:, 2 * _RAYS - 1 :] for x in engine)
    return _Table(speeds**2, *outline, *driven, ok.all())


def _ramps(x: Value, places: Value, values: Value) -> jax.Array:
    """Linear interpolation along the last axis, which bears places that hardly rise."""
    gaps = jnp.maximum(jnp.diff(places), 1e-4 * places[..., -1:])
    shares = jnp.clip((x[..., None] - places[..., :-1]) / gaps, 0, 1)
    return values[..., 0] + jnp.sum(shares * jnp.diff(values), axis=-1)


def _driven(bends: Value, ds: Value, car: Car, table: _Table) -> Lap:
    squares, half = table.square, slice(_RAYS)
    # The turn that lasts is where the outline's ax falls through zero.
    lasting = _ramps(table.ax[:, 0] - 0, table.ax[:, :1] - table.ax, table.ay)
    spare = lasting - bends[:, None] * squares
    holds = jnp.cumprod(spare > 0, axis=1)
    fall = jnp.where(holds[:, :-1] > holds[:, 1:], -jnp.diff(spare), 1)
    shares = jnp.where(holds[:, 1:], 1, holds[:, :-1] * spare[:, :-1] / fall)
    most = squares[0] + jnp.sum(shares * jnp.diff(squares), axis=1)
    most = jnp.where(holds[:, 0], most, lasting[0] / jnp.maximum(bends, 1e-9))

    first = jax.lax.stop_gradient(jnp.argmax(bends))
    order = (first + np.array([1, -1]) * np.arange(len(bends) + 1)[:, None]) % len(bends)
    lengths = jnp.stack([ds[order[:-1, 0]], ds[order[1:, 1]]], axis=1)
    outlines = [
        jnp.stack([x[:, half], way * x[:, ::-1][:, half]], 1)
        for x, way in ((table.ay, 1), (table.ax, -1))
    ]

    def gain(square: jax.Array, bend: jax.Array) -> jax.Array:
        """The rate at which the square of the speed rises along each of the two passes."""
        place = _ramps(square, squares, np.arange(_SPEEDS, dtype=squares.dtype))
        weights = jnp.maximum(1 - jnp.abs(place - np.arange(_SPEEDS)[:, None]), 0)[..., None]
        ay = square * bend
        ax = jnp.maximum(_ramps(ay, *(jnp.sum(weights * x, axis=0) for x in outlines)), 0)
        turn, *engine = (
            jnp.sum(weights[:, 0] * x, 0) for x in (table.turn, table.loss, table.spin)
        )
        loss, spin = (_ramps(ay[0] ** 2, turn, x) for x in engine)
        torque = jnp.minimum(car.max_drive, car.max_power / (spin * jnp.sqrt(square[0])))
        return 2 * jnp.stack(
            [jnp.minimum(ax[0], torque / (car.mass * car.wheel_radius) - loss), ax[1]]
        )

    def step(square: jax.Array, own: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        length, bend, next_bend, cap = own
        rate = gain(square, bend)
        guess = jnp.clip(square + length * rate, square / 4, cap)
        later = jnp.clip(square + length * (rate + gain(guess, next_bend)) / 2, square / 4, cap)
        return later, square

    def one_pass(carry: tuple[jax.Array, ...], _: None) -> tuple[tuple[jax.Array, ...], jax.Array]:
        """A car that the engine holds back ends slower than it began, so a secant closes its lap."""
        start, earlier, earlier_end, _, _ = carry
        own = lengths, bends[order[:-1]], bends[order[1:]], most[order[1:]]
        end, along = jax.lax.scan(jax.checkpoint(step, prevent_cse=False), start, own)
        is_apart = jnp.abs(start - earlier) > 1e-4 * start
        slope = (end - earlier_end) / jnp.where(is_apart, start - earlier, jnp.inf)
        slope = jax.lax.stop_gradient(jnp.clip(slope, 0, 0.98))
        later = jnp.clip(start + (end - start) / (1 - slope), start / 4, most[first])
        return (later, start, end, along, slope), None

    start = jnp.full(2, most[first])
    carry = start, start, start, jnp.zeros((len(bends), 2)), 0 * start
    _, start, end, along, slope = jax.lax.scan(one_pass, carry, length=_PASSES)[0]
    both = [jnp.zeros_like(bends).at[order[:-1, i]].set(along[:, i]) for i in range(2)]
    speed = jnp.sqrt(jnp.minimum(*both))
    time = jnp.sum(2 * ds / (speed + jnp.roll(speed, -1)))
    is_closed = jnp.all(jnp.abs(end - start) < 2e-3 * (1 - slope) * start)
    ok = table.ok & is_closed & (bends.max() * balance.TIGHTEST * (car.lf + car.lr) < 1)
    return Lap(*balance.unless_failed(ok, (time, speed)), ok)
