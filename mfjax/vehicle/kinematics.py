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
    """Compute the slip ratio (tread_speed − vx)/|vx|, in a form that stays smooth through rest.

    |vx| is replaced by (vx⁴ + low_speed⁴)^¼.

    Args:
        vx: The wheel's forward speed [m/s].
        tread_speed: The wheel's spin times its effective rolling radius [m/s].
        low_speed: The speed [m/s] to which |vx| is rounded off at rest.

    Returns:
        The slip ratio [-], in the broadcast shape of the arguments.
    """
    return (jnp.asarray(tread_speed) - jnp.asarray(vx)) / guarded_speed(jnp.asarray(vx), low_speed)


def slip_angle(vx: ArrayLike, vy: ArrayLike, *, low_speed: ArrayLike = LOW_SPEED) -> jax.Array:
    """Compute the slip angle atan(vy/|vx|), in a form that stays smooth through rest.

    With this angle, Fy opposes `vy` in reverse too.

    Args:
        vx: The wheel's forward speed in its own axes [m/s].
        vy: The wheel's speed to the left in its own axes [m/s].
        low_speed: The speed [m/s] to which |vx| is rounded off at rest.

    Returns:
        The slip angle [rad], in the broadcast shape of the arguments.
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
    """Compute the rate |vx|·(slip − lagged)/length at which a lagged slip follows the wheel's.

    Args:
        lagged: The lagged slip ratio [-] or slip angle [rad], from which the force follows.
        slip: The wheel's present slip, in the same unit.
        vx: The wheel's forward speed [m/s].
        length: The relaxation length [m].
        low_speed: The speed [m/s] to which |vx| is rounded off at rest.

    Returns:
        The rate of `lagged` in its unit per second, in the broadcast shape of the arguments.
    """
    behind = jnp.asarray(slip) - jnp.asarray(lagged)
    return guarded_speed(jnp.asarray(vx), low_speed) * behind / jnp.asarray(length)


def to_body(x: ArrayLike, y: ArrayLike, steer: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """Turn a vector from a wheel's axes into the body's.

    Args:
        x: The component along the wheel, in any unit.
        y: The component to the wheel's left, in the same unit.
        steer: The wheel's steering angle [rad], which is positive to the left.

    Returns:
        The pair (x, y) in the body's axes, each in the broadcast shape of the arguments.
    """
    x, y, steer = jnp.asarray(x), jnp.asarray(y), 1.0 * jnp.asarray(steer)
    cos, sin = JAX.cos(steer), JAX.sin(steer)
    return x * cos - y * sin, x * sin + y * cos


def to_wheel(x: ArrayLike, y: ArrayLike, steer: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """Turn a vector from the body's axes into a wheel's.

    Args:
        x: The component along the body, in any unit.
        y: The component to the body's left, in the same unit.
        steer: The wheel's steering angle [rad], which is positive to the left.

    Returns:
        The pair (x, y) in the wheel's axes, each in the broadcast shape of the arguments.
    """
    return to_body(x, y, -jnp.asarray(steer))
