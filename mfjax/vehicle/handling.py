"""The understeer gradient and the axles' stiffnesses, from a circle at a rising speed."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp

from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle import layout
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.state import Signals

_LINEAR_SHARE = 0.35
"""The share of the grip up to which the circle's slopes are fitted."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Handling:
    """The result of `steady_circle`.

    Its figures are single numbers, and hold at small lateral acceleration.

    Attributes:
        understeer_gradient: The steering beyond the geometric angle, over the lateral
            acceleration [rad per m/s²]. What the rising speed and the geometry of a small circle
            add to it is taken out.
        front_stiffness: The cornering stiffness of the whole front axle [N/rad], which is positive.
        rear_stiffness: The same for the rear axle [N/rad].
        run: The `Signals` of the whole run.
    """

    understeer_gradient: Value
    front_stiffness: Value
    rear_stiffness: Value
    run: Signals = field(repr=False)


@program(is_brief=True)
def handling_of(model: Vehicle, run: Signals, grip: jax.Array, steady: Value) -> Handling:
    """The figures are NaN unless the run was `steady`."""
    car, used, axles = model.car, run.ay / grip, (-1, 2, 2)
    wheelbase = car.lf + car.lr
    settled = run.time > 0.08 * run.time[-1]
    rows = settled & (jax.lax.cummax(used * settled) < _LINEAR_SHARE)
    # The cube takes up the tires' curvature, and the constant the lag behind the rising speed.
    terms = jnp.stack([used, used**3, jnp.ones_like(used)], axis=1) * rows[:, None]
    # The default cut-off grows with the rows, and would drop the cube from a long run.
    weights = jnp.linalg.pinv(terms, rtol=1e-6)[0] / grip

    def slope(signal: jax.Array) -> jax.Array:
        """By the lateral acceleration, for a signal whose last axis is the time."""
        return jnp.sum(jnp.where(rows, weights * signal, 0), axis=-1)

    def tire_stiffness(fz: jax.Array) -> jax.Array:
        return model._properties(jnp.repeat(fz, 2)).cornering_stiffness[::2]

    slips = -run.alpha.reshape(axles).mean(-1).T
    loaded = jax.vmap(tire_stiffness)(run.fz.reshape(axles).mean(-1))
    at_static_load = slips * (loaded / tire_stiffness(layout.loads(car, 0.0, 0.0)[::2])).T
    stiffness = slope(run.fy.reshape(axles).sum(-1).T) / slope(at_static_load)

    # Each of these is steering that a car at a constant speed on a large circle would not need.
    for_loads = slope(slips - at_static_load)
    for_yaw = car.inertia / wheelbase * slope(jnp.gradient(run.yaw_rate) / run.time[1]) / stiffness
    geometric = jnp.arctan(wheelbase * run.yaw_rate / run.vx)
    cos = jnp.cos(jnp.mean(geometric, where=rows))
    for_geometry = jnp.stack([1 - cos, 1 - cos**2]) * slope(slips)
    extra = for_loads[0] - for_loads[1] + for_yaw.sum() + for_geometry.sum()
    figures = slope(run.steer - geometric) - extra, stiffness[0], stiffness[1]
    gradient, front, rear = (jnp.where(steady, x, jnp.nan) for x in figures)
    return Handling(gradient, front, rear, run)
