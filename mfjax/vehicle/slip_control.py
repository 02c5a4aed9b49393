"""Anti-lock brakes and traction control, which hold each wheel at the slip of its peak force.

They are ideal: they know each wheel's slip and force, and the road's friction.
"""

from typing import Any

import jax
import jax.numpy as jnp

from mfjax.analysis.peaks import peak
from mfjax.models.backend.maths import Value
from mfjax.models.tire import Tire
from mfjax.vehicle import layout, own_tire
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.kinematics import guarded_speed
from mfjax.vehicle.state import Controls, Signals

_MOST_SLIP = 0.3
"""The largest target for curves that have no peak. Beyond it a wheel could no longer steer."""
_BANDWIDTH = 100.0
_HOLDING_SPEED = 0.3
"""Below this speed [m/s] the brakes may lock, and so hold the car."""
_LEAST_GAIN_SPEED = 5.0


def peak_slips(model: Vehicle) -> jax.Array:
    """The size of each wheel's peak slip at static load, of shape (2, 4), braking first."""
    sides = jnp.array([-1, 1])

    def of_tire(tire: Any, fz: Value) -> Value:
        if not isinstance(tire, Tire):
            return own_tire.peak_slips(tire, fz, sides)
        return peak(tire, fz[:, None], "fx", sides).slip

    return jnp.abs(model._on_wheels(of_tire, layout.loads(model.car, 0.0, 0.0))).T


def limited(
    model: Vehicle, now: Signals, slips: jax.Array, dt: Value, *, brakes: bool, drive: bool
) -> Controls:
    """The torques of `now`, cut back to those that bring each slip to its target."""
    car, speed = model.car, guarded_speed(now.vx)
    mass = car.wheel_inertia / car.wheel_radius

    def most(way: jax.Array) -> jax.Array:
        # The peak's slip is in proportion to the friction.
        target = jnp.minimum(jnp.where(way < 0, *slips) * now.mu_scale, _MOST_SLIP)
        room = target - way * now.kappa
        # Below the peak a slow wheel settles within a step, and would otherwise creep up to it.
        gain = jnp.where(room > 0, jnp.maximum(speed, _LEAST_GAIN_SPEED), speed)
        closing = jnp.minimum(_BANDWIDTH, 0.5 / dt) * gain * room
        return jnp.maximum(way * (car.wheel_radius * now.fx + mass * now.ax) + mass * closing, 0)

    controls = Controls(steer=now.steer, drive=now.drive, brake=now.brake)
    if drive:
        way = jnp.where(now.drive < 0, -1, 1)
        controls = controls.replace(drive=way * jnp.minimum(way * now.drive, most(way) + now.brake))
    if brakes:
        way = jnp.where(now.vx < 0, 1, -1)
        eased = jnp.clip(most(way) - way * controls.drive, 0, now.brake)
        controls = controls.replace(
            brake=jnp.where(jnp.abs(now.vx) < _HOLDING_SPEED, now.brake, eased)
        )
    return controls
