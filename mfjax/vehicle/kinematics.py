"""From a wheel's motion to its slips, and from its forces back to the body."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models.backend.maths import JAX, Maths, Value

LOW_SPEED = 0.5
SHORTEST_RELAXATION = 0.005


def guarded_speed(vx: Value, low_speed: Value = LOW_SPEED, xp: Maths = JAX) -> Value:
    """|vx|, rounded off to `low_speed` at rest. At five times that, it is 0.04 % too large."""
    return xp.sqrt(xp.sqrt((1.0 * vx) ** 4 + low_speed**4))


def no_relaxation(model: str) -> InputError:
    names = "PTY1 and PTY2" if model == "mf52" else "LATERAL_STIFFNESS"
    return InputError(f"this tire has no relaxation length, which needs {names}")


def slip_ratio(
    vx: ArrayLike, tread_speed: ArrayLike, *, low_speed: ArrayLike = LOW_SPEED
) -> jax.Array:
    """(tread_speed − vx)/|vx|, smooth through rest. `tread_speed` is spin times rolling radius."""
    return (jnp.asarray(tread_speed) - jnp.asarray(vx)) / guarded_speed(jnp.asarray(vx), low_speed)


def slip_angle(vx: ArrayLike, vy: ArrayLike, *, low_speed: ArrayLike = LOW_SPEED) -> jax.Array:
    """atan(vy/|vx|) in the wheel's axes, smooth through rest. Fy opposes `vy` in reverse too."""
    return JAX.atan(jnp.asarray(vy) / guarded_speed(jnp.asarray(vx), low_speed))


def relaxation_rate(
    lagged: ArrayLike,
    slip: ArrayLike,
    vx: ArrayLike,
    length: ArrayLike,
    *,
    low_speed: ArrayLike = LOW_SPEED,
) -> jax.Array:
    """How fast the slip that the tread feels follows the wheel's: |vx|·(slip − lagged)/length."""
    behind = jnp.asarray(slip) - jnp.asarray(lagged)
    return guarded_speed(jnp.asarray(vx), low_speed) * behind / jnp.asarray(length)


def to_body(x: ArrayLike, y: ArrayLike, steer: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """A vector in the axes of a wheel that is steered to the left, in those of the body."""
    x, y, steer = jnp.asarray(x), jnp.asarray(y), 1.0 * jnp.asarray(steer)
    cos, sin = JAX.cos(steer), JAX.sin(steer)
    return x * cos - y * sin, x * sin + y * cos


def to_wheel(x: ArrayLike, y: ArrayLike, steer: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """The inverse of `to_body`."""
    return to_body(x, y, -jnp.asarray(steer))
