"""The single-track and the two-track model."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.analysis.tread import require_heating
from mfjax.errors import InputError, remark
from mfjax.models.backend.maths import JAX, Value
from mfjax.models.backend.primitives import stored
from mfjax.models.evaluation import properties_on_host
from mfjax.models.interface import Forces, Properties
from mfjax.models.mf import thermal
from mfjax.models.quantities import Inputs
from mfjax.models.tire import Tire, in_kelvin
from mfjax.vehicle import integrator, kinematics, layout
from mfjax.vehicle.car import Car, example_car, require_sound
from mfjax.vehicle.integrator import Grip, Stiffness
from mfjax.vehicle.layout import LEFT, total
from mfjax.vehicle.state import Controls, Signals, State

_STICKING_SPEED = 0.02
"""The speed of the tread [m/s] below which a brake's torque fades."""
_RELAXED_SPEED = 2.0
"""The speed [m/s] below which relaxation fades out. At rest a tire would ring like a spring."""


class Vehicle:
    """What the two models share. They are pytrees, and their methods are pure."""

    _two_track: ClassVar[bool]

    def __init__(
        self,
        tire: Tire,
        car: Car | None = None,
        *,
        rear_tire: Tire | None = None,
        relaxation: bool = False,
        heating: bool = False,
    ) -> None:
        """Put tires on a car.

        Args:
            tire: One tire of any model, for the left wheels. The right ones get its mirror image.
            car: The car, which is `example_car()` by default.
            rear_tire: The rear wheels' tire, if it differs from the front one.
            relaxation: Whether the slips lag by the tires' relaxation lengths.
            heating: Whether sliding heats each tread, whose temperature then acts on its forces.
                It takes the two-track model, and tires that were fitted with their temperature.
        """
        self.car = example_car() if car is None else car
        require_sound(self.car)
        self.relaxation, self.heating = bool(relaxation), bool(heating)
        if heating and not self._two_track:
            raise InputError("heating needs spinning wheels, which only the two-track model has")
        self.tire = self._checked(tire)
        self.rear_tire = None if rear_tire is None else self._checked(rear_tire)

    def init(self, speed: ArrayLike = 0.0, *, temperature: ArrayLike | None = None) -> State:
        """The state at the origin, rolling straight along x at one speed [m/s].

        With heating, the treads are at `temperature` [K] throughout: one number, or one for each
        wheel. By default each is at its tire's HEAT_REST, where it stays if it does not slide.
        """
        if np.ndim(speed) or any(np.ndim(x) for x in vars(self.car).values()):
            raise InputError("a vehicle takes one car and one speed; use jax.vmap for many")
        vx, zero, wheels = jnp.asarray(speed, float), jnp.zeros(()), jnp.zeros(4)
        if temperature is not None and (
            not self.heating or np.shape(temperature) not in ((), (4,))
        ):
            raise InputError("the temperature is one number or four, for a model with heating=True")
        if self.heating and temperature is None:
            temperature = self._on_wheels(lambda tire, zeros: zeros + tire.HEAT_REST, wheels)
        warmth = wheels + in_kelvin(temperature) if self.heating else None
        return State(
            **dict.fromkeys(("temperature", "bulk_temperature"), warmth),
            **dict.fromkeys(("x", "y", "yaw", "vy", "yaw_rate", "lagged_ax", "lagged_ay"), zero),
            vx=vx,
            spin=wheels + vx / self.car.wheel_radius if self._two_track else None,
            lagged_kappa=wheels if self.relaxation and self._two_track else None,
            lagged_alpha=wheels if self.relaxation else None,
        )

    def rates(
        self,
        state: State,
        controls: Controls,
        *,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
    ) -> State:
        """The derivative of the state in time, for any ODE solver.

        Each field has its unit in `State` per second. The scales are those of `Tire.forces`. Each
        is one number, or has the shape (4,) for the wheels.
        """
        return _evaluate(self, state, controls, mu_scale, stiffness_scale)[0]

    def signals(
        self,
        state: State,
        controls: Controls,
        *,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
    ) -> Signals:
        """The accelerations, loads, slips and forces in this state, in SI units.

        The arguments are as in `rates`. The result's `time` is 0.
        """
        return _evaluate(self, state, controls, mu_scale, stiffness_scale)[2]

    def step(
        self,
        state: State,
        controls: Controls,
        dt: ArrayLike,
        *,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
        method: Literal["implicit", "rk4", "euler"] = "implicit",
    ) -> State:
        """The state after `dt` [s]. Only the method "implicit" is stable at low speed.

        The other arguments are as in `rates`.
        """
        if method not in integrator.METHODS:
            raise InputError(f"unknown method {method!r}; try {', '.join(integrator.METHODS)}")
        return _step(self, state, controls, dt, mu_scale, stiffness_scale, method)

    def _on_wheels(self, function: Callable[..., Any], *signals: Value) -> Any:
        """`function(tire, *signals)` with each wheel's own tire."""
        if self.rear_tire is None:
            return function(self.tire, *signals)
        front, rear = (
            function(tire, *(x[part] if x is not None and jnp.ndim(x) else x for x in signals))
            for tire, part in ((self.tire, slice(2)), (self.rear_tire, slice(2, 4)))
        )
        return jax.tree.map(lambda *x: jnp.concatenate(x), front, rear)

    @property
    def _track(self) -> Value:
        return self.car.track if self._two_track else 0.0

    def _checked(self, tire: Tire) -> Tire:
        if not isinstance(tire, Tire):
            raise InputError(f"a vehicle takes a Tire, not {type(tire).__name__}; see mfjax.load")
        if tire.shape:
            raise InputError("a vehicle takes one tire, not a batch; use jax.vmap for many")
        if isinstance(tire._values, np.ndarray):
            if "fy" not in tire.channels:
                raise InputError("a vehicle needs a tire with Fy")
            if self._two_track and "fx" not in tire.channels:
                raise InputError("this tire has no Fx to turn the wheels; take the single track")
            p = properties_on_host(tire, Inputs(tire.FNOMIN), "capped")
            if self.relaxation and np.isnan(p.relaxation_x) and np.isnan(p.relaxation_y):
                raise kinematics.no_relaxation(tire.model)
            if self.relaxation:
                kinematics.remark_on_estimated_lengths(tire)
            if self.heating:
                require_heating(tire)
        # Acting on it would change the result under jit, which drops a tire's info.
        if tire.info.get("side") == "right":
            remark("a right-hand tire goes on the left wheels here; pass tire.mirrored() instead")
        return tire

    def tree_flatten(self) -> tuple[tuple[Any, ...], tuple[bool, bool]]:
        return (self.tire, self.rear_tire, self.car), (self.relaxation, self.heating)

    @classmethod
    def tree_unflatten(cls, static: tuple[bool, bool], leaves: tuple[Any, ...]) -> Self:
        made = cls.__new__(cls)
        (made.tire, made.rear_tire, made.car), (made.relaxation, made.heating) = leaves, static
        return made


