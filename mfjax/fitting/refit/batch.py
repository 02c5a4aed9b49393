"""Runs a whole batch of members: as one JAX program, or in chunks on all of a CPU's cores."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.fitting.lsq import devices, sizes
from mfjax.fitting.lsq.mapping import in_blocks, mapped
from mfjax.fitting.refit import derivative, errors, search
from mfjax.fitting.refit.problem import ByName, Member, Spec
from mfjax.fitting.refit.search import Optimum, Status
from mfjax.models.backend.compiler import WIDE_VECTORS, is_traced


class Results(NamedTuple):
    """Arrays with a row for each member."""

    optimum: Optimum
    rmse: ByName
    stderr: jax.Array


def solve(spec: Spec, members: Member) -> Results:
    """In `members`, an array is a vector that all share or else has a row for each."""
    lanes = partial(sizes.members_at_once, spec.tile * spec.starts, spec.rows, len(spec.free))
    (optimum,) = mapped(lanes, partial(search.optimum, spec))(jax.lax.stop_gradient(members))
    point = _moving(spec, members, optimum)
    found = (optimum.status <= Status.STEP_LIMIT)[:, None]
    figures = (partial(_guarded, figure, spec) for figure in (errors.rmse, errors.stderr))
    rmse, stderr = mapped(lanes, *figures)(members, point, found)
    return Results(optimum._replace(point=point), rmse, jnp.where(found, stderr, jnp.inf))


def _guarded(figure: Any, spec: Spec, member: Member, point: jax.Array, found: jax.Array) -> Any:
    """A failed member's figure has no derivative, so that its NaN cannot reach shared arrays."""
    given = jax.tree.map(lambda x: jnp.where(found, x, jax.lax.stop_gradient(x)), (member, point))
    return figure(spec, *given)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _moving(spec: Spec, members: Member, optimum: Optimum) -> jax.Array:
    """The optimum's point, as a function of the members."""
    return optimum.point


@_moving.defjvp
def _(spec: Spec, primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    members, optimum = primals
    point = _moving(spec, members, optimum)

    def tangent(member: Member, change: Member, own: Optimum) -> jax.Array:
        return derivative.tangent(spec, member, change, own._replace(status=own.status[0]))

    # The Hessian keeps the values of a whole evaluation for each free coefficient.
    free = len(spec.free)
    lanes = sizes.members_at_once(spec.tile * free, spec.rows * free, free, len(point))
    own = optimum._replace(point=point, status=optimum.status[:, None])
    return point, in_blocks(tangent, lanes, members, tangents[0], own)


def is_for_threads(spec: Spec, count: int, arguments: Any) -> bool:
    """Whether this is a large batch for one CPU, outside any transformation.

    XLA runs a program's loop on one core, and takes options only for an outermost `jit`.
    """
    is_large = count >= 4 * sizes.members_per_call(spec.rows * spec.starts)
    return is_large and devices.on_cpu() and devices.count() == 1 and not is_traced(arguments)


def solve_in_threads(spec: Spec, members: Member, count: int) -> Results:
    """`solve` for NumPy arrays. Every call has one size, so no other count compiles anew."""
    size, x64 = sizes.members_per_call(spec.rows * spec.starts), jax.config.values["jax_enable_x64"]

    def call(first: int) -> Results:
        chosen = np.minimum(np.arange(first, first + size), count - 1)
        chunk = jax.tree.map(lambda x: x[chosen] if x.ndim == 2 else x, members)
        with jax.enable_x64(x64):
            return jax.tree.map(np.asarray, _wide(spec, chunk))

    pool = ThreadPoolExecutor(devices.threads())
    try:
        # The first call compiles, which the others would each do again.
        parts = [call(0), *pool.map(call, range(size, count, size))]
    finally:
        pool.shutdown(cancel_futures=True)
    return jax.tree.map(lambda *x: np.concatenate(x)[:count], *parts)


_wide = jax.jit(solve, static_argnums=0, compiler_options=WIDE_VECTORS)
