"""The single-track and the two-track model."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models import batches
from mfjax.models.backend.maths import JAX, Value
from mfjax.models.backend.programs import program
from mfjax.models.batches import Alike, Batched
from mfjax.models.evaluation import ByWheel, Unpacked
from mfjax.models.interface import Properties
from mfjax.models.registry import definition, positions
from mfjax.models.tire import Tire, in_kelvin
from mfjax.vehicle import axles, equations, integrator, naming, own_tire, pose, suitability
from mfjax.vehicle.car import Car, default_car, require_sound, with_height
from mfjax.vehicle.integrator import Stiffness
from mfjax.vehicle.state import STATES_BY_WHEEL, WHEELS, Controls, Signals, State

BY_WHEEL = "drive brake kappa alpha gamma mu_scale fz fx fy mz".split()
_STEERING = ("lagged_steer", "steer_rate")
_Options = tuple[bool, bool, bool, bool, Alike]


class Vehicle(Batched):
    """What the two models share. They are pytrees, and their methods are pure."""

    _two_track: ClassVar[bool]
    _alike = Alike()
    friction_ellipse = True
    _named, _varied = naming.values, naming.varied

    def __init__(
        self,
        tire: Tire | Any,
        car: Car | None = None,
        *,
        rear_tire: Tire | Any | None = None,
        relaxation: bool = False,
        heating: bool = False,
        friction_ellipse: bool = True,
        wheel_slip: bool = False,
    ) -> None:
        """Put tires on a car. Batches of tires and of cars broadcast, and make a batch of vehicles.

        Each argument is kept as an attribute of the same name.

        Args:
            tire: A tire of any model, for the left wheels. The right ones get its mirror image.
                It may also be a pytree of your own, whose `forces(fz, kappa=, alpha=)` gives `.fx`
                and `.fy` [N] in ISO axes. That gets `gamma` and `vx` too, if it takes them.
            car: The car. By default it is `example_car()` if the tire's nominal load is from 2,500
                to 5,500 N, and otherwise `example_car(tire)`. A derivative by the tire holds that
                car fixed. A tire of your own gets `example_car()`.
            rear_tire: The rear wheels' tire, if it differs from the front one.
            relaxation: Whether the slips lag by the tires' relaxation lengths.
            heating: Whether sliding heats each tread, whose temperature then acts on its forces. It
                takes the two-track model, and tires that were fitted with their temperature.
            friction_ellipse: Whether drive and brake are limited by the grip, and take their share
                of it. The single-track model of most papers leaves that out. The two-track model
                does not take False.
            wheel_slip: Whether the single-track model's wheels spin, so that the tires' own
                combined slip shares the grip. Those of the two-track model always do.
        """
        tire = suitability.for_left_wheels(tire)
        rear_tire = None if rear_tire is None else suitability.for_left_wheels(rear_tire)
        if car is None:
            suitability.require_alike(tire, rear_tire)
        require_sound(car := default_car(tire) if car is None else car)
        self.car = with_height(car) if self._two_track else car
        self.relaxation, self.heating = bool(relaxation), bool(heating)
        if heating and not self._two_track:
            raise InputError("heating needs the two-track model")
        self.wheel_slip = self._two_track or bool(wheel_slip)
        if self.wheel_slip and not friction_ellipse:
            raise InputError("with spinning wheels, the tire's own combined slip shares the grip")
        self.tire, self.rear_tire, self.friction_ellipse = tire, rear_tire, bool(friction_ellipse)
        if self.shape and not all(isinstance(x, Tire) for x in self._tires):
            # A pytree of the user's has no shape of its own, so it always has that of the batch.
            parts = tire, rear_tire, self.car
            self.tire, self.rear_tire, self.car = [batches.broadcast(x, self.shape) for x in parts]
        suitability.require_suited(self)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch, which is () for one vehicle."""
        parts = {"tires": self.tire, "rear_tires": self.rear_tire, "cars": self.car}
        shapes = {name: x.shape for name, x in parts.items() if isinstance(x, Batched) and x.shape}
        return batches.lined_up(shapes) if shapes else ()

    @property
    def _tires(self) -> tuple[Any, Any]:
        return self.tire, self.tire if self.rear_tire is None else self.rear_tire

    def init(self, speed: ArrayLike = 0.0, *, temperature: ArrayLike | None = None) -> State:
        """Make the state at the origin, rolling straight along x.

        Args:
            speed: The forward speed [m/s].
            temperature: The treads' temperature [K] in a model with heating, as one number or one
                for each wheel. By default each is at its tire's HEAT_REST, where it stays if it
                does not slide.

        Returns:
            A `State`. A batch of vehicles or an array of speeds gives a batch of states.
        """
        if temperature is not None and (
            not self.heating or np.shape(temperature) not in ((), (4,))
        ):
            raise InputError("the temperature is one number or four, for a model with heating=True")
        if not isinstance(speed, jax.Array | np.ndarray | Real):
            speed = jnp.asarray(speed, float)
        shape = batches.lined_up({"vehicles": self.shape, "speed": np.shape(speed)})
        return _rolling(shape, self, speed, in_kelvin(temperature))

    def rates(
        self,
        state: State,
        controls: Controls,
        *,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
    ) -> State:
        """Compute the derivative of the state in time, for any ODE solver.

        Args:
            state: One state of this model, such as that from `init`.
            controls: The steering angle and the torques.
            mu_scale: The factor [-] on the tires' peak forces. It is one number, or has the shape
                (4,) for the wheels.
            stiffness_scale: The factor [-] on the tires' slip stiffnesses, in the same shapes.

        Returns:
            A `State`, in which each field has its usual unit per second.
        """
        return pose.for_sums_with(
            state, _evaluate(state, self, controls, mu_scale, stiffness_scale)[0]
        )

    def signals(
        self,
        state: State,
        controls: Controls,
        *,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
    ) -> Signals:
        """Compute the accelerations, loads, slips and forces in a state.

        Args:
            state: One state of this model, such as that from `init`.
            controls: The steering angle and the torques.
            mu_scale: The factor [-] on the tires' peak forces. It is one number, or has the shape
                (4,) for the wheels.
            stiffness_scale: The factor [-] on the tires' slip stiffnesses, in the same shapes.

        Returns:
            The `Signals`, whose `time` is 0.
        """
        others = self, controls, mu_scale, stiffness_scale
        return pose.from_nearby(lambda *x: _evaluate(*x)[2], state, *others, dt=np.inf)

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
        """Advance the state by one step of time.

        Args:
            state: One state of this model, such as that from `init`.
            controls: The steering angle and the torques.
            dt: The length of the step [s].
            mu_scale: The factor [-] on the tires' peak forces. It is one number, or has the shape
                (4,) for the wheels.
            stiffness_scale: The factor [-] on the tires' slip stiffnesses, in the same shapes.
            method: The integrator. "implicit" is a Rosenbrock method of second order, and the only
                one that is stable at low speed. "rk4" and "euler" are explicit.

        Returns:
            The `State` after the step. Far from the origin, its x, y and yaw are in NumPy's
            float64. Under `jit`, `vmap` or `grad`, one that is too large for float32 becomes NaN.
        """
        if method not in integrator.METHODS:
            raise InputError(f"unknown method {method!r}; try {', '.join(integrator.METHODS)}")
        others = self, controls, dt, mu_scale, stiffness_scale
        return pose.from_nearby(partial(_step, method), state, *others, dt=dt)

    def from_vector(self, vector: ArrayLike) -> State:
        """Turn a vector from `State.to_vector` back into a state.

        Args:
            vector: The numbers along a last axis, in the order of `state_names`.

        Returns:
            A `State`, whose fields keep the vector's other axes.
        """
        vector = vector if isinstance(vector, jax.Array) else np.asarray(vector, float)
        if vector.shape[-1:] != (count := len(self.state_names),):
            raise InputError(
                f"this model's state has {count} numbers along the last axis, not the shape "
                f"{vector.shape}; for the result of solve_ivp, pass its y.T"
            )
        fields, start = dict.fromkeys(State.__dataclass_fields__), 0
        for name, by_wheel in self._fields().items():
            fields[name] = vector[..., start : start + 4] if by_wheel else vector[..., start][()]
            start += 4 if by_wheel else 1
        return State(**fields)

    @property
    def state_names(self) -> tuple[str, ...]:
        """The name of each number in `State.to_vector`, such as "vx" and "spin_fl"."""
        marks = {False: [""], True: [f"_{wheel}" for wheel in WHEELS]}
        return tuple(name + mark for name, own in self._fields().items() for mark in marks[own])

    def _fields(self) -> dict[str, bool]:
        """The fields of `State` that this model has, each with whether it is by wheel."""
        has = {
            "spin": self.wheel_slip,
            "lagged_kappa": self.relaxation and self.wheel_slip,
            "lagged_alpha": self.relaxation,
            "temperature": self.heating,
            "bulk_temperature": self.heating,
            **dict.fromkeys(_STEERING, self.car.steer_delay is not None),
        }
        return {n: n in STATES_BY_WHEEL for n in State.__dataclass_fields__ if has.get(n, True)}

    def _within_grip(self) -> Self:
        """Full torque shows what the tires can do only if their grip limits it."""
        limited = copy.copy(self)
        limited.friction_ellipse = True
        return limited

    def _on_wheels(self, function: Callable[..., Any], *signals: Value) -> Any:
        """`function(tire, *signals)` with each wheel's own tire."""
        if self.rear_tire is None:
            return function(self.tire, *signals)
        front, rear = (
            function(tire, *(x[part] if x is not None and jnp.ndim(x) else x for x in signals))
            for tire, part in ((self.tire, slice(2)), (self.rear_tire, slice(2, 4)))
        )
        return jax.tree.map(lambda *x: jnp.concatenate(x), front, rear)

    def _properties(self, fz: Value) -> Properties:
        """Those of each wheel's tire at these loads [N]."""

        def of_tire(tire: Any, fz: Value) -> Properties:
            return tire.properties(fz) if isinstance(tire, Tire) else own_tire.properties(tire, fz)

        return self._on_wheels(of_tire, fz)

    def _on_treads(self, function: Callable[..., Any], *signals: Value) -> Any:
        def of_tire(tire: Any, *own: Value) -> Any:
            if not isinstance(tire, Tire):
                return function(own_tire, tire, *own)
            index, few = positions(tire._structure), tire._spliced
            p = Unpacked(few, index) if few else ByWheel(tire._values, index, own[0].shape)
            return function(definition(tire._structure), p, *own)

        return self._on_wheels(of_tire, *signals)

    @property
    def _track(self) -> Value:
        return self.car.track if self._two_track else 0.0

    def tree_flatten(self) -> tuple[Sequence[Any], _Options]:
        parts, alike = batches.spread_over_batch((self.tire, self.rear_tire, self.car), self._alike)
        return parts, (self.relaxation, self.heating, self.friction_ellipse, self.wheel_slip, alike)

    @classmethod
    def tree_unflatten(cls, options: _Options, parts: Sequence[Any]) -> Self:
        made = cls.__new__(cls)
        made.relaxation, made.heating, made.friction_ellipse, made.wheel_slip, made._alike = options
        made.tire, made.rear_tire, made.car = batches.without_unmapped_axes(parts, made._alike)
        return made

    def __repr__(self) -> str:
        rear = "" if self.rear_tire is None else f", rear_tire={self.rear_tire!r}"
        options = {"relaxation": False, "heating": False, "friction_ellipse": True}
        options["wheel_slip"] = self._two_track
        changed = "".join(f", {k}={not x}" for k, x in options.items() if getattr(self, k) != x)
        return f"{type(self).__name__}({self.tire!r}, {self.car!r}{rear}{changed})"


