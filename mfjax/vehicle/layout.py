"""Where a car's four wheels are, what they carry, and how torque is shared among them."""

from typing import NamedTuple

import jax
import numpy as np

from mfjax.models.backend.maths import JAX, Maths, Value
from mfjax.vehicle.car import GRAVITY, Car, height_of

FRONT = np.array([True, True, False, False])
LEFT = np.array([True, False, True, False])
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


def sides(xp: Maths = JAX) -> Value:
    """1 for the left wheels, and −1 for the right ones."""
    return xp.where(LEFT, 1.0, -1.0)


def total(wheels: Value, xp: Maths = JAX) -> Value:
    """Written out, as a reduction would split the compiler's loop. Pairs cancel exactly."""
    wheels = xp.stored(wheels)
    return (wheels[0] + wheels[1]) + (wheels[2] + wheels[3])


def places(car: Car, track: Value, xp: Maths = JAX) -> tuple[Value, Value]:
    return by_axle(car.lf, -car.lr, xp), sides(xp) * (0.5 * track)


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
    car: Car, two_track: bool, steer: Value, ay: Value = 0.0, xp: Maths = JAX
) -> tuple[Direction, Direction]:
    """The direction along each wheel, and the one across it, at a lateral acceleration."""
    x, y = places(car, car.track if two_track else 0.0, xp)
    angle = car.steer_gain * steer - car.front_offset
    cos, sin = xp.cos(angle), xp.sin(angle)
    if two_track:
        # With full Ackermann geometry, all four wheels roll about one point.
        cos = cos - car.ackermann / (car.lf + car.lr) * y * sin
        per_length = xp.rsqrt(cos**2 + sin**2)
        cos, sin = cos * per_length, sin * per_length
    cos, sin = by_axle(cos, 1.0, xp), by_axle(sin, 0.0, xp)
    right = by_axle(car.front_compliance * ay, car.rear_compliance * ay + car.rear_offset, xp)
    right += sides(xp) * by_axle(car.front_toe, car.rear_toe, xp)
    kept, lost = xp.cos(right), xp.sin(right)
    cos, sin = cos * kept + sin * lost, sin * kept - cos * lost
    return Direction(cos, sin, x * sin - y * cos), Direction(-sin, cos, x * cos + y * sin)


def inclinations(car: Car, ay: Value, xp: Maths = JAX) -> Value:
    """Each wheel's lean to the right [rad] at a lateral acceleration."""
    gain = by_axle(car.front_camber_gain, car.rear_camber_gain, xp)
    return gain * ay - sides(xp) * by_axle(car.front_camber, car.rear_camber, xp)


def loads(car: Car, ax: Value, ay: Value, vx: Value = 0.0, xp: Maths = JAX) -> Value:
    """The four loads [N] at these accelerations [m/s²] and this speed [m/s].

    They always add up to the weight and the downforce.
    """
    weight, air, tipping = car.mass * GRAVITY, car.downforce * vx * vx, car.mass * height_of(car)
    front = (weight * car.lr - tipping * ax) * (1 / (car.lf + car.lr)) + car.front_downforce * air
    front = xp.clip(front, 0.0, weight + air)
    half = 0.5 * by_axle(front, weight + air - front, xp)
    # Once an axle's inner wheel has lifted, the other axle takes the rest of the roll moment.
    whole, ahead, behind = tipping / car.track * ay, 0.5 * front, 0.5 * (weight + air - front)
    roll = xp.clip(xp.clip(car.front_roll * whole, whole - behind, whole + behind), -ahead, ahead)
    return half - sides(xp) * by_axle(roll, xp.clip(whole - roll, -behind, behind), xp)


def shared_out(torque: Value, front_share: Value, xp: Maths = JAX) -> Value:
    """Each wheel's torque, from the total or from an array that already has them."""
    if getattr(torque, "ndim", 0):
        return torque
    return 0.5 * torque * by_axle(front_share, 1 - front_share, xp)
