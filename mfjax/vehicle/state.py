"""What a vehicle model takes and gives. Wheels lie along the last axis, in the order of WHEELS."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.maths import Value

WHEELS = ("fl", "fr", "rl", "rr")
STATES_BY_WHEEL = ("spin", "lagged_kappa", "lagged_alpha", "temperature", "bulk_temperature")


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Controls:
    """What a driver does, in SI units.

    Each torque is one total that the car shares out, or has the shape (4,) for the wheels.

    Attributes:
        steer: The front wheels' angle [rad], which is positive to the left.
        drive: The drive torque [N·m]. A negative one reverses.
        brake: The brake torque [N·m]. It opposes the spin, and is not negative.
    """

    steer: Value = 0.0
    drive: Value = 0.0
    brake: Value = 0.0

    def replace(self, **changes: Any) -> Self:
        """Copy the controls with other values for the named fields.

        Args:
            **changes: The values by field, in SI units.

        Returns:
            The changed `Controls`.
        """
        return dataclasses.replace(self, **changes)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class State:
    """The state of a vehicle. Get one from a model's `init`.

    Fields are single numbers, apart from those by wheel. Those have the shape (4,), in the order
    front left, front right, rear left, rear right. Fields that the model lacks are None.

    Attributes:
        x: The position of the centre of gravity on the ground, along the heading at zero yaw [m].
        y: Its position to the left of that direction [m].
        yaw: The heading [rad], which is positive to the left.
        vx: The forward speed in the body's axes [m/s].
        vy: The speed to the left in the body's axes [m/s].
        yaw_rate: The yaw rate [rad/s].
        lagged_ax: The forward acceleration [m/s²] that the loads have followed so far.
        lagged_ay: The same for the acceleration to the left [m/s²].
        spin: Each wheel's spin [rad/s], in a model with wheel slip.
        lagged_kappa: Each wheel's lagged slip ratio [-], in one with relaxation too.
        lagged_alpha: Each wheel's lagged slip angle [rad], in a model with relaxation.
        temperature: The temperature of each tread's surface [K], in a model with heating.
        bulk_temperature: The temperature of the rubber beneath it [K], in a model with heating.
        lagged_steer: The steering [rad] that has been followed so far, in a car with `steer_delay`.
        steer_rate: The rate of that angle [rad/s], in such a car.
    """

    x: Value
    y: Value
    yaw: Value
    vx: Value
    vy: Value
    yaw_rate: Value
    lagged_ax: Value
    lagged_ay: Value
    spin: Value
    lagged_kappa: Value
    lagged_alpha: Value
    temperature: Value = None
    bulk_temperature: Value = None
    lagged_steer: Value = None
    steer_rate: Value = None

    def replace(self, **changes: Any) -> Self:
        """Copy the state with other values for the named fields.

        Args:
            **changes: The values by field, in SI units.

        Returns:
            The changed copy.
        """
        return dataclasses.replace(self, **changes)

    def to_vector(self) -> Value:
        """Put the state's numbers into one vector, which the model's `from_vector` takes back.

        Returns:
            An array whose last axis is in the order of the model's `state_names`. NumPy numbers
            stay in NumPy, and keep their digits. So does a position given as a Python float.
        """
        given = {n: x for n in State.__dataclass_fields__ if (x := getattr(self, n)) is not None}
        on_device = isinstance(self.x, jax.Array) and isinstance(self.y, jax.Array)
        xp = jnp if on_device or any(isinstance(x, jax.core.Tracer) for x in given.values()) else np
        shape = np.broadcast_shapes(*(np.shape(given[n]) for n in given.keys() - STATES_BY_WHEEL))
        parts = [
            xp.broadcast_to(x, (*shape, 4))
            if n in STATES_BY_WHEEL
            else xp.broadcast_to(x, shape)[..., None]
            for n, x in given.items()
        ]
        return xp.concatenate(parts, axis=-1)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Signals(State):
    """A state with all that follows from it. It has every field of `State`, and those below.

    In a run, time is each field's first axis. The fields from `drive` on have a last axis for the
    four wheels, and are in each wheel's own ISO axes.

    Attributes:
        time: The time [s].
        ax: The forward acceleration [m/s²], as an accelerometer at the centre of gravity reads it.
        ay: The acceleration to the left [m/s²], as that accelerometer reads it.
        steer: The front wheels' angle [rad].
        drive: The drive torque [N·m].
        brake: The brake torque [N·m].
        fz: The load [N].
        kappa: The slip ratio [-].
        alpha: The slip angle [rad].
        gamma: The inclination [rad], which is positive when the top leans to the right.
        fx: The longitudinal force [N].
        fy: The lateral force [N].
        mz: The aligning moment [N·m].
        mu_scale: The road's factor on the tire's peak forces [-].
    """

    time: Value
    ax: Value
    ay: Value
    steer: Value
    drive: Value
    brake: Value
    fz: Value
    kappa: Value
    alpha: Value
    gamma: Value
    fx: Value
    fy: Value
    mz: Value
    mu_scale: Value

    @property
    def state(self) -> State:
        """The state alone, with the same units and shapes."""
        return State(**{f.name: getattr(self, f.name) for f in dataclasses.fields(State)})
