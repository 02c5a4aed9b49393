"""Simple drivers that hold a speed and follow a path."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from mfjax.models.backend.maths import JAX, Maths, Value
from mfjax.vehicle import layout
from mfjax.vehicle.car import Car, smallness
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.kinematics import LOW_SPEED, guarded_speed
from mfjax.vehicle.state import Controls, State

_SPEED_GAIN = 3.0
_PREVIEW, _REACTION = 0.6, 0.05
"""Seconds in which an error of the path is to be gone, and by which steering leads the path."""
_SHORTEST_LAG = 0.02
_YAW_GAIN, _FULL_LOCK = 1.0, 0.6


def driven_spin(car: Car, state: State, xp: Maths = JAX) -> Value:
    """The spin [rad/s] by which the whole drive torque is multiplied to give the power."""
    if state.spin is None:
        return jnp.abs(state.vx) / car.wheel_radius
    return jnp.abs(layout.total(layout.shared_out(1.0, car.front_drive, xp) * state.spin))


def most_drive(car: Car, state: State, xp: Maths = JAX) -> Value:
    """The torque that the engine can give at the driven wheels' spin."""
    return jnp.minimum(
        car.max_drive, car.max_power / jnp.maximum(driven_spin(car, state, xp), 1e-3)
    )


def at_speed(car: Car, state: State, speed: Value, steer: Value) -> Controls:
    force = car.mass * _SPEED_GAIN * (speed - state.vx) + car.drag * state.vx * jnp.abs(state.vx)
    most = most_drive(car, state)
    return Controls(steer=steer, drive=jnp.clip(force * car.wheel_radius, -most, most))


def steering(
    model: Vehicle, state: State, offset: Value, heading: Value, curvature: Value
) -> Value:
    """The steering angle [rad] that follows a path.

    The path has this heading [rad] and curvature [1/m], and the car is `offset` [m] to its left.
    """
    car, speed = model.car, guarded_speed(state.vx, LOW_SPEED * smallness(model.car))
    wheelbase = car.lf + car.lr
    reach = _PREVIEW * speed + wheelbase
    course_error = jnp.sin(state.yaw + jnp.arctan(state.vy / speed) - heading)
    wanted = curvature - 2 * (offset + reach * course_error) / reach**2
    slope = -model._properties(layout.loads(car, 0.0, 0.0)).cornering_stiffness
    understeer = car.mass * (car.lr / slope[0] - car.lf / slope[2]) / (2 * wheelbase)
    understeer += car.front_compliance - car.rear_compliance
    steer = (wheelbase + jnp.maximum(understeer, 0) * speed**2) * wanted
    # A slow car's yaw rate follows at once, so feeding it back would flip the steering each sample.
    lag = car.mass * speed / (2 * (slope[0] + slope[2]))
    steer += (
        _YAW_GAIN
        * lag**2
        / (lag**2 + _SHORTEST_LAG**2)
        * wheelbase
        * (wanted - state.yaw_rate / speed)
    )
    steer += car.front_offset - car.rear_offset
    return jnp.clip(steer, -_FULL_LOCK, _FULL_LOCK) / car.steer_gain


def along(model: Vehicle, state: State, speed: Value, path: Callable[[Value], Value]) -> Controls:
    """The controls that hold a speed along a path. `path` gives y from x."""
    slope, ahead = jax.grad(path), state.x + _REACTION * state.vx
    curvature = jax.grad(slope)(ahead) / (1 + slope(ahead) ** 2) ** 1.5
    steer = steering(model, state, state.y - path(state.x), jnp.arctan(slope(state.x)), curvature)
    return at_speed(model.car, state, speed, steer)
