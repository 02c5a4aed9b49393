"""What a vehicle model takes and gives. Wheels lie along the last axis, in the order of WHEELS."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import jax

from mfjax.models.backend.maths import Value

WHEELS = ("fl", "fr", "rl", "rr")


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Controls:
    steer: Value = 0.0
    """The front wheels' angle [rad], positive to the left."""
    drive: Value = 0.0
    brake: Value = 0.0
    """Torques [N·m]: one total, which the car shares out, or one for each wheel.

    A negative drive reverses. A brake opposes the spin, and is not negative.
    """

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class State:
    """Get one from a model's `init`. Fields that the model does not have are None."""

    x: Value
    y: Value
    yaw: Value
    """Of the centre of gravity, on the ground."""
    vx: Value
    vy: Value
    yaw_rate: Value
    """In the body's axes: forward, to the left, and turning left."""
    lagged_ax: Value
    lagged_ay: Value
    """The accelerations that the loads have followed so far."""
    spin: Value
    lagged_kappa: Value
    lagged_alpha: Value
    """For each wheel."""

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Signals(State):
    """A state with all that follows from it. In a run, time is each field's first axis."""

    time: Value
    ax: Value
    ay: Value
    """As an accelerometer at the centre of gravity reads them."""
    steer: Value
    drive: Value
    brake: Value
    fz: Value
    kappa: Value
    alpha: Value
    fx: Value
    fy: Value
    mz: Value
    mu_scale: Value
    """From `drive` on, for each wheel and in its own ISO axes."""

    @property
    def state(self) -> State:
        return State(**{f.name: getattr(self, f.name) for f in dataclasses.fields(State)})
