"""`lap`: the quasi-steady time round a closed track.

The car's limits are tabulated against the speed and the lateral acceleration. One pass forwards
speeds up as hard as they allow, one backwards brakes as late, and the car takes the slower of both.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models.backend.compiler import WIDE_VECTORS, product
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.models.backend.tiles import size_class
from mfjax.vehicle import drivers
from mfjax.vehicle.car import Car
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.steady import balance
from mfjax.vehicle.steady.balance import Ray, Setting
from mfjax.vehicle.steady.batching import checked, for_each, unless_failed
from mfjax.vehicle.steady.continuation import first_order
from mfjax.vehicle.steady.states import outline_angles

_SPEEDS, _RAYS = 7, 9
"""The table has so many speeds, and so many rays in each quarter of the g-g diagram."""
_WITH_ENGINE = np.radians([0, 35, 55, 70, 85])
_IMPLICIT = 0.6
"""A step takes ay this far along it. At the middle, it would chatter along a steep outline."""
_MOST_PASSES, _MOST_POINTS = 30, 10**6
_FASTEST = 300.0
_STEPS, _STEP = 1000, 5.0
"""A lap takes about so many steps at least, and each is about so long [m] at most."""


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
            point follows the last one, and the curvature changes linearly between them.
        ds: The distance from each point to the next [m], as one number or one for each point.
        mu_scale: The factor [-] on the tires' peak forces. An array broadcasts with the vehicles.
        stiffness_scale: The factor [-] on their slip stiffnesses, likewise.

    Returns:
        A `Lap` in the shape of the batch.

    Examples:
        >>> model = mfjax.vehicle.TwoTrack(mfjax.example_tire())
        >>> oval = np.tile(np.repeat([0.0, 1 / 50], [200, 157]), 2)
        >>> round(float(mfjax.vehicle.lap(model, oval, 1.0).time))
        28
    """
    road = {"mu_scale": mu_scale, "stiffness_scale": stiffness_scale}
    curvature, ds, *scales = checked(model, curvature=curvature, ds=ds, **road)
    shape = np.shape(curvature)
    if len(shape) != 1 or not 2 <= shape[0] <= _MOST_POINTS or np.shape(ds) not in ((), shape):
        raise InputError(
            f"the curvature is 1-D with 2 to {_MOST_POINTS:,} points, and ds one number or as "
            f"many; they have the shapes {shape} and {np.shape(ds)}"
        )
    if not isinstance(curvature, jax.core.Tracer) and not np.any(curvature):
        raise InputError("a closed track needs a bend, but its curvature is zero everywhere")
    curvature, ds, given = _in_steps(curvature, ds + np.zeros(shape, np.float32))
    found = for_each(partial(_laps, abs(curvature), ds), 16, model._within_grip(), *scales)
    return replace(found, speed=found.speed[..., given])


def _in_steps(curvature: Value, ds: Value) -> tuple[Value, Value, Any]:
    """The track with further points between distant ones, and where its own points then are."""
    known = np.ones(len(ds)) if isinstance(ds, jax.core.Tracer) else np.asarray(ds, float)
    steps = np.clip(known.sum() / _STEP, _STEPS, _MOST_POINTS)
    parts = np.rint(known / known.sum() * steps).clip(1).astype(int)
    if parts.max() == 1:
        return 1.0 * curvature, ds, slice(None)
    first, piece = np.cumsum(parts) - parts, np.repeat(np.arange(len(ds)), parts)
    share = (np.arange(len(piece)) - first[piece]) / parts[piece]
    between = (1 - share) * curvature[piece] + share * curvature[(piece + 1) % len(ds)]
    return between, (ds / parts)[piece], first


@program(**WIDE_VECTORS)
def _laps(bends: Value, ds: Value, model: Vehicle, *road: Value) -> Lap:
    if len(road[0]) == 1:
        model = model[0] if model.shape else model
        found = _driven(bends, ds, model.car, _table(bends, ds, model, *(x[0] for x in road)))
        return jax.tree.map(lambda x: x[None], found)
    # The search for one car's limits fills the cache, while the passes gain from many cars.
    own = model if model.shape else None
    table = jax.lax.map(lambda x: _table(bends, ds, x[0] or model, *x[1:]), (own, *road))
    return jax.vmap(partial(_driven, bends, ds), (0 if own else None, 0))(model.car, table)


