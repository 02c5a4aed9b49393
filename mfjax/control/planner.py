"""What the predictive controllers share: a plan of the inputs, its rollout and cost."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.control.inputs import Input, Model, as_model, listed, stepped, the
from mfjax.control.limits import Limits, powered_torque, usual_torques
from mfjax.errors import InputError
from mfjax.models.arguments import as_argument, as_key
from mfjax.models.backend.compiler import is_traced, product
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle import pose
from mfjax.vehicle.clock import Clock
from mfjax.vehicle.drivers import driven_spin
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.integrator import METHODS
from mfjax.vehicle.state import Controls, Signals, State

Cost = Callable[..., Any]
_MOST = {"steps": 10_000, "knots": 200, "iterations": 1000, "samples": 10**6}
_MAY_BE_ZERO = ("effort", "smoothness", "max_steer", "max_drive", "max_brake")
_OF_CONTROLS = (
    *("max_steer", "max_drive", "max_brake", "max_steer_rate", "max_torque_rate"),
    *("steer_scale", "acceleration_scale"),
)
_UNLIMITED = 1e12
"""So many scales stand for an infinite limit, whose products would put NaN into a gradient."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Memory:
    """What a controller carries from one step to the next. It is a pytree of a fixed size.

    Attributes:
        plan: The inputs at each knot, of the shape (inputs, knots), in the order of the leaves of
            `inputs`. `Controls` take two rows, which are the steering angle [rad] and the torque
            [N·m]. A negative torque brakes.
        cost: The plan's cost [-]. It is not finite if no prediction was, and then the old plan goes
            on.
        steps: The number of steps so far.
        key: The random key from which `MPPI` draws its next plans.
        clock: The time of the run and the time since the last step [s], which `simulate` sets.
    """

    plan: jax.Array
    cost: jax.Array
    steps: jax.Array
    key: jax.Array
    clock: Clock


class Situation(NamedTuple):
    """Where a plan starts, and on what road."""

    state: Any
    time: Value
    road: dict[str, Value]
    arguments: tuple[Any, ...]


class _Form(NamedTuple):
    cost: Cost
    final_cost: Cost | None
    method: str | None
    structure: Any
    steps: int
    knots: int
    iterations: int
    samples: int = 1


