"""Short predictions of vy and yaw rate along a driving log, from its speed and steering."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.compiler import product
from mfjax.models.backend.maths import JAX, Value
from mfjax.models.backend.primitives import stored
from mfjax.vehicle import kinematics, layout
from mfjax.vehicle.car import GRAVITY, Car, smallness
from mfjax.vehicle.logs import banking
from mfjax.vehicle.logs.motion import TREADS, DrivingLog, turning
from mfjax.vehicle.logs.signals import smoothed

STATES = ("vy", "yaw_rate")
FAULTS = ("ay_bias", "ay_gain", "ay_lead", "ax_bias", "drag")
"""What may add to an accelerometer's integral. The gain is mostly that of the body's roll."""
LONGEST_DELAY = 0.25
TILE = 64
"""A compiled program takes this many windows at a time, however long the log is."""
MARKS, _RUN_IN = 10, 6
"""A rollout is compared with the log this many times. A run-in is as long as so many of those."""
_LONGEST_STEP, _LONGEST_HORIZON = 0.02, 20.0
_FRONT = np.array([[True], [False]])


class Windows(NamedTuple):
    """Pieces of a log, with one piece in each place of the last axis.

    Without vy, each begins with a run-in of some marks. There the car is held to the logged yaw
    rate, so that its own vy settles.
    """

    states: Value
    """vy, the yaw rate and, with treads, the integral of ax, as (marks + 1, 2 or 3, windows). They
    are at the end of the run-in and at each later mark. Without vy, the first is its change."""
    vx: Value
    """The speed in the middle of each step, as (all marks, steps between marks, windows)."""
    ax: Value
    traction: Value
    """The same for the forward acceleration, and for the force of drive or brake over the mass."""
    bank: Value
    pressed: Value
    """The same for gravity's pull to the right [m/s²], and for the load over the car's weight."""
    treads: Value
    """The same for each axle's treads, with an axis of 2 before the last. NaN is free rolling."""
    air: Value
    """Each axle's downforce over the mass in the shape of `treads`, or None if there is none."""
    steer: Value
    """The steering as (steps, windows), with earlier steps in front for its delay."""
    held: Value
    """The yaw rate after each step of the run-in and then NaN, in the shape of `vx`, or None."""
    faults: Value
    """What one unit of each of the `FAULTS` adds to the later `states`, on a first axis."""

    @property
    def run_in(self) -> int:
        return len(self.vx) + 1 - len(self.states)

    @property
    def is_integral(self) -> np.ndarray:
        """Whether each state is an accelerometer's integral, and so is known only as a change."""
        return np.array([self.held is not None, False, True])[: self.states.shape[-2]]

    def inputs(self, steer: Value) -> tuple[Value, ...]:
        """All that has a value for each step."""
        road = self.bank, self.pressed, self.air
        return self.vx, self.ax, self.traction, *road, self.treads, steer, self.held

    def in_tiles(self, tiles: int) -> "Windows":
        """The windows with a first axis of so many tiles, which the first windows fill up."""
        places = np.resize(np.arange(self.vx.shape[-1]), (tiles, TILE))
        return jax.tree.map(lambda x: np.moveaxis(x.take(places, -1), -2, 0).copy(), self)


class Body(NamedTuple):
    """The lateral half of the single-track model, with its sensors' faults."""

    gyration: Value
    """The moment of inertia over the mass [m²]."""
    lf: Value
    lr: Value
    steer_gain: Value
    steer_delay: Value
    transfer: Value
    """The height through which braking moves the load, over the wheelbase."""
    front_drive: Value
    front_brake: Value
    offsets: Value
    """What is added to each axle's slip angle, of shape (2, 1)."""
    softening: Value
    """Under downforce, the stiffness over the load falls with this power of the load."""
    banking: Value
    """The share of the windows' banking that is real."""


Grip = Callable[[dict[str, Value], Value, Value], tuple[Value, Value]]
"""Fx and Fy over the load, from coefficients, slip ratio and slip angle, each as (2, windows).

Without treads, the coefficients also hold the "fx" over the load that drive or brake asks for.
"""


def first_rows(log: DrivingLog, usable: np.ndarray, horizon: float, stride: float) -> np.ndarray:
    """The rows, `stride` seconds apart, from which a whole horizon is usable."""
    if not log.dt <= horizon <= _LONGEST_HORIZON or log.dt > 0.2:
        raise InputError(
            f"dt must be at most 0.2 s, and the horizon from dt to {_LONGEST_HORIZON:g} s"
        )
    edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
    rows, every = math.ceil(horizon / log.dt - 1e-6), max(round(stride / log.dt), 1)
    before = math.ceil(rows * _run_in(log) / MARKS)
    starts = [row for a, b in edges for row in range(a + before, b - rows, every)]
    if not starts:
        seconds = (rows + before) * log.dt
        raise InputError(f"the log has no stretch of {seconds:g} s in motion and without a gap")
    return np.array(starts)


def _steady(log: DrivingLog, acceleration: np.ndarray) -> np.ndarray:
    """An acceleration without what is too quick to move any load."""
    return smoothed(acceleration, min(3.0, 0.4 / log.dt), log.dt)


