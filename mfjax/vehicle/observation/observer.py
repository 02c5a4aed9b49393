"""`Observer`: a car's sideslip and the road's friction, from the sensors that it has.

Its settings were tuned on the cars of `experiments/observed_roads.py`, with another seed than that
script's, and on the real logs of `experiments/measured_friction.py`.
"""

import copy
import functools
import itertools
import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError, remark
from mfjax.models.arguments import as_argument
from mfjax.models.backend.compiler import WIDE_VECTORS, is_traced
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import is_plain, program
from mfjax.models.tire import Tire, without_idle_terms
from mfjax.vehicle import layout
from mfjax.vehicle.car import GRAVITY
from mfjax.vehicle.clock import Clock
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.kinematics import guarded_speed
from mfjax.vehicle.observation import physics
from mfjax.vehicle.observation.listening import LEAST_NOISE, LONGEST_GAP, Heard, by_signal
from mfjax.vehicle.observation.physics import Filters, named
from mfjax.vehicle.observation.roads import FRICTIONS, USUAL, Roads
from mfjax.vehicle.simulation import require_in_range

_TREADS = ("front_speed", "rear_speed")
_LONGEST_STEP = 0.2
_CRAWL = 0.3
"""Below this multiple of √(g·wheelbase), the car is taken to roll without slip."""
_SUSTAINED, _PATIENCE, _MEMORY = 0.1, 3.0, 60.0
"""The seconds over which the accelerations count, and the errors, and the most friction used."""
_UNEXPLAINED, _OF_MISFIT = 4.0, 0.3
"""No road explains errors whose squares are this many times what is allowed for. Errors of just the
size allowed for widen the interval by this share.
"""
_ADRIFT = 1.5
"""In a slide, the speed counts as unknown once its standard deviation passes so many m/s."""
_ASTRAY = 0.2
"""Filters that explain nothing start anew if only they see a slip of this size."""
_SHAPE, _UNSEEN = 0.12, 0.7
"""No sample shows the top of a tire's curve, which may differ from the model's by this share of the
peak, and by this share of the part that was not used.
"""
_DEVIATIONS = 1.645
"""The ends of a 90 % interval lie so many standard deviations from its middle."""
_SURE, _BIAS = 0.92, 0.024
"""This share of the friction that was used is beyond the sensors' errors, if it leaves so much for
the accelerometer's bias.
"""
_ALARM, _FORGETTING = 0.6, 4.0
"""Once a force falls short of the model's by so many of its errors, the road may have changed.

Each further one wears the friction that was used away at this rate [1/s].
"""
WIDEST_ANSWER = 2.0
_ROWS_AT_ONCE = 512


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Observation:
    """What an `Observer` makes of the car and the road.

    From `update` each field is one number. From `run` each has the shape (samples,). The motion is
    NaN while a signal that it needs has been missing for 0.25 s.

    Attributes:
        vx: The forward speed at the centre of gravity [m/s].
        vy: The speed to the left there [m/s].
        yaw_rate: The yaw rate [rad/s], without the sensor's bias.
        sideslip: The angle from the car's heading to its course [rad], positive to the left.
        mu: The road's peak friction [-] for the side force of the weaker axle.
        low: The lower end of the 90 % interval of `mu`.
        high: The upper end of that interval. It is at least 1.3 unless `excited` is true.
        excited: Whether the car has used enough of its grip for `high` to be less than twice `low`.
        explained: Whether some road explains the signals, and they show the speed. Otherwise the
            interval is wide.
        mu_scale: The factor [-] on the tires' peak forces that describes this road to the model.
        stiffness_scale: The factor [-] on their slip stiffnesses that goes with it.
        utilisation: The friction that the car uses now, over `mu` [-].
        bank: The road's slope across the car [rad], which is positive if it rises to the left.
    """

    vx: Value
    vy: Value
    yaw_rate: Value
    sideslip: Value
    mu: Value
    low: Value
    high: Value
    excited: Value
    explained: Value
    mu_scale: Value
    stiffness_scale: Value
    utilisation: Value
    bank: Value


_FIELDS, _FLAGS = tuple(Observation.__dataclass_fields__), ("excited", "explained")


