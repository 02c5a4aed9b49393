"""How grip, peak friction and stiffness change with the load and other conditions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.analysis.bands import ByTire, across
from mfjax.analysis.peaks import are_tested, peak, require_peak, require_within, tested_slip
from mfjax.errors import InputError
from mfjax.models import evaluation, marks, registry
from mfjax.models.arguments import (
    as_argument,
    as_input,
    compiled_like_inputs,
    elementwise,
    precision_of,
)
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import JAX, Value
from mfjax.models.backend.programs import program
from mfjax.models.interface import Structure
from mfjax.models.mf import thermal
from mfjax.models.quantities import HELD_CONDITIONS, SLIP_OF, Inputs
from mfjax.models.tire import Tire, without_idle_terms

Channel = Literal["fx", "fy"]
STIFFNESS = {"fx": "slip_stiffness", "fy": "cornering_stiffness"}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Trend(ByTire):
    """The result of `trend`. Each field has the axes of the batch, then those of the conditions.

    Attributes:
        mu: The peak force over the load [-].
        slip: The slip ratio [-] or slip angle [rad] at the peak.
        stiffness: The slip stiffness [N] or cornering stiffness [N/rad], with its sign in ISO axes.
        d_mu: The exact derivative of `mu`. It is per N, rad, Pa or K, as the condition is.
        d_slip: The derivative of `slip`, per the same unit.
        d_stiffness: The derivative of `stiffness`, per the same unit.
        reached: False if the curve has no peak up to a slip ratio of 1 or a slip angle of 60°.
        tested: False if the peak's slip or a condition lies outside the ranges that the tire
            states.
        ok: False where the load is not above zero.
        grip: The largest force over the load [-] at any slip up to `within`.
        d_grip: The derivative of `grip`, per the unit of the condition.
        within: The size of the slip ratio [-] or slip angle [rad] up to which `grip` is taken.
        grip_tested: False if the slip that gives `grip`, or a condition, lies outside the tested
            ranges.
    """

    mu: Value
    slip: Value
    stiffness: Value
    d_mu: Value
    d_slip: Value
    d_stiffness: Value
    reached: Value
    tested: Value
    ok: Value
    grip: Value = None
    d_grip: Value = None
    within: Value = None
    grip_tested: Value = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AxleGrip(ByTire):
    """The result of `axle`. Each field has the axes of the batch, then those of the conditions.

    Attributes:
        force: The sum of the sizes of the two wheels' peaks [N].
        mu: That force over the axle's load [-].
        loss: The share of the force that the transfer costs [-].
        reached: Whether both curves have a peak, as in `mfjax.Peak`.
        ok: False where the load is not above zero, or the transfer exceeds it.
    """

    force: Value
    mu: Value
    loss: Value
    reached: Value
    ok: Value


def require_load(fz: Any) -> None:
    """Refuse loads that are not positive. Inside `jit`, the result's status reports them."""
    if isinstance(fz, jax.core.Tracer):
        return
    if not np.size(fz):
        raise InputError("the list of loads is empty")
    if not np.all((np.asarray(fz) > 0) & np.isfinite(fz)):
        raise InputError(f"the load must be finite and above zero, not {np.min(fz):g} N")