@jax.tree_util.register_pytree_node_class
class SingleTrack(Vehicle):
    """The single-track model of a vehicle, in SI units and ISO axes.

    Each axle's two tires stand on the centre line, and there is no aligning moment. Without
    `wheel_slip` the wheels have no spin, so torque becomes force at once, up to the grip, and takes
    its share of the friction ellipse. The tire then needs only Fy. Values by wheel still have the
    shape (4,). The model is a pytree, and its methods are pure.
    """

    _two_track = False

    @classmethod
    def from_axles(
        cls,
        *,
        mass: ArrayLike,
        inertia: ArrayLike,
        lf: ArrayLike,
        lr: ArrayLike,
        front: Sequence[ArrayLike],
        rear: Sequence[ArrayLike],
        peak: Literal["force", "mu"],
        friction_ellipse: bool = False,
        **others: ArrayLike,
    ) -> Self:
        """Build the car of a paper, which gives one Magic Formula for each whole axle.

        Each axle has Fy = D·sin(C·atan(B·α − E·(B·α − atan(B·α)))). The tires hold the factors as
        By, Cy, Dy1 and Ey, where Dy1 is always a friction. Drive and brake are torques, so multiply
        a paper's force by `car.wheel_radius`. Arrays make a batch.

        Args:
            mass: The mass [kg].
            inertia: The moment of inertia in yaw [kg·m²].
            lf: The distance from the centre of gravity to the front axle [m].
            lr: The distance from the centre of gravity to the rear axle [m].
            front: (B, C, D) or (B, C, D, E) of the front axle, with B per radian. The signs of B, C
                and D do not matter, since the force always opposes the slip.
            rear: The same for the rear axle.
            peak: "force" if D is the axle's peak force [N] at its static load, or "mu" if it is a
                friction.
            friction_ellipse: Whether the grip limits drive and brake, and they take from the side
                force. By default neither happens, as in such papers.
            **others: Further fields of `Car`, in SI units. `cg_height` is 0 by default.

        Returns:
            A `SingleTrack`.
        """
        car = axles.car_of(mass=mass, inertia=inertia, lf=lf, lr=lr, **{"cg_height": 0.0} | others)
        ahead, behind = axles.tires_of(car, front, rear, peak)
        return cls(ahead, car, rear_tire=behind, friction_ellipse=friction_ellipse)


