"""Lets any pytree with a `forces` method stand in for a tire model in a vehicle's equations.

All else that a vehicle needs of a tire, such as its slopes and peaks, is measured on those forces.
"""

import inspect
from collections.abc import Callable
from dataclasses import fields, replace
from numbers import Number
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.maths import JAX, Value
from mfjax.models.interface import Forces, Properties
from mfjax.models.point import grip_of, stretch
from mfjax.models.quantities import SLIP_OF, Inputs

_SLIPS = np.geomspace(0.02, 0.4, 12)
"""The peak is the largest force at these slips."""
_SMALL = 2e-3
"""The slope is that between this slip and its opposite."""
_USUAL_SPEED = 16.7


class Curve(NamedTuple):
    """What the equations read of a pure-slip curve."""

    stiffness: Value
    D: Value
    force: Callable[[Any], Value]


def accepted(tire: Any) -> Any:
    """The tire, with each function among its leaves made static, as equinox keeps them there."""
    kind = type(tire).__name__
    if not callable(getattr(tire, "forces", None)) or isinstance(tire, type):
        raise InputError(
            f"a vehicle takes a Tire or a pytree with a forces method, not {kind}; see mfjax.load"
        )
    if "alpha" not in _keywords(tire):
        raise InputError(f"{kind}.forces must take the load, and then alpha and perhaps kappa")

    def leaf(x: Any) -> Any:
        if isinstance(x, Number | np.ndarray | np.generic | jax.Array):
            return x
        if x is tire or not callable(x):
            raise InputError(
                f"{kind} must be a pytree of numbers, but JAX cannot trace a {type(x).__name__}; "
                "make it a NamedTuple, or use jax.tree_util.register_dataclass"
            )
        return jax.tree_util.Partial(x)

    return jax.tree.map(leaf, tire)


def _keywords(tire: Any) -> list[str]:
    offered, taken = ["kappa", "alpha", "gamma", "vx"], inspect.signature(tire.forces).parameters
    takes_all = any(x.kind is x.VAR_KEYWORD for x in taken.values())
    return [name for name in offered if takes_all or name in taken]


def forces(tire: Any, x: Inputs, *_: Any) -> Forces:
    """The road acts as it does on a `Tire`: it stretches the slips, and scales the forces."""
    names, by = _keywords(tire), stretch(x, JAX)
    given = {"kappa": by * x.kappa, "alpha": by * x.alpha, "gamma": x.gamma}
    given["vx"] = _USUAL_SPEED if x.vx is None else x.vx
    by_name = "fz" in list(inspect.signature(tire.forces).parameters)[1:]

    @jnp.vectorize
    def at(fz: Value, *others: Value) -> tuple[Value, ...]:
        named = dict(zip(names, others, strict=True))
        f = tire.forces(fz=fz, **named) if by_name else tire.forces(fz, **named)
        if not (hasattr(f, "fx") and hasattr(f, "fy")) or np.size(f.fx) * np.size(f.fy) != 1:
            raise InputError(
                f"{type(tire).__name__}.forces must give an object with one fx and one fy for one "
                "wheel, such as mfjax.Forces"
            )
        own = (getattr(f, field.name, None) for field in fields(Forces))
        return tuple(jnp.asarray(0 if x is None else x, fz.dtype).reshape(()) for x in own)

    lifted = x.fz <= 0
    fx, fy, mz, mx, my = at(
        jnp.where(lifted, 1.0, jnp.asarray(x.fz, float)), *(given[name] for name in names)
    )
    grip = grip_of(x, JAX)
    return Forces(*(jnp.where(lifted, 0, f) for f in (grip * fx, grip * fy, grip * mz, mx, my)))


def _along(tire: Any, x: Inputs, channel: str, slips: Value) -> jax.Array:
    """The pure force on the reference road, with a first axis for the slips."""
    pure = replace(x, kappa=0.0, alpha=0.0, mu_scale=None, stiffness_scale=None)
    return getattr(forces(tire, replace(pure, **{SLIP_OF[channel]: slips})), channel)


def shape(tire: Any, x: Inputs, _: str, channel: str, *__: Any) -> Curve:
    slips = np.append([_SMALL, -_SMALL], _SLIPS)
    f = _along(tire, x, channel, slips.reshape(-1, *[1] * jnp.ndim(x.fz)))
    slip = stretch(x, JAX) * getattr(x, SLIP_OF[channel])
    slope, most = (f[0] - f[1]) / (2 * _SMALL), jnp.abs(f).max(axis=0)
    # A force that ignores its slip, such as a rolling resistance alone, has no peak.
    return Curve(slope, (slope != 0) * most, lambda _: _along(tire, x, channel, slip))


def properties(tire: Any, fz: Value) -> Properties:
    """The stiffnesses and the frictions at these loads. The rest is NaN."""
    x, y = (shape(tire, Inputs(fz), "capped", channel) for channel in ("fx", "fy"))
    load = jnp.where(fz > 0, fz, 1)
    return Properties(x.stiffness, y.stiffness, x.D / load, y.D / load, *[jnp.nan * load] * 5)


def peak_slips(tire: Any, fz: Value, sides: Value) -> jax.Array:
    """The slip ratio of the largest Fx, as (wheels, sides)."""
    slips = np.geomspace(0.01, 1, 100)[:, None, None] * sides
    best = jnp.argmax(sides * _along(tire, Inputs(fz[:, None]), "fx", slips), axis=0)
    return jnp.take_along_axis(slips[:, 0], best, axis=0)
