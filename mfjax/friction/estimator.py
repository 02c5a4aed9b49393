"""`FrictionEstimator`: the road's peak friction from a known tire's forces and slips."""

import copy
import math
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.analysis.peaks import peak
from mfjax.errors import InputError, keyword, remark
from mfjax.friction import blocks, classical, grid, road, sensors
from mfjax.friction.blocks import FORCES, Signals
from mfjax.friction.road import Belief, Settings
from mfjax.friction.sensors import Sensors
from mfjax.models.arguments import as_argument
from mfjax.models.backend.compiler import WIDE_VECTORS, is_traced
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.models.quantities import SLIP_OF
from mfjax.models.tire import (
    Tire,
    ignores_temperature,
    in_kelvin,
    require_single,
    without_idle_terms,
)
from mfjax.vehicle.clock import Clock

METHODS: dict[str, Any] = {"grid": grid, "ekf": classical.Kalman, "rls": classical.SlipSlope}
_WIDEST_ANSWER = math.log(2.0)
_EDGE = 0.06
"""An interval is at the edge of the range if it ends this near to it, in logarithms."""
_UNEXPLAINED = 4.0
"""No road explains errors that are this many times the stated noise."""
_NOT_EXPLAINED = (
    "no road explains the data within their noise, so the interval is wide; "
    "check the signs, the units and the tire"
)
_LEAST_NOISE = 0.005
"""The noise of a force over its load is never estimated to be below this."""
_BLOCKS_AT_ONCE = 128
_LONGEST = 1.0
"""The filters forget in proportion to a block's length, which holds up to this many seconds."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class FrictionEstimate:
    """An estimate of the road's friction.

    From `FrictionEstimator.update` each field is one number. From `FrictionEstimator.run` each has
    the shape (samples,).

    Attributes:
        mu: The peak friction [-] at the current load. It is that of Fx if Fx is measured, and
            otherwise that of Fy.
        low: The lower end of the 90 % interval of `mu`.
        high: The upper end of that interval.
        mu_scale: The factor [-] on the tire's peak forces that describes this road to
            `Tire.forces`.
        stiffness_scale: The factor [-] on the tire's slip stiffnesses that goes with it.
        utilisation: This sample's force over the peak [-]. It is 0 if the sample was skipped.
        excited: Whether the tire has used enough of its grip for `high` to be less than twice
            `low`.
        kappa_offset: The offset [-] that the sensors seem to add to the slip ratio.
        alpha_offset: The offset [rad] that the sensors seem to add to the slip angle.
        explained: Whether some road in the estimator's range explains the data. While none does,
            the interval is wide.
    """

    mu: Value
    low: Value
    high: Value
    mu_scale: Value
    stiffness_scale: Value
    utilisation: Value
    excited: Value
    kappa_offset: Value
    alpha_offset: Value
    explained: Value = True


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _State:
    filter: Any
    sensors: Sensors
    belief: Belief
    held: jax.Array
    """The last load and temperature that could be used."""
    sums: jax.Array
    age: jax.Array
    """The time since the last block ended, over the estimator's `dt`."""
    clock: Clock