@jax.tree_util.register_pytree_node_class
class TwoTrack(Vehicle):
    """The two-track model of a vehicle, in SI units and ISO axes.

    Its seven degrees of freedom are the body's three in the plane, and the spin of four wheels.
    Values by wheel have the shape (4,). The tire needs Fx and Fy. The model is a pytree, and its
    methods are pure.
    """

    _two_track = True


@program(1)
def _rolling(shape: batches.Shape, model: Vehicle, speed: Value, temperature: Value) -> State:
    def of_one(model: Vehicle, vx: jax.Array) -> State:
        zero, wheels, warmth = jnp.zeros(()), jnp.zeros(4), temperature
        if model.heating and warmth is None:
            warmth = model._on_wheels(lambda tire, zeros: zeros + tire.HEAT_REST, wheels)
        warmth = wheels + warmth if model.heating else None
        return State(
            **dict.fromkeys(("temperature", "bulk_temperature"), warmth),
            **dict.fromkeys(("x", "y", "yaw", "vy", "yaw_rate", "lagged_ax", "lagged_ay"), zero),
            vx=vx,
            spin=wheels + vx / model.car.wheel_radius if model.wheel_slip else None,
            lagged_kappa=wheels if model.relaxation and model.wheel_slip else None,
            lagged_alpha=wheels if model.relaxation else None,
            **dict.fromkeys(_STEERING, None if model.car.steer_delay is None else zero),
        )

    speeds = jnp.broadcast_to(jnp.asarray(speed, float), shape)
    return batches.mapped(of_one, shape)(batches.broadcast(model, shape), speeds)