def _speeds(bends: Value, ds: Value, model: Vehicle, *road: Value) -> jax.Array:
    """The table's speeds, from below that of the tightest bend to above any of the lap."""
    at, car = Setting.of(model, jnp.asarray(np.geomspace(0.05, _FASTEST, 32)), *road), model.car

    def most(ay: Value, resistance: Value, traction: float) -> jax.Array:
        """The speed at which a turn needs all the grip or thrust. Each force is over the grip."""
        need = jnp.maximum(jnp.hypot(ay, resistance / traction), resistance / thrust)
        need = jnp.log(need.clip(1e-9))
        # It rises about as a power of the speed, and the first place where it passes 1 counts.
        share = jnp.clip(-need[:-1] / jnp.maximum(jnp.diff(need), 1e-9), 0, 1)
        places = at.speed[:-1] * (at.speed[1:] / at.speed[:-1]) ** share
        return jnp.min(places, where=need[1:] > 0, initial=_FASTEST)

    thrust, air = balance.thrust(at) / at.grip, -at.coasting / at.grip
    gentlest = bends.min() * at.speed**2 / at.grip
    # Downforce may all be on the stronger axle, so the slowest speed does not count on it.
    tightest = bends.max() * at.speed**2 / jnp.minimum(at.grip, at.grip[0])
    # A tire drags by its side force times its slip angle, which may be twice that on its tangent.
    corner = most(tightest, air + 2 * at.alpha.max(axis=0)[0] * tightest**2, 0.4)
    # The length of the track bounds what the power and the grip can add.
    fastest = (corner**3 + 1.5 * car.max_power / car.mass * ds.sum()) ** (1 / 3)
    fastest = jnp.minimum(fastest, jnp.sqrt(corner**2 + at.grip[0] * ds.sum()) * 2)
    fastest = jnp.minimum(fastest, 1.02 * most(gentlest / 1.3, air, 1.3))
    return 0.8 * corner * (fastest / (0.8 * corner)) ** np.linspace(0, 1, _SPEEDS)


def _table(bends: Value, ds: Value, model: Vehicle, *road: Value) -> _Table:
    car, speeds = model.car, _speeds(*jax.lax.stop_gradient((bends, ds, model, *road)))
    angles = np.append(outline_angles(2 * _RAYS - 1), _WITH_ENGINE)
    rays = len(angles)
    # Spare curves fill the last register. A loop with a remainder is slower to compile and to run.
    row, ray = np.divmod(np.resize(np.arange(_SPEEDS * rays), size_class(_SPEEDS * rays)), rays)
    angles, has_engine = angles[ray], ray >= 2 * _RAYS - 1
    at = Setting.of(model, speeds[row], *road)
    ahead = jnp.where(has_engine, balance.most_forward(at), at.grip)
    heading = ahead * np.cos(angles), at.grip * np.sin(angles).round(9)
    m, ok, _ = balance.furthest(at, Ray((at.coasting, 0.0), heading, has_engine=has_engine))
    spin = drivers.driven_spin(car, balance.state_of(at, m)[0], balance.SIDE_BY_SIDE) / at.speed
    # A ray that was lost between two others gives way to the line between those.
    is_inner = ~np.isin(ray, (0, 2 * _RAYS - 2, 2 * _RAYS - 1, rays - 1))
    figures = jnp.concatenate([m.ax, m.ay, m.ay**2, m.pedal * at.grip - m.ax, spin])
    figures = jnp.where(ok, figures, jnp.roll(figures, 1, axis=1))
    ok |= is_inner & jnp.roll(ok, 1) & jnp.roll(ok, -1)
    figures, ok = (x[..., : _SPEEDS * rays].reshape(*x.shape[:-1], -1, rays) for x in (figures, ok))
    ax, ay = figures[:2, :, : 2 * _RAYS - 1]
    turn, loss, spin = figures[2:, :, 2 * _RAYS - 1 :]
    return _Table(speeds**2, ax, ay, turn, loss, spin, ok.all(axis=1))


def _ramps(x: Value, places: Value, values: Value) -> jax.Array:
    """Linear interpolation along the last axis, which bears places that hardly rise."""
    gaps = jnp.maximum(jnp.diff(places), 1e-4 * places[..., -1:])
    shares = jnp.clip((x[..., None] - places[..., :-1]) / gaps, 0, 1)
    return values[..., 0] + jnp.sum(shares * jnp.diff(values), axis=-1)


def _bend_speeds(bends: Value, table: _Table) -> jax.Array:
    """The square of the most speed that the car can hold in each bend."""
    # The turn that lasts is where the outline's ax falls through zero.
    lasting = _ramps(table.ax[:, 0], table.ax[:, :1] - table.ax, table.ay)
    spare = lasting - bends[:, None] * table.square
    holds = jnp.cumprod(spare > 0, axis=1)
    fall = jnp.where(holds[:, :-1] > holds[:, 1:], -jnp.diff(spare), 1)
    shares = jnp.where(holds[:, 1:], 1, holds[:, :-1] * spare[:, :-1] / fall)
    within = table.square[0] + jnp.sum(shares * jnp.diff(table.square), axis=1)
    return jnp.where(holds[:, 0], within, lasting[0] / jnp.maximum(bends, 1e-9))


def _by_way(table: _Table) -> jax.Array:
    """For driving and for braking, by speed: ay and ax of the outline's quarter, and the engine."""
    engine = table.turn, table.loss, table.spin
    driving = table.ay[:, :_RAYS], table.ax[:, :_RAYS]
    braking = table.ay[:, : _RAYS - 2 : -1], -table.ax[:, : _RAYS - 2 : -1]
    return jnp.stack([jnp.hstack([*own, *engine]) for own in (driving, braking)])


