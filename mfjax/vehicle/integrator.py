"""Steps in time. The default is linearly implicit in the tires' grip and the brakes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mfjax.fitting.lsq import algebra
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import Value
from mfjax.vehicle.car import Car
from mfjax.vehicle.layout import Direction, steering_lag, total
from mfjax.vehicle.state import State

METHODS = ("implicit", "rk4", "euler")
_GAMMA = 1 + 0.5**0.5
"""Of the two values that damp stiff modes fully, the one that forgives a rough Jacobian."""


class Grip(NamedTuple):
    """A force along one axis of each wheel, linearised."""

    direction: Direction
    damping: Value
    """The force over the sliding speed [N·s/m]."""
    spring: Value = 0.0
    """The force over the lagged slip [N]."""
    length: Value = 1.0


@dataclass(frozen=True)
class Stiffness:
    """The stiff part of the Jacobian.

    It holds secants rather than slopes, so that a step cannot carry a slip past zero and chatter.
    """

    car: Car
    along: Grip
    across: Grip
    speed: Value
    brake: Value
    """The brake's torque over the spin [N·m·s]."""


def moved(state: Any, rates: Any, seconds: Value) -> Any:
    return jax.tree.map(lambda x, rate: x + seconds * rate, state, rates)


def explicit(rates: Callable[[State], State], state: State, dt: Value, method: str) -> State:
    slope = rates(state)
    if method == "euler":
        return moved(state, slope, dt)
    end = moved(state, slope, dt / 6)
    for reach, share in ((0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        slope = rates(moved(state, slope, reach * dt))
        end = moved(end, slope, share * dt)
    return end


def implicit(
    evaluate: Callable[[State, Any, Value], tuple[State, Stiffness, Any]],
    state: State,
    dt: Value,
    notes: Any = None,
) -> tuple[State, Any]:
    """ROS2 of Verwer, Spee, Blom and Hundsdorfer (1999), of second order with any Jacobian.

    Its two stages are a loop, so that the equations are compiled once. A gradient keeps only the
    arguments of each stage, and not every term of the tire's equations. `evaluate` also takes the
    `notes` and whether the stage is the first, and gives the next notes.
    """

    def slope(before: State, notes: Any, is_first: Value) -> tuple[State, Any]:
        rates, stiffness, notes = evaluate(moved(state, before, dt), notes, is_first)
        return _solve(stiffness, moved(rates, before, -2.0), _GAMMA * dt), notes

    def stage(carry: tuple[State, State, Any], share: Value) -> tuple[Any, None]:
        own, notes = in_kernels(partial(slope, *carry[1:], share > 1))
        return (moved(carry[0], own, share * dt), own, notes), None

    state = jax.tree.map(lambda x: jnp.asarray(x, float), state)
    first = state, jax.tree.map(jnp.zeros_like, state), notes
    end, _, notes = jax.lax.scan(stage, first, jnp.array([1.5, 0.5]))[0]
    return end, notes


def _solve(s: Stiffness, f: State, h: Value) -> State:
    """(1 − h·Jacobian)⁻¹·f. Lagged slips and spins are eliminated, which leaves three unknowns."""
    car, radius, along, across = s.car, s.car.wheel_radius, s.along, s.across
    dx, dy = h * along.damping, h * across.damping
    fx = fy = 0.0
    if f.lagged_alpha is not None:
        keep_y = 1 / (1 + h * s.speed / across.length)
        dy += h * h * across.spring * keep_y / across.length
        fy = -h * across.spring * keep_y * f.lagged_alpha
    if f.lagged_kappa is not None:
        keep_x = 1 / (1 + h * s.speed / along.length)
        dx += h * h * along.spring * keep_x / along.length
        fx = h * along.spring * keep_x * f.lagged_kappa
    if f.spin is not None:
        held = car.wheel_inertia + h * s.brake
        mobility = 1 / (held + radius**2 * dx)
        free_spin = (car.wheel_inertia * f.spin - radius * fx) * mobility
        follows = radius * dx * mobility
        fx, dx = fx + dx * radius * free_spin, dx * held * mobility

    masses, a, b = (car.mass, car.mass, car.inertia), along.direction, across.direction
    right_side = [m * rate for m, rate in zip(masses, (f.vx, f.vy, f.yaw_rate), strict=True)]
    if f.spin is not None or f.lagged_alpha is not None:
        right_side = [x + total(fx * a[i] + fy * b[i]) for i, x in enumerate(right_side)]
    matrix = {
        (i, j): total(dx * a[i] * a[j] + dy * b[i] * b[j]) + (masses[i] if i == j else 0)
        for i in range(3)
        for j in range(i + 1)
    }
    vx, vy, yaw_rate = body = algebra.solve(matrix, right_side)

    keep = 1 / (1 + h / car.load_lag)
    others = {"lagged_ax": keep * f.lagged_ax, "lagged_ay": keep * f.lagged_ay}
    if f.lagged_steer is not None:
        part = h / steering_lag(car.steer_delay)[0]
        rate = (f.steer_rate - 2 * part**2 / h * f.lagged_steer) / (1 + 2 * part * (1 + part))
        others |= {"lagged_steer": f.lagged_steer + h * rate, "steer_rate": rate}
    if f.spin is not None:
        others["spin"] = free_spin + follows * a.speed(*body)
    if f.lagged_kappa is not None:
        sliding = radius * others["spin"] - a.speed(*body)
        others["lagged_kappa"] = keep_x * (f.lagged_kappa + h * sliding / along.length)
    if f.lagged_alpha is not None:
        others["lagged_alpha"] = keep_y * (f.lagged_alpha + h * b.speed(*body) / across.length)
    return f.replace(vx=vx, vy=vy, yaw_rate=yaw_rate, **others)
