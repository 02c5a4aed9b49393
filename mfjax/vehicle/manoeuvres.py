"""The standard test runs.

Each takes one vehicle and single numbers, and passes further keywords on to `simulate`. Speeds are
in m/s, steering angles in radians, lengths in metres and durations in seconds. For a scale car,
whose wheelbase is under 0.72 m, the default lengths and speeds shrink with its size.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jax.typing import ArrayLike

from mfjax.errors import InputError, keyword
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle import drivers, layout
from mfjax.vehicle.car import GRAVITY, Car, FullSize
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.handling import Handling, handling_of
from mfjax.vehicle.simulation import require_in_range, simulate
from mfjax.vehicle.state import Controls, Signals, State

__all__ = [
    "Handling",
    "brake",
    "double_lane_change",
    "friction_drop",
    "lane_change_path",
    "launch",
    "sine_sweep",
    "slalom",
    "steady_circle",
    "step_steer",
]

_SCALE_CAR, _SALOON = 0.72, 2.7
"""The wheelbase [m] below which the defaults shrink, and the one that they are for."""
_LEAD_IN = 0.5
_TIGHTEST, _TIGHTEST_ON_TWO_TRACKS, _SHORTEST, _SECONDS_PER_METRE = 3.0, 5.0, 30.0, 0.4
"""Within these limits, in wheelbases and seconds, the example car's gradient is good to 10 %."""


def step_steer(
    model: Vehicle,
    *,
    speed: ArrayLike = FullSize(20.0),
    steer: ArrayLike = 0.03,
    duration: float = 4.0,
    **options: Any,
) -> Signals:
    """Hold a speed, and turn the front wheels at once after 0.5 s.

    Args:
        model: One `SingleTrack` or `TwoTrack`.
        speed: The speed that the driver holds [m/s].
        steer: The front wheels' angle after the step [rad], which is positive to the left.
        duration: The length of the run [s].
        **options: Keywords of `simulate`, such as `dt` and `mu_scale`.

    Returns:
        The `Signals` of the run, with time as their first axis.
    """
    speed = suited(model, speed)
    require_in_range(steer=steer)
    driver = Partial(_step, model.car, speed, steer)
    return simulate(model, model.init(speed), driver, duration=duration, **options)


def sine_sweep(
    model: Vehicle,
    *,
    speed: ArrayLike = FullSize(20.0),
    steer: ArrayLike = 0.02,
    frequency: ArrayLike = 3.0,
    duration: float = 20.0,
    **options: Any,
) -> Signals:
    """Hold a speed, and steer in a sine whose frequency rises evenly from zero.

    Args:
        model: One `SingleTrack` or `TwoTrack`.
        speed: The speed that the driver holds [m/s].
        steer: The amplitude of the front wheels' angle [rad].
        frequency: The frequency at the end of the run [Hz].
        duration: The length of the run [s].
        **options: Keywords of `simulate`, such as `dt` and `mu_scale`.

    Returns:
        The `Signals` of the run, with time as their first axis.
    """
    speed = suited(model, speed)
    require_in_range(steer=steer)
    driver = Partial(_sweep, model.car, speed, steer, frequency, duration)
    return simulate(model, model.init(speed), driver, duration=duration, **options)


def steady_circle(
    model: Vehicle,
    *,
    radius: ArrayLike = FullSize(50.0),
    duration: float | None = None,
    **options: Any,
) -> Handling:
    """Drive a circle to the left, while the lateral acceleration rises evenly to 80 % of the grip.

    Args:
        model: One `SingleTrack` or `TwoTrack`.
        radius: The circle's radius [m]. It is at least five wheelbases for the two-track model, and
            three for the single-track one.
        duration: The length of the run [s]. A steady state needs 30 s, and 0.4 s for each metre of
            radius if that is more. By default it is 60 s, or as long as the radius needs. State
            it for a traced radius above 150 m.
        **options: Keywords of `simulate`, such as `dt` and `mu_scale`.

    Returns:
        The `Handling`, with the understeer gradient, the axles' stiffnesses and the run. Its
        figures are NaN if a traced radius is too small for the car or too large for the duration.
    """
    radius = suited(model, radius, 1.0)
    duration, steady = _circle_time(model, radius, duration)
    grip, start = _on_circle(model, _road(model, options), radius)
    driver = Partial(_circle, model, radius, grip, duration)
    run = simulate(model, start, driver, duration=duration, **options)
    return handling_of(model, run, grip, steady)


