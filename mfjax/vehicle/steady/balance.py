"""The vehicle's own equations, as the conditions under which its motion stays as it is.

The accelerations `ax` and `ay` are along the path and across it. The sideslip and the yaw rate are
constant, and the wheels' spin keeps step with the speed.
"""

import copy
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.maths import JAX, Value
from mfjax.models.interface import Coefficients, Model
from mfjax.models.quantities import Inputs
from mfjax.vehicle import drivers, equations, layout
from mfjax.vehicle.car import GRAVITY, height_of
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.state import Controls, Signals, State
from mfjax.vehicle.steady.continuation import followed
from mfjax.vehicle.suitability import friction_along

TIGHTEST = 1.5
"""No car turns on a radius of fewer wheelbases than this."""
_MOST_SLIP_ANGLE, _MOST_SLIP_RATIO = 0.35, 0.3
"""A tire whose force has no peak is used up to these slips."""
_NEARLY = 0.99
"""An axle may lose this share of its load. Without any, nothing would fix its slip angle."""
_LIFTING, _FREE = 0.1, 2e-3
"""Below the first share of its load a wheel's spin is its own, and the second keeps it defined."""

SIDE_BY_SIDE = replace(
    JAX, where=lambda c, x, y: jnp.where(c[:, None, None] if isinstance(c, np.ndarray) else c, x, y)
)
"""The equations then take many points on the last two axes, after the axis of the wheels.

That is three times as fast as `jax.vmap`, which would leave the four wheels in the inner loop.
"""


class Setting(NamedTuple):
    """One car at some speeds on some roads, with the sizes by which the unknowns are measured."""

    model: Vehicle
    speed: Value
    road: tuple[Value, Value]
    coasting: Value
    """About the acceleration without any torque [m/s²]."""
    grip: Value
    """About the most acceleration that the tires allow [m/s²]."""
    kappa: Value
    alpha: Value
    """The slips at which each wheel's tangent at zero slip has its peak force."""

    @classmethod
    def of(cls, model: Vehicle, speed: Value, mu: Value, stiffness: Value) -> "Setting":
        model = copy.copy(model)
        model.car, model.relaxation = model.car.replace(steer_delay=None), False
        # The sizes are only units, so no derivative goes through them.
        own, vx, scale, slope = jax.lax.stop_gradient((model, speed, mu, stiffness))
        car, fz = own.car, layout.loads(own.car, 0.0, 0.0, vx, SIDE_BY_SIDE)
        p, wheels = own._properties(fz), jnp.zeros_like(fz)
        along, across = scale * friction_along(p) * fz, scale * jnp.abs(p.mu_y) * fz
        kappa = jnp.clip(along / (slope * p.slip_stiffness + 1e-9), 1e-3, 0.1)
        alpha = jnp.clip(-across / (slope * p.cornering_stiffness), 1e-3, 0.1)
        grip = layout.total(across)[0] / car.mass
        resistance = car.drag * vx**2 + 0 * grip
        if model.wheel_slip:
            my = own._on_treads(_rolling_resistance, fz, vx + wheels)
            resistance -= layout.total(my)[0] / car.wheel_radius
        road = mu + wheels, stiffness + wheels
        return cls(model, speed, road, -resistance / car.mass, grip, kappa, alpha)

    @property
    def has_grip(self) -> Value:
        """Whether the toe leaves the tires any. Otherwise the first fold would not be the limit."""
        toe = layout.by_axle(self.model.car.front_toe, self.model.car.rear_toe, SIDE_BY_SIDE)
        return jnp.all(jnp.abs(toe) < 2 * self.alpha, axis=0)[0] & (self.speed > 0)

    @property
    def torque(self) -> Value:
        return self.grip * self.model.car.mass * self.model.car.wheel_radius

    @property
    def unknowns(self) -> int:
        """There are four, after the slip ratios of spinning wheels."""
        return 8 if self.model.wheel_slip else 4


def _rolling_resistance(tire: Model, p: Coefficients, fz: Value, vx: Value) -> Value:
    return tire.forces(p, Inputs(fz, vx=vx), "capped", JAX).my


class Motion(NamedTuple):
    ax: Value
    ay: Value
    sideslip: Value
    steer: Value
    pedal: Value
    """The torque of drive, or less that of the brakes, in the setting's unit."""
    kappa: Value
    """The slip ratios in the setting's units. There are none without wheel slip."""


def state_of(at: Setting, m: Motion) -> tuple[State, Controls]:
    model, car, cos, sin = at.model, at.model.car, JAX.cos(m.sideslip), JAX.sin(m.sideslip)
    body = {"vx": at.speed * cos, "vy": at.speed * sin, "yaw_rate": m.ay / at.speed}
    ax, ay = m.ax * cos - m.ay * sin, m.ax * sin + m.ay * cos
    air = car.drag / car.mass * body["vx"] ** 2
    state = model.init(0.0).replace(**body, lagged_ax=ax + air, lagged_ay=ay)
    if model.heating:
        warmth = state.temperature[:, None, None] + 0 * ay
        state = state.replace(temperature=warmth, bulk_temperature=warmth)
    if model.wheel_slip:
        along, _ = layout.directions(car, model._two_track, m.steer, ay, SIDE_BY_SIDE)
        rolling = along.speed(*body.values())
        state = state.replace(spin=rolling * (1 + at.kappa * m.kappa) / car.wheel_radius)
    drive = jnp.where(m.pedal >= 0, m.pedal, 0)
    drive, brake = (
        at.torque * x * layout.shared_out(1.0, share, SIDE_BY_SIDE)
        for x, share in ((drive, car.front_drive), (drive - m.pedal, car.front_brake))
    )
    return state, Controls(steer=m.steer, drive=drive, brake=brake)


