"""`refit`: fits named coefficients of a tire to arrays, inside JAX."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.fitting.lsq import sizes
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.refit import arguments, batch, search
from mfjax.fitting.refit.problem import Member, Spec
from mfjax.models.arguments import precision_of
from mfjax.models.printing import figure
from mfjax.models.quantities import OUTPUTS
from mfjax.models.registry import positions
from mfjax.models.tire import Tire, ignores_temperature, in_kelvin

Shape = tuple[int, ...]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Refit:
    """The result of `refit`. It is a pytree, and every array in it has the batch's shape."""

    Status: ClassVar = search.Status

    tire: Tire
    ok: jax.Array
    status: jax.Array
    """A `Refit.Status` for each member. Only `CONVERGED` is `ok`."""
    rmse: dict[str, jax.Array]
    """By channel: the weighted RMSE of `tire` [N or N·m], or NaN where there are no rows."""
    stderr: dict[str, jax.Array]
    """By free coefficient: its standard error. It is infinite where the rows leave it open."""
    at_bound: dict[str, jax.Array]
    """By free coefficient: whether a bound keeps it from where the data would take it."""

    def __repr__(self) -> str:
        if not isinstance(self.ok, np.ndarray | jax.Array) or isinstance(self.ok, jax.core.Tracer):
            return f"Refit({self.tire!r})"
        lines = [f"Refit: {np.count_nonzero(self.ok):,} of {self.ok.size:,} converged"]
        for name, error in self.stderr.items():
            lines.append(f"{name}: {figure(getattr(self.tire, name))}, stderr {figure(error, 2)}")
        lines += [
            f"{c.capitalize()}: RMSE {figure(x)} {OUTPUTS[c].unit}" for c, x in self.rmse.items()
        ]
        return "\n  ".join(lines)


def refit(
    tire: Tire,
    free: str | Iterable[str],
    *,
    fz: ArrayLike,
    kappa: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    gamma: ArrayLike | None = None,
    pressure: ArrayLike | None = None,
    vx: ArrayLike | None = None,
    temperature: ArrayLike | None = None,
    fx: ArrayLike | None = None,
    fy: ArrayLike | None = None,
    mz: ArrayLike | None = None,
    mx: ArrayLike | None = None,
    my: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    bounds: Mapping[str, tuple[ArrayLike | None, ArrayLike | None]] | None = None,
    starts: int = 1,
    loss: str = "squared",
) -> Refit:
    """Fit the `free` coefficients of a tire to measured forces and moments, and hold the others.

    It is a pure function: it works under `jit`, `vmap`, `scan` and sharding, and is differentiable
    by every array. The inputs and the measured values are those of `Tire.forces`, in SI units and
    ISO axes. They broadcast, with the rows along the last axis, and NaN marks a missing value. The
    axes before the last are a batch of independent fits, and line up with a batch of tires.

    Unlike `fit`, it follows the data alone, and does not keep the tire plausible beyond them.

    Args:
        tire: The first start, and the values of all other coefficients.
        free: Names, or patterns such as "PK*", which match those of the measured channels.
        weight: A factor on each row's squared error. A row of weight zero is left out.
        bounds: (low, high) by name, in place of bounds that follow from `tire`. Each may be a
            number, an array of the batch's shape, or None for no bound.
        starts: The number of starts for each member. The best one is kept.
        loss: "squared", or "huber", "cauchy" or "tukey" against outliers. Their thresholds follow
            each member's own noise.
    """
    arguments.require_settings(tire, loss, starts)
    inputs = _given(fz=fz, kappa=kappa, alpha=alpha, gamma=gamma, pressure=pressure, vx=vx)
    if temperature is not None and not ignores_temperature(tire):
        inputs["temperature"] = in_kelvin(arguments.numbers("temperature", temperature))
    measured = _given(fx=fx, fy=fy, mz=mz, mx=mx, my=my)
    weights = _given(weight=1.0 if weight is None else weight)
    structure, patterns = tire._structure, arguments.patterns_of(free)
    names = arguments.free_names(structure, patterns, tuple(measured), tuple(inputs))
    limits = arguments.bounds_of(structure, names, bounds)
    shape, rows = arguments.shapes(tire, inputs | measured | weights, limits)
    arguments.require_channels(tire, measured)
    spec = Spec(structure, names, Loss(loss), int(starts), rows, sizes.tiles_of_member(rows))
    given = Member(tire._values, inputs, measured, weights["weight"], limits)  # type: ignore[arg-type]
    if batch.is_for_threads(spec, math.prod(shape), given):
        results = batch.solve_in_threads(spec, _members(shape, given, np), math.prod(shape))
        found = _jitted_result(spec, shape, tire._values, results)
    else:
        found = _refit(spec, shape, given)
    return (
        replace(found, tire=Tire(structure, found.tire._values, tire.info)) if tire.info else found
    )


def _given(**columns: Any) -> dict[str, Any]:
    return {name: arguments.numbers(name, x) for name, x in columns.items() if x is not None}


@partial(jax.jit, static_argnums=(0, 1))
def _refit(spec: Spec, shape: Shape, given: Member) -> Refit:
    return _result(spec, shape, given.values, batch.solve(spec, _members(shape, given, jnp)))


def _members(shape: Shape, given: Member, xp: Any) -> Member:
    """The arrays in one precision, as vectors that all share or with a row for each member."""
    dtype = precision_of([*given.inputs.values(), *given.measured.values()])

    def flat(x: Any) -> Any:
        x = xp.atleast_1d(xp.asarray(x, dtype))
        if math.prod(x.shape[:-1]) == 1:
            return x.reshape(-1)
        return xp.broadcast_to(x, (*shape, x.shape[-1])).reshape(-1, x.shape[-1])

    bounds = {n: xp.stack(xp.broadcast_arrays(*pair), axis=-1) for n, pair in given.bounds.items()}
    return jax.tree.map(flat, given._replace(bounds=bounds))


def _result(spec: Spec, shape: Shape, values: jax.Array, results: batch.Results) -> Refit:
    def by_name(table: jax.Array) -> dict[str, jax.Array]:
        return {name: table[:, index].reshape(shape) for index, name in enumerate(spec.free)}

    optimum, index = results.optimum, positions(spec.structure)
    # A choice takes on the sharding of the batch, which a concatenation would refuse to guess.
    values = jnp.asarray(values)
    for name, x in by_name(optimum.point).items():
        is_here = np.arange(len(index)) == index[name]
        values = jnp.where(is_here, x[..., None].astype(values.dtype), values)
    return Refit(
        tire=Tire(spec.structure, values),
        ok=optimum.status.reshape(shape) == search.Status.CONVERGED,
        status=optimum.status.reshape(shape),
        rmse={channel: x.reshape(shape) for channel, x in results.rmse.items()},
        stderr=by_name(results.stderr),
        at_bound=by_name(optimum.side != 0),
    )


_jitted_result = jax.jit(_result, static_argnums=(0, 1))