def slalom(
    model: Vehicle,
    *,
    speed: ArrayLike = FullSize(15.0),
    spacing: ArrayLike = FullSize(18.0),
    offset: ArrayLike = FullSize(0.8),
    duration: float = 12.0,
    **options: Any,
) -> Signals:
    """Hold a speed, and weave through a row of cones.

    Args:
        model: One `SingleTrack` or `TwoTrack`.
        speed: The speed that the driver holds [m/s].
        spacing: The distance between two cones [m].
        offset: How far to either side of the cones the path passes [m].
        duration: The length of the run [s].
        **options: Keywords of `simulate`, such as `dt` and `mu_scale`.

    Returns:
        The `Signals` of the run, with time as their first axis.
    """
    speed = suited(model, speed)
    driver = Partial(_slalom, model, speed, *(suited(model, x, 1.0) for x in (spacing, offset)))
    return simulate(model, model.init(speed), driver, duration=duration, **options)


def lane_change_path(x: ArrayLike) -> jax.Array:
    """Give the path of the double lane change.

    It moves 3.5 m to the left from x = 10 to 45 m, and back from x = 65 to 100 m.

    Args:
        x: The distance along the road [m], in any shape.

    Returns:
        The lateral position y [m], in the shape of `x`.
    """
    out, back = (jnp.clip((jnp.asarray(x) - a) / b, 0, 1) for a, b in ((10, 35), (65, 35)))
    # Cycloids, whose curvature starts and ends at zero.
    return 3.5 * (
        out - back - (jnp.sin(2 * jnp.pi * out) - jnp.sin(2 * jnp.pi * back)) / (2 * jnp.pi)
    )


def double_lane_change(
    model: Vehicle,
    *,
    speed: ArrayLike = FullSize(15.0),
    duration: float | None = None,
    **options: Any,
) -> Signals:
    """Hold a speed, and follow `lane_change_path`.

    Args:
        model: One `SingleTrack` or `TwoTrack`.
        speed: The speed that the driver holds [m/s].
        duration: The length of the run [s]. By default it is the time that 140 m take. State it
            where the speed is traced by `jit`, `vmap` or `grad`.
        **options: Keywords of `simulate`, such as `dt` and `mu_scale`.

    Returns:
        The `Signals` of the run, with time as their first axis.
    """
    speed = suited(model, speed)
    duration = _seconds(_time_to_pass(speed)) if duration is None else duration
    driver = Partial(_lane_change, model, speed)
    return simulate(model, model.init(speed), driver, duration=duration, **options)


def brake(
    model: Vehicle,
    *,
    speed: ArrayLike = FullSize(30.0),
    duration: float | None = None,
    **options: Any,
) -> Signals:
    """Brake in a straight line with the car's `max_brake`.

    Args:
        model: One `SingleTrack` or `TwoTrack`.
        speed: The speed at the start [m/s].
        duration: The length of the run [s]. By default it is long enough for the car to stop on
            locked wheels. State it under `jit`, `vmap` or `grad`.
        **options: Keywords of `simulate`, such as `anti_lock` and `mu_scale`.

    Returns:
        The `Signals` of the run, with time as their first axis.
    """
    speed = suited(model, speed)
    if duration is None:
        duration = _seconds(_time_to_stop(model, _road(model, options), speed))
    controls = Controls(brake=model.car.max_brake)
    return simulate(model._within_grip(), model.init(speed), controls, duration=duration, **options)


