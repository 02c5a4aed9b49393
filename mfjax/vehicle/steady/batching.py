"""Checks the arguments of a steady state, and spreads their batch over the calls of one program."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.lsq import devices
from mfjax.models import batches
from mfjax.models.arguments import as_argument
from mfjax.models.backend.compiler import is_traced
from mfjax.models.backend.maths import Value
from mfjax.models.backend.tiles import in_threads
from mfjax.models.tire import without_idle_terms
from mfjax.vehicle.dynamics import Vehicle


def checked(model: Vehicle, **arguments: Any) -> list[Any]:
    """The arguments as arrays. The speed and the road's scales must be above zero."""
    if not isinstance(model, Vehicle):
        raise InputError(f"expected a SingleTrack or TwoTrack, not {type(model).__name__}")
    arrays = []
    for name, given in arguments.items():
        x: Any = None if callable(given) or given is None else as_argument(given)
        if not isinstance(x, jax.core.Tracer):
            if np.asarray(x).dtype.kind not in "iuf" or not np.isfinite(x).all():
                raise InputError(f"{name} takes finite numbers")
            if name in ("speed", "ds", "mu_scale", "stiffness_scale") and np.any(x <= 0):
                raise InputError(f"{name} must be above 0, not {np.min(x):g}")
            if name in ("steer", "sideslip") and np.any(np.abs(x) > 1):
                raise InputError(f"{name} is in radians, and at most 1")
        arrays.append(x)
    return arrays


def for_each(solve: Callable[..., Any], at_once: int, model: Vehicle, *arguments: Value) -> Any:
    """A program that is mapped over its arguments, for each member of their broadcast batch.

    A CPU takes `at_once` members at a time. One program then serves batches of any size.
    """
    shapes = {f"argument {i + 2}": np.shape(x) for i, x in enumerate(arguments)}
    shape = batches.lined_up({"vehicles": model.shape} | shapes)
    if not (count := math.prod(shape)):
        raise InputError("there is no point to solve, since an argument is empty")
    traced = is_traced((model, arguments))
    xp: Any = jnp if traced else np
    tile = at_once if devices.on_cpu() else 256 * at_once
    tile = min(tile, count) if traced else tile if count > 1 else 1
    places = np.resize(np.arange(count), (-(-count // tile), tile))

    def members(own: batches.Shape) -> np.ndarray:
        """For each place in each tile, its member of a batch of this shape."""
        return np.broadcast_to(np.arange(math.prod(own)).reshape(own), shape).ravel()[places]

    def picked(own: batches.Shape, tree: Any, index: Any) -> Any:
        return jax.tree.map(
            lambda x: xp.asarray(x).reshape(math.prod(own), *np.shape(x)[len(own) :])[index], tree
        )

    model = without_idle_terms(model)
    floats = (xp.asarray(x, jnp.result_type(float)) for x in arguments)
    tiles, cars = [picked(x.shape, x, members(x.shape)) for x in floats], members(model.shape)

    def of_tile(rows: Any, own: list[Value]) -> Any:
        return solve(picked(model.shape, model, rows) if model.shape else model, *own)

    if traced and len(places) > 1:
        found = jax.lax.map(lambda x: of_tile(*x), (cars, tiles))
    else:
        work = [(rows, [x[i] for x in tiles]) for i, rows in enumerate(cars)]
        parts = [of_tile(*work[0])]
        parts += in_threads(lambda x: jax.device_get(of_tile(*x)), work[1:])
        found = jax.tree.map(lambda *x: xp.stack(x), *parts)
    return jax.tree.map(
        lambda x: x.reshape(places.size, *x.shape[2:])[:count].reshape(shape + x.shape[2:])[()],
        found,
    )


def mapped(function: Callable[..., Any], model: Vehicle, *arguments: Value) -> Any:
    """A function of one vehicle and many points, for points that may each have their own."""
    if not model.shape:
        return function(model, *arguments)
    found = jax.vmap(function)(model, *(x[:, None] for x in arguments))
    return jax.tree.map(lambda x: x[:, 0], found)


def unless_failed(ok: Value, figures: Any) -> Any:
    return jax.tree.map(lambda x: jnp.where(ok, x, jnp.nan), figures)