class _Recent(NamedTuple):
    lagged_steer: Value = 0.0
    steer_rate: Value = 0.0
    ax: Value = 0.0
    ay: Value = 0.0
    reach: Value = 0.0
    """The most friction that the car has lately used on this road."""
    road: Value = 0.0
    """The logarithm of the likeliest friction, a moment ago."""
    misfit: Value = 0.0
    skid: Value = 0.0
    skidding: Value = 0.0
    """The fields of `physics.Skid`."""
    lost: Value = 2 * LONGEST_GAP
    """The time since the filters last took a sample [s]."""


class _State(NamedTuple):
    """Each array that goes in or out adds to a call's time, so the small ones are stacked."""

    roads: Roads
    heard: jax.Array
    recent: jax.Array
    clock: Clock


@jax.tree_util.register_pytree_node_class
class Observer:
    """An estimator of a car's sideslip and the road's friction, in SI units and ISO axes.

    It follows the sensors' noise and biases, the road's banking and the tires' stiffness by itself.
    It is a pytree, and `init` and `update` are pure.

    Args:
        model: One `SingleTrack` or `TwoTrack`, such as the `model` that `identify` has found. Its
            tires are those of a reference road.
        dt: The time between samples [s], from 1e-4 to 0.2. Inside `simulate`, the observer follows
            the time of the run instead.
        model_error: The share of a force by which the model may be wrong for a while [-].
        jump_rate: How often the road is expected to change [1/s].

    Examples:
        >>> model = mfjax.vehicle.SingleTrack(mfjax.example_tire())
        >>> run = mfjax.vehicle.manoeuvres.step_steer(model, steer=0.08, mu_scale=0.6)
        >>> sensors = {name: getattr(run, name) for name in ("steer", "yaw_rate", "ay", "vx")}
        >>> track = mfjax.vehicle.Observer(model, dt=0.01).run(**sensors)
        >>> bool(track.low[-1] < 0.6 < track.high[-1])
        True
    """

    def __init__(
        self,
        model: Vehicle,
        dt: float,
        *,
        model_error: float = 0.03,
        jump_rate: float = 0.02,
    ) -> None:
        if not isinstance(model, Vehicle) or model.shape:
            raise InputError("an observer takes one SingleTrack or TwoTrack; use jax.vmap for many")
        self._model, self._numbers = copy.copy(model), (dt, model_error, jump_rate)
        limits = {"dt": (1e-4, _LONGEST_STEP), "model_error": (1e-3, 1), "jump_rate": (1e-6, 10)}
        for (name, (low, high)), x in zip(limits.items(), self._numbers, strict=True):
            if not isinstance(x, jax.Array) and not (
                isinstance(x, Real) and low <= float(x) <= high
            ):
                raise InputError(f"{name} is a number from {low:g} to {high:g}, not {x!r}")
        self._reference = physics.reference_of(model)
        self._has_fx = model.wheel_slip or all(
            isinstance(x, Tire)
            and not isinstance(x._values, jax.core.Tracer)
            and "fx" in x.channels
            for x in model._tires
        )

    @property
    def model(self) -> Vehicle:
        """The vehicle that the observer was made with. To change it, make another observer."""
        return copy.copy(self._model)

    def init(self) -> Any:
        """Make the observer's state before any sample.

        Returns:
            The state for `update`, which is a pytree of a fixed size.
        """
        return _start()

    def update(self, state: Any, **signals: ArrayLike | None) -> tuple[Any, Observation]:
        """Take one sample. A signal that is NaN is missing from it.

        Args:
            state: The state from `init`, or from the last `update`.
            **signals: One number each for the road wheels' `steer` [rad], the `yaw_rate` [rad/s]
                and the accelerometer's `ay` [m/s²]. The speed is `vx` [m/s], or `front_speed` and
                `rear_speed`, or all three. Those two are each axle's mean spin times its radius
                [m/s]. `ax` [m/s²] and `vy` [m/s] may be added.

        Returns:
            The new state and the `Observation`, as a pair.
        """
        given = _given(signals)
        if any(np.ndim(x) for x in given.values()):
            raise InputError("update takes one sample; use run for a log, and jax.vmap for cars")
        if not is_plain(jax.tree.leaves((state, given))) or self._packed is None:
            return _update(self, state, given)
        sample = np.array([*given.values()]) + np.float64(0)
        state, found = _update_packed(
            self._packed[0], tuple(given), *self._packed[1:], state, sample
        )
        values = zip(_FIELDS, np.asarray(found), strict=True)
        return state, Observation(**{n: x > 0 if n in _FLAGS else x for n, x in values})

    @functools.cached_property
    def _packed(self) -> tuple[Any, jax.Array, list[Any]] | None:
        """The structure, the single numbers in one array, and the other leaves between gaps.

        Each array that goes into a call adds to its time, and a car has dozens of numbers.
        """
        leaves, structure = jax.tree.flatten(without_idle_terms(self))
        if not is_plain(leaves):
            return None
        is_number = [np.ndim(x) == 0 and _is_real(x) for x in leaves]
        numbers = np.array(list(itertools.compress(leaves, is_number)), float)
        others = [None if own else x for x, own in zip(leaves, is_number, strict=True)]
        return structure, jax.device_put(numbers), jax.device_put(others)

    def run(self, **signals: ArrayLike | None) -> Observation:
        """Run the observer along a whole log, from its first state.

        Args:
            **signals: The signals of `update`, each of the shape (samples,) or as one number.

        Returns:
            An `Observation` with the estimate after each sample.
        """
        log = _given(signals)
        shapes = {np.shape(x) for x in log.values()} - {()}
        if len(shapes) != 1 or len(shape := min(shapes)) != 1 or shape == (0,):
            listing = ", ".join(f"{name} {np.shape(x)}" for name, x in log.items())
            raise InputError(f"a log's signals are 1-D and of one length, not {listing}")
        lean, state = without_idle_terms(self), self.init()
        if is_traced((self, log)):
            return _along(lean, state, {n: jnp.broadcast_to(x, shape) for n, x in log.items()})[1]
        require_in_range(steer=log["steer"])
        # One compiled part serves logs of any length.
        table = np.array([np.broadcast_to(x, shape) for x in log.values()], jnp.result_type(float))
        table = np.pad(table, ((0, 0), (0, -shape[0] % _ROWS_AT_ONCE)), constant_values=np.nan)
        parts = []
        for part in np.split(table, table.shape[1] // _ROWS_AT_ONCE, axis=1):
            state, own = _along(lean, state, dict(zip(log, part, strict=True)))
            parts.append(own)
        track = jax.tree.map(lambda *x: np.concatenate(x)[: shape[0]], *parts)
        if (share := 1 - track.explained.mean()) > 0.05:
            remark(
                f"for {share:.0%} of the log no road explains the signals, so the interval is "
                "wide; check their signs and units, and the car"
            )
        return track

    def tree_flatten(self) -> tuple[tuple[Any, ...], bool]:
        return (self._model, self._reference, self._numbers), self._has_fx

    @classmethod
    def tree_unflatten(cls, has_fx: bool, leaves: tuple[Any, ...]) -> "Observer":
        made = cls.__new__(cls)
        (made._model, made._reference, made._numbers), made._has_fx = leaves, has_fx
        return made


def _given(signals: dict[str, Any]) -> dict[str, Any]:
    given = {name: as_argument(x) for name, x in signals.items() if x is not None}
    if unknown := given.keys() - LEAST_NOISE.keys():
        raise InputError(f"unknown signal {min(unknown)!r}; choose from {', '.join(LEAST_NOISE)}")
    if lacking := {"steer", "yaw_rate"} - given.keys():
        raise InputError(f"the observer needs {' and '.join(sorted(lacking))}")
    if given.keys().isdisjoint(("vx", *_TREADS)):
        raise InputError("the observer needs vx, or front_speed and rear_speed")
    return given


def _is_real(x: Any) -> bool:
    """A tire of the user's may also hold indices, which must stay whole numbers."""
    return jnp.issubdtype(jax.typeof(x).dtype, jnp.floating)


def _filters(observer: Observer, spins: bool) -> Filters:
    """Of the model's states the observer keeps only the body's, so its tires act at once."""
    model = observer.model
    model.car = model.car.replace(steer_delay=None)
    model.relaxation = model.heating = False
    model.wheel_slip, model.friction_ellipse = spins, True
    return Filters(model, observer._reference, observer._numbers[1])


@program(is_brief=True)
def _start() -> _State:
    state = _State(physics.start(), jnp.stack(Heard.nothing()), jnp.array(_Recent()), Clock.unset())
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(float)), state)


