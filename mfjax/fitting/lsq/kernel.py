"""The device program that runs a block of least-squares jobs on one shared table of rows.

Row counts, job counts, bounds and limits are all data. So one compilation serves every round of
a search, every size of data set and any choice of frozen unknowns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mfjax.fitting.lsq import lm
from mfjax.fitting.lsq.lm import Quadratic
from mfjax.fitting.lsq.rows import product, with_jacobian
from mfjax.models.backend.compiler import reduce_tiles

Arrays = Sequence[jax.Array]


@dataclass(frozen=True)
class Residual:
    function: Callable[[Arrays, Arrays, Arrays], jax.Array]
    """An elementwise function of (unknowns, constants, columns)."""
    unknowns: int
    constants: int
    columns: int
    """The table has one more column, which multiplies the residual."""
    has_pairs: bool = False
    """Whether any job may have rows in pairs. The code for them takes time to compile."""


class Job(NamedTuple):
    """One start on one span of rows. `start` and `prior_mean` are in the unit box."""

    first: Any
    count: Any
    paired: Any
    """The number of leading rows that count in pairs. A pair's residual is the sum of its rows'."""
    hinged: Any
    """The pairs among this many leading rows count only while they are positive."""
    constants: Any
    lower: Any
    width: Any
    start: Any
    prior_mean: Any
    prior_weight: Any
    """The weight of the squared distance from the prior_mean in the cost."""
    huber_threshold: Any
    """Beyond this size, a pair that is not hinged costs only linearly more, as in Huber's loss."""
    max_steps: Any
    tolerance: Any


class End(NamedTuple):
    point: Any
    cost: Any
    steps: Any
    gradient: Any
    gram: Any
    """JᵀJ. It is left out in float32, where it is too rough to invert."""


def run_block(
    residual: Residual, tile: int, side_by_side: bool, table: jax.Array, jobs: Job, used: jax.Array
) -> End:
    """Run the first `used[0]` jobs: all at once on an accelerator, in turn on a CPU."""
    run = partial(_run, residual, tile, table)
    if side_by_side:
        return jax.vmap(run)(jobs)

    def next_job(index: jax.Array, ends: End) -> End:
        end = run(jax.tree.map(lambda field: field[index], jobs))
        return jax.tree.map(lambda field, value: field.at[index].set(value), ends, end)

    points = jnp.zeros_like(jobs.start)
    gram = points[..., None] * points[:, None] if points.dtype == jnp.float64 else None
    blank = End(points, jnp.zeros_like(jobs.prior_weight), jnp.zeros_like(jobs.count), points, gram)
    return jax.lax.fori_loop(0, used[0], next_job, blank)


def _run(residual: Residual, tile: int, table: jax.Array, job: Job) -> End:
    def quadratic(point: jax.Array) -> Quadratic:
        moments = _moments(residual, tile, table, job, job.lower + point * job.width)
        offset = point - job.prior_mean
        return Quadratic(
            moments[-1, -1] + job.prior_weight * jnp.sum(offset * offset),
            moments[-1, :-1] * job.width + job.prior_weight * offset,
            moments[:-1, :-1] * job.width * job.width[:, None] + job.prior_weight * identity,
        )

    identity = jnp.eye(residual.unknowns, dtype=table.dtype)
    state = lm.minimise(quadratic, job.start, job.max_steps, job.tolerance)
    gram = state.there.gram if table.dtype == jnp.float64 else None
    return End(state.point, state.there.cost, state.steps, state.there.gradient, gram)


def _moments(
    residual: Residual, tile: int, table: jax.Array, job: Job, unknowns: jax.Array
) -> jax.Array:
    """[J r]ᵀ[J r] over the job's rows, summed in tiles that stay in the cache."""

    def fetch(first: jax.Array) -> Arrays:
        *columns, weight = jnp.unstack(
            jax.lax.dynamic_slice_in_dim(table, job.first + first, tile, 1)
        )
        return *columns, jnp.where(jnp.arange(tile) < job.count - first, weight, 0)

    def add(moments: jax.Array, rows: Arrays, first: jax.Array) -> jax.Array:
        *columns, weight = rows
        constants = jnp.unstack(job.constants)
        both = with_jacobian(lambda x: residual.function(x, constants, columns), unknowns, weight)
        if residual.has_pairs:
            both = jax.lax.cond(first < job.paired, _in_pairs, lambda x, *_: x, both, first, job)
        return moments + product(both, both.T)

    size = residual.unknowns + 1
    return reduce_tiles(add, fetch, job.count, tile, jnp.zeros((size, size), table.dtype))


def _in_pairs(both: jax.Array, first: jax.Array, job: Job) -> jax.Array:
    """A tile of [J r]ᵀ in which the first row of each pair holds the pair, and the second zero."""
    place = first + jnp.arange(both.shape[1], dtype=first.dtype)
    summed = both + jnp.roll(both, -1, axis=1)
    miss, hinged = summed[-1], place < job.hinged
    size = jnp.where(hinged, 1, jnp.maximum(jnp.abs(miss) / job.huber_threshold, 1))
    slope = jnp.where((place % 2 == 0) & (~hinged | (miss > 0)), jax.lax.rsqrt(2 * size - 1), 0)
    is_residual = jnp.arange(len(both))[:, None] == len(both) - 1
    paired = summed * slope * jnp.where(is_residual, 2 - 1 / size, 1)
    return jnp.where(place < job.paired, paired, both)
