"""How peak friction, its slip and the stiffness change with the load and other conditions."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.analysis.bands import ByTire, across
from mfjax.analysis.peaks import peak, require_peak
from mfjax.errors import InputError
from mfjax.models.arguments import as_argument, precision_of
from mfjax.models.backend.maths import Value
from mfjax.models.mf import thermal
from mfjax.models.quantities import HELD_CONDITIONS
from mfjax.models.tire import Tire, in_kelvin

Channel = Literal["fx", "fy"]
STIFFNESS = {"fx": "slip_stiffness", "fy": "cornering_stiffness"}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Trend(ByTire):
    """The result of `trend`. Each field has the axes of the batch, then those of the conditions."""

    mu: Value
    """The peak force over the load [-]."""
    slip: Value
    """The slip ratio [-] or slip angle [rad] at the peak."""
    stiffness: Value
    """The slip stiffness [N] or cornering stiffness [N/rad], with its sign in ISO axes."""
    d_mu: Value
    d_slip: Value
    d_stiffness: Value
    """The three derivatives are exact. They are per N, rad, Pa or K, as the condition is."""
    reached: Value
    tested: Value
    """`reached` and `tested` are as in `mfjax.Peak`."""
    ok: Value
    """False where the load is not above zero."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AxleGrip(ByTire):
    """The result of `axle`. Each field has the axes of the batch, then those of the conditions."""

    force: Value
    """The sum of the sizes of the two wheels' peaks [N]."""
    mu: Value
    """That force over the axle's load [-]."""
    loss: Value
    """The share of the force that the transfer costs [-]."""
    reached: Value
    """Whether both curves have a peak, as in `mfjax.Peak`."""
    ok: Value
    """False where the load is not above zero, or the transfer exceeds it."""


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
) -> Trend:
    """Peak friction, peak slip and stiffness in pure slip, with their slopes `over` a condition.

    The load [N], the inclination [rad], the pressure [Pa] and the temperature [K] broadcast with
    each other. A batch of tires adds its axes in front, and `.band()` then gives the spread.
    """
    require_peak(tire, channel, side)
    require_load(fz)
    if over not in HELD_CONDITIONS:
        raise InputError(f"a trend is over one of {', '.join(HELD_CONDITIONS)}, not {over!r}")
    conditions = dict(fz=as_argument(fz), gamma=as_argument(gamma), pressure=as_argument(pressure))
    conditions["temperature"] = in_kelvin(temperature)
    return _trend(tire, conditions, side, channel, over)


@partial(jax.jit, static_argnums=(3, 4))
def _trend(tire: Tire, conditions: dict[str, Any], side: Any, channel: Channel, over: str) -> Trend:
    batch_axes, dtype = len(tire.shape), precision_of(jax.tree.leaves(conditions))
    tire = across(tire, conditions)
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
        return (top.mu, top.slip, stiffness), (top.reached, top.tested)

    start = jnp.asarray(start, dtype)
    values, slopes, status = jax.jvp(figures, (start,), (jnp.ones_like(start),), has_aux=True)
    ok = jnp.broadcast_to(conditions["fz"] > 0, values[0].shape)
    return Trend(*values, *slopes, *status, ok, _batch_axes=batch_axes)  # type: ignore[misc, arg-type]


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

    The first wheel has this tire, with `gamma`, and the second its mirror image. Each is at its
    own peak, so with one slip angle for both the loss would be somewhat larger. The other
    arguments, and the shapes, are as in `trend`.
    """
    require_peak(tire, channel, side)
    require_load(fz)
    fz, transfer, gamma, pressure = map(as_argument, (fz, transfer, gamma, pressure))
    traced = any(isinstance(x, jax.core.Tracer) for x in (fz, transfer))
    if not traced and not np.all(np.abs(transfer) <= fz):
        raise InputError("the transfer cannot exceed the static load of one wheel, fz")
    held = {"gamma": gamma, "pressure": pressure, "temperature": in_kelvin(temperature)}
    return _axle(tire, fz, transfer, held, side, channel)


@partial(jax.jit, static_argnums=5)
def _axle(
    tire: Tire, fz: Any, transfer: Any, held: dict[str, Any], side: Any, channel: Channel
) -> AxleGrip:
    batch_axes, ok = len(tire.shape), (fz > 0) & (jnp.abs(transfer) <= fz)
    # One more axis holds the two wheels with the transfer, and the two without.
    fz, moved, held = jax.tree.map(
        lambda x: jnp.asarray(x)[..., None], (fz, jnp.clip(transfer, -fz, fz), held)
    )
    loads = fz + moved * np.array([1, -1, 0, 0], np.int8)
    # The mirror image at one slip angle is the tire itself at the opposite one.
    sides = side * np.array([1, -1, 1, -1] if channel == "fy" else [1] * 4)
    top = peak(across(tire, loads, held), loads, channel, sides, **held)
    sizes = jnp.abs(top.force)
    force, even = sizes[..., :2].sum(-1), sizes[..., 2:].sum(-1)
    return AxleGrip(
        force,
        force / jnp.where(fz > 0, 2 * fz, 1.0)[..., 0],
        jnp.where(even > 0, 1 - force / jnp.where(even > 0, even, 1.0), 0.0),
        (top.reached | (loads == 0)).all(-1),
        jnp.broadcast_to(ok, force.shape),
        _batch_axes=batch_axes,
    )