def _step(
    observer: Observer, state: _State, signals: dict[str, Value]
) -> tuple[_State, Observation]:
    dtype = state.heard.dtype
    observer = jax.tree.map(lambda x: jnp.asarray(x, dtype) if _is_real(x) else x, observer)
    signals = {name: jnp.asarray(x, dtype) for name, x in signals.items()}
    dt = jnp.asarray(state.clock.read(0, observer._numbers[0]).elapsed, dtype)
    treads = [signals[name] for name in _TREADS if name in signals]
    # Treads alone cannot tell their own slip from the car's acceleration.
    shows_ax = not signals.keys().isdisjoint(("ax", "vx"))
    spins = observer._has_fx and len(treads) == 2 and shows_ax
    if not spins and "vx" not in signals:
        signals["vx"] = sum(treads) / len(treads)
    filters, car, step = (
        _filters(observer, spins),
        observer.model.car,
        jnp.minimum(dt, _LONGEST_STEP),
    )
    before, was = Heard(*jnp.unstack(state.heard)), _Recent(*jnp.unstack(state.recent))
    heard, is_new = before.after(signals, dt), was.lost + dt > LONGEST_GAP
    inputs, noise, age = map(by_signal, (heard.course, heard.variance, heard.age))
    speed = inputs["vx"] if "vx" in signals else physics.mean_tread(inputs)

    lagged, rate = jnp.where(is_new, inputs["steer"], was.lagged_steer), ~is_new * was.steer_rate
    if car.steer_delay is not None:
        earlier = jnp.where(is_new, inputs["steer"], by_signal(before.course)["steer"])
        for part in (np.arange(8) + 0.5).tolist():
            steer = earlier + part / 8 * (inputs["steer"] - earlier)
            rate += step / 8 * layout.followed(car.steer_delay, steer, lagged, rate)[1]
            lagged += step / 8 * rate
        inputs["steer"] = layout.followed(car.steer_delay, inputs["steer"], lagged, rate)[0]

    roads = filters.advanced(state.roads, step, -jnp.expm1(-observer._numbers[2] * (was.lost + dt)))
    skid = physics.Skid(was.skid, was.skidding)
    if "vx" not in signals:
        skid = skid.after(roads, by_signal(before.course), inputs, step, is_new)
        # A failed sensor can lead the filters so far astray that they would never find back.
        # Treads that differ much from each other are no better a guide.
        spread = jnp.abs(inputs["front_speed"] - inputs["rear_speed"])
        is_far = jnp.abs(named(roads.belief)["vx"] - speed) > spread + _ASTRAY * guarded_speed(
            speed
        )
        is_new |= is_far & (skid.lasting == 0) & (was.misfit > _UNEXPLAINED)
    anew = filters.restarted(roads, speed, inputs["yaw_rate"])
    roads = jax.tree.map(partial(jnp.where, is_new), anew, roads)
    used = filters.used(was.ax, was.ay, speed)
    roads, square = filters.told(roads, signals, inputs, noise, used, skid, step)
    x, share = named(roads.belief), -jnp.expm1(-dt / _SUSTAINED)
    ax = was.ax + share * (shows_ax * x["ax"] - was.ax)
    ay = was.ay + share * (x["front"] + x["rear"] - was.ay)
    # A friction is proven once it lasts, and no longer than it lasts.
    used = jnp.minimum(
        filters.used(ax, ay, speed), filters.used(x["ax"], x["front"] + x["rear"], speed)
    )
    roads = filters.proven(roads, used, speed, skid, step)
    is_same_road = was.reach < 1.2 * jnp.exp(roads.likeliest)
    alarm = jnp.maximum(physics.shortfall(x) - _ALARM, 0)
    kept = jnp.exp(-(was.lost + dt) * (1 / _MEMORY + _FORGETTING * alarm))
    reach = jnp.maximum(used, is_same_road * was.reach * kept)
    road = was.road + share * (roads.likeliest - was.road)
    misfit = was.misfit + step / _PATIENCE * (jnp.minimum(square, 10 * _UNEXPLAINED) - was.misfit)

    needed = ("steer", "yaw_rate", *(_TREADS if spins else ["vx"]))
    is_heard = jnp.array([age[name] for name in needed]).max() < LONGEST_GAP
    # Signals beyond any car's could overflow, and must not end the estimate for good.
    is_sound = jnp.isfinite(roads.mean.sum() + roads.evidence.sum() + misfit)
    # Wheels that stand still may be locked.
    fastest = speed if "vx" in signals else jnp.maximum(jnp.abs(speed), jnp.abs(x["vx"]))
    later = _Recent._make([lagged, rate, ax, ay, reach, road, misfit, *skid, 0.0])
    roads, recent = jax.tree.map(
        partial(jnp.where, is_heard & is_sound & (filters.froude(fastest) > _CRAWL)),
        (roads, later),
        (state.roads, was._replace(ax=0.0, ay=0.0, lost=was.lost + dt)),
    )
    rolling = jnp.array([speed, car.lr * inputs["yaw_rate"], inputs["yaw_rate"]])
    found = _observation(observer, filters, roads, recent, jnp.where(is_heard, rolling, jnp.nan))
    return _State(roads, jnp.stack(heard), jnp.stack(recent), state.clock.restarted()), found