class Planner:
    """A controller is a pytree, whose numbers can be mapped over."""

    def __init__(
        self,
        model: Model,
        cost: Cost,
        *,
        dt: float,
        inputs: Any = Controls,
        horizon: float = 1.2,
        steps: int = 30,
        knots: int = 7,
        final_cost: Cost | None = None,
        max_steer: float = 0.6,
        max_drive: float | None = None,
        max_brake: float | None = None,
        max_steer_rate: float = math.inf,
        max_torque_rate: float = math.inf,
        steer_scale: float = 0.1,
        acceleration_scale: float = 5.0,
        effort: float = 1.0,
        smoothness: float = 2.0,
        iterations: int = 1,
        method: Literal["implicit", "rk4", "euler"] | None = None,
    ) -> None:
        """Set up a controller that plans the inputs of a model.

        Args:
            model: The model with which the controller predicts. It is one `SingleTrack` or
                `TwoTrack`, or any pytree whose method `step(state, controls, dt)` gives the next
                state. The state may be any pytree.
            cost: A function `cost(state, controls, time, *arguments)` that gives the errors of one
                predicted step, as a tuple or an array. The cost is the sum of their squares. One
                error alone needs a tuple too, as in `(error,)`. The time [s] counts from `init`,
                and the arguments are those of `step`.
            dt: The time between two calls of `step` [s]. Inside `simulate`, the controller follows
                the time of the run instead.
            inputs: A pytree like the controls that the model takes, with an `Input` in the place of
                each number or array. The class `Controls` stands for the steering and the torque
                of the one vehicle in the model, whose `State` must then be in the model's state.
                The keywords from `max_steer` to `acceleration_scale` concern only those two.
            horizon: How far the controller looks ahead [s].
            steps: The number of the model's steps over the horizon.
            knots: The number of points in the plan. The inputs are linear between them.
            final_cost: A function like `cost` for the last step alone, whose errors are added.
            max_steer: The limit on the steering angle [rad].
            max_drive: The limit on the drive torque [N·m]. By default it is the car's own, or 80 %
                of what the road bears in a straight line if that is less. The car's `max_power`
                holds in any case.
            max_brake: The limit on the brake torque [N·m], with a default by the same rule.
            max_steer_rate: The limit on the rate of steering [rad/s].
            max_torque_rate: The limit on the rate of the torque [N·m/s].
            steer_scale: The steering angle [rad] that counts as 1 in `effort`, in `smoothness` and
                in the noise of `MPPI`.
            acceleration_scale: The acceleration [m/s²] whose torque counts as 1 in the same places.
            effort: Each knot's scaled inputs, times this factor, count as further errors.
            smoothness: Their changes from knot to knot, times this factor, count as further errors.
            iterations: How often each `step` improves the plan.
            method: The integrator, which is handed on to the model's `step` if it is given. For a
                vehicle, "euler" is the fastest, but it is unstable at low speed.
        """
        if not callable(cost) or not (final_cost is None or callable(final_cost)):
            raise InputError("a cost is a function of the state, the controls and the time")
        if method not in (None, *METHODS):
            raise InputError(f"unknown method {method!r}; try {', '.join(METHODS)}")
        self.model, (self._inputs, structure) = as_model(model), listed(inputs)
        self._numbers: dict[str, Value] = {}
        self._form = _Form(cost, final_cost, method, structure, steps, knots, iterations)
        self._take(dt=dt, horizon=horizon, effort=effort, smoothness=smoothness)
        given, usual = locals(), Planner.__init__.__kwdefaults__ or {}
        if self._drives:
            the(Vehicle, self.model, "model")
            unset = [name for name in ("max_drive", "max_brake") if given[name] is None]
            self._take(**{name: given[name] for name in _OF_CONTROLS if name not in unset})
        elif idle := [name for name in _OF_CONTROLS if given[name] is not usual[name]]:
            raise InputError(f"{idle[0]} concerns Controls, which inputs lacks; set it in an Input")
        if not is_traced((dt, horizon)) and dt > horizon:
            raise InputError(f"dt is {dt:g} s, which is longer than the horizon of {horizon:g} s")

    def init(self, controls: Any = None, *, seed: ArrayLike = 0) -> Memory:
        """Make the memory before the first step.

        Args:
            controls: The present controls, which the first plan holds. By default each is zero, or
                the nearest value that its `Input` allows.
            seed: The seed of the noise of `MPPI`, as a whole number or a key of `jax.random`.

        Returns:
            The `Memory` for `step`.
        """
        parts = [Controls() if x is None else jnp.clip(0, x.low, x.high) for x in self._inputs]
        try:
            parts = parts if controls is None else self._form.structure.flatten_up_to(controls)
            inputs = jnp.concatenate(list(map(_as_rows, parts, self._inputs)))
        except (AttributeError, TypeError, ValueError):
            raise InputError(
                "init takes the present Controls in the form of inputs, or nothing, and a key as "
                "seed="
            ) from None
        return Memory(
            plan=jnp.repeat(inputs[:, None], self._form.knots, axis=1),
            cost=jnp.array(jnp.inf, inputs.dtype),
            steps=jnp.zeros((), int),
            key=jax.random.key_data(as_key(seed)),
            clock=Clock.unset(),
        )

    def step(
        self,
        memory: Memory,
        state: Any,
        *arguments: Any,
        mu_scale: ArrayLike | None = None,
        stiffness_scale: ArrayLike | None = None,
        model: Model | None = None,
    ) -> tuple[Memory, Any]:
        """Improve the last plan from the present state.

        Args:
            memory: The memory from `init`, or from the last `step`.
            state: The model's state. A vehicle's `State` or `Signals` may be those of another kind
                of vehicle.
            *arguments: Any pytrees, such as a target. They are handed on to the cost.
            mu_scale: The factor [-] on the tires' peak forces. It is one number, or has the shape
                (4,) for the wheels. It is handed on to the model's `step` if it is given.
            stiffness_scale: The factor [-] on the tires' slip stiffnesses, in the same way.
            model: A model in place of the controller's own, such as one with refitted tires.

        Returns:
            The new `Memory` and the controls to apply now, as a pair. They have the form of
            `inputs`, and so are `Controls` by default.
        """
        planner = self._on(model, memory, state)
        road = _road(planner.model, mu_scale=mu_scale, stiffness_scale=stiffness_scale)
        self._require_resolved(state)
        return _step(state, planner, memory, road, arguments)

    def predict(
        self,
        memory: Memory,
        state: Any,
        *,
        mu_scale: ArrayLike | None = None,
        stiffness_scale: ArrayLike | None = None,
        model: Model | None = None,
    ) -> Any:
        """Predict the model's motion under the memory's plan.

        Args:
            memory: The memory that holds the plan.
            state: The state to start from, as for `step`.
            mu_scale: The factor [-] on the tires' peak forces. It is one number, or has the shape
                (4,) for the wheels.
            stiffness_scale: The factor [-] on the tires' slip stiffnesses, in the same shapes.
            model: A model in place of the controller's own.

        Returns:
            The state after each step of the horizon, with a first axis of the length `steps`.
        """
        planner = self._on(model, memory, state)
        road = _road(planner.model, mu_scale=mu_scale, stiffness_scale=stiffness_scale)
        if isinstance(planner.model, Vehicle):
            others = planner, memory, road
            return pose.from_nearby(_predict, state, *others, dt=self._step_length, rows=True)
        # The motion of any other model may depend on where it starts.
        self._require_resolved(state)
        return _predict(state, planner, memory, road)

    def _improved(
        self, plan: jax.Array, key: jax.Array, limits: Limits, now: Situation
    ) -> tuple[jax.Array, jax.Array]:
        """A better plan within the limits, in the units of `_scales`, and its cost."""
        raise NotImplementedError

    def _take(self, **numbers: Value) -> None:
        for name, most in _MOST.items():
            count, least = getattr(self._form, name), 2 if name == "knots" else 1
            if not isinstance(count, Integral) or not least <= int(count) <= most:
                raise InputError(
                    f"{name} is a whole number from {least} to {most:,}, not {count!r}"
                )
        for name, x in numbers.items():
            zero = name in _MAY_BE_ZERO
            if not isinstance(x, jax.core.Tracer) and not (
                np.ndim(x) == 0
                and isinstance(np.asarray(x).item(), Real)
                and (x >= 0 if zero else x > 0)
                and (x < math.inf or name.startswith("max"))
            ):
                raise InputError(f"{name} is a number {'from' if zero else 'above'} 0, not {x!r}")
        self._numbers |= {name: 1.0 * x for name, x in numbers.items()}

    def _on(self, model: Model | None, memory: Memory, state: Any) -> Self:
        if not isinstance(memory, Memory):
            raise InputError("a controller takes the memory from its `init`, and then a state")
        if np.ndim(memory.steps) or (self._drives and np.ndim(the(State, state, "state").vx)):
            raise InputError("a controller takes one memory and one state; use jax.vmap for many")
        if model is None:
            return self
        other = copy.copy(self)
        other.model = as_model(model)
        return other

    def _require_resolved(self, state: Any) -> None:
        for part in filter(_is_state, jax.tree.leaves(state, _is_state)):
            pose.require_resolved(part, self._step_length)

    @property
    def _drives(self) -> bool:
        """Whether a vehicle's `Controls` are among the inputs."""
        return None in self._inputs

    @property
    def _steering_row(self) -> int:
        return sum(x.scale.size for x in self._inputs[: self._inputs.index(None)] if x)

    @property
    def _step_length(self) -> Value:
        return self._numbers["horizon"] / self._form.steps

    def _column(self, field: str, of_controls: Any) -> jax.Array:
        """One field of each input, as (inputs, 1). The pair `of_controls` is steer and torque."""
        parts = (of_controls if x is None else getattr(x, field) for x in self._inputs)
        return jnp.concatenate([jnp.asarray(x, float).reshape(-1, 1) for x in parts])

    @property
    def _scales(self) -> jax.Array:
        n, pair = self._numbers, None
        if self._drives:
            car = the(Vehicle, self.model, "model").car
            pair = n["steer_scale"], n["acceleration_scale"] * car.mass * car.wheel_radius
        return self._column("scale", pair)

    def _controls(self, rows: jax.Array) -> Any:
        """The model's controls from its inputs, which lie along the first axis."""
        parts: list[Any] = []
        for x in self._inputs:
            own, rows = jnp.split(rows, [2 if x is None else x.scale.size])
            parts.append(_as_controls(own) if x is None else own.reshape(x.scale.shape))
        return self._form.structure.unflatten(parts)

    def _limits(self, last: jax.Array, elapsed: Value, seen: Any, now: Situation) -> Limits:
        """The limits in the units of `_scales`, `elapsed` seconds after the inputs `last`."""
        n, scales, knots = self._numbers, self._scales, self._form.knots
        pairs = dict.fromkeys(("low", "high", "max_rate"), (0.0, 0.0))
        if self._drives:
            vehicle, state = the(Vehicle, self.model, "model"), the(State, seen, "state")
            n = usual_torques(vehicle, state.vx, now.road.get("mu_scale", 1.0)) | n
            pairs["low"] = -n["max_steer"], -n["max_brake"]
            pairs["high"] = n["max_steer"], n["max_drive"]
            pairs["max_rate"] = n["max_steer_rate"], n["max_torque_rate"]
        most = _UNLIMITED * scales
        low, high, rates = (jnp.clip(self._column(*x), -most, most) / scales for x in pairs.items())
        # A limit that has fallen, as with the grip, is met as soon as the rate allows.
        times = elapsed + n["horizon"] * np.linspace(0, 1, knots)
        reach = rates * times
        low, high = jnp.minimum(low, last + reach), jnp.maximum(high, last - reach)
        if self._drives:
            # No rate holds a torque above the power. Each torque is held for a while, in the car or
            # in the prediction, and a later knot also acts until the one after it.
            times += jnp.maximum(self._step_length - elapsed, 0)
            times += (np.arange(knots) > 0) * n["horizon"] / (knots - 1)
            row = self._steering_row + 1
            spin, torque = driven_spin(vehicle.car, state), high[row].max() * scales[row]
            powered = powered_torque(vehicle.car, spin, torque, times)
            high = high.at[row].set(jnp.fmin(high[row], powered / scales[row]))
        reach = jnp.where(np.arange(knots) == 0, reach, jnp.inf)
        ends = (jnp.clip(last + side * reach, low, high) for side in (-1, 1))
        return Limits(next(ends), next(ends), rates[:, 0] * n["horizon"] / (knots - 1))

    def _rollout(self, plan: jax.Array, now: Situation) -> tuple[Any, Any]:
        form = self._form
        starts, places = np.arange(form.steps) / form.steps, np.linspace(0, 1, form.knots)
        shares = np.array([np.interp(starts, places, one) for one in np.eye(form.knots)])
        rows = self._scales * product(plan, jnp.asarray(shares, plan.dtype))
        controls = jax.vmap(self._controls, 1)(rows)
        options = now.road | ({"method": form.method} if form.method else {})

        def advance(state: Any, own: Any) -> tuple[Any, Any]:
            return (stepped(self.model, state, own, self._step_length, options),) * 2

        start = now.state
        if any(jnp.issubdtype(jnp.result_type(x), np.integer) for x in jax.tree.leaves(start)):
            # A start in whole numbers takes the types that a step gives it.
            later = jax.eval_shape(advance, start, self._controls(rows[:, 0]))[0]
            start = jax.tree.map(lambda x, like: jnp.asarray(x, like.dtype), start, later)
        return jax.lax.scan(advance, start, controls)[1], controls

    def _errors(self, plan: jax.Array, now: Situation) -> jax.Array:
        """The errors whose squares add up to the cost."""
        form, n = self._form, self._numbers
        times = now.time + n["horizon"] * jnp.arange(1, form.steps + 1) / form.steps
        path = *self._rollout(plan, now), times
        parts = [(form.cost, path)]
        if form.final_cost is not None:
            parts.append((form.final_cost, jax.tree.map(lambda x: x[-1:], path)))
        errors = [n["smoothness"] * jnp.diff(plan), n["effort"] * plan]
        for cost, steps in parts:
            own = jax.vmap(lambda *x, cost=cost: cost(*x, *now.arguments))(*steps)
            if own is None:
                raise InputError("the cost returns nothing; return its errors as a tuple")
            if isinstance(own, jax.Array) and own.ndim == 1:
                raise InputError(
                    "the cost returns one bare number, which could be an error or a sum of "
                    "squares; return the errors as a tuple, such as (state.y / 0.1,)"
                )
            errors += jax.tree.leaves(own)
        return jnp.concatenate([x.ravel() for x in errors])

    def _cost(self, plan: jax.Array, now: Situation) -> jax.Array:
        total = jnp.sum(self._errors(plan, now) ** 2)
        return jnp.where(jnp.isnan(total), jnp.inf, total)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={x}" for name, x in self._numbers.items())
        return f"{type(self).__name__}(a {type(self.model).__name__}, {settings})"

    def tree_flatten(self) -> tuple[tuple[Any, ...], _Form]:
        return (self.model, self._numbers, self._inputs), self._form

    @classmethod
    def tree_unflatten(cls, form: _Form, leaves: tuple[Any, ...]) -> Self:
        made = cls.__new__(cls)
        (made.model, made._numbers, made._inputs), made._form = leaves, form
        return made