def trend(
    tire: Tire,
    fz: ArrayLike,
    channel: Channel = "fy",
    side: int = 1,
    *,
    over: Literal["fz", "gamma", "pressure", "temperature"] = "fz",
    gamma: ArrayLike = 0.0,
    pressure: ArrayLike | None = None,
    temperature: ArrayLike | None = None,
    within: ArrayLike | None = None,
) -> Trend:
    """Grip, peak friction, peak slip and stiffness in pure slip, and their slopes.

    The conditions broadcast with each other. A batch of tires adds its axes in front, and
    `.band()` then gives the spread. It works under `jax.jit` and `jax.grad`.

    Args:
        tire: One tire or a batch, of any model.
        fz: The load [N].
        channel: "fy" or "fx".
        side: +1 for positive slip, and -1 for negative slip.
        over: The condition by which the slopes are taken.
        gamma: The inclination [rad].
        pressure: The inflation pressure [Pa]. By default it is the tire's own.
        temperature: The temperature of the tread [K]. By default it is the tire's reference.
        within: The size of the slip ratio [-] or slip angle [rad] up to which the grip is taken.
            By default it is the largest slip that was tested. For a tire that states no tested
            range, the grip is then its peak friction.

    Returns:
        A `Trend`.

    Examples:
        >>> loads = np.linspace(2000, 6000, 5)
        >>> study = mfjax.sensitivity.trend(mfjax.example_tire(), loads, within=np.radians(8))
        >>> grip, change_per_kn = study.grip, 1000 * study.d_grip
    """
    require_peak(tire, channel, side)
    require_within(channel, within)
    require_load(fz)
    if over not in HELD_CONDITIONS:
        raise InputError(f"a trend is over one of {', '.join(HELD_CONDITIONS)}, not {over!r}")
    conditions = _checked(fz=fz, gamma=gamma, pressure=pressure, temperature=temperature)
    within, batch_axes = as_argument(within), len(tire.shape)
    tire = without_idle_terms(across(tire, conditions, within))
    study = partial(_trend, channel, over, tire._structure)
    found = elementwise(study, tire._values, conditions, within, as_argument(side))
    return replace(found, _batch_axes=batch_axes)


def _checked(**conditions: Any) -> dict[str, Any]:
    return {name: as_input(name, x) for name, x in conditions.items()}


@program(3, is_brief=True)
def _trend(
    channel: Channel,
    over: str,
    structure: Structure,
    values: Any,
    conditions: dict[str, Any],
    within: Any,
    side: Any,
) -> Trend:
    tire, dtype = Tire(structure, values), precision_of(jax.tree.leaves(conditions))
    p = evaluation.Unpacked(jnp.asarray(tire._values, dtype), registry.positions(tire._structure))
    if within is None:
        # The tested range is a record of the test, and no coefficient to be sensitive to.
        within = jax.lax.stop_gradient(tested_slip(p, channel, side, JAX))
    last = jnp.where(side < 0, -1, 1) * jnp.asarray(within, dtype)
    start = conditions[over]
    if start is None and over == "temperature":
        # A tire without a reference gives the same at any temperature.
        start = getattr(tire, "TEMP_REF", jnp.full(tire.shape, thermal.HOTTEST))
    elif start is None:
        start = jnp.where(tire.INFLPRES == 0, getattr(tire, "NOMPRES", 0.0), tire.INFLPRES)

    def figures(value: jax.Array) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        at: dict[str, Any] = conditions | {over: value}
        top = peak(tire, channel=channel, side=side, **at)
        stiffness = getattr(tire.properties(**at), STIFFNESS[channel])
        # The curve has at most one peak, so until then it is highest at the last slip.
        x = jax.tree.map(lambda x: jnp.asarray(x, dtype), Inputs(**at, **{SLIP_OF[channel]: last}))
        shape = registry.definition(tire._structure).shape(p, x, "capped", channel, JAX)
        at_last = JAX.abs(shape.force(JAX)) / jnp.where(x.fz > 0, x.fz, 1.0)
        has_peaked = jnp.abs(top.slip) <= jnp.abs(last)
        grip = jnp.where(has_peaked, top.mu, at_last)
        grip_tested = jnp.where(has_peaked, top.tested, are_tested(p, x, JAX))
        return (top.mu, top.slip, stiffness, grip), (top.reached, top.tested, grip_tested)

    start = jnp.asarray(start, dtype)
    along = (start,), (jnp.ones_like(start),)
    values, slopes, status = in_kernels(lambda: jax.jvp(figures, *along, has_aux=True))
    fields = (*values[:3], *slopes[:3], *status[:2], conditions["fz"] > 0)
    fields += (values[3], slopes[3], jnp.abs(last), status[2])
    return Trend(*jnp.broadcast_arrays(*fields), _batch_axes=0)  # type: ignore[misc, arg-type]


