"""Runs a vehicle through time, with a driver, a road and controllers."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models import batches
from mfjax.models.backend.compiler import is_traced
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import is_plain, program
from mfjax.models.backend.tiles import size_class
from mfjax.models.tire import put_together, taken_apart
from mfjax.vehicle import clock, integrator, kinematics, layout, pose, slip_control, suitability
from mfjax.vehicle.dynamics import BY_WHEEL, Vehicle, equations_of, require_own
from mfjax.vehicle.state import Controls, Signals, State

Driver = Callable[[Value, State], Controls]
Road = Callable[[Value, Value, Value], ArrayLike]
Controller = Callable[[Any, Signals, Controls], tuple[Any, Controls]]

_MOST_STEPS = 10**7
_MOST_SINGLE_SAMPLES = 10**5
"""In a longer run, float32 would round the time by about a hundredth of `dt`."""
_COARSEST_STEP = 0.03
"""A pose that takes steps of this length [s] is exact enough for a road or a driver to read."""
_LEAST_ROOM = 4096
_TORQUES = ("drive", "brake")


class _Plan(NamedTuple):
    samples: int
    substeps: int
    anti_lock: bool
    traction_control: bool


def simulate(
    model: Vehicle,
    state: State,
    controls: Controls | Driver,
    *,
    duration: float | None = None,
    dt: float = 0.01,
    substeps: int = 5,
    mu_scale: ArrayLike | Road = 1.0,
    stiffness_scale: ArrayLike = 1.0,
    anti_lock: bool = False,
    traction_control: bool = False,
    controller: Controller | None = None,
    memory: Any = None,
) -> Signals:
    """Run a vehicle from a state. It works under `jit`, `vmap` and `grad`.

    The members of a batch of vehicles or states share all other arguments.

    Args:
        model: A `SingleTrack` or `TwoTrack`, or a batch of them.
        state: The state to start from, such as `model.init(20.0)`, or a batch of states.
        controls: `Controls` of constants, `Controls` of arrays with a row for each `dt`, or a
            driver function `(time, state) -> Controls`. Each value is held for `dt`. A torque of
            the shape (4,) is a constant for each wheel.
        duration: The length of the run [s]. It is needed unless the controls have rows, which set
            it.
        dt: The time between the rows of the result [s].
        substeps: The number of steps that the integrator and the slip control take in each `dt`.
        mu_scale: The factor [-] on the tires' peak forces. It is one number, one for each wheel, or
            a function `(time, x, y) -> mu_scale` that gets the four wheels' places on the
            ground [m].
        stiffness_scale: The factor [-] on the slip stiffnesses, as one number or one for each
            wheel.
        anti_lock: Whether braked wheels are held at their peak slip. It takes spinning wheels,
            and acts after the `controller`.
        traction_control: The same for driven wheels.
        controller: A function `(memory, signals, controls) -> (memory,
            controls)`, which is called every `dt` between the driver and the wheels. The signals
            are those under the previous controls, and the torques are given for each wheel.
        memory: The controller's first memory, which may be any pytree. A predictive controller or
            a `FrictionEstimator` whose memory is in it follows the run's time, whatever its own
            `dt` is.

    Returns:
        The `Signals`, with a first axis for the times 0, dt, ... `duration`. The axes of a batch
        come before that. A start far from the origin, such as in UTM coordinates, gives x, y and
        yaw in NumPy's float64. A driver, a road function or a controller needs JAX's float64 there.

    Examples:
        >>> model = mfjax.vehicle.TwoTrack(mfjax.example_tire())
        >>> controls = mfjax.vehicle.Controls(steer=0.03)
        >>> mfjax.vehicle.simulate(model, model.init(20.0), controls, duration=2.0).fz.shape
        (201, 4)
    """
    if not isinstance(model, Vehicle) or not isinstance(state, State):
        raise InputError("simulate takes a SingleTrack or TwoTrack, then a state from its `init`")
    if (anti_lock or traction_control) and not model.wheel_slip:
        raise InputError(
            "slip control needs spinning wheels: take the two-track model, or wheel_slip"
        )
    fours = {}
    if isinstance(controls, Controls):
        require_in_range(steer=controls.steer, brake=controls.brake)
        controls = Controls(**{name: _as_array(x) for name, x in vars(controls).items()})
        fours = {name: x for name in _TORQUES if (x := getattr(controls, name)).shape == (4,)}
        controls = controls.replace(**{name: x[None] for name, x in fours.items()})
    elif not callable(controls):
        raise InputError("controls are Controls, or a function from time and state to them")
    if not callable(mu_scale):
        require_in_range(mu_scale=mu_scale)
        mu_scale = _as_array(mu_scale)
    require_in_range(stiffness_scale=stiffness_scale)
    stiffness = _as_array(stiffness_scale)
    plan = _Plan(_samples(controls, duration, dt, substeps), substeps, anti_lock, traction_control)
    if fours and plan.samples == 4:
        raise InputError(
            f"in a run of four rows, four values of {min(fours)} could be by wheel or by row; give "
            "the shape (1, 4) or (4, 4)"
        )
    state = state.state if isinstance(state, Signals) else state
    shape = batches.lined_up({"vehicles": model.shape, "states": jnp.shape(state.vx)})
    others = taken_apart(model), controls, mu_scale, stiffness, controller, memory, dt
    # A plain function may read variables that change between calls, so it is traced anew.
    is_opaque = any(map(callable, jax.tree.leaves(others)))
    run = partial(_run_all if is_opaque else _of_batch, plan, shape)
    if not (is_opaque or shape) and is_plain(jax.tree.leaves((state, others))):
        run = partial(_of_any_length, plan)
    if any(map(callable, others)):
        pose.require_resolved(state, _COARSEST_STEP)
        signals = run(state, *others)
    else:
        signals = pose.from_nearby(run, state, *others, dt=np.inf, rows=True)
    if plan.samples > _MOST_SINGLE_SAMPLES and not is_traced(signals):
        time = dt * np.arange(plan.samples + 1.0)
        signals = signals.replace(time=np.broadcast_to(time, signals.time.shape))
    suitability.remark_on_grip(model, signals)
    return signals


def _as_array(x: Any) -> Any:
    """What is on the host stays there, as each conversion by JAX is a program to compile."""
    if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(x)):
        return jnp.asarray(x, float)
    if (given := np.asarray(x)).dtype == object and None in given:
        raise InputError("controls and scales are numbers, and cannot be None")
    return given.astype(jnp.result_type(float))


def _of_any_length(
    plan: _Plan, state: State, model: Vehicle, controls: Any, *others: Any
) -> Signals:
    """One run, by a program that has room for more rows and so serves other durations too."""
    room = max(size_class(plan.samples), _LEAST_ROOM)

    def padded(x: Any) -> Any:
        has_rows = x.ndim and len(x) > 1
        return np.asarray(x).take(np.arange(room), axis=0, mode="clip") if has_rows else x

    controls = jax.tree.map(padded, controls) if isinstance(controls, Controls) else controls
    run = _of_one(plan._replace(samples=room), (), state, model, controls, *others, plan.samples)
    return jax.device_put(jax.tree.map(lambda x: np.asarray(x)[: plan.samples + 1].copy(), run))


def _run_all(
    plan: _Plan, shape: batches.Shape, state: State, model: Vehicle, *others: Any
) -> Signals:
    others = jax.tree.map(lambda x: jnp.asarray(x) if isinstance(x, np.ndarray) else x, others)
    model = put_together(model)
    if not shape:
        return _run(plan, model, state, *others)
    states = model.from_vector(
        jnp.broadcast_to(state.to_vector(), (*shape, len(model.state_names)))
    )
    each = batches.mapped(lambda one, start: _run(plan, one, start, *others), shape)
    return each(batches.broadcast(model, shape), states)


def require_in_range(**inputs: Value) -> None:
    """Require steering within a right angle, and all else not negative. Tracers pass."""
    for name, value in inputs.items():
        if any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(value)):
            continue
        x = np.asarray(value, float)
        if name == "steer" and np.any(np.abs(x) > np.pi / 2):
            raise InputError("steer passes a right angle; give the road wheels' angle in radians")
        if name != "steer" and np.any(x < 0):
            raise InputError(f"{name} must be at least 0, not {x.min():g}")


def _samples(controls: Any, duration: float | None, dt: float, substeps: int) -> int:
    if not isinstance(dt, Real) or not 0 < dt < np.inf:
        raise InputError(f"dt must be a number of seconds above 0, not {dt!r}")
    if not isinstance(substeps, Integral) or substeps < 1:
        raise InputError(f"substeps must be a whole number from 1, not {substeps!r}")
    series = vars(controls).values() if isinstance(controls, Controls) else ()
    counts = {len(x) for x in series if x.ndim} - {1}
    if duration is not None:
        if not isinstance(duration, Real) or not dt <= duration < np.inf:
            raise InputError(f"the duration must be a number from dt up, not {duration!r}")
        counts.add(round(min(duration / dt, 2 * _MOST_STEPS)))
    if not counts:
        raise InputError("give a duration, or controls with a row for each dt")
    if len(counts) > 1 or 0 in counts:
        raise InputError(f"the controls' rows and duration/dt must agree, not be {sorted(counts)}")
    if max(counts) * substeps > _MOST_STEPS:
        raise InputError(f"a run is limited to {_MOST_STEPS:,} steps")
    return counts.pop()


def _run(
    plan: _Plan,
    model: Vehicle,
    start: State,
    driver: Any,
    road: Any,
    stiffness: Value,
    controller: Controller | None,
    memory: Any,
    dt: Value,
    last: Value = None,
) -> Signals:
    """The rows after the `last` one, if that is given, stay empty."""
    car, h = model.car, dt / plan.substeps
    controls_slip = plan.anti_lock or plan.traction_control
    slips: Any = slip_control.peak_slips(model) / stiffness if controls_slip else None

    def friction(time: Value, state: State) -> jax.Array:
        if not callable(road):
            return road
        x, y = kinematics.to_body(*layout.places(car, model._track), state.yaw)
        return jnp.asarray(road(time, state.x + x, state.y + y), float)

    def by_wheel(controls: Controls) -> Controls:
        if not isinstance(controls, Controls):
            raise InputError(
                f"drivers and controllers give Controls, not {type(controls).__name__}"
            )
        steer, drive, brake = (jnp.asarray(x, float) for x in vars(controls).values())
        drive, brake = map(layout.shared_out, (drive, brake), (car.front_drive, car.front_brake))
        return Controls(steer=steer, drive=drive, brake=brake)

    # A gradient then keeps each step's state alone, and not every term of a controller's.
    @partial(jax.checkpoint, prevent_cse=False)
    def decide(state: State, previous: Controls, memory: Any, index: jax.Array) -> Any:
        time = jnp.asarray(index * dt, float)
        if callable(driver):
            controls = by_wheel(driver(time, state))
        else:
            row = jax.tree.map(lambda x: x[jnp.minimum(index, len(x) - 1)] if x.ndim else x, driver)
            controls = by_wheel(row)
        if controller is not None:
            mu = friction(time, state)
            seen = model.signals(state, previous, mu_scale=mu, stiffness_scale=stiffness)
            memory = clock.advanced(memory, time, dt)
            memory, controls = controller(memory, seen.replace(time=time), controls)
            controls = by_wheel(controls)
        return controls, memory, time

    def step(state: State, controls: Controls, mu: Value) -> tuple[State, jax.Array]:
        """The next state, and the signals at this one as a table.

        The step's first stage gives those and the slip control too. So the equations stand in the
        program once, which matters most to the time that a gradient takes to compile.
        """

        def evaluate(state: State, table: jax.Array, is_first: Value) -> tuple[Any, ...]:
            def limit(now: Signals) -> Controls:
                acting = {"brakes": plan.anti_lock, "drive": plan.traction_control}
                own, held = slip_control.limited(model, now, slips, h, **acting), _by_name(table)
                torques = {n: jnp.where(is_first, getattr(own, n), held[n]) for n in _TORQUES}
                return own.replace(**torques)

            given = controls, mu, stiffness, limit if controls_slip else None
            rates, stiff, now = equations_of(model, state, *given)
            rows = [
                *(getattr(now, name) for name in BY_WHEEL),
                jnp.tile(jnp.stack([now.ax, now.ay]), 2),
            ]
            return rates, stiff, jnp.where(is_first, jnp.stack(rows), table)

        return integrator.implicit(evaluate, state, h, blank)

    def sample(carry: Any, index: jax.Array) -> tuple[Any, tuple[Any, ...]]:
        state, previous, memory, lost = carry
        controls, memory, time = decide(state, previous, memory, index)

        def substep(local: State, k: jax.Array) -> tuple[State, jax.Array]:
            return step(
                local, controls, friction(time + k * h, pose.moved_on(state, local, lost)[0])
            )

        local, tables = jax.lax.scan(substep, pose.at_origin(state), jnp.arange(plan.substeps))
        later, left = pose.moved_on(state, local, lost)
        return (later, controls, memory, left), (state, time, controls.steer, tables[0])

    require_own(model, start)
    blank = jnp.zeros((len(BY_WHEEL) + 1, 4))
    start = jax.tree.map(lambda x: jnp.asarray(x, float), start)
    if any(map(callable, (driver, road, controller))):
        # A function may hide a NaN position in a comparison, so the speed carries it too.
        start = pose.resolved(start, _COARSEST_STEP)
        start = start.replace(vx=start.vx + jnp.where(jnp.isnan(start.x + start.y), jnp.nan, 0))
    first = start, by_wheel(Controls()), memory, jnp.zeros(3)

    def write(index: jax.Array, progress: Any) -> Any:
        carry, row = sample(progress[0], index)
        return carry, jax.tree.map(lambda rows, x: rows.at[index].set(x), progress[1], row)

    if last is None:
        rows = jax.lax.scan(sample, first, jnp.arange(plan.samples + 1))[1]
    else:
        like = start, dt, dt, blank
        empty = jax.tree.map(lambda x: jnp.zeros((plan.samples + 1, *jnp.shape(x))), like)
        rows = jax.lax.fori_loop(0, last + 1, write, (first, empty))[1]
    states, time, steer, table = rows
    return Signals(**vars(states), time=time, steer=steer, **_by_name(table))


def _by_name(table: jax.Array) -> dict[str, jax.Array]:
    """The table has a row for each signal by wheel, and a last one for the accelerations."""
    *rows, body = jnp.unstack(table, axis=-2)
    return dict(zip(BY_WHEEL, rows, strict=True)) | {"ax": body[..., 0], "ay": body[..., 1]}


_of_batch, _of_one = program(2)(_run_all), program(2, is_brief=True)(_run_all)