def _run_in(log: DrivingLog) -> int:
    return _RUN_IN if log.vy is None else 0


def integral(signal: np.ndarray, dt: float) -> np.ndarray:
    """The integral from the log's start, which stands still in its gaps."""
    known = np.nan_to_num(signal)
    return dt * (np.cumsum(known) - known / 2)


def at_marks(log: DrivingLog, signal: np.ndarray, starts: np.ndarray, horizon: float) -> np.ndarray:
    """A signal at these rows and at each later mark, as (marks + 1, windows)."""
    return _at(log, signal, starts, np.linspace(0, horizon, MARKS + 1))


def _at(log: DrivingLog, signal: Any, starts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """A signal at these times after each start. Its gaps are bridged."""
    if signal is None:
        return np.full((*seconds.shape, len(starts)), np.nan)
    if not (known := np.isfinite(signal)).all():
        signal = np.interp(np.arange(len(signal)), np.flatnonzero(known), signal[known])
    whole, part = np.divmod(seconds[..., None] / log.dt, 1)
    rows = starts + whole.astype(int)
    return (1 - part) * signal.take(rows, mode="clip") + part * signal.take(rows + 1, mode="clip")


def windows(
    log: DrivingLog, bank: np.ndarray, car: Car, starts: np.ndarray, horizon: float
) -> tuple[Windows, float]:
    """The windows that begin at these rows, on a road with this `bank`, and one step's seconds.

    Their shapes do not depend on the log's sampling, so one compiled program serves all logs.
    """
    between = max(math.ceil(horizon / (MARKS * _LONGEST_STEP) - 1e-6), 5)
    step, first = horizon / (MARKS * between), -_run_in(log) * between
    middles = step * (np.arange(first, MARKS * between).reshape(-1, between) + 0.5)
    history = max(math.ceil(2 * LONGEST_DELAY / step), 50)

    def gained(rate: np.ndarray) -> np.ndarray:
        total = at_marks(log, integral(rate, log.dt), starts, horizon)
        return total - total[0]

    held, spins = None, any(vars(log)[name] is not None for name in TREADS)
    faults = np.zeros((len(FAULTS), MARKS + 1, 2 + spins, len(starts)))
    if spins:
        faults[3:, :, 2] = gained(1 + 0 * log.vx), gained(log.vx**2 / np.nanmax(log.vx**2))
    if log.vy is None:
        turn = log.vx * log.yaw_rate if log.ay is None else log.ay
        turn = at_marks(log, _steady(log, turn), starts, horizon)
        faults[:3, :, 0] = gained(1 + 0 * log.vx), gained(log.vx * log.yaw_rate), turn - turn[0]
        vy = gained(0 * log.vx if log.ay is None else log.ay - log.vx * log.yaw_rate)
        held = _at(log, log.yaw_rate, starts, middles + step / 2)
        held[_RUN_IN:] = np.nan
    else:
        vy = at_marks(log, log.vy, starts, horizon)
    states = [vy, at_marks(log, log.yaw_rate, starts, horizon), *[gained(log.ax)] * spins]
    treads = [_at(log, vars(log)[name], starts, middles) for name in TREADS]
    steer = _at(log, log.steer, starts, step * (np.arange(first - history, MARKS * between) + 0.5))
    # The front axle bears about half of the side force, which holds a steered car back.
    forward = _steady(log, log.ax), _steady(log, log.ax + 0.5 * turning(log) * log.steer)
    road = GRAVITY * np.sin(bank), banking.pressed(log, bank)
    vx, ax, traction, pull, pressed = (
        _at(log, x, starts, middles) for x in (log.vx, *forward, *road)
    )
    pieces = Windows(
        np.stack(states, -2),
        vx,
        ax,
        traction,
        pull,
        pressed,
        np.stack(treads, -2) if spins else None,
        vx[:, :, None] ** 2 * downforces(car)[:, None] if car.downforce else None,
        steer,
        held,
        faults[:, 1:],
    )
    return jax.tree.map(lambda x: x.astype(np.float32), pieces), step


def downforces(car: Car) -> np.ndarray:
    """Each axle's downforce over the mass and the square of the speed [1/m]."""
    return car.downforce / car.mass * np.array([car.front_downforce, 1 - car.front_downforce])


def lagged_steering(pieces: Windows, lag: Value, step: Value, part: float) -> jax.Array:
    """The steering behind a lag [s], after this part of each step, in the shape of `pieces.vx`."""
    steps, count = math.prod(pieces.vx.shape[:2]), len(pieces.steer)
    since = np.maximum(np.arange(count - steps, count)[:, None] + part - np.arange(1, count + 1), 0)

    def lagged(lag: Value) -> jax.Array:
        x = step / lag * since.astype(pieces.steer.dtype)
        weights = jnp.diff(jnp.exp(-x) * (JAX.cos(x) + JAX.sin(x)), prepend=0.0)
        return product(weights, pieces.steer).reshape(pieces.vx.shape)

    # As in `_with_slopes`, every direction of a Jacobian shares the one slope.
    fixed = jax.lax.stop_gradient(lag)
    value, slope = jax.jvp(lagged, (fixed,), (jnp.ones_like(fixed),))
    return value + slope * (lag - fixed)


def own_steering(pieces: Windows) -> Value:
    return pieces.steer[-math.prod(pieces.vx.shape[:2]) :].reshape(pieces.vx.shape)


def first_state(pieces: Windows, lr: Value, stiffness: Value, mu: Value) -> tuple[Value, Value]:
    """vy and the yaw rate. Without vy, it is guessed from these figures of the rear tire."""
    if pieces.held is None:
        return pieces.states[0, 0], pieces.states[0, 1]
    vx, r = pieces.vx[0, 0], pieces.held[0, 0]
    used = jnp.clip((vx * r + pieces.bank[0, 0]) / (GRAVITY * mu), -0.95, 0.95)
    return lr * r - vx * jnp.arctanh(used) * mu / stiffness, r


def predict(
    body: Body, grip: Grip, coefficients: dict[str, Value], pieces: Windows, step: Value
) -> jax.Array:
    """What `pieces.states` holds, but with vy itself, from each window's first row.

    These are the equations of `SingleTrack` at a given speed, written for two axles.
    It takes the linearly implicit midpoint rule, which is stable at any speed and stiffness.
    """
    wheelbase = body.lf + body.lr
    lever = jnp.where(_FRONT, body.lf, -body.lr)
    static = GRAVITY * jnp.where(_FRONT, body.lr, body.lf) / wheelbase
    low, gyration = jax.lax.stop_gradient((kinematics.LOW_SPEED * smallness(body), body.gyration))

    def advance(state: Any, inputs: tuple[Value, ...]) -> tuple[Any, None]:
        (vy, r, *gained), (vx, ax, traction, bank, pressed, air, treads, steer, held) = (
            state,
            inputs,
        )
        weight, own = static + jnp.where(_FRONT, -ax, ax) * body.transfer, coefficients
        if air is not None:
            weight += air
            softer = jnp.maximum(weight / static, 1e-6) ** -body.softening
            own = {name: x * softer if name[0] == "B" else x for name, x in own.items()}
        weight += static * body.banking * (pressed - 1)

        def force(axis: int, sideways: Value, angle: Value, p: dict[str, Value]) -> Value:
            forward, sideways = kinematics.to_wheel(vx, sideways, angle)
            alpha = kinematics.slip_angle(forward, sideways, low_speed=low)
            kappa: Value = 0.0
            if treads is not None:
                tread = jnp.where(jnp.isnan(treads), forward, treads)
                kappa = kinematics.slip_ratio(forward, tread, low_speed=low)
            return kinematics.to_body(*grip(p, kappa, alpha), angle)[axis]

        share = jnp.where(traction > 0, body.front_drive, body.front_brake)
        asked = (
            {"fx": traction * jnp.where(_FRONT, share, 1 - share) / weight}
            if treads is None
            else {}
        )
        given = vy + lever * r, _FRONT * steer - body.offsets, own | asked
        side, (slope, *_) = _with_slopes(partial(force, 1), given)
        side = stored(weight * side)
        if gained:
            along = stored(weight * _with_slopes(partial(force, 0), given)[0])
            gained = [gained[0] + step * (along[0] + along[1])]
        turning = (body.lf * side[0] - body.lr * side[1]) / body.gyration
        rates = side[0] + side[1] - vx * r - body.banking * bank, turning
        # The matrix only steadies the step, so the fit's derivatives may leave it out.
        damping, arm = jax.lax.stop_gradient((0.5 * step * weight * jnp.maximum(-slope, 0), lever))
        d0, d1, d2 = ((x[0] + x[1]) for x in (damping, damping * arm, damping * arm**2))
        a, b, c, d = 1 + d0, d1 + 0.5 * step * vx, d1 / gyration, 1 + d2 / gyration
        scale = stored(step / (a * d - b * c))
        a, b, c, d = (stored(scale * x) for x in (a, b, c, d))
        vy, r = vy + d * rates[0] - b * rates[1], r + a * rates[1] - c * rates[0]
        return (vy, r if held is None else jnp.where(jnp.isnan(held), r, held), *gained), None

    def to_mark(state: Any, own: tuple[Value, ...]) -> tuple[Any, Any]:
        state = jax.lax.scan(advance, state, own)[0]
        return state, state

    (lag, share), steer = layout.steering_lag(body.steer_delay), own_steering(pieces)
    steer = body.steer_gain * (steer + share * (lagged_steering(pieces, lag, step, 0.5) - steer))
    B, C, D = (coefficients[name][1] for name in ("By", "C", "D"))
    start = first_state(pieces, body.lr, B * C * D, D)
    start += (0 * start[1],) * (pieces.treads is not None)
    later = jax.lax.scan(to_mark, start, pieces.inputs(steer))[1]
    return jnp.concatenate([jnp.stack(start)[None], jnp.stack(later, axis=1)])[pieces.run_in :]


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