@jax.tree_util.register_pytree_node_class
class FrictionEstimator:
    """An estimator of road friction from one tire's forces and slips, in SI units and ISO axes.

    It is a pytree. `init` and `update` are pure, and `jax.vmap` maps them over wheels.

    Args:
        tire: One tire, as it behaves on its reference road. It is kept as the attribute `tire`.
        dt: The time between samples [s], from 1e-5 to 1. Inside `vehicle.simulate`, the estimator
            follows the time of the run instead.
        method: "grid" applies Bayes' rule over a grid of roads. "ekf" is a Kalman filter, and "rls"
            is recursive least squares. Those two are smaller, but their intervals are less
            reliable.
        force_noise: The standard deviation of one sample of a force [N]. By default it is 2 % of
            the nominal load.
        moment_noise: The same for Mz [N·m]. By default it is the force's noise times 4 cm.
        slip_noise: The same for the slip ratio [-] and the slip angle [rad].
        slip_offset: The standard deviation of a slip's unknown offset [- or rad], or 0 if there is
            none. The offset may drift slowly.
        model_error: The share of a force by which the tire may be wrong [-].
        jump_rate: How often the road is expected to change [1/s].

    Examples:
        >>> tire, kappa = mfjax.example_tire(), 0.04 * np.sin(np.arange(500) / 30)
        >>> fx = tire.forces(4000.0, kappa, mu_scale=0.6).fx
        >>> mfjax.FrictionEstimator(tire, dt=0.01).run(fz=4000.0, kappa=kappa, fx=fx).mu.shape
        (500,)
    """

    tire: Tire
    _settings: Settings
    _method: str
    _block: int

    def __init__(
        self,
        tire: Tire,
        dt: float,
        *,
        method: Literal["grid", "ekf", "rls"] = "grid",
        force_noise: float | None = None,
        moment_noise: float | None = None,
        slip_noise: float = 0.002,
        slip_offset: float = 0.006,
        model_error: float = 0.045,
        jump_rate: float = 0.01,
    ) -> None:
        require_single(tire, "FrictionEstimator")
        if method not in list(METHODS):
            raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
        if not isinstance(dt, Real) or not 1e-5 <= dt <= _LONGEST:
            raise InputError(f"dt is the seconds between samples, from 1e-5 to 1: not {dt!r}")
        self.tire, self._method, self._block = tire, method, max(round(blocks.SECONDS / dt), 1)
        force = 0.02 * self._nominal if force_noise is None else force_noise
        given = {
            "force_noise": force,
            "moment_noise": 0.04 * force if moment_noise is None else moment_noise,
            "slip_noise": slip_noise,
            "slip_offset": slip_offset,
            "model_error": model_error,
            "jump_rate": jump_rate,
        }
        for name, value in given.items():
            most = math.inf if name in ("force_noise", "moment_noise") else 1.0
            if isinstance(value, Real) and not (0 <= value < most and (value or most == 1)):
                raise InputError(
                    f"{name} must be {'from 0 to 1' if most == 1 else 'above 0'}, not {value}"
                )
        self._settings = Settings(**given, seconds=self._block * dt)  # type: ignore[arg-type]

    def init(self) -> Any:
        """Make the estimator's state before any sample.

        Returns:
            The state for `update`, which is a pytree of a fixed size.
        """
        dtype = jnp.result_type(float)
        method, s = METHODS[self._method], self._on_its_road(dtype)
        start = method.start(s, dtype)
        held = jnp.asarray([self._nominal, getattr(self.tire, "TEMP_REF", 0.0)], dtype)
        parts = sensors.start(s, dtype), method.belief(s, start), held, blocks.empty(dtype)
        return _State(start, *parts, jnp.zeros((), dtype), Clock.unset())

    def update(
        self, state: Any, *, fz: ArrayLike, **signals: ArrayLike | None
    ) -> tuple[Any, FrictionEstimate]:
        """Take one sample, in which each signal is one number.

        A sample with NaN, a lifted wheel or a speed below 1 m/s is skipped, but a gap in the
        temperature takes its last reading.

        Args:
            state: The state from `init`, or from the last `update`.
            fz: The load [N].
            **signals: Give `kappa` [-] with `fx` [N], or `alpha` [rad] with `fy` [N], or all four.
                `mz` [N·m], `gamma` [rad], `vx` [m/s] and `temperature` [K] may be added.

        Returns:
            The new state and the `FrictionEstimate`, as a pair.
        """
        given = self._signals(fz, signals)
        if any(np.ndim(value) for value in given.values()):
            raise InputError("update takes one sample; use run for a log, and jax.vmap for wheels")
        return _update(self, state, given)

    def run(self, *, fz: ArrayLike, **signals: ArrayLike | None) -> FrictionEstimate:
        """Run the estimator along a whole log, from its first state.

        Args:
            fz: The load [N], of the shape (samples,) or as one number.
            **signals: The signals of `update`, each of the shape (samples,) or as one number.

        Returns:
            A `FrictionEstimate` with the estimate after each sample.
        """
        log = self._log(fz, signals)
        if is_traced((self, log)):
            return _run(self, log)[0]
        self._require_loaded(np.asarray(log["fz"]))
        track = _run(self, log)[0]
        if (share := 1 - np.mean(np.asarray(track.explained))) > 0.05:
            remark(f"for {share:.0%} of the log, {_NOT_EXPLAINED}")
        return track

    def with_noise_of(self, *, fz: ArrayLike, **signals: ArrayLike | None) -> "FrictionEstimator":
        """Estimate the noise levels from a log that has at least 3 s under load.

        Correlated errors count as the white noise that would mislead as much.

        Args:
            fz: The load [N], as in `run`.
            **signals: The other signals, as in `run`.

        Returns:
            A copy of this `FrictionEstimator` with those noise levels.
        """
        given = self._log(fz, signals)
        arrays = np.broadcast_arrays(*(np.asarray(x, float) for x in given.values()))
        log = dict(zip(given, arrays, strict=True))
        loads = log["fz"][log["fz"] > 0]
        if len(loads) < 30 * self._block:
            raise InputError("estimating the noise needs a log of at least 3 s under load")
        # A filter hides the white noise, so a little is assumed, for the estimator to scale up.
        forces = [name for name in FORCES[:2] if name in log]
        slip = max(_LEAST_NOISE / 10, *(_white(log[SLIP_OF[name]]) for name in forces))
        force = max(_LEAST_NOISE * np.median(loads), *(_white(log[name]) for name in forces))
        moment = max(_white(log["mz"]), 0.01 * force) if "mz" in log else 0.04 * force
        levels = {"force_noise": force, "moment_noise": moment, "slip_noise": slip}
        track, excess = _run(self._with(levels), given)
        used = np.asarray(excess)[np.asarray(track.utilisation) > 0]
        more = float(np.exp(0.5 * np.quantile(used, 0.7))) if len(used) else 1.0
        sizes = np.hypot.reduce([log[name] for name in forces])
        if more * force / np.sqrt(self._block) > 0.5 * np.nanquantile(sizes, 0.95) > 2 * force:
            remark(_NOT_EXPLAINED)
        return self._with({name: float(more * x) for name, x in levels.items()})

    @property
    def noise(self) -> dict[str, float]:
        """The noise levels in use, with the names and units of the keywords that set them."""
        return {name: x for name, x in vars(self._settings).items() if name.endswith("_noise")}

    @property
    def _nominal(self) -> Value:
        return self.tire.FNOMIN * getattr(self.tire, "LFZO", 1.0)

    def _with(self, settings: dict[str, Any]) -> "FrictionEstimator":
        other = copy.copy(self)
        other._settings = replace(self._settings, **settings)
        return other

    def _on_its_road(self, dtype: Any) -> Settings:
        """The settings, with a range that reaches a dry road's friction from any reference."""
        p = self.tire.properties(self._nominal)
        mu = jnp.maximum(jnp.maximum(jnp.abs(p.mu_x), jnp.abs(p.mu_y)), 0.01)
        return replace(self._settings, unit=jnp.maximum(1 / mu, 1.0).astype(dtype))

    @property
    def _lightest(self) -> Value:
        """The load [N] below which a wheel counts as lifted."""
        limits = 0.05 * self._nominal, 2.5 * self._settings.force_noise
        return min(limits) if all(isinstance(x, Real) for x in limits) else jnp.minimum(*limits)

    def _require_loaded(self, loads: np.ndarray) -> None:
        if np.any(loads > 0) and not np.any(loads > self._lightest):
            raise InputError(
                f"every load is far below the tire's nominal {float(self._nominal):.4g} N, so the "
                "wheel counts as lifted; give loads in newtons, and state FNOMIN or the noise with "
                + keyword("force_noise")
            )

    def _signals(self, fz: ArrayLike, others: dict[str, Any]) -> Signals:
        given = {name: as_argument(x) for name, x in {"fz": fz, **others}.items() if x is not None}
        known = (*blocks.POINT, "vx", "temperature", *FORCES)
        if unknown := given.keys() - set(known):
            raise InputError(f"unknown signal {min(unknown)!r}; choose from {', '.join(known)}")
        forces = [name for name in FORCES if name in given]
        if forces in ([], ["mz"]) or any(SLIP_OF[name] not in given for name in forces):
            raise InputError("give kappa with fx, or alpha with fy and perhaps mz, or all of them")
        on_host = isinstance(self.tire._values, np.ndarray)
        if on_host and (lacking := set(forces) - set(self.tire.channels)):
            raise InputError(f"this tire has no {min(lacking).capitalize()}; leave that signal out")
        in_kelvin(given.get("temperature"))
        if ignores_temperature(self.tire):
            given.pop("temperature", None)
        return given

    def _log(self, fz: ArrayLike, others: dict[str, Any]) -> Signals:
        given = self._signals(fz, others)
        shapes = {np.shape(value) for value in given.values()} - {()}
        if len(shapes) != 1 or len(min(shapes)) != 1 or min(shapes) == (0,):
            listing = ", ".join(f"{name} {np.shape(value)}" for name, value in given.items())
            raise InputError(f"a log's signals are 1-D and of one length, not {listing}")
        return given

    def tree_flatten(self) -> tuple[tuple[Tire, Settings], tuple[str, int]]:
        return (self.tire, self._settings), (self._method, self._block)

    @classmethod
    def tree_unflatten(
        cls, static: tuple[str, int], leaves: tuple[Tire, Settings]
    ) -> "FrictionEstimator":
        made = cls.__new__(cls)
        (made.tire, made._settings), (made._method, made._block) = leaves, static
        return made


