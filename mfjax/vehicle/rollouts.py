"""Short predictions of vy and yaw rate along a driving log, from its speed and steering."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.maths import Value
from mfjax.models.tire import Tire
from mfjax.vehicle import kinematics, layout
from mfjax.vehicle.car import Car
from mfjax.vehicle.state import Signals

Log = Mapping[str, Any] | Signals
STATES = ("vy", "yaw_rate")
NEEDED, TREADS = ("vx", *STATES, "steer"), ("front_speed", "rear_speed")
LONGEST_DELAY = 0.25


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Lateral:
    """The lateral half of the single-track model, at static loads, with its sensors' faults."""

    front: Tire
    rear: Tire
    """Each tire is that of one wheel, which carries half of its axle's load."""
    car: Car
    steer_gain: Value
    steer_delay: Value
    """The wheels' angle is the log's times `steer_gain` [-], and comes `steer_delay` [s] later."""
    front_offset: Value
    rear_offset: Value
    """The offsets [rad] are added to the slip angles that the log implies."""


def windows(logs: Log | Sequence[Log], dt: float, seconds: float, stride: int) -> dict[str, Any]:
    """Every signal as an array of shape (rows, windows), for the windows without gaps.

    The steering has earlier rows in front, for its delay.
    """
    if not 1e-4 <= dt <= 0.2 or not dt <= seconds < np.inf:
        raise InputError("dt must be from 1e-4 to 0.2 s, and the horizon at least dt")
    listed = logs if isinstance(logs, Iterable) and not hasattr(logs, "keys") else [logs]
    runs: list[Any] = [vars(run) if isinstance(run, Signals) else run for run in listed]
    if not runs or not all(hasattr(run, "keys") for run in runs):
        raise InputError("a log is a dict of arrays or a DataFrame, or a list of them for its runs")
    names = NEEDED + tuple(name for name in TREADS if any(name in run for run in runs))
    rows, history, by_run = round(seconds / dt) + 1, int(LONGEST_DELAY / dt) + 2, []
    for run in runs:
        table = _table(run, names)
        starts = np.arange(0, table.shape[1] - rows + 1, stride)
        pieces = table[:, np.maximum(starts + np.arange(-history, rows)[:, None], 0)]
        by_run.append(pieces[..., np.isfinite(pieces).all(axis=(0, 1))])
    joined = np.concatenate(by_run, axis=-1)
    if not joined.size:
        raise InputError(f"the log has no stretch of {seconds:g} s without a gap")
    return {
        name: x if name == "steer" else x[history:] for name, x in zip(names, joined, strict=True)
    }


def _table(run: Any, names: tuple[str, ...]) -> np.ndarray:
    if lacking := [name for name in names if name not in run]:
        raise InputError(f"the log lacks {', '.join(lacking)}")
    try:
        table = np.array([np.asarray(run[name], float) for name in names])
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2:
        raise InputError("a log's signals must be numbers, 1-D and of one length")
    if np.sum(np.abs(table[names.index("steer")]) > np.pi / 2) > 0.01 * table.shape[1]:
        raise InputError("steer passes a right angle; give the road wheels' angle in radians")
    return table


def predict(model: Lateral, pieces: dict[str, Any], dt: Value) -> jax.Array:
    """vy and yaw rate as (rows − 1, 2, windows), by Heun's method from each window's first row."""
    car, rows = model.car, len(pieces["vx"])
    place = jnp.arange(-rows, 0) + len(pieces["steer"]) - model.steer_delay / dt
    before = jnp.floor(place).astype(int)
    early, late = (jnp.take(pieces["steer"], before + i, axis=0, mode="clip") for i in (0, 1))
    inputs = {name: x for name, x in pieces.items() if name not in STATES}
    inputs["steer"] = model.steer_gain * (early + (place - before)[:, None] * (late - early))
    loads = layout.loads(car, 0.0, 0.0)[::2]
    axles = (model.front, car.lf, model.front_offset), (model.rear, -car.lr, model.rear_offset)
    # Slower than this, a step of dt would be unstable. Slips are softened there instead.
    settling = sum(
        -2 * tire.properties(fz).cornering_stiffness * (1 / car.mass + x**2 / car.inertia)
        for (tire, x, _), fz in zip(axles, loads, strict=True)
    )
    low = jnp.maximum(0.4 * dt * settling, 0.1)

    def rates(state: jax.Array, u: dict[str, jax.Array]) -> jax.Array:
        (vy, r), (force, moment) = state, jnp.zeros(2)
        for i, (tire, x, offset) in enumerate(axles):
            forward, sideways = u["vx"], vy + x * r
            if i == 0:
                forward, sideways = kinematics.to_wheel(forward, sideways, u["steer"])
            alpha = kinematics.slip_angle(forward, sideways, low_speed=low) + offset
            spins = TREADS[i] in u
            kappa = kinematics.slip_ratio(forward, u[TREADS[i]], low_speed=low) if spins else 0.0
            f = tire.forces(loads[i], kappa, alpha)
            side = 2 * (kinematics.to_body(f.fx, f.fy, u["steer"])[1] if i == 0 else f.fy)
            force, moment = force + side, moment + x * side
        return jnp.stack([force / car.mass - u["vx"] * r, moment / car.inertia])

    def step(state: jax.Array, ends: tuple[Any, Any]) -> tuple[jax.Array, jax.Array]:
        slope = rates(state, ends[0])
        state = state + 0.5 * dt * (slope + rates(state + dt * slope, ends[1]))
        return state, state

    ends = tuple({k: x[part] for k, x in inputs.items()} for part in (slice(-1), slice(1, None)))
    start = jnp.stack([pieces[name][0] for name in STATES])
    return jax.lax.scan(jax.checkpoint(step, prevent_cse=False), start, ends)[1]
