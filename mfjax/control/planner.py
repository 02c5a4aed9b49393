"""What the predictive controllers share: a plan of steering and torque, its rollout and cost."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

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
from mfjax.vehicle.state import Controls, State

Cost = Callable[..., Any]
_MOST = {"steps": 10_000, "knots": 200, "iterations": 1000, "samples": 10**6}
_MAY_BE_ZERO = ("effort", "smoothness", "max_steer", "max_drive", "max_brake")


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Memory:
    """What a controller carries from one step to the next. It is a pytree of a fixed size.

    Attributes:
        plan: The steering angle [rad] and the torque [N·m] at each knot, of the shape (2, knots). A
            negative torque brakes.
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
    """Where a plan starts, and on what."""

    model: Vehicle
    state: State
    time: Value
    scales: Mapping[str, Value]
    arguments: tuple[Any, ...]


class _Form(NamedTuple):
    cost: Cost
    final_cost: Cost | None
    method: str
    steps: int
    knots: int
    iterations: int
    samples: int = 1


class Planner:
    """A controller is a pytree, whose numbers can be mapped over."""

    def __init__(
        self,
        model: Vehicle,
        cost: Cost,
        *,
        dt: float,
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
        method: Literal["implicit", "rk4", "euler"] = "implicit",
    ) -> None:
        """Set up a controller that plans steering, drive and brake on a model.

        Args:
            model: One `SingleTrack` or `TwoTrack`, with which the controller predicts.
            cost: A function `cost(state, controls, time, *arguments)` that gives the errors of one
                predicted step, as a tuple or an array. The cost is the sum of their squares. One
                error alone needs a tuple too, as in `(error,)`. The time [s] counts from `init`,
                and the arguments are those of `step`.
            dt: The time between two calls of `step` [s]. Inside `simulate`, the controller follows
                the time of the run instead.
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
            method: The integrator, as in the model's `step`. "euler" is the fastest, but it is
                unstable at low speed.
        """
        _require_model(model)
        if not callable(cost) or not (final_cost is None or callable(final_cost)):
            raise InputError("a cost is a function of the state, the controls and the time")
        if method not in METHODS:
            raise InputError(f"unknown method {method!r}; try {', '.join(METHODS)}")
        self.model = model
        self._numbers: dict[str, Value] = {}
        self._form = _Form(cost, final_cost, method, steps, knots, iterations)
        torques = {"max_drive": max_drive, "max_brake": max_brake}
        self._take(
            dt=dt,
            horizon=horizon,
            max_steer=max_steer,
            **{name: x for name, x in torques.items() if x is not None},
            max_steer_rate=max_steer_rate,
            max_torque_rate=max_torque_rate,
            steer_scale=steer_scale,
            acceleration_scale=acceleration_scale,
            effort=effort,
            smoothness=smoothness,
        )
        if not is_traced((dt, horizon)) and dt > horizon:
            raise InputError(f"dt is {dt:g} s, which is longer than the horizon of {horizon:g} s")

    def init(self, controls: Controls | None = None, *, seed: ArrayLike = 0) -> Memory:
        """Make the memory before the first step.

        Args:
            controls: The present controls, which the first plan holds. By default they are zero.
            seed: The seed of the noise of `MPPI`, as a whole number or a key of `jax.random`.

        Returns:
            The `Memory` for `step`.
        """
        now = Controls() if controls is None else controls
        if not isinstance(now, Controls):
            raise InputError("init takes the present Controls or nothing, and a key as seed=")
        drive, brake = (jnp.sum(jnp.asarray(x)) for x in (now.drive, now.brake))
        inputs = jnp.array([now.steer, drive - brake], float)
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
        state: State,
        *arguments: Any,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
        model: Vehicle | None = None,
    ) -> tuple[Memory, Controls]:
        """Improve the last plan from the present state.

        Args:
            memory: The memory from `init`, or from the last `step`.
            state: The vehicle's `State` or `Signals`. They may be those of another kind of model.
            *arguments: Any pytrees, such as a target. They are handed on to the cost.
            mu_scale: The factor [-] on the tires' peak forces. It is one number, or has the shape
                (4,) for the wheels.
            stiffness_scale: The factor [-] on the tires' slip stiffnesses, in the same shapes.
            model: A model in place of the controller's own, such as one with refitted tires.

        Returns:
            The new `Memory` and the `Controls` to apply now, as a pair.
        """
        scales = _road(mu_scale=mu_scale, stiffness_scale=stiffness_scale)
        planner = self._on(model, memory, state)
        pose.require_resolved(state, self._step_length)
        return _step(state, planner, memory, scales, arguments)

    def predict(
        self,
        memory: Memory,
        state: State,
        *,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
        model: Vehicle | None = None,
    ) -> State:
        """Predict the vehicle's motion under the memory's plan.

        Args:
            memory: The memory that holds the plan.
            state: The `State` or `Signals` to start from.
            mu_scale: The factor [-] on the tires' peak forces. It is one number, or has the shape
                (4,) for the wheels.
            stiffness_scale: The factor [-] on the tires' slip stiffnesses, in the same shapes.
            model: A model in place of the controller's own.

        Returns:
            The `State` after each step of the horizon, with a first axis of the length `steps`.
        """
        scales = _road(mu_scale=mu_scale, stiffness_scale=stiffness_scale)
        others = self._on(model, memory, state), memory, scales
        return pose.from_nearby(_predict, state, *others, dt=self._step_length, rows=True)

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

    def _on(self, model: Vehicle | None, memory: Memory, state: State) -> Self:
        if not isinstance(memory, Memory) or not isinstance(state, State):
            raise InputError("a controller takes the memory from its `init`, and then a state")
        if np.ndim(state.vx) or np.ndim(memory.steps):
            raise InputError("a controller takes one memory and one state; use jax.vmap for many")
        if model is None:
            return self
        _require_model(model)
        other = copy.copy(self)
        other.model = model
        return other

    @property
    def _step_length(self) -> Value:
        return self._numbers["horizon"] / self._form.steps

    @property
    def _scales(self) -> jax.Array:
        n, car = self._numbers, self.model.car
        torque = n["acceleration_scale"] * car.mass * car.wheel_radius
        return jnp.array([[n["steer_scale"]], [torque]])

    def _limits(self, last: jax.Array, elapsed: Value, spin: Value, now: Situation) -> Limits:
        """The limits in the units of `_scales`, `elapsed` seconds after the inputs `last`."""
        n = usual_torques(now.model, now.state.vx, now.scales["mu_scale"]) | self._numbers
        scales, knots = self._scales, self._form.knots
        low = -jnp.array([[n["max_steer"]], [n["max_brake"]]]) / scales
        high = jnp.array([[n["max_steer"]], [n["max_drive"]]]) / scales
        rates = jnp.array([[n["max_steer_rate"]], [n["max_torque_rate"]]]) / scales
        # A limit that has fallen, as with the grip, is met as soon as the rate allows.
        times = elapsed + n["horizon"] * np.linspace(0, 1, knots)
        reach = rates * times
        low, high = jnp.minimum(low, last + reach), jnp.maximum(high, last - reach)
        # No rate holds a torque above the power. Each torque is held for a while, in the car or in
        # the prediction, and a later knot also acts until the one after it.
        times += jnp.maximum(self._step_length - elapsed, 0)
        times += (np.arange(knots) > 0) * n["horizon"] / (knots - 1)
        powered = powered_torque(now.model.car, spin, high[1].max() * scales[1], times)
        high = jnp.stack([high[0], jnp.fmin(high[1], powered / scales[1])])
        reach = jnp.where(np.arange(knots) == 0, reach, jnp.inf)
        ends = (jnp.clip(last + side * reach, low, high) for side in (-1, 1))
        return Limits(next(ends), next(ends), rates[:, 0] * n["horizon"] / (knots - 1))

    def _rollout(self, plan: jax.Array, now: Situation) -> tuple[State, Controls]:
        form, seconds = self._form, self._step_length
        starts, places = np.arange(form.steps) / form.steps, np.linspace(0, 1, form.knots)
        shares = np.array([np.interp(starts, places, one) for one in np.eye(form.knots)])
        controls = _controls(self._scales * product(plan, jnp.asarray(shares, plan.dtype)))

        def advance(state: State, own: Controls) -> tuple[State, State]:
            return (now.model.step(state, own, seconds, method=form.method, **now.scales),) * 2  # type: ignore[arg-type]

        return jax.lax.scan(advance, now.state, controls)[1], controls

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

    def tree_flatten(self) -> tuple[tuple[Vehicle, dict[str, Value]], _Form]:
        return (self.model, self._numbers), self._form

    @classmethod
    def tree_unflatten(cls, form: _Form, leaves: tuple[Vehicle, dict[str, Value]]) -> Self:
        made = cls.__new__(cls)
        (made.model, made._numbers), made._form = leaves, form
        return made