def _white(signal: np.ndarray) -> float:
    """The standard deviation of a signal's white noise, from its second differences."""
    steps = np.abs(np.diff(signal[np.isfinite(signal)], 2))
    return 1.4826 * float(np.median(steps)) / math.sqrt(6) if len(steps) else 0.0


def _in_precision(
    e: FrictionEstimator, signals: Signals, dtype: Any
) -> tuple[FrictionEstimator, Signals]:
    shape = jnp.broadcast_shapes(*map(jnp.shape, signals.values()))
    e, signals = jax.tree.map(lambda x: jnp.asarray(x, dtype), (e, signals))
    e._settings = e._on_its_road(dtype)
    return e, {name: jnp.broadcast_to(x, shape) for name, x in signals.items()}


def _end_block(e: FrictionEstimator, signals: Signals, state: _State) -> _State:
    method, s = METHODS[e._method], sensors.in_use(e._settings, state.sensors)
    channels = tuple(index for index, name in enumerate(FORCES) if name in signals)
    block = blocks.mean(state.sums, e._nominal)
    tire = e.tire.at_temperature(block.temperature) if "temperature" in signals else e.tire
    excited = in_kernels(partial(road.is_excited, tire, block, state.sensors.offset, s))
    filtered, residual = method.step(tire, s, channels, state.filter, state.sensors, block, excited)
    learnt = filtered, sensors.learn(state.sensors, s, block, residual, excited)
    # Signals beyond any tire's could overflow, and must not end the estimate for good.
    sound = jnp.isfinite(sum(x.sum() for x in jax.tree.leaves(learnt)))
    kept, known = jax.tree.map(
        lambda *x: jnp.where(sound, *x), learnt, (state.filter, state.sensors)
    )
    cleared = 0 * state.sums, 0 * state.age
    return _State(kept, known, method.belief(s, kept), state.held, *cleared, state.clock)