def launch(
    model: Vehicle, *, speed: ArrayLike = 0.0, duration: float = 5.0, **options: Any
) -> Signals:
    """Accelerate in a straight line with all of the car's torque and power.

    Args:
        model: One `SingleTrack` or `TwoTrack`.
        speed: The speed at the start [m/s].
        duration: The length of the run [s].
        **options: Keywords of `simulate`, such as `traction_control` and `mu_scale`.

    Returns:
        The `Signals` of the run, with time as their first axis.
    """
    speed = suited(model, speed)
    driver = Partial(_launch, model.car)
    return simulate(model._within_grip(), model.init(speed), driver, duration=duration, **options)


def friction_drop(
    model: Vehicle,
    *,
    speed: ArrayLike = FullSize(20.0),
    steer: ArrayLike = 0.03,
    mu_scale: ArrayLike = 0.8,
    drop_to: ArrayLike = 0.2,
    duration: float = 6.0,
    **options: Any,
) -> Signals:
    """Drive a step steer, halfway through which the friction falls and the car coasts.

    Args:
        model: One `SingleTrack` or `TwoTrack`.
        speed: The speed that the driver holds in the first half [m/s].
        steer: The front wheels' angle after the step at 0.5 s [rad].
        mu_scale: The factor [-] on the tires' peak forces in the first half.
        drop_to: That factor in the second half.
        duration: The length of the run [s].
        **options: Other keywords of `simulate`, such as `dt`.

    Returns:
        The `Signals` of the run, with time as their first axis.
    """
    speed = suited(model, speed)
    require_in_range(steer=steer, mu_scale=mu_scale, drop_to=drop_to)
    road = Partial(_drop, 0.5 * duration, mu_scale, drop_to)
    driver = Partial(_step_and_coast, 0.5 * duration, model.car, speed, steer)
    return simulate(model, model.init(speed), driver, duration=duration, mu_scale=road, **options)


def suited(model: Vehicle, value: Value, power: float = 0.5) -> Value:
    """A stated value as it is. For a scale car, a default follows this power of the car's size."""
    if not isinstance(model, Vehicle) or model.shape:
        raise InputError("a manoeuvre takes one SingleTrack or TwoTrack; use jax.vmap for many")
    if not isinstance(value, FullSize):
        return value
    wheelbase = model.car.lf + model.car.lr
    scaled = float(value) * (wheelbase / _SALOON) ** power
    if isinstance(wheelbase, jax.core.Tracer):
        return jnp.where(wheelbase < _SCALE_CAR, scaled, float(value))
    return float(scaled if wheelbase < _SCALE_CAR else value)


def _step(car: Car, speed: Value, steer: Value, time: Value, state: State) -> Controls:
    return drivers.at_speed(car, state, speed, jnp.where(time > _LEAD_IN - 1e-5, steer, 0.0))


def _step_and_coast(
    moment: Value, car: Car, speed: Value, steer: Value, time: Value, state: State
) -> Controls:
    controls = _step(car, speed, steer, time, state)
    return controls.replace(drive=jnp.where(time < moment, controls.drive, 0.0))


def _launch(car: Car, _: Value, state: State) -> Controls:
    return Controls(drive=drivers.most_drive(car, state))


def _sweep(
    car: Car, speed: Value, steer: Value, top: Value, seconds: Value, time: Value, state: State
) -> Controls:
    return drivers.at_speed(car, state, speed, steer * jnp.sin(jnp.pi * top * time**2 / seconds))