def axle(
    tire: Tire,
    fz: ArrayLike,
    transfer: ArrayLike,
    channel: Channel = "fy",
    side: int = 1,
    *,
    gamma: ArrayLike = 0.0,
    pressure: ArrayLike | None = None,
    temperature: ArrayLike | None = None,
) -> AxleGrip:
    """The grip of an axle whose wheels carry `fz` + `transfer` and `fz` − `transfer` [N].

    The first wheel has this tire, and the second its mirror image. Each is at its own peak, so
    with one slip angle for both the loss would be somewhat larger. If the tire's side is unknown,
    so is the wheel that it belongs on, and the result is the mean of the two choices.

    Args:
        tire: One tire or a batch, of any model.
        fz: The static load of one wheel [N].
        transfer: The load [N] that moves to the first wheel from the second.
        channel: "fy" or "fx".
        side: +1 for positive slip, and -1 for negative slip.
        gamma: The inclination of the first wheel [rad].
        pressure: The inflation pressure [Pa]. By default it is the tire's own.
        temperature: The temperature of the tread [K]. By default it is the tire's reference.

    Returns:
        An `AxleGrip`, whose shapes are as in `trend`.
    """
    require_peak(tire, channel, side)
    require_load(fz)
    fz, transfer = map(as_argument, (fz, transfer))
    traced = any(isinstance(x, jax.core.Tracer) for x in (fz, transfer))
    if not traced and not np.all(np.abs(transfer) <= fz):
        raise InputError("the transfer cannot exceed the static load of one wheel, fz")
    held = _checked(gamma=gamma, pressure=pressure, temperature=temperature)
    return compiled_like_inputs(partial(_axle, channel), tire, fz, transfer, held, side)


@program(1)
def _axle(
    channel: Channel, tire: Tire, fz: Any, transfer: Any, held: dict[str, Any], side: Any
) -> AxleGrip:
    batch_axes, ok = len(tire.shape), (fz > 0) & (jnp.abs(transfer) <= fz)
    # One more axis holds the two wheels with the transfer, and the two without.
    fz, moved, held = jax.tree.map(
        lambda x: jnp.asarray(x)[..., None], (fz, jnp.clip(transfer, -fz, fz), held)
    )
    loads = fz + moved * np.array([1, -1, 0, 0], np.int8)
    # The mirror image at one slip angle is the tire itself at the opposite one.
    sides = side * np.array([1, -1, 1, -1] if channel == "fy" else [1] * 4)
    # Four more hold the same for the mirror image, which also leans the other way.
    loads = jnp.concatenate([loads, loads], axis=-1)
    sides = jnp.concatenate([sides, -sides if channel == "fy" else sides])
    held["gamma"] = held["gamma"] * np.repeat(np.array([1, -1], np.int8), 4)
    tire = across(tire, loads, held)
    top = peak(tire, loads, channel, sides, **held)
    is_either = sum(marks.read(tire, name) for name in ("unknown", "symmetric")) > 0
    sizes, reached = jnp.abs(top.force), top.reached | (loads == 0)
    sizes = jnp.where(is_either, (sizes[..., :4] + sizes[..., 4:]) / 2, sizes[..., :4])
    force, even = sizes[..., :2].sum(-1), sizes[..., 2:].sum(-1)
    return AxleGrip(
        force,
        force / jnp.where(fz > 0, 2 * fz, 1.0)[..., 0],
        jnp.where(even > 0, 1 - force / jnp.where(even > 0, even, 1.0), 0.0),
        (reached[..., :4] & (reached[..., 4:] | ~is_either)).all(-1),
        jnp.broadcast_to(ok, force.shape),
        _batch_axes=batch_axes,
    )