def _step(
    car: Car, knots: Value, rows: Value, square: jax.Array, length: Value, bend: Value, most: Value
) -> jax.Array:
    """The speed's square one point further, forwards in drive and backwards in braking."""
    places = np.arange(_SPEEDS, dtype=square.dtype)
    weights = jnp.maximum(1 - jnp.abs(_ramps(square, knots, places)[:, None] - places), 0)
    row = product(weights[:, None], rows)[:, 0]
    across, along, engine = jnp.split(row, [_RAYS, 2 * _RAYS], axis=1)
    # Where the outline overhangs it is taken as upright, or the lap's time would have small jumps.
    across = jnp.max(across[:, None] * np.tri(_RAYS, dtype=across.dtype), axis=-1)
    # The step's own gain in speed adds to ay. Shearing the outline by that solves for it at once.
    ay, shear = square * bend, 2 * _IMPLICIT * (length * bend)[:, None] * along
    ax = jnp.maximum(_ramps(ay, across - shear, along), 0)
    engine = engine[0].reshape(3, -1)
    loss, spin = _ramps(ay[0] ** 2, engine[0], engine[1:])
    driven = ax[0]
    for _ in range(2):
        middle = jnp.sqrt(jnp.maximum(square[0] + length[0] * driven, square[0] / 2))
        torque = jnp.minimum(car.max_drive, car.max_power / (spin * middle))
        driven = jnp.minimum(ax[0], torque / (car.mass * car.wheel_radius) - loss)
    return jnp.minimum(jnp.maximum(square + 2 * length * ax.at[0].set(driven), square / 4), most)


@jax.custom_jvp
def _passes(car: Car, knots: Value, rows: Value, *track: Value) -> tuple[Value, Value]:
    """The square of the speed before each step round the track, and whether the lap closes."""
    most = track[-1][-1]

    def again(carry: tuple[Value, ...]) -> tuple[Value, ...]:
        """A car that its engine holds back ends slower than it began. A secant closes its lap."""
        count, _, start, earlier_end, earlier = carry
        end, along = jax.lax.scan(
            lambda x, own: (_step(car, knots, rows, x, *own), x), start, track
        )
        slope = jnp.clip(jnp.nan_to_num((end - earlier_end) / (start - earlier[0])), 0, 0.999)
        later = jnp.clip(start + (end - start) / (1 - slope), start / 4, most)
        return count + 1, jnp.all(jnp.abs(end - start) <= 1e-5 * start), later, end, along

    first = 0, False, most, most * jnp.nan, track[-1]
    last = jax.lax.while_loop(lambda carry: ~carry[1] & (carry[0] < _MOST_PASSES), again, first)
    return last[4], last[1]


@_passes.defjvp
def _with_derivative(given: tuple[Any, ...], changes: tuple[Any, ...]) -> tuple[Any, Any]:
    """The derivative follows from the steps' own, so nothing is differentiated through a pass."""
    squares, is_closed = _passes(*first_order(given))
    stepped: Any = jax.vmap(_step, (None, None, None, 0, 0, 0, 0))
    kept = jax.jvp(lambda x: stepped(*given[:3], x, *given[3:]), (squares,), (1 + 0 * squares,))[1]
    own = jax.jvp(lambda *x: stepped(*x[:3], squares, *x[3:]), given, changes)[1]
    moved = jax.lax.scan(lambda x, y: (y[0] * x + y[1],) * 2, 0 * squares[0], (kept, own))[1]
    carried = jnp.cumprod(kept, axis=0)
    moved += carried * (moved[-1] / jnp.maximum(1 - carried[-1], 1e-6))
    return (squares, is_closed), (jnp.roll(moved, 1, axis=0), np.zeros((), jax.dtypes.float0))


def _driven(bends: Value, ds: Value, car: Car, table: _Table) -> Lap:
    count, ways = len(bends), np.array([1, -1])
    order = (jnp.argmax(bends) + ways * np.arange(count + 1)[:, None]) % count
    pieces, between = jnp.where(ways > 0, order[:-1], order[1:]), (bends + jnp.roll(bends, -1)) / 2
    most = _bend_speeds(bends, table)
    track = ds[pieces], between[pieces], most[order[1:]]
    squares, is_closed = _passes(car, table.square, _by_way(table), *track)
    places = ways * (np.arange(count)[:, None] - order[0]) % count
    speed = jnp.sqrt(jnp.minimum(*jnp.take_along_axis(squares, places, axis=0).T))
    time = jnp.sum(2 * ds / (speed + jnp.roll(speed, -1)))
    is_unused = jnp.append(0, table.square[:-1]) >= speed.max() ** 2
    ok = (
        jnp.all(table.ok | is_unused)
        & is_closed
        # Below the table's speeds the grip is still known, but not the resistance.
        & (speed.min() ** 2 > 0.9 * jnp.minimum(table.square[0], most.min()))
        & (ds.max() < 10 / _STEPS * ds.sum())
        & (bends.max() * balance.TIGHTEST * (car.lf + car.lr) < 1)
    )
    time, speed = unless_failed(ok, (time, speed))
    return Lap(time, speed, ok)
