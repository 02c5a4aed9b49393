"""Keeps the digits of a car's position and heading, which grow while each step stays small."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.compiler import is_traced
from mfjax.models.backend.maths import Value
from mfjax.vehicle.kinematics import to_body
from mfjax.vehicle.state import State

Moved = TypeVar("Moved", bound=State)

_REACH = {"x": 4096.0, "y": 4096.0, "yaw": 64.0}
"""Up to these sizes [m, m, rad], float32 resolves 0.25 mm and 4 µrad."""
_USUAL_STEP, _SHORTEST_STEP = 1e-2, 1e-3
"""At the reach, rounding changes the speed over these steps [s] by up to 0.025 and 0.25 m/s."""


def from_nearby(
    function: Callable[..., Moved], state: State, *others: Any, dt: Value, rows: bool = False
) -> Moved:
    """`function(state, *others)` for a motion that does not depend on where it starts.

    If the pose is too large for steps of `dt`, the motion starts at the origin, and the pose is
    added in NumPy's float64. That cannot be done inside a transformation. The result has a last
    axis for the time if `rows` is true.
    """
    if not _is_far(state, min(_seconds(dt) / _USUAL_STEP, 1)):
        return function(state, *others)
    if is_traced((state, others)):
        require_resolved(state, dt)
        return function(state, *others)
    start = {name: np.asarray(getattr(state, name), np.float64) for name in _REACH}
    origin = start | {"yaw": math.tau * np.round(start["yaw"] / math.tau)}
    near = state.replace(**{k: (start[k] - x).astype(np.float32) for k, x in origin.items()})
    moved = function(near, *others)
    origin = {name: x[..., None] if rows else x for name, x in origin.items()}
    return moved.replace(**{k: x + np.asarray(getattr(moved, k)) for k, x in origin.items()})


def for_sums_with(state: State, rates: State) -> State:
    """The rates, in NumPy's float64 if adding JAX's float32 would round a far pose."""
    if _is_far(state, 1) and not is_traced(rates):
        return jax.tree.map(lambda rate: np.asarray(rate, np.float64), rates)
    return rates


def require_resolved(state: State, dt: Value) -> None:
    """Refuse a pose that `resolved` would lose, as far as its numbers are known."""
    if _is_far(state, max(_seconds(dt) / _SHORTEST_STEP, 1)):
        raise InputError(
            "the car's x, y or yaw is too large for float32, in which JAX computes your functions; "
            "subtract a nearby origin, or first call jax.config.update('jax_enable_x64', True)"
        )


def resolved(state: State, dt: Value) -> State:
    """The state, with NaN for each part of its pose on which steps of `dt` would be lost."""
    if _in_float64():
        return state
    slack = jnp.maximum(jnp.abs(dt) / _SHORTEST_STEP, 1)
    pose = {name: jnp.asarray(getattr(state, name), float) for name in _REACH}
    return state.replace(
        **{k: x + jnp.where(jnp.abs(x) > slack * _REACH[k], jnp.nan, 0) for k, x in pose.items()}
    )


def at_origin(state: State) -> State:
    return state.replace(**{name: jnp.zeros_like(state.x) for name in _REACH})


def moved_on(start: State, local: State, lost: Value) -> tuple[State, jax.Array]:
    """The state `local`, which set out from `at_origin(start)`, back in the ground's axes.

    The sum is Kahan's. `lost` holds what rounding has dropped from x, y and yaw so far, and the
    second result is its next value.
    """
    before = jnp.stack([start.x, start.y, start.yaw])
    change = jnp.stack([*to_body(local.x, local.y, start.yaw), local.yaw]) + lost
    after = before + change
    lost = jax.lax.stop_gradient(change - (after - before))
    return local.replace(x=after[0], y=after[1], yaw=after[2]), lost


def _seconds(dt: Value) -> float:
    """A traced step is not judged."""
    return math.inf if isinstance(dt, jax.core.Tracer) else abs(float(dt))


def _in_float64() -> bool:
    return bool(jax.config.jax_enable_x64)  # type: ignore[attr-defined]


def _is_far(state: State, slack: float) -> bool:
    """Whether the pose is beyond `slack` times its reach. Traced numbers do not count."""
    if _in_float64():
        return False
    for name, reach in _REACH.items():
        x = getattr(state, name, 0.0)
        if not isinstance(x, jax.core.Tracer) and (abs(np.asarray(x)) > slack * reach).any():
            return True
    return False
