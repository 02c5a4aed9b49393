"""`refit`: fits named coefficients of a tire to arrays, inside JAX."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.fitting.lsq import devices
from mfjax.fitting.lsq.devices import in_blocks, mapped
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.refit import arguments, search
from mfjax.fitting.refit.problem import STRETCHES, ByName, Member, Spec
from mfjax.fitting.refit.search import Optimum, Status
from mfjax.models.arguments import as_names, precision_of
from mfjax.models.backend import tiles
from mfjax.models.backend.compiler import WIDE_VECTORS
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.programs import is_plain, program
from mfjax.models.printing import figure
from mfjax.models.quantities import OUTPUTS
from mfjax.models.registry import as_needed, positions
from mfjax.models.tire import Tire, ignores_temperature, in_kelvin


class Results(NamedTuple):
    """Arrays with a row for each member."""

    optimum: Optimum
    rmse: ByName
    stderr: jax.Array


def solve(spec: Spec, members: Member) -> Results:
    """In `members`, an array is a vector that all share or else has a row for each."""
    lanes = partial(devices.members_at_once, spec.tile * spec.starts, spec.rows, len(spec.free))
    (optimum,) = mapped(lanes, partial(_optimum, spec))(jax.lax.stop_gradient(members))
    point = _moving(spec, members, optimum)
    found = (optimum.status <= Status.STEP_LIMIT)[:, None]
    figures = (partial(_guarded, f, spec) for f in (search.rmse, search.stderr, search.misfits))
    rmse, stderr, misfits = mapped(lanes, *figures)(members, point, found)
    # Unlike `jnp.select`, each choice takes on the sharding of the batch.
    is_open = (optimum.status == Status.CONVERGED) & ~jnp.isfinite(stderr).all(1)
    status = jnp.where(is_open, np.int8(Status.UNDETERMINED), optimum.status)
    status = jnp.where(found[:, 0] & misfits, np.int8(Status.MISFIT), status)
    return Results(Optimum(point, optimum.side, status), rmse, jnp.where(found, stderr, jnp.inf))


def _optimum(spec: Spec, member: Member) -> Optimum:
    return in_kernels(partial(search.optimum, spec, member))


def _guarded(figure: Any, spec: Spec, member: Member, point: jax.Array, found: jax.Array) -> Any:
    """A failed member's figure has no derivative, so that its NaN cannot reach shared arrays."""
    given = jax.tree.map(lambda x: jnp.where(found, x, jax.lax.stop_gradient(x)), (member, point))
    return in_kernels(partial(figure, spec, *given))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _moving(spec: Spec, members: Member, optimum: Optimum) -> jax.Array:
    """The optimum's point, as a function of the members."""
    return optimum.point


