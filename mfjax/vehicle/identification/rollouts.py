"""Short predictions of vy and yaw rate along a driving log, from its speed and steering."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.maths import Value
from mfjax.models.backend.primitives import stored
from mfjax.vehicle import kinematics
from mfjax.vehicle.car import GRAVITY
from mfjax.vehicle.logs.reading import TREADS, DrivingLog

STATES = ("vy", "yaw_rate")
LONGEST_DELAY = 0.25
TILE = 64
"""A compiled program takes this many windows at a time, however long the log is."""
_MARKS = 10
"""A rollout is compared with the log this many times."""
_LONGEST_STEP, _LONGEST_HORIZON = 0.02, 20.0
_FRONT = np.array([[True], [False]])


class Windows(NamedTuple):
    """Pieces of a log, with one piece in each place of the last axis."""

    states: Value
    """vy and the yaw rate at the start and at each mark, as (marks + 1, 2, windows)."""
    vx: Value
    """The speed in the middle of each step, as (marks, steps between marks, windows)."""
    treads: Value
    """The same for each axle's treads, with an axis of 2 before the last. NaN is free rolling."""
    steer: Value
    """The steering as (steps, windows), with earlier steps in front for its delay."""

    def take(self, which: Value) -> "Windows":
        return jax.tree.map(lambda x: x[..., which], self)

    def in_tiles(self) -> list["Windows"]:
        """The first windows fill the last tile up."""
        count = self.vx.shape[-1]
        return [self.take(own) for own in np.resize(np.arange(count), (-(-count // TILE), TILE))]


class Body(NamedTuple):
    """The lateral half of the single-track model, with its sensors' faults. No load moves."""

    gyration: Value
    """The moment of inertia over the mass [m²]."""
    lf: Value
    lr: Value
    steer_gain: Value
    steer_delay: Value
    offsets: Value
    """What is added to each axle's slip angle, of shape (2, 1)."""
    downforce: Value
    """Each axle's downforce over the mass and the square of the speed [1/m], of shape (2, 1)."""


Grip = Callable[[dict[str, Value], Value, Value], tuple[Value, Value]]
"""Fx and Fy over the load, from coefficients, slip ratio and slip angle, each as (2, windows)."""


def first_rows(usable: np.ndarray, dt: float, horizon: float, stride: float) -> np.ndarray:
    """The rows, `stride` seconds apart, from which a whole horizon is usable."""
    if not dt <= horizon <= _LONGEST_HORIZON or dt > 0.2:
        raise InputError(
            f"dt must be at most 0.2 s, and the horizon from dt to {_LONGEST_HORIZON:g} s"
        )
    edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
    rows, every = math.ceil(horizon / dt - 1e-6), max(round(stride / dt), 1)
    starts = [row for a, b in edges for row in range(a, b - rows, every)]
    if not starts:
        raise InputError(f"the log has no stretch of {horizon:g} s in motion and without a gap")
    return np.array(starts)


def windows(log: DrivingLog, starts: np.ndarray, horizon: float) -> tuple[Windows, float]:
    """The windows that begin at these rows, and the seconds of one step.

    Their shapes do not depend on the log's sampling, so one compiled program serves all logs.
    """
    between = max(math.ceil(horizon / (_MARKS * _LONGEST_STEP) - 1e-6), 5)
    steps = _MARKS * between
    step, known = horizon / steps, np.flatnonzero(np.isfinite(log.vx))

    def at(signal: np.ndarray | None, places: np.ndarray) -> np.ndarray:
        rows = starts + places[..., None] * (step / log.dt)
        if signal is None:
            return np.full(rows.shape, np.nan, np.float32)
        return np.interp(rows, known, signal[known]).astype(np.float32)

    middles = np.arange(steps).reshape(_MARKS, between) + 0.5
    history = max(math.ceil(LONGEST_DELAY / step) + 2, 30)
    states = np.stack([at(vars(log)[n], between * np.arange(_MARKS + 1)) for n in STATES], -2)
    treads = np.stack([at(vars(log)[name], middles) for name in TREADS], -2)
    spins = any(vars(log)[name] is not None for name in TREADS)
    steer = at(log.steer, np.arange(-history, steps + 1) + 0.5)
    return Windows(states, at(log.vx, middles), treads if spins else None, steer), step


def wheel_angles(body: Body, pieces: Windows, step: Value) -> jax.Array:
    """The front wheels' angle, with the shape of `pieces.vx`."""
    steps = math.prod(pieces.vx.shape[:2])
    place = len(pieces.steer) - 1 - steps - body.steer_delay / step
    before = jnp.floor(place)
    rows = jax.lax.dynamic_slice_in_dim(pieces.steer, before.astype(int), steps + 1)
    angles = rows[:-1] + (place - before) * (rows[1:] - rows[:-1])
    return (body.steer_gain * angles).reshape(pieces.vx.shape)


def predict(
    body: Body, grip: Grip, coefficients: dict[str, Value], pieces: Windows, step: Value
) -> jax.Array:
    """vy and yaw rate at each mark, as (marks, 2, windows), from each window's first row.

    It takes the linearly implicit midpoint rule, which is stable at any speed and stiffness.
    """
    wheelbase = body.lf + body.lr
    lever = jnp.where(_FRONT, body.lf, -body.lr)
    static = GRAVITY * jnp.where(_FRONT, body.lr, body.lf) / wheelbase
    low, gyration = jax.lax.stop_gradient((0.05 * jnp.sqrt(GRAVITY * wheelbase), body.gyration))

    def advance(state: Any, inputs: tuple[Value, ...]) -> tuple[Any, None]:
        (vy, r), (vx, treads, steer) = state, inputs
        weight = static + body.downforce * vx * vx

        def across(sideways: Value, angle: Value, offset: Value, p: dict[str, Value]) -> Value:
            forward, sideways = kinematics.to_wheel(vx, sideways, angle)
            alpha = kinematics.slip_angle(forward, sideways, low_speed=low) + offset
            kappa: Value = 0.0
            if treads is not None:
                tread = jnp.where(jnp.isnan(treads), forward, treads)
                kappa = kinematics.slip_ratio(forward, tread, low_speed=low)
            return kinematics.to_body(*grip(p, kappa, alpha), angle)[1]

        given = vy + lever * r, _FRONT * steer, body.offsets, coefficients
        side, (slope, *_) = _with_slopes(across, given)
        side = stored(weight * side)
        rates = side[0] + side[1] - vx * r, (body.lf * side[0] - body.lr * side[1]) / body.gyration
        # The matrix only steadies the step, so the fit's derivatives may leave it out.
        damping, arm = jax.lax.stop_gradient((0.5 * step * weight * jnp.maximum(-slope, 0), lever))
        d0, d1, d2 = ((x[0] + x[1]) for x in (damping, damping * arm, damping * arm**2))
        a, b, c, d = 1 + d0, d1 + 0.5 * step * vx, d1 / gyration, 1 + d2 / gyration
        scale = stored(step / (a * d - b * c))
        a, b, c, d = (stored(scale * x) for x in (a, b, c, d))
        return (vy + d * rates[0] - b * rates[1], r + a * rates[1] - c * rates[0]), None

    inputs = pieces.vx, pieces.treads, wheel_angles(body, pieces, step)

    def to_mark(state: Any, own: tuple[Value, ...]) -> tuple[Any, Any]:
        state = jax.lax.scan(advance, state, own)[0]
        return state, state

    return jnp.stack(jax.lax.scan(to_mark, tuple(pieces.states[0]), inputs)[1], axis=1)


def _with_slopes(function: Callable[..., Value], arguments: Any) -> tuple[jax.Array, Any]:
    """An elementwise function's value, and its slope by each argument.

    A derivative of the value only adds up those slopes. Otherwise the compiler would evaluate the
    function anew for each direction of a Jacobian.
    """
    shape = jnp.shape(arguments[0])
    fixed = jax.tree.map(lambda x: jnp.broadcast_to(jax.lax.stop_gradient(x), shape), arguments)
    value, pull_back = jax.vjp(function, *fixed)
    value, slopes = jax.tree.map(stored, (value, pull_back(jnp.ones_like(value))))
    changes = jax.tree.map(lambda x, s: s * (x - jax.lax.stop_gradient(x)), arguments, slopes)
    return value + sum(jax.tree.leaves(changes)), slopes