def _circle_time(model: Vehicle, radius: Value, duration: float | None) -> tuple[float, Value]:
    """The run's length, and whether its figures will hold. Only traced numbers get a False."""
    least = _TIGHTEST_ON_TWO_TRACKS if model._two_track else _TIGHTEST
    wide = (radius >= least * (model.car.lf + model.car.lr)) & (radius < math.inf)
    if not isinstance(wide, jax.core.Tracer) and not np.all(wide):
        raise InputError(
            f"the circle's radius must be finite and at least {least:g} wheelbases, not "
            f"{radius} m; on a tighter one the large steering angle hides the understeer"
        )
    known = 0.0 if isinstance(radius, jax.core.Tracer) else float(np.max(radius))
    needed = math.ceil(max(_SHORTEST, _SECONDS_PER_METRE * known))
    duration = max(60.0, needed) if duration is None else duration
    if duration < needed:
        raise InputError(
            f"in {duration:g} s the car does not become steady on this circle, which needs "
            f"{needed} s; raise or leave out " + keyword("duration")
        )
    return duration, wide & (_SECONDS_PER_METRE * radius <= duration)


@program()
def _on_circle(model: Vehicle, road: Value, radius: Value) -> tuple[jax.Array, State]:
    """The grip, and a state that is already turning without slip, so that no jolt dies down."""
    grip = _grip(model, "mu_y", road)
    speed = jnp.sqrt(0.02 * grip * radius)
    car, rate = model.car, speed / radius
    state = model.init(speed).replace(yaw_rate=rate, vy=car.lr * rate)
    state = state.replace(yaw=-jnp.arctan(car.lr / radius))
    if state.spin is None:
        return grip, state
    along, _ = layout.directions(car, model._two_track, jnp.arctan((car.lf + car.lr) / radius))
    return grip, state.replace(spin=along.speed(speed, state.vy, rate) / car.wheel_radius)


def _circle(
    model: Vehicle, radius: Value, grip: Value, seconds: Value, time: Value, state: State
) -> Controls:
    x, y = state.x, radius - state.y
    steer = drivers.steering(model, state, radius - jnp.hypot(x, y), jnp.arctan2(x, y), 1 / radius)
    speed = jnp.sqrt((0.02 + 0.78 * time / seconds) * grip * radius)
    return drivers.at_speed(model.car, state, speed, steer)


def _slalom(
    model: Vehicle, speed: Value, spacing: Value, offset: Value, _: Value, state: State
) -> Controls:
    def path(x: Value) -> Value:
        return offset * jnp.sin(jnp.pi * x / spacing) * jnp.tanh((x / spacing) ** 2)

    return drivers.along(model, state, speed, path)


def _lane_change(model: Vehicle, speed: Value, _: Value, state: State) -> Controls:
    return drivers.along(model, state, speed, lane_change_path)


def _drop(moment: Value, before: Value, after: Value, time: Value, *_: Value) -> Value:
    return jnp.where(time < moment, before, after)


@program()
def _time_to_pass(speed: Value) -> jax.Array:
    return 140 / jnp.maximum(speed, 1)


@program()
def _time_to_stop(model: Vehicle, road: Value, speed: Value) -> jax.Array:
    brakes = model.car.max_brake / (model.car.wheel_radius * model.car.mass)
    return 2 * jnp.abs(speed) / jnp.minimum(_grip(model, "mu_x", road), brakes) + 1


def _road(model: Vehicle, options: dict[str, Any]) -> Value:
    """The factor on the friction at the start."""
    road = options.get("mu_scale", 1.0)
    return road(0.0, *layout.places(model.car, model._track)) if callable(road) else road


def _grip(model: Vehicle, friction: str, road: Value) -> jax.Array:
    """The acceleration [m/s²] that the poorest wheel allows at its static load."""
    p = model._properties(layout.loads(model.car, 0.0, 0.0))
    mu = jnp.abs(jnp.where(getattr(p, friction) == 0, p.mu_y, getattr(p, friction)))
    return GRAVITY * jnp.min(mu) * jnp.min(jnp.asarray(road))


def _seconds(estimate: jax.Array) -> float:
    if isinstance(estimate, jax.core.Tracer):
        raise InputError("under jit, vmap or grad, this manoeuvre needs a stated duration")
    return float(math.ceil(np.fmin(float(estimate), 600.0)))
