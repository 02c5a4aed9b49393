"""Where a car's four wheels are, what they carry, and how torque is shared among them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.maths import JAX, Value
from mfjax.models.backend.primitives import stored
from mfjax.vehicle.car import GRAVITY, Car

FRONT = np.array([True, True, False, False])
LEFT = np.array([1, -1, 1, -1], np.int8)


class Direction(NamedTuple):
    """How vx, vy and the yaw rate move each wheel along one of its own axes.

    By virtual work, the same three tell what a force along that axis does to the body.
    """

    x: jax.Array
    y: jax.Array
    lever: jax.Array

    def speed(self, vx: Value, vy: Value, yaw_rate: Value) -> jax.Array:
        return self.x * vx + self.y * vy + self.lever * yaw_rate


def by_axle(front: Value, rear: Value) -> jax.Array:
    return jnp.where(FRONT, front, rear)


def total(wheels: jax.Array) -> jax.Array:
    """Written out, as a reduction would split the compiler's loop. Pairs cancel exactly."""
    wheels = stored(wheels)
    return (wheels[0] + wheels[1]) + (wheels[2] + wheels[3])


def places(car: Car, track: Value) -> tuple[jax.Array, jax.Array]:
    return by_axle(car.lf, -car.lr), jnp.where(LEFT > 0, 0.5 * track, -0.5 * track)


def directions(car: Car, track: Value, steer: Value) -> tuple[Direction, Direction]:
    """The direction along each wheel, and the direction across it."""
    x, y = places(car, track)
    cos, sin = by_axle(JAX.cos(steer), 1.0), by_axle(JAX.sin(steer), 0.0)
    return Direction(cos, sin, x * sin - y * cos), Direction(-sin, cos, x * cos + y * sin)


def loads(car: Car, ax: Value, ay: Value) -> jax.Array:
    """The four loads [N] at these accelerations [m/s²]. They always add up to the weight."""
    weight, tipping = car.mass * GRAVITY, car.mass * car.cg_height
    front = jnp.clip((weight * car.lr - tipping * ax) / (car.lf + car.lr), 0, weight)
    half = 0.5 * by_axle(front, weight - front)
    roll = by_axle(car.front_roll, 1 - car.front_roll) * (tipping * ay / car.track)
    return half - LEFT * jnp.clip(roll, -half, half)


def shared_out(torque: Value, front_share: Value) -> jax.Array:
    if jnp.ndim(torque):
        return jnp.asarray(torque)
    return 0.5 * torque * by_axle(front_share, 1 - front_share)