@jax.tree_util.register_pytree_node_class
class SingleTrack(Vehicle):
    """The single-track model, in SI units and ISO axes.

    Each axle's two tires stand on the centre line, and there is no aligning moment. Wheels have no
    spin: torque becomes force at once, up to the grip, and takes its share of the friction ellipse.
    Values by wheel still have the shape (4,).
    """

    _two_track = False


@jax.tree_util.register_pytree_node_class
class TwoTrack(Vehicle):
    """The two-track model, in SI units and ISO axes.

    It has seven degrees of freedom: the body in the plane, and the spin of four wheels. Values by
    wheel have the shape (4,).
    """

    _two_track = True


@partial(jax.jit, static_argnums=6)
def _step(
    model: Vehicle,
    state: State,
    controls: Controls,
    dt: Value,
    mu: Value,
    stiffness: Value,
    method: str,
) -> State:
    def evaluate(state: State) -> tuple[State, Stiffness]:
        return _equations(model, state, controls, mu, stiffness)[:2]

    state = state.state if isinstance(state, Signals) else state
    if method == "implicit":
        return integrator.implicit(evaluate, state, dt)
    return integrator.explicit(lambda x: evaluate(x)[0], state, dt, method)


@jax.jit
def _evaluate(model: Vehicle, state: State, *others: Any) -> tuple[State, None, Signals]:
    state = state.state if isinstance(state, Signals) else state
    rates, _, signals = _equations(model, state, *others)
    return rates, None, signals


