"""`trim`, `envelope` and `yaw_moments`: what a car does in equilibrium."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.models.backend.compiler import WIDE_VECTORS
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle.dynamics import BY_WHEEL, Vehicle
from mfjax.vehicle.state import STATES_BY_WHEEL, Controls, Signals
from mfjax.vehicle.steady import balance
from mfjax.vehicle.steady.balance import Motion, Ray, Setting
from mfjax.vehicle.steady.batching import checked, for_each, mapped, unless_failed
from mfjax.vehicle.steady.continuation import followed

_RAYS, _BY_WHEEL = 33, (*BY_WHEEL, *STATES_BY_WHEEL)
_SPINNING, _SATURATED = 3.0, 0.8
"""A driven wheel is held near this slip ratio in the setting's unit, or this share of its grip."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Trim(Signals):
    """The result of `trim`. It has every field of `Signals`, and those below.

    All are NaN where `ok` is false. `simulate` takes it as a state, and its `controls` hold it.

    Attributes:
        sideslip: The angle from the car's heading to its course [rad], positive to the left.
        ok: Whether the car can hold these accelerations.
    """

    sideslip: Value
    ok: Value

    @property
    def controls(self) -> Controls:
        """The steering angle [rad] and each wheel's torques [N·m]."""
        return Controls(steer=self.steer, drive=self.drive, brake=self.brake)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Envelope:
    """The result of `envelope`. Its accelerations [m/s²] are along the path and across it.

    Attributes:
        ay_max: The most that the car can hold in a turn at a constant speed. It is 0 above the top
            speed.
        ax_max: The most in a straight line. It is negative above the top speed.
        ax_min: The hardest braking in a straight line, which is negative.
        ax: The closed outline of the g-g diagram, with a last axis of 65 points.
        ay: The other coordinate of that outline.
        ok: Whether all of these were found. Any that was not is NaN.
    """

    ay_max: Value
    ax_max: Value
    ax_min: Value
    ax: Value = field(repr=False)
    ay: Value = field(repr=False)
    ok: Value


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class YawMoments:
    """The result of `yaw_moments`. Its figures are NaN where `ok` is false.

    Attributes:
        ay: The acceleration across the path [m/s²], positive to the left.
        yaw_moment: The tires' moment about the centre of gravity [N·m], positive to the left.
        ax: The acceleration along the path [m/s²]. It is 0 unless holding the speed would spin a
            driven wheel.
        ok: Whether the equilibrium was found.
    """

    ay: Value
    yaw_moment: Value
    ax: Value
    ok: Value


def trim(
    model: Vehicle,
    speed: ArrayLike,
    ay: ArrayLike,
    ax: ArrayLike = 0.0,
    *,
    mu_scale: ArrayLike = 1.0,
    stiffness_scale: ArrayLike = 1.0,
) -> Trim:
    """Find the steering, the torque and the sideslip at which a car holds its accelerations.

    It is the equilibrium that is reached from straight running, and so no drift. All arguments
    broadcast with a batch of vehicles. It works under `jit`, `vmap` and `grad`.

    Args:
        model: A `SingleTrack` or `TwoTrack`, or a batch of them.
        speed: The speed along the path [m/s].
        ay: The acceleration across the path [m/s²], which is speed² over the radius of a left turn.
        ax: The rate at which the speed rises [m/s²].
        mu_scale: The factor [-] on the tires' peak forces.
        stiffness_scale: The factor [-] on their slip stiffnesses.

    Returns:
        A `Trim` in the broadcast shape, which is not `ok` beyond the car's `envelope`.

    Examples:
        >>> model = mfjax.vehicle.TwoTrack(mfjax.example_tire())
        >>> mfjax.vehicle.trim(model, 20.0, [4.0, 12.0]).ok.tolist()
        [True, False]
    """
    road = {"mu_scale": mu_scale, "stiffness_scale": stiffness_scale}
    return for_each(_trims, 32, model, *checked(model, speed=speed, ay=ay, ax=ax, **road))


def envelope(
    model: Vehicle, speed: ArrayLike, *, mu_scale: ArrayLike = 1.0, stiffness_scale: ArrayLike = 1.0
) -> Envelope:
    """Find the largest accelerations that a car can hold at a speed, which is its g-g diagram.

    The limits are the grip, the car's torques and power, tipping over, and a radius of 1.5
    wheelbases. All arguments broadcast with a batch of vehicles. It works under `jit`, `vmap` and
    `grad`.

    Args:
        model: A `SingleTrack` or `TwoTrack`, or a batch of them.
        speed: The speed along the path [m/s].
        mu_scale: The factor [-] on the tires' peak forces.
        stiffness_scale: The factor [-] on their slip stiffnesses.

    Returns:
        An `Envelope` in the broadcast shape.
    """
    given = checked(model, speed=speed, mu_scale=mu_scale, stiffness_scale=stiffness_scale)
    return for_each(_envelopes, 1, model._within_grip(), *given)