def _is_state(x: Any) -> bool:
    return isinstance(x, State)


def _road(model: Model, **scales: Any) -> dict[str, Value]:
    """Those that are given. A vehicle gets both, so that giving one later compiles nothing."""
    given = {name: x for name, x in scales.items() if x is not None}
    for name, x in given.items():
        if callable(x) or np.shape(x) not in ((), (4,)):
            raise InputError(f"{name} is one number, or one for each wheel, for the whole horizon")
    usual = dict.fromkeys(scales if isinstance(model, Vehicle) else (), 1.0)
    return usual | {name: as_argument(x) for name, x in given.items()}


def _as_rows(given: Any, own: Input | None) -> jax.Array:
    if own is not None:
        return jnp.broadcast_to(jnp.asarray(given, float), own.scale.shape).ravel()
    drive, brake = (jnp.sum(jnp.asarray(x)) for x in (given.drive, given.brake))
    return jnp.array([given.steer, drive - brake], float)


def _as_controls(rows: jax.Array) -> Controls:
    """At zero torque the slope is that of driving. `relu` would leave it with none."""
    steer, torque = rows
    drive, brake = jnp.where(torque >= 0, torque, 0), jnp.where(torque >= 0, 0, -torque)
    return Controls(steer=steer, drive=drive, brake=brake)


