"""Where a car's four wheels are, what they carry, and how torque is shared among them."""

from typing import NamedTuple

import jax
import numpy as np

from mfjax.models.backend.maths import JAX, Maths, Value
from mfjax.vehicle.car import GRAVITY, Car, height_of

FRONT = np.array([True, True, False, False])
LEFT = np.array([1, -1, 1, -1], np.int8)
_SHORTEST_LAG = 0.05
"""A shorter lag [s] would upset an explicit integrator, so only a part of the angle lags then."""


class Direction(NamedTuple):
    """How vx, vy and the yaw rate move each wheel along one of its own axes.

    By virtual work, the same three tell what a force along that axis does to the body.
    """

    x: jax.Array
    y: jax.Array
    lever: jax.Array

    def speed(self, vx: Value, vy: Value, yaw_rate: Value) -> jax.Array:
        return self.x * vx + self.y * vy + self.lever * yaw_rate


def by_axle(front: Value, rear: Value, xp: Maths = JAX) -> Value:
    return xp.where(FRONT, front, rear)


def total(wheels: Value, xp: Maths = JAX) -> Value:
    """Written out, as a reduction would split the compiler's loop. Pairs cancel exactly."""
    wheels = xp.stored(wheels)
    return (wheels[0] + wheels[1]) + (wheels[2] + wheels[3])


def places(car: Car, track: Value, xp: Maths = JAX) -> tuple[Value, Value]:
    return by_axle(car.lf, -car.lr, xp), xp.where(LEFT > 0, 0.5 * track, -0.5 * track)


def steering_lag(delay: Value, xp: Maths = JAX) -> tuple[Value, Value]:
    """The delay of the lagged steering [s], and its share of the wheels' angle."""
    lag = xp.maximum(delay, _SHORTEST_LAG)
    return lag, delay / lag


def followed(
    delay: Value, steer: Value, lagged: Value, rate: Value, xp: Maths = JAX
) -> tuple[Value, Value]:
    """The steering that acts, and the acceleration of the `lagged` one [rad/s²]."""
    lag, share = steering_lag(delay, xp)
    return steer + share * (lagged - steer), (steer - lagged - lag * rate) * (2 / lag**2)


def directions(
    car: Car, two_track: bool, steer: Value, xp: Maths = JAX
) -> tuple[Direction, Direction]:
    """The direction along each wheel, and the direction across it."""
    x, y = places(car, car.track if two_track else 0.0, xp)
    angle = car.steer_gain * steer - car.front_offset
    cos, sin = xp.cos(angle), xp.sin(angle)
    if two_track:
        # With full Ackermann geometry, all four wheels roll about one point.
        cos = cos - car.ackermann / (car.lf + car.lr) * y * sin
        per_length = xp.rsqrt(cos**2 + sin**2)
        cos, sin = cos * per_length, sin * per_length
    cos, sin = by_axle(cos, xp.cos(car.rear_offset), xp), by_axle(sin, -xp.sin(car.rear_offset), xp)
    return Direction(cos, sin, x * sin - y * cos), Direction(-sin, cos, x * cos + y * sin)


def loads(car: Car, ax: Value, ay: Value, vx: Value = 0.0, xp: Maths = JAX) -> Value:
    """The four loads [N] at these accelerations [m/s²] and this speed [m/s].

    They always add up to the weight and the downforce.
    """
    weight, air, tipping = car.mass * GRAVITY, car.downforce * vx * vx, car.mass * height_of(car)
    front = (weight * car.lr - tipping * ax) * (1 / (car.lf + car.lr)) + car.front_downforce * air
    front = xp.clip(front, 0.0, weight + air)
    half = 0.5 * by_axle(front, weight + air - front, xp)
    roll = by_axle(car.front_roll, 1 - car.front_roll, xp) * (tipping / car.track * ay)
    return half - LEFT * xp.clip(roll, -half, half)


def shared_out(torque: Value, front_share: Value, xp: Maths = JAX) -> Value:
    """Each wheel's torque, from the total or from an array that already has them."""
    if getattr(torque, "ndim", 0):
        return torque
    return 0.5 * torque * by_axle(front_share, 1 - front_share, xp)