def imbalance(at: Setting, m: Motion) -> tuple[jax.Array, Signals]:
    """What is left of each wheel's equation, and then of those for vx, vy and the yaw rate."""
    car, (state, controls) = at.model.car, state_of(at, m)
    rates, _, now = equations.evaluate(at.model, state, controls, *at.road, SIDE_BY_SIDE)
    growth = m.ax / at.speed
    turning = rates.yaw_rate * car.inertia / (car.mass * (car.lf + car.lr))
    left = (
        jnp.stack([rates.vx - growth * state.vx, rates.vy - growth * state.vy, turning]) / at.grip
    )
    if state.spin is None:
        return left, now
    bearing = jnp.minimum(now.fz / (_LIFTING * GRAVITY * car.mass / 4), 1)
    wheels = (rates.spin - bearing * growth * state.spin) * (4 * car.wheel_inertia / at.torque)
    return jnp.concatenate([wheels - _FREE * (1 - bearing) * m.kappa, left]), now


class Ray(NamedTuple):
    """Straight paths through the plane of ax and ay."""

    start: tuple[Value, Value]
    heading: tuple[Value, Value]
    """The change of both as the last unknown rises by 1."""
    length: Value = 100.0
    has_engine: Value = True
    """Whether the car's drive torque and power are limits."""


def furthest(at: Setting, ray: Ray) -> tuple[Motion, jax.Array, jax.Array]:
    """The last steady motion along a ray, whether it was found, and whether it ends the ray."""
    ray = jax.tree.map(lambda x: jnp.asarray(x, float), ray)
    end = followed(_along, (at.unknowns, len(ray.heading[0])), (at, ray))
    ok = end.ok & at.has_grip
    return _motion(end.point[:, None], at, ray), ok, ok & (end.limit == 0)


def _motion(z: jax.Array, at: Setting, ray: Ray) -> Motion:
    """The unknowns are the slips of wheels and axles, the pedal, and the way along the ray."""
    car, (front, rear, pedal, way) = at.model.car, jnp.unstack(z[-4:])
    ax, ay = (x + way * step for x, step in zip(ray.start, ray.heading, strict=True))
    curvature = jnp.clip(ay / at.speed**2 * (car.lf + car.lr), -1, 1) / (car.lf + car.lr)
    sideslip = car.lr * curvature + at.alpha[2] * rear - car.rear_offset - car.rear_compliance * ay
    course = JAX.atan((JAX.sin(sideslip) + car.lf * curvature) / JAX.cos(sideslip))
    angle = course - at.alpha[0] * front + car.front_offset + car.front_compliance * ay
    return Motion(ax, ay, sideslip, angle / car.steer_gain, pedal, z[:-4])


def _along(z: jax.Array, given: tuple[Setting, Ray]) -> jax.Array:
    at, ray = given
    car, m = at.model.car, _motion(z, at, ray)
    left, now = imbalance(at, m)
    level = layout.loads(car, 0.0, 0.0, now.vx, SIDE_BY_SIDE)
    pitching = now.lagged_ax * car.mass * height_of(car) / (car.lf + car.lr)
    shares = [
        1 + z[-1] - ray.length,
        ray.has_engine * m.pedal * at.torque / drivers.most_drive(car, now, SIDE_BY_SIDE),
        -m.pedal * at.torque / (car.max_brake + 1e-9),
        jnp.abs(m.ay) / at.speed**2 * TIGHTEST * (car.lf + car.lr),
        *jnp.abs(now.alpha) / _MOST_SLIP_ANGLE,
        jnp.maximum(pitching / level[0], -pitching / level[2]) / (2 * _NEARLY),
    ]
    if at.model.wheel_slip:
        shares.extend(jnp.abs(now.kappa) / _MOST_SLIP_RATIO)
    if at.model._two_track:
        tipping = jnp.abs(now.lagged_ay) * car.mass * height_of(car)
        shares.append(tipping / (0.5 * car.track * layout.total(now.fz)))
    return jnp.concatenate([left, jnp.stack(shares) - 1])


def thrust(at: Setting) -> Value:
    """The most force of the drive, over the mass [m/s²]."""
    car = at.model.car
    return jnp.minimum(car.max_drive / car.wheel_radius, car.max_power / at.speed) / car.mass


def most_forward(at: Setting) -> Value:
    """About the most acceleration [m/s²] that the grip and the drive allow."""
    return jnp.clip(thrust(at), 0.02 * at.grip, 0.7 * at.grip)
