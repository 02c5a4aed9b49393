"""What a vehicle model takes and gives. Wheels lie along the last axis, in the order of WHEELS."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.maths import Value

WHEELS = ("fl", "fr", "rl", "rr")
_OF_THE_BODY = 8
"""The number of the first fields of `State`, which are not by wheel."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Controls:
    """What a driver does, in SI units."""

    steer: Value = 0.0
    """The front wheels' angle [rad], positive to the left."""
    drive: Value = 0.0
    brake: Value = 0.0
    """The torques [N·m]. Each is one total that the car shares out, or has the shape (4,).

    A negative drive reverses. A brake opposes the spin, and is not negative.
    """

    def replace(self, **changes: Any) -> Self:
        """A copy with other values, in SI units, for the named fields."""
        return dataclasses.replace(self, **changes)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class State:
    """The state of a vehicle. Get one from a model's `init`.

    Fields are single numbers, apart from those by wheel. Fields that the model lacks are None.
    """

    x: Value
    y: Value
    yaw: Value
    """The position [m] of the centre of gravity, and the heading [rad], on the ground."""
    vx: Value
    vy: Value
    yaw_rate: Value
    """The speeds [m/s] forward and to the left in the body's axes, and the yaw rate [rad/s]."""
    lagged_ax: Value
    lagged_ay: Value
    """The accelerations [m/s²] that the loads have followed so far."""
    spin: Value
    lagged_kappa: Value
    lagged_alpha: Value
    """Each wheel's spin [rad/s], lagged slip ratio [-] and lagged slip angle [rad], of shape (4,).
    """
    temperature: Value = None
    bulk_temperature: Value = None
    """With heating: each tread's temperature [K] at its surface and beneath it, of shape (4,)."""

    def replace(self, **changes: Any) -> Self:
        """A copy with other values, in SI units, for the named fields."""
        return dataclasses.replace(self, **changes)

    def to_vector(self) -> Value:
        """The state's numbers along a last axis, in the order of the model's `state_names`.

        The model's `from_vector` takes it back. NumPy numbers stay in NumPy, and keep their digits.
        """
        given = [x for name in State.__dataclass_fields__ if (x := getattr(self, name)) is not None]
        xp = jnp if any(isinstance(x, jax.Array) for x in given) else np
        body = xp.stack(xp.broadcast_arrays(*given[:_OF_THE_BODY]), axis=-1)
        wheels = (xp.broadcast_to(x, (*body.shape[:-1], 4)) for x in given[_OF_THE_BODY:])
        return xp.concatenate([body, *wheels], axis=-1)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Signals(State):
    """A state with all that follows from it. In a run, time is each field's first axis."""

    time: Value
    """The time [s]."""
    ax: Value
    ay: Value
    """The accelerations [m/s²], as an accelerometer at the centre of gravity reads them."""
    steer: Value
    """The front wheels' angle [rad]."""
    drive: Value
    brake: Value
    fz: Value
    kappa: Value
    alpha: Value
    fx: Value
    fy: Value
    mz: Value
    mu_scale: Value
    """The fields from `drive` on have a last axis for the four wheels, and are in their ISO axes.

    Torques and moments are in N·m, loads and forces in N, and the slip angle is in rad.
    """

    @property
    def state(self) -> State:
        """The state alone, with the same units and shapes."""
        return State(**{f.name: getattr(self, f.name) for f in dataclasses.fields(State)})