def _equations(
    model: Vehicle, s: State, controls: Controls, mu: Value, stiffness: Value
) -> tuple[State, Stiffness, Signals]:
    _require_own(model, s)
    controls, mu, stiffness = _as_arrays(controls, mu, stiffness)
    car, two_track, radius = model.car, model._two_track, model.car.wheel_radius
    steer = jnp.asarray(controls.steer, float)
    along, across = layout.directions(car, model._track, steer)
    forward, sideways = (axis.speed(s.vx, s.vy, s.yaw_rate) for axis in (along, across))
    tread = radius * s.spin if two_track else forward
    speed = kinematics.guarded_speed(forward)
    kappa = kinematics.slip_ratio(forward, tread) if two_track else 0.0
    alpha = kinematics.slip_angle(forward, sideways)
    fz = layout.loads(car, s.lagged_ax, s.lagged_ay if two_track else 0.0)
    drive = layout.shared_out(controls.drive, car.front_drive)
    brake = jnp.maximum(layout.shared_out(controls.brake, car.front_brake), 0)
    braking = brake * jax.lax.rsqrt(tread**2 + _STICKING_SPEED**2)
    torque = drive - braking * tread

    p: Properties = model._on_wheels(_properties, fz, s.temperature)
    direct: list[Value] = [1.0, 1.0]
    lag_rates: list[Value] = [None, None]
    acting, lengths = [kappa, alpha], direct.copy()
    lags = (s.lagged_kappa, p.relaxation_x), (s.lagged_alpha, p.relaxation_y)
    for i, (lagged, length) in enumerate(lags):
        if lagged is not None:
            # A slip for which the tire has no length acts at once.
            known = ~jnp.isnan(length)
            direct[i] = jnp.where(known, 1 / (1 + (forward / _RELAXED_SPEED) ** 4), 1.0)
            lengths[i] = jnp.maximum(jnp.where(known, length, 1.0), kinematics.SHORTEST_RELAXATION)
            lag_rates[i] = kinematics.relaxation_rate(lagged, acting[i], forward, lengths[i])
            acting[i] = lagged + direct[i] * (acting[i] - lagged)
    f: Forces = model._on_wheels(
        _forces, fz, acting[0], LEFT * acting[1], forward, mu, stiffness, s.temperature
    )

    slopes = [jnp.abs(x) * stiffness for x in (p.slip_stiffness, p.cornering_stiffness)]
    # A tire without Fx is taken to grip alike both ways.
    peaks = [jnp.abs(x * mu) * fz + 1e-3 for x in (jnp.where(p.mu_x == 0, p.mu_y, p.mu_x), p.mu_y)]
    secant = jax.lax.rsqrt(1 + sum((slopes[i] * acting[i] / peaks[i]) ** 2 for i in (0, 1)))
    grips = []
    for i, direction in enumerate((along, across)):
        share, slope = direct[i], slopes[i] * secant
        grips.append(Grip(direction, share * slope / speed, (1 - share) * slope, lengths[i]))
    if two_track:
        fx, fy, mz = map(stored, (f.fx, LEFT * f.fy, LEFT * f.mz))
    else:
        wanted = torque / radius
        granted = _granted(wanted / peaks[0])
        fx, mz = stored(wanted * granted), jnp.zeros(4)
        # The ellipse's tip is rounded off, as its slope there is infinite.
        fy = stored(LEFT * f.fy * jnp.sqrt(1 - 0.98 * (fx / peaks[0]) ** 2))
        grips[0] = Grip(along, braking / radius * granted)

    force_x, force_y, moment = (total(fx * a + fy * b) for a, b in zip(along, across, strict=True))
    ax, ay = (force_x - car.drag * s.vx * jnp.abs(s.vx)) / car.mass, force_y / car.mass
    east, north = kinematics.to_body(s.vx, s.vy, s.yaw)
    rates = State(
        x=east,
        y=north,
        yaw=s.yaw_rate,
        vx=ax + s.yaw_rate * s.vy,
        vy=ay - s.yaw_rate * s.vx,
        yaw_rate=(moment + total(mz)) / car.inertia,
        # Drag acts at the centre of gravity, so only the tires' forces tip the car.
        lagged_ax=(force_x / car.mass - s.lagged_ax) / car.load_lag,
        lagged_ay=(ay - s.lagged_ay) / car.load_lag,
        spin=stored((torque + f.my - radius * fx) / car.wheel_inertia) if two_track else None,
        lagged_kappa=lag_rates[0],
        lagged_alpha=lag_rates[1],
    )
    if model.heating:
        power = JAX.abs(fx * (tread - forward)) + JAX.abs(fy * sideways)
        surface, bulk = model._on_wheels(_warming, fz, power, s.temperature, s.bulk_temperature)
        rates = rates.replace(temperature=surface, bulk_temperature=bulk)
    wheels = dict(drive=drive, brake=brake, kappa=kappa, alpha=alpha, mu_scale=mu)
    wheels |= dict(fz=fz, fx=fx, fy=fy, mz=mz)
    wheels = {name: x + jnp.zeros_like(fz) for name, x in wheels.items()}
    signals = Signals(**vars(s), time=jnp.zeros_like(ax), ax=ax, ay=ay, steer=steer, **wheels)
    return rates, Stiffness(car, grips[0], grips[1], speed, braking * radius), signals