def _start(planner: Planner, memory: Memory, state: Any) -> Any:
    """A part of the vehicle's state that the given one lacks starts as in free rolling."""
    if not planner._drives:
        return state
    vehicle, seen = the(Vehicle, planner.model, "model"), the(State, state, "state")
    rolling = vehicle.init(seen.vx)
    if rolling.lagged_steer is not None:
        rolling = rolling.replace(lagged_steer=memory.plan[planner._steering_row, 0])
    fields = (name for name in vehicle._fields() if getattr(seen, name) is not None)
    own = rolling.replace(**{name: jnp.asarray(getattr(seen, name), float) for name in fields})
    own = (seen.state if isinstance(seen, Signals) else seen).replace(**vars(own))
    return jax.tree.map(lambda x: own if x is seen else x, state, is_leaf=_is_state)


@program()
def _step(
    state: Any, planner: Planner, memory: Memory, road: Any, arguments: tuple[Any, ...]
) -> tuple[Memory, Any]:
    n, old = planner._numbers, memory.plan / planner._scales
    time, elapsed = memory.clock.read(memory.steps * n["dt"], n["dt"])
    # A controller that takes over late in a run has not had all that time to move its inputs.
    elapsed = jnp.where(memory.steps == 0, jnp.minimum(elapsed, n["dt"]), elapsed)
    now = Situation(_start(planner, memory, state), time, road, arguments)
    limits = planner._limits(old[:, :1], elapsed, state, now)
    places = jnp.linspace(0, 1, old.shape[1])
    shifted = jax.vmap(lambda x: jnp.interp(places + elapsed / n["horizon"], places, x))(old)
    keys = jax.random.split(memory.key, planner._form.iterations + 1)

    def improve(plan: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        better, cost = planner._improved(plan, key, limits, now)
        return jnp.where(jnp.isfinite(cost), better, plan), cost

    plan, costs = jax.lax.scan(improve, limits.nearby(shifted), keys[1:])
    plan = planner._scales * plan
    later = Memory(
        plan=plan,
        cost=costs[-1],
        steps=memory.steps + 1,
        key=keys[0],
        clock=memory.clock.restarted(),
    )
    return later, planner._controls(plan[:, 0])


@program()
def _predict(state: Any, planner: Planner, memory: Memory, road: Any) -> Any:
    now = Situation(_start(planner, memory, state), 0.0, road, ())
    return planner._rollout(memory.plan / planner._scales, now)[0]