def yaw_moments(
    model: Vehicle,
    speed: ArrayLike,
    sideslip: ArrayLike,
    steer: ArrayLike,
    *,
    mu_scale: ArrayLike = 1.0,
    stiffness_scale: ArrayLike = 1.0,
) -> YawMoments:
    """Find the lateral acceleration and the yaw moment at a held sideslip and steering.

    This is Milliken's moment method at a constant speed, so the yaw rate is ay over the speed. A
    `trim` lies where the moment is zero. All arguments broadcast with a batch of vehicles. It works
    under `jit`, `vmap` and `grad`.

    Args:
        model: A `SingleTrack` or `TwoTrack`, or a batch of them.
        speed: The speed along the path [m/s].
        sideslip: The angle from the car's heading to its course [rad], positive to the left.
        steer: The front wheels' angle [rad], positive to the left.
        mu_scale: The factor [-] on the tires' peak forces.
        stiffness_scale: The factor [-] on their slip stiffnesses.

    Returns:
        The `YawMoments` in the broadcast shape.
    """
    road = {"mu_scale": mu_scale, "stiffness_scale": stiffness_scale}
    given = checked(model, speed=speed, sideslip=sideslip, steer=steer, **road)
    return for_each(_moments, 32, model, *given)


def _trim(model: Vehicle, speed: Value, ay: Value, ax: Value, *road: Value) -> Trim:
    at = Setting.of(model, speed, *road)
    away = jax.lax.stop_gradient(jnp.stack([ax - at.coasting, ay]))
    size = jnp.hypot(*away)
    heading = at.grip * jnp.where(size > 0, away / size, jnp.array([[1], [0]]))
    length = size / at.grip
    start = ax - length * heading[0], ay - length * heading[1]
    motion, _, ok = balance.furthest(at, Ray(start, tuple(heading), length))
    now = balance.imbalance(at, motion)[1]
    lags = {"lagged_kappa": now.kappa, "lagged_alpha": now.alpha, "lagged_steer": now.steer}
    lags = {n: x for n, x in (lags | {"steer_rate": 0.0}).items() if n in model._fields()}
    signals = vars(now) | lags | {"sideslip": motion.sideslip}
    for name, x in signals.items():
        if x is not None:
            x = unless_failed(ok[None], x + (0 * now.fz if name in _BY_WHEEL else 0))
            signals[name] = x[..., 0, :].T
    return Trim(**signals, ok=ok)


def outline_angles(count: int) -> np.ndarray:
    """From driving through a left turn to braking. They are closest in the turn."""
    x = np.linspace(-1, 1, count)
    return np.pi / 2 * (1 + 0.6 * x + 0.4 * x**3)


def _envelope(model: Vehicle, speed: Value, *road: Value) -> Envelope:
    at, angles = Setting.of(model, speed, *road), outline_angles(_RAYS)
    # A weak drive flattens the outline, and so the rays. The last ray is the turn that lasts.
    ahead = jnp.where(angles < np.pi / 2, balance.most_forward(at), at.grip)
    heading = jnp.append(ahead * np.cos(angles), 0), at.grip * np.append(np.sin(angles).round(9), 1)
    start = at.coasting * (np.arange(_RAYS + 1) < _RAYS)
    m, ok, _ = balance.furthest(at, Ray((start, 0.0), heading))
    is_too_fast = ok[0] & (m.ax[0, 0] <= 0)
    ok = ok | (is_too_fast & (np.arange(_RAYS + 1) == _RAYS))
    ax, ay = unless_failed(ok, (m.ax[0], m.ay[0]))
    outline = jnp.append(ax[:-1], ax[-3::-1]), jnp.append(ay[:-1], -ay[-3::-1])
    return Envelope(jnp.where(is_too_fast, 0, ay[-1]), ax[0], ax[-2], *outline, ok.all())


def _held(z: jax.Array, at: Setting, sideslip: Value, steer: Value) -> Motion:
    """The unknowns are the slip ratios, ax, ay, the pedal and the share of the angles."""
    ax, ay, pedal, way = jnp.unstack(z[-4:])
    return Motion(at.grip * ax, at.grip * ay, way * sideslip, way * steer, pedal, z[:-4])


def _at_angles(z: jax.Array, given: tuple[Setting, Value, Value]) -> jax.Array:
    at, m = given[0], _held(z, *given)
    left, now = balance.imbalance(at, m)
    if at.model.wheel_slip:
        excess = m.kappa - _SPINNING
    else:
        load = now.fz / now.fz.sum(axis=0) + 1e-3
        excess = 4 * (now.drive / at.torque / load - _SATURATED)
    eased = z[-4] + jnp.sum(jnp.maximum(excess, 0) ** 2, axis=0)
    return jnp.concatenate([left[:-1], jnp.stack([eased, z[-1] - 1])])


def _moment(
    model: Vehicle, speed: Value, sideslip: Value, steer: Value, *road: Value
) -> YawMoments:
    at = Setting.of(model, speed, *road)
    end = followed(_at_angles, (at.unknowns, len(speed)), (at, sideslip, steer))
    m, car, ok = (
        _held(end.point[:, None], at, sideslip, steer),
        model.car,
        (end.limit == 0) & at.has_grip,
    )
    moment = balance.imbalance(at, m)[0][-1] * at.grip * car.mass * (car.lf + car.lr)
    ay, moment, ax = unless_failed(ok, (m.ay[0], moment[0], m.ax[0]))
    return YawMoments(ay, moment, ax, ok)


@program(**WIDE_VECTORS)
def _trims(*arguments: Value) -> Trim:
    return mapped(_trim, *arguments)


@program(**WIDE_VECTORS)
def _envelopes(model: Vehicle, *arguments: Value) -> Envelope:
    return jax.vmap(_envelope, (0 if model.shape else None, 0, 0, 0))(model, *arguments)


@program(**WIDE_VECTORS)
def _moments(*arguments: Value) -> YawMoments:
    return mapped(_moment, *arguments)