@program(1, is_brief=True)
def _step(
    method: str,
    state: State,
    model: Vehicle,
    controls: Controls,
    dt: Value,
    mu: Value,
    stiffness: Value,
) -> State:
    def evaluate(state: State, *_: Any) -> tuple[State, Stiffness, None]:
        return *equations_of(model, state, controls, mu, stiffness)[:2], None

    state = state.state if isinstance(state, Signals) else state
    require_own(model, state)
    state = pose.resolved(state, dt)
    if method == "implicit":
        return integrator.implicit(evaluate, state, dt)[0]
    return integrator.explicit(lambda x: evaluate(x)[0], state, dt, method)


@program(is_brief=True)
def _evaluate(state: State, model: Vehicle, *others: Any) -> tuple[State, None, Signals]:
    state = state.state if isinstance(state, Signals) else state
    require_own(model, state)
    rates, _, signals = equations_of(model, state, *others)
    return rates, None, signals


def equations_of(
    model: Vehicle, s: State, controls: Controls, mu: Value, stiffness: Value, limit: Any = None
) -> tuple[State, Stiffness, Signals]:
    """`equations.evaluate` in JAX, with each signal in its full shape."""
    rates, stiff, now = equations.evaluate(
        model, s, *_as_arrays(controls, mu, stiffness), JAX, limit
    )
    wheels = {name: getattr(now, name) + jnp.zeros_like(now.fz) for name in BY_WHEEL}
    return rates, stiff, now.replace(time=jnp.zeros_like(now.ax), **wheels)


def require_own(model: Vehicle, state: State) -> None:
    fields = vars(state).items() if isinstance(state, State) else ()
    if {name for name, x in fields if x is not None} != model._fields().keys():
        raise InputError("the state is not of this kind of model; take one from the model's `init`")
    if model.shape or jnp.ndim(state.vx):
        raise InputError(
            "this takes one vehicle and one state; for a batch, use simulate or jax.vmap, as in "
            "jax.vmap(lambda model, state: model.step(state, controls, dt))(models, states)"
        )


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
    # At zero the slope is that of braking, so that a solver can start from there.
    arrays["brake"] = jnp.where(arrays["brake"] < 0, 0.0, arrays["brake"])
    return Controls(**arrays | {"steer": jnp.asarray(controls.steer, float)}), mu, stiffness