@program(is_brief=True)
def _update(
    e: FrictionEstimator, state: _State, signals: Signals
) -> tuple[_State, FrictionEstimate]:
    e, signals = _in_precision(e, signals, state.sums.dtype)
    added = blocks.tally(blocks.bridged(signals, state.held[1]), e._lightest)
    held = jnp.where(added[-1] > 0, blocks.held(added), state.held)
    dt = e._settings.seconds / e._block
    age = state.age + (state.clock.read(0, dt).elapsed / dt).astype(dt.dtype)
    state = replace(
        state, held=held, sums=state.sums + added, age=age, clock=state.clock.restarted()
    )
    end_block = partial(_end_block, e._with({"seconds": jnp.minimum(age * dt, _LONGEST)}), signals)
    # Unlike a `cond`, a loop is skipped under `vmap` too, unless some wheel needs it.
    state = jax.lax.while_loop(lambda s: s.age > e._block - 0.01, end_block, state)
    known = state.belief, state.sensors
    return state, in_kernels(partial(_estimate, e, signals, *known, held, added))


def _run(e: FrictionEstimator, signals: Signals) -> tuple[FrictionEstimate, jax.Array]:
    """The estimates, and the sensors' excess of noise.

    It runs the log in parts of equal length, so that only the log and the result take memory.
    Outside a transformation it loops over them here, so one compiled part serves all long logs.
    """
    e = without_idle_terms(e)
    if is_traced((e, signals)):
        return _scan_parts(e, signals)
    dtype = jnp.result_type(float)
    e = jax.device_put(jax.tree.map(lambda x: np.asarray(x, dtype), e))
    log = np.stack(np.broadcast_arrays(*signals.values())).astype(dtype)
    count = log.shape[1]
    length = e._block * min(1 << ((count - 1) // e._block).bit_length(), _BLOCKS_AT_ONCE)
    log = np.pad(log, ((0, 0), (0, -count % length)), constant_values=np.nan)
    state, parts = _start(e), []
    for part in np.split(log, log.shape[1] // length, axis=1):
        state, estimates = _next_part(e, state, dict(zip(signals, part, strict=True)))
        parts.append(estimates)
    return jax.device_put(jax.tree.map(lambda *x: np.concatenate(x)[:count], *parts))


@program(is_brief=True)
def _start(e: FrictionEstimator) -> _State:
    # Weak types would make the first part compile apart from the others.
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), e.init())


@program(is_brief=True, **WIDE_VECTORS)
def _next_part(
    e: FrictionEstimator, state: _State, signals: Signals
) -> tuple[_State, tuple[FrictionEstimate, jax.Array]]:
    e, signals = _in_precision(e, signals, state.sums.dtype)
    return _run_part(e, state, signals)


@program()
def _scan_parts(e: FrictionEstimator, signals: Signals) -> tuple[FrictionEstimate, jax.Array]:
    start = e.init()
    e, signals = _in_precision(e, signals, start.sums.dtype)
    count = len(signals["fz"])
    parts = -(-count // (_BLOCKS_AT_ONCE * e._block))
    length = -(-count // (parts * e._block)) * e._block
    padded = {
        name: jnp.pad(x, (0, parts * length - count), constant_values=jnp.nan).reshape(parts, -1)
        for name, x in signals.items()
    }
    estimates = jax.lax.scan(partial(_run_part, e), start, padded)[1]
    return jax.tree.map(lambda x: x.ravel()[:count], estimates)


def _run_part(
    e: FrictionEstimator, start: _State, signals: Signals
) -> tuple[_State, tuple[FrictionEstimate, jax.Array]]:
    """Run whole blocks at a time, so that the filter runs once for each, even under `vmap`."""
    added = blocks.tally(blocks.bridged(signals, start.held[1]), e._lightest)
    rows = jnp.arange(len(added))

    def advance(state: _State, sums: jax.Array) -> tuple[_State, tuple[Belief, Sensors]]:
        state = _end_block(e, signals, replace(state, sums=sums))
        return state, (state.belief, state.sensors)

    end, learnt = jax.lax.scan(advance, start, added.reshape(-1, e._block, added.shape[-1]).sum(1))
    belief, known = jax.tree.map(
        lambda first, later: jnp.concatenate([first[None], later])[(rows + 1) // e._block],
        (start.belief, start.sensors),
        learnt,
    )
    last_used = jax.lax.cummax(jnp.where(added[:, -1] > 0, rows, -1))
    held = jnp.where(last_used[:, None] < 0, start.held, blocks.held(added)[last_used])
    estimates = in_kernels(partial(_estimate, e, signals, belief, known, held, added))
    return replace(end, held=held[-1]), (estimates, known.excess)


def _widened(belief: Belief, known: Sensors, s: Settings) -> tuple[Belief, jax.Array]:
    """The belief with the doubts that no filter sees, and whether the data are explained."""
    low, middle, high, stiffness = belief
    least, most = (jnp.log(s.unit * x) for x in road.MU_SCALES)
    # The tire's own error is the same in every block, so it does not average out.
    below, above = (jnp.hypot(x, s.model_error) for x in (middle - low, high - middle))
    at_least, at_most = low < least + _EDGE, high > most - _EDGE
    misfits = known.excess > 2 * math.log(_UNEXPLAINED)
    below = jnp.where(at_least | misfits, jnp.maximum(below, _WIDEST_ANSWER), below)
    above = jnp.where(at_most | misfits, jnp.maximum(above, _WIDEST_ANSWER), above)
    beyond = (middle > most - 2 * _EDGE) | (middle < least + 2 * _EDGE)
    return Belief(middle - below, middle, middle + above, stiffness), ~(misfits | beyond)


def _estimate(
    e: FrictionEstimator,
    signals: Signals,
    belief: Belief,
    known: Sensors,
    held: jax.Array,
    added: jax.Array,
) -> FrictionEstimate:
    load, temperature = held[..., 0], held[..., 1:] if "temperature" in signals else None
    sides = jnp.array([1, -1])
    peaks = {
        c: peak(e.tire, held[..., :1], c, sides, temperature=temperature).mu.mean(-1)  # type: ignore[arg-type]
        for c in ("fx", "fy")
        if c in signals
    }
    belief, explained = _widened(belief, known, e._settings)
    low, scale, high, stiffness = map(jnp.exp, belief)
    used = sum(
        (added[..., 4 + FORCES.index(c)] / (mu * scale * load)) ** 2 for c, mu in peaks.items()
    )
    mu = next(iter(peaks.values()))
    excited = belief.high - belief.low < _WIDEST_ANSWER
    return FrictionEstimate(
        mu * scale,
        mu * low,
        mu * high,
        scale,
        stiffness,
        jnp.sqrt(used),
        excited,
        known.offset.mean[..., 0],
        known.offset.mean[..., 1],
        explained,
    )
