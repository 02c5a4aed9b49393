"""Drives a vehicle through the windows of a log, with the logged steering and speeds."""

import copy
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle import layout
from mfjax.vehicle.dynamics import SingleTrack
from mfjax.vehicle.identification import rollouts
from mfjax.vehicle.state import Controls

_SUBSTEPS = 4


def ends(model: SingleTrack, pieces: rollouts.Windows, step: float) -> np.ndarray:
    """vy and the yaw rate at the end of each window. Any number of windows take one program."""
    count = pieces.vx.shape[-1]
    tiles = pieces.in_tiles(-(-count // rollouts.TILE))
    parts = [
        _of_tile(model, jax.tree.map(itemgetter(i), tiles), step) for i in range(len(tiles.vx))
    ]
    return np.hstack(parts)[:, :count]


@program(is_brief=True)
def _of_tile(model: SingleTrack, pieces: rollouts.Windows, step: Value) -> jax.Array:
    pieces, car = jax.tree.map(lambda x: x.astype(float), pieces), model.car
    model = copy.copy(model)
    # The log gives the wheels' spin, so no force may change it.
    model.car = car.replace(wheel_inertia=1e6 * car.wheel_inertia)
    model.wheel_slip = model.wheel_slip and pieces.treads is not None
    rear = model._tires[1].properties(1.0)

    def run(vy: Value, r: Value, lagged: Value, rate: Value, *inputs: Value) -> jax.Array:
        def advance(state: Any, own: tuple[Value, ...]) -> tuple[Any, None]:
            vx, ax, traction, bank, pressed, air, treads, steer, held = own
            if air is not None:
                # A banked turn adds to the weight's part of the load alone.
                share = layout.loads(car, 0.0, 0.0) / layout.loads(car, 0.0, 0.0, vx)
                pressed = 1 + (pressed - 1) * share
            torque = traction * car.mass * car.wheel_radius
            controls = Controls(
                steer=steer, drive=jnp.maximum(torque, 0), brake=jnp.maximum(-torque, 0)
            )
            if model.wheel_slip:
                along = layout.directions(car, False, state.lagged_steer)[0]
                rolling, treads = along.speed(vx, state.vy, state.yaw_rate), jnp.repeat(treads, 2)
                state = state.replace(
                    spin=jnp.where(jnp.isnan(treads), rolling, treads) / car.wheel_radius
                )

            def substep(_: Any, state: Any) -> Any:
                # The vehicle knows no banking, so its pull and its load are added here.
                state = state.replace(vx=vx, vy=state.vy - bank * step / _SUBSTEPS, lagged_ax=ax)
                return model.step(
                    state, controls, step / _SUBSTEPS, mu_scale=pressed, stiffness_scale=pressed
                )

            state = jax.lax.fori_loop(0, _SUBSTEPS, substep, state)
            r = state.yaw_rate if held is None else jnp.where(jnp.isnan(held), state.yaw_rate, held)
            return state.replace(yaw_rate=r), None

        start = model.init(0.0).replace(vy=vy, yaw_rate=r, lagged_steer=lagged, steer_rate=rate)
        end = jax.lax.scan(advance, start, jax.tree.map(lambda x: jnp.concatenate(x), inputs))[0]
        return jnp.stack([end.vy, end.yaw_rate])

    lag = layout.steering_lag(car.steer_delay)[0]
    before, after = (rollouts.lagged_steering(pieces, lag, step, x)[0, 0] for x in (-0.25, 0.25))
    start = rollouts.first_state(pieces, car.lr, -rear.cornering_stiffness, jnp.abs(rear.mu_y))
    inputs = pieces.inputs(rollouts.own_steering(pieces))
    return jax.vmap(run, -1, -1)(*start, (before + after) / 2, 2 * (after - before) / step, *inputs)