@_moving.defjvp
def _(spec: Spec, primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    members, optimum = primals
    point = _moving(spec, members, optimum)

    def tangent(member: Member, change: Member, own: Optimum) -> jax.Array:
        return search.tangent(spec, member, change, own._replace(status=own.status[0]))

    # The Hessian keeps the values of a whole evaluation for each free coefficient.
    free = len(spec.free)
    lanes = devices.members_at_once(spec.tile * free, spec.rows * free, free, len(point))
    own = optimum._replace(point=point, status=optimum.status[:, None])
    return point, in_blocks(tangent, lanes, members, tangents[0], own)


_solve_block = program(1, is_brief=True, **WIDE_VECTORS)(solve)


def _in_threads(spec: Spec, members: Member, count: int) -> Results:
    """`solve` for NumPy arrays on a CPU. Blocks have few sizes, so no other count compiles anew."""
    size = devices.members_per_call(spec.rows * spec.starts)
    if count < 8 * size:
        size = min(size, 1 if count == 1 else 16)

    def of_block(first: int) -> Results:
        chosen = np.minimum(np.arange(first, first + size), count - 1)
        block = jax.tree.map(lambda x: x[chosen] if x.ndim == 2 else x, members)
        return jax.tree.map(np.asarray, _solve_block(spec, block))

    parts = [of_block(0), *tiles.in_threads(of_block, range(size, count, size))]
    return jax.tree.map(lambda *x: np.concatenate(x)[:count], *parts)


Shape = tuple[int, ...]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Refit:
    """The result of `refit`. It is a pytree, and every array in it has the batch's shape.

    Attributes:
        tire: The fitted tire, or the batch of them.
        ok: Whether the search converged, the tire follows the data, and the data determine every
            free coefficient. `stderr` says how closely, and `at_bound` whether a bound had a part.
        status: How the fit ended, as the number of a `Refit.Status`. Only `CONVERGED` (0) is ok.
            Three others also give the best coefficients that were found. `STEP_LIMIT` (1) means
            that the search had not converged, `MISFIT` (5) large errors or a clipped sensor, and
            `UNDETERMINED` (6) an infinite `stderr`. The rest keep the starting tire.
            `TOO_FEW_ROWS` (2) means fewer values than free coefficients. `INVALID` (3) means an
            impossible input, such as an infinite value or a negative weight. `UNEXPLAINED` (4)
            means that the fit misses most of the data, as with a wrong sign.
        rmse: The weighted RMSE of `tire` by channel [N or N·m]. It is NaN where there are no rows.
        stderr: The standard error of each free coefficient, by name and in its own unit. It is
            infinite where the rows leave the coefficient open.
        at_bound: For each free coefficient, whether a bound keeps it from where the data would take
            it.
    """

    Status: ClassVar = search.Status

    tire: Tire
    ok: jax.Array
    status: jax.Array
    rmse: dict[str, jax.Array]
    stderr: dict[str, jax.Array]
    at_bound: dict[str, jax.Array]

    def __repr__(self) -> str:
        if not isinstance(self.ok, np.ndarray | jax.Array) or isinstance(self.ok, jax.core.Tracer):
            return f"Refit({self.tire!r})"
        lines = [f"Refit: {np.count_nonzero(self.ok):,} of {self.ok.size:,} ok"]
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
    """Fit the named coefficients of a tire to measured forces and moments, and hold the others.

    It is a pure function, which works under `jit`, `vmap`, `scan` and sharding, and is
    differentiable by every array. Unlike `fit`, it follows the data alone, and does not keep the
    tire plausible beyond them.

    The inputs and the measured values are in SI units and ISO axes, and at least one force or
    moment is needed. They broadcast, with the rows along the last axis, and NaN marks a missing
    value. The axes before the last are a batch of independent fits, and line up with a batch of
    tires. A call takes up to 2³⁴ rows in all. A row is left out if an input is NaN or it has no
    load. A newton counts alike in Fx and Fy, and a moment counts relative to its own size.

    Args:
        tire: One tire or a batch. It gives the first start, and the values of the held
            coefficients.
        free: The coefficients to fit, as names or as patterns such as `"PK*"`. A pattern matches
            only the coefficients of the measured channels, and corrections only if it begins with
            CORR.
        fz: The load [N].
        kappa: The slip ratio [-]. By default it is zero.
        alpha: The slip angle [rad]. By default it is zero.
        gamma: The inclination [rad]. By default it is zero.
        pressure: The inflation pressure [Pa]. By default it is the tire's INFLPRES.
        vx: The forward speed [m/s]. By default it is the tire's LONGVL.
        temperature: The tread's temperature [K]. By default it is the tire's TEMP_REF.
        fx: The measured longitudinal force [N].
        fy: The measured lateral force [N].
        mz: The measured aligning moment [N·m].
        mx: The measured overturning moment [N·m].
        my: The measured rolling resistance moment [N·m].
        weight: A factor on each row's squared error, which is 1 by default. A row of weight zero is
            left out.
        bounds: (low, high) by name, in place of bounds that follow from `tire`. Each end may be a
            number, an array of the batch's shape, or None for no bound. Equal ends fix a
            coefficient, which then counts as `at_bound` and has a standard error of zero.
        starts: The number of starting points for each fit, from 1 to 4,096. The best one is kept.
        loss: "squared", or "huber", "cauchy" or "tukey" against outliers. Their thresholds follow
            each fit's own noise.

    Returns:
        A `Refit`, with the fitted tires and the status and errors of each.

    Examples:
        >>> tire, alpha = mfjax.example_tire(), np.linspace(-0.2, 0.2, 41)
        >>> fy = tire.forces(4000.0, alpha=alpha, mu_scale=0.8).fy
        >>> wet = mfjax.refit(tire, ["PDY1", "PKY1"], fz=4000.0, alpha=alpha, fy=fy).tire
    """
    arguments.require_settings(tire, loss, starts)
    inputs = _given(fz=fz, kappa=kappa, alpha=alpha, gamma=gamma, pressure=pressure, vx=vx)
    if temperature is not None and not ignores_temperature(tire):
        inputs["temperature"] = in_kelvin(arguments.numbers("temperature", temperature))
    measured = _given(fx=fx, fy=fy, mz=mz, mx=mx, my=my)
    weights = _given(weight=1.0 if weight is None else weight)
    structure, patterns = tire._structure, tuple(as_names("free", free))
    names = arguments.free_names(structure, patterns, tuple(measured), tuple(inputs))
    limits = arguments.bounds_of(structure, names, bounds)
    shape, rows = arguments.shapes(tire, inputs | measured | weights, limits)
    arguments.require_channels(tire, measured)
    if not any(name.startswith("CORR") for name in names):
        structure = as_needed(structure, tire._values)
    padded = tiles.size_class(-(-rows // STRETCHES)) * STRETCHES
    spec = Spec(structure, names, Loss(loss), int(starts), padded, devices.tiles_of_member(padded))
    given = Member(tire._values, inputs, measured, weights["weight"], limits)  # type: ignore[arg-type]
    if devices.on_cpu() and is_plain(jax.tree.leaves(given)):
        results = _in_threads(spec, _members(spec, shape, given, np), math.prod(shape))
        found = jax.device_put(_result(spec, shape, tire._values, results, np))
    else:
        found = _refit(spec, shape, given)
    return replace(found, tire=Tire(tire._structure, found.tire._values, tire._info))


def _given(**columns: Any) -> dict[str, Any]:
    return {name: arguments.numbers(name, x) for name, x in columns.items() if x is not None}


@program(2)
def _refit(spec: Spec, shape: Shape, given: Member) -> Refit:
    return _result(spec, shape, given.values, solve(spec, _members(spec, shape, given, jnp)), jnp)


def _members(spec: Spec, shape: Shape, given: Member, xp: Any) -> Member:
    """The arrays in one precision, as vectors that all share or with a row for each member.

    Missing rows fill them up to those of the `spec`.
    """
    dtype = precision_of([*given.inputs.values(), *given.measured.values()])

    def flat(x: Any) -> Any:
        x = xp.atleast_1d(xp.asarray(x, dtype))
        if math.prod(x.shape[:-1]) == 1:
            return x.reshape(-1)
        return xp.broadcast_to(x, (*shape, x.shape[-1])).reshape(-1, x.shape[-1])

    bounds = {n: xp.stack(xp.broadcast_arrays(*pair), axis=-1) for n, pair in given.bounds.items()}
    own = jax.tree.map(flat, given._replace(bounds=bounds))
    rows = max(x.shape[-1] for x in jax.tree.leaves((own.inputs, own.measured, own.weight)))

    def filled(x: Any) -> Any:
        x = xp.broadcast_to(x, (*x.shape[:-1], rows))
        missing = [(0, 0)] * (x.ndim - 1) + [(0, spec.rows - rows)]
        return xp.pad(x, missing, constant_values=np.nan) if rows < spec.rows else x

    inputs, weight = jax.tree.map(
        lambda x: filled(x) if x.shape[-1] > 1 else x, (own.inputs, own.weight)
    )
    return own._replace(inputs=inputs, measured=jax.tree.map(filled, own.measured), weight=weight)


def _result(spec: Spec, shape: Shape, values: jax.Array, results: Results, xp: Any) -> Refit:
    def by_name(table: jax.Array) -> dict[str, jax.Array]:
        return {name: table[:, index].reshape(shape) for index, name in enumerate(spec.free)}

    optimum, index = results.optimum, positions(spec.structure)
    values = xp.asarray(values, jnp.result_type(values))
    slots = np.zeros(values.shape[-1], int)
    slots[[index[name] for name in spec.free]] = np.arange(len(spec.free)) + 1
    fitted = optimum.point.astype(values.dtype)[:, slots - 1].reshape(*shape, -1)
    # A choice takes on the sharding of the batch, which a concatenation would refuse to guess.
    values = xp.where(slots > 0, fitted, values)
    return Refit(
        tire=Tire(spec.structure, values),
        ok=optimum.status.reshape(shape) == search.Status.CONVERGED,
        status=optimum.status.reshape(shape),
        rmse={channel: x.reshape(shape) for channel, x in results.rmse.items()},
        stderr=by_name(results.stderr),
        at_bound=by_name(optimum.side != 0),
    )