def _observation(
    observer: Observer, filters: Filters, roads: Roads, recent: _Recent, rolling: jax.Array
) -> Observation:
    """`rolling` has vx, vy and the yaw rate for a sample that the filters did not take."""
    x, is_adrift = named(roads.belief), physics.doubt_of(roads, "vx") * recent.skidding > _ADRIFT
    explained = (recent.misfit < _UNEXPLAINED) & ~is_adrift
    middle, (low, high) = roads.likeliest, roads.quantiles((0.05, 0.9))
    front = observer._reference.front_is_weaker
    mu = jnp.exp(middle + front * x["front grip"] + (1 - front) * x["rear grip"])
    below, above = (jnp.hypot(jnp.maximum(x, 0), _SHAPE) for x in (middle - low, high - middle))
    # What the car has done is the only sure lower bound.
    proven = jnp.minimum(_SURE * recent.reach, recent.reach - _BIAS)
    below = jnp.maximum(below, jnp.log(mu / jnp.maximum(proven, FRICTIONS[0].item())))
    above = jnp.hypot(above, _UNSEEN * jnp.maximum(1 - recent.reach / mu, 0))
    # The friction is known no better than the force, which is poorly without an accelerometer.
    above = jnp.hypot(
        above, _DEVIATIONS * physics.doubt_of(roads, "front", "rear") / (GRAVITY * mu)
    )
    above = jnp.hypot(above, _OF_MISFIT * jnp.sqrt(recent.misfit))
    above = jnp.maximum(above, jnp.log(recent.reach / mu + 1e-9) + _SHAPE)
    # A lower peak counts once it lasts, as a wheel that hops loses its force for a moment too.
    above += jnp.maximum(recent.road - middle, 0)
    below, above = (jnp.maximum(x, ~explained * math.log(WIDEST_ANSWER)) for x in (below, above))
    excited = below + above < math.log(WIDEST_ANSWER)
    vx, vy, r = jnp.where(recent.lost > 0, rolling, jnp.array([x["vx"], x["vy"], x["yaw_rate"]]))
    return Observation(
        vx=vx,
        vy=vy,
        yaw_rate=r,
        sideslip=jnp.arctan(vy / guarded_speed(vx, 0.1)),
        mu=mu,
        low=mu * jnp.exp(-below),
        high=jnp.maximum(mu * jnp.exp(above), ~excited * USUAL[1]),
        excited=excited,
        explained=explained,
        mu_scale=mu / observer._reference.friction,
        stiffness_scale=jnp.exp((x["front stiffness"] + x["rear stiffness"]) / 2),
        utilisation=filters.used(recent.ax, recent.ay, x["vx"]) / mu,
        bank=jnp.arcsin(jnp.clip(x["bank"] / GRAVITY, -1, 1)),
    )


@program(**WIDE_VECTORS)
def _update(
    observer: Observer, state: _State, signals: dict[str, Value]
) -> tuple[_State, Observation]:
    return in_kernels(partial(_step, observer, state, signals))


@program(2, **WIDE_VECTORS)
def _update_packed(
    structure: Any,
    names: tuple[str, ...],
    numbers: jax.Array,
    others: list[Any],
    state: _State,
    sample: jax.Array,
) -> tuple[_State, jax.Array]:
    singles = iter(jnp.unstack(numbers))
    observer = structure.unflatten([next(singles) if x is None else x for x in others])
    state, found = _update(observer, state, dict(zip(names, jnp.unstack(sample), strict=True)))
    return state, jnp.array(list(vars(found).values()))


@program(**WIDE_VECTORS)
def _along(observer: Observer, state: _State, log: dict[str, Value]) -> tuple[_State, Observation]:
    return jax.lax.scan(lambda *x: in_kernels(partial(_step, observer, *x)), state, log)