def _require_model(model: Any) -> None:
    if not isinstance(model, Vehicle) or model.shape:
        raise InputError("a controller takes one SingleTrack or TwoTrack; use jax.vmap for many")


def _road(**scales: Any) -> dict[str, Value]:
    for name, x in scales.items():
        if callable(x) or np.shape(x) not in ((), (4,)):
            raise InputError(f"{name} is one number, or one for each wheel, for the whole horizon")
    return {name: as_argument(x) for name, x in scales.items()}


def _controls(inputs: jax.Array) -> Controls:
    """At zero torque the slope is that of driving. `relu` would leave it with none."""
    steer, torque = inputs
    drive = jnp.where(torque >= 0, torque, 0)
    return Controls(steer=steer, drive=drive, brake=drive - torque)


def _situation(planner: Planner, memory: Memory, state: State, scales: Any) -> Situation:
    """A part of the model's state that the given one lacks starts as in free rolling."""
    rolling = planner.model.init(state.vx)
    if rolling.lagged_steer is not None:
        rolling = rolling.replace(lagged_steer=memory.plan[0, 0])
    fields = (name for name in planner.model._fields() if getattr(state, name) is not None)
    own = rolling.replace(**{name: jnp.asarray(getattr(state, name), float) for name in fields})
    return Situation(planner.model, own, 0.0, scales, ())


@program()
def _step(
    state: State, planner: Planner, memory: Memory, scales: Any, arguments: tuple[Any, ...]
) -> tuple[Memory, Controls]:
    n, old = planner._numbers, memory.plan / planner._scales
    time, elapsed = memory.clock.read(memory.steps * n["dt"], n["dt"])
    # A controller that takes over late in a run has not had all that time to move its inputs.
    elapsed = jnp.where(memory.steps == 0, jnp.minimum(elapsed, n["dt"]), elapsed)
    now = _situation(planner, memory, state, scales)._replace(time=time, arguments=arguments)
    limits = planner._limits(old[:, :1], elapsed, driven_spin(now.model.car, state), now)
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
    return later, _controls(plan[:, 0])


@program()
def _predict(state: State, planner: Planner, memory: Memory, scales: Any) -> State:
    now = _situation(planner, memory, state, scales)
    return planner._rollout(memory.plan / planner._scales, now)[0]
