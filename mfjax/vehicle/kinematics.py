"""Turns a wheel's motion into its slips, and its forces into those on the body."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from mfjax.errors import InputError, remark
from mfjax.models import estimated
from mfjax.models.backend.maths import JAX, Maths, Value
from mfjax.models.mf.coefficients import relaxation_key
from mfjax.models.quantities import SLOPE
from mfjax.models.tire import Tire

LOW_SPEED = 0.5
SHORTEST_RELAXATION = 0.005


def guarded_speed(vx: Value, low_speed: Value = LOW_SPEED, xp: Maths = JAX) -> Value:
    """|vx|, rounded off to `low_speed` at rest. At five times that, it is 0.04 % too large."""
    return xp.sqrt(xp.sqrt((1.0 * vx) ** 4 + low_speed**4))


def no_relaxation(model: str) -> InputError:
    names = "PTY1 and PTY2" if model == "mf52" else "LATERAL_STIFFNESS"
    return InputError(f"this tire has no relaxation length, which needs {names}")


def remark_on_estimated_lengths(tire: Tire) -> None:
    forces = (force for force in SLOPE if force in tire.channels)
    if keys := [k for f in forces if estimated.has(tire, k := relaxation_key(tire.model, f))]:
        remark(f"the relaxation is not measured: it rests on an estimate of {' and '.join(keys)}")


def slip_ratio(
    vx: ArrayLike, tread_speed: ArrayLike, *, low_speed: ArrayLike = LOW_SPEED
) -> jax.Array:
    """The slip ratio (tread_speed − vx)/|vx| [-], which stays smooth through rest.

    `tread_speed` is the spin times the rolling radius. Below about `low_speed`, |vx| is rounded
    off. All three are in m/s, and broadcast.
    """
    return (jnp.asarray(tread_speed) - jnp.asarray(vx)) / guarded_speed(jnp.asarray(vx), low_speed)


def slip_angle(vx: ArrayLike, vy: ArrayLike, *, low_speed: ArrayLike = LOW_SPEED) -> jax.Array:
    """The slip angle atan(vy/|vx|) [rad], which stays smooth through rest.

    The speeds [m/s] are in the wheel's axes, and broadcast. Fy opposes `vy` in reverse too.
    `low_speed` is as in `slip_ratio`.
    """
    return JAX.atan(jnp.asarray(vy) / guarded_speed(jnp.asarray(vx), low_speed))


def relaxation_rate(
    lagged: ArrayLike,
    slip: ArrayLike,
    vx: ArrayLike,
    length: ArrayLike,
    *,
    low_speed: ArrayLike = LOW_SPEED,
) -> jax.Array:
    """The rate |vx|·(slip − lagged)/length [1/s] at which the lagged slip follows the wheel's.

    `vx` and `low_speed` are in m/s, and `length` is the relaxation length [m]. All arguments
    broadcast.
    """
    behind = jnp.asarray(slip) - jnp.asarray(lagged)
    return guarded_speed(jnp.asarray(vx), low_speed) * behind / jnp.asarray(length)


def to_body(x: ArrayLike, y: ArrayLike, steer: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """Turn a vector from a wheel's axes into the body's.

    The wheel is steered by `steer` [rad] to the left. `x` and `y` may have any one unit, and all
    three broadcast.
    """
    x, y, steer = jnp.asarray(x), jnp.asarray(y), 1.0 * jnp.asarray(steer)
    cos, sin = JAX.cos(steer), JAX.sin(steer)
    return x * cos - y * sin, x * sin + y * cos


def to_wheel(x: ArrayLike, y: ArrayLike, steer: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """Turn a vector from the body's axes into a wheel's. Units and shapes are as in `to_body`."""
    return to_body(x, y, -jnp.asarray(steer))