def _properties(tire: Tire, fz: Value, temperature: Value) -> Properties:
    return tire.properties(fz, temperature=temperature)


def _forces(tire: Tire, *signals: Value) -> Forces:
    fz, kappa, alpha, vx, mu, stiffness, temperature = signals
    return tire.forces(
        fz, kappa, alpha, vx=vx, mu_scale=mu, stiffness_scale=stiffness, temperature=temperature
    )


def _warming(tire: Tire, fz: Value, power: Value, surface: Value, bulk: Value) -> tuple[Value, ...]:
    return thermal.rates(tire, surface, bulk, thermal.heat_input(tire, fz, power, JAX))


def _granted(demand: jax.Array) -> jax.Array:
    """The share (1 + demand⁸)^(−1/8), which passes a small demand and never exceeds the grip."""
    scale = jnp.maximum(jnp.abs(demand), 1.0)  # keeps the power within float32
    return jax.lax.rsqrt(jnp.sqrt(jnp.sqrt((1 / scale) ** 8 + (demand / scale) ** 8))) / scale


def _require_own(model: Vehicle, state: State) -> None:
    parts = isinstance(state, State) and (state.spin, state.lagged_alpha, state.temperature)
    if not parts or [x is not None for x in parts] != [
        model._two_track,
        model.relaxation,
        model.heating,
    ]:
        raise InputError("the state is not of this kind of model; take one from the model's `init`")


def _as_arrays(controls: Controls, mu: Value, stiffness: Value) -> tuple[Controls, Value, Value]:
    if not isinstance(controls, Controls):
        raise InputError(f"expected Controls, not {type(controls).__name__}")
    given = vars(controls) | {"mu_scale": mu, "stiffness_scale": stiffness}
    arrays = {name: jnp.asarray(x) for name, x in given.items()}
    for name, x in arrays.items():
        if x.shape not in ([()] if name == "steer" else [(), (4,)]):
            wheels = "" if name == "steer" else ", or an array with one for each wheel"
            raise InputError(f"{name} is one number{wheels}, not of shape {x.shape}")
    mu, stiffness = arrays.pop("mu_scale"), arrays.pop("stiffness_scale")
    return Controls(**arrays), mu, stiffness
