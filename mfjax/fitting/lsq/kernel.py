"""Least-squares jobs on one shared table of rows, and the programs that run them.

Row counts, job counts, bounds and limits are all data. So one compilation serves every round of
a search, every size of data set and any choice of frozen unknowns.

All jobs take their steps together. In each step, the tiles of rows of the jobs that are still
running are dealt to a fixed number of lanes. So one long job fills the lanes as well as many short
ones do, and a job that has ended costs no rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mfjax.fitting.lsq import lm
from mfjax.fitting.lsq.lm import Quadratic
from mfjax.models.backend.compiler import as_rows, padded_rows, product, reduce_tiles
from mfjax.models.backend.kernels import in_kernels

Elementwise = Callable[[Sequence[jax.Array]], jax.Array]
"""Gives each row's residual from the unknowns."""


def with_jacobian(residual: Elementwise, unknowns: jax.Array, factor: jax.Array) -> list[jax.Array]:
    """The columns of J and then r, with each row multiplied by its `factor`."""

    def columns() -> list[jax.Array]:
        # Every row gets its own copy of the unknowns, so one reverse pass yields all of J.
        copies = [jnp.broadcast_to(x, factor.shape) for x in jnp.unstack(unknowns)]
        value, pull_back = jax.vjp(residual, copies)
        return [*pull_back(factor)[0], value * factor]

    return in_kernels(columns)


def gram(
    columns: Sequence[jax.Array], changed: Callable[[jax.Array], jax.Array] = lambda x: x
) -> jax.Array:
    """The sums of the products of all pairs of columns.

    `changed` may first alter the matrix that has a row for each column, and then rows of zeros.
    """
    both = changed(as_rows(padded_rows(columns)))
    return product(both, both.T)[: len(columns), : len(columns)]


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


def run_in_turn(residual: Residual, tile: int, table: jax.Array, jobs: Job, used: jax.Array) -> End:
    """Run the first `used[0]` jobs one after the other, each in tiles that stay in the cache."""

    def run(job: Job) -> End:
        def quadratic(point: jax.Array) -> Quadratic:
            def add(total: jax.Array, rows: Arrays, first: jax.Array) -> jax.Array:
                return total + tile_moments(residual, job, point, rows, first)

            size, rows = residual.unknowns + 1, partial(fetch, table, tile, job)
            none = jnp.zeros((size, size), table.dtype)
            return with_prior(job, point, reduce_tiles(add, rows, job.count, tile, none))

        return end_of(lm.minimise(quadratic, job.start, job.max_steps, job.tolerance))

    def next_job(index: jax.Array, ends: End) -> End:
        end = run(jax.tree.map(lambda field: field[index], jobs))
        return jax.tree.map(lambda field, value: field.at[index].set(value), ends, end)

    blank = jax.tree.map(jnp.zeros_like, end_of(jax.vmap(lm.begin)(jobs.start)))
    return jax.lax.fori_loop(0, used[0], next_job, blank)


def end_of(state: lm.State) -> End:
    gram = state.there.gram if state.point.dtype == jnp.float64 else None
    return End(state.point, state.there.cost, state.steps, state.there.gradient, gram)


def fetch(table: jax.Array, tile: int, job: Job, first: jax.Array) -> Arrays:
    """The columns of one tile of a job's rows. Rows past its last get a weight of zero."""
    *columns, weight = jnp.unstack(jax.lax.dynamic_slice_in_dim(table, job.first + first, tile, 1))
    return *columns, jnp.where(jnp.arange(tile, dtype=first.dtype) < job.count - first, weight, 0)


def tile_moments(
    residual: Residual, job: Job, point: jax.Array, rows: Arrays, first: jax.Array
) -> jax.Array:
    """[J r]ᵀ[J r] over the tile that begins with the job's row `first`."""
    *columns, weight = rows
    constants, unknowns = jnp.unstack(job.constants), job.lower + point * job.width
    both = with_jacobian(lambda x: residual.function(x, constants, columns), unknowns, weight)
    if not residual.has_pairs:
        return gram(both)
    paired = partial(_in_pairs, residual.unknowns, first, job)
    return gram(both, partial(jax.lax.cond, first < job.paired, paired, lambda x: x))


def with_prior(job: Job, point: jax.Array, moments: jax.Array) -> Quadratic:
    own, offset = Quadratic.of(moments, job.width), point - job.prior_mean
    return Quadratic(
        own.cost + job.prior_weight * jnp.sum(offset * offset),
        own.gradient + job.prior_weight * offset,
        own.gram + job.prior_weight * jnp.eye(len(point), dtype=point.dtype),
    )


def _in_pairs(unknowns: int, first: jax.Array, job: Job, both: jax.Array) -> jax.Array:
    """A tile of [J r]ᵀ in which the first row of each pair holds the pair, and the second zero."""
    place = first + jnp.arange(both.shape[1], dtype=first.dtype)
    summed = both + jnp.roll(both, -1, axis=1)
    miss, hinged = summed[unknowns], place < job.hinged
    size = jnp.where(hinged, 1, jnp.maximum(jnp.abs(miss) / job.huber_threshold, 1))
    slope = jnp.where((place % 2 == 0) & (~hinged | (miss > 0)), jax.lax.rsqrt(2 * size - 1), 0)
    is_residual = jnp.arange(len(both))[:, None] == unknowns
    paired = summed * slope * jnp.where(is_residual, 2 - 1 / size, 1)
    return jnp.where(place < job.paired, paired, both)


def run_side_by_side(
    residual: Residual, tile: int, lanes: int, table: jax.Array, jobs: Job, used: jax.Array
) -> End:
    """Run the first `used[0]` jobs."""
    is_used = jnp.arange(len(jobs.count), dtype=used.dtype) < used[0]

    def running(states: lm.State) -> jax.Array:
        return is_used & lm.is_running(states, jobs.max_steps)

    def step(states: lm.State) -> lm.State:
        going = running(states)
        tiles = jnp.where(going, -(-jobs.count // tile), 0)
        moments = _moments(residual, tile, lanes, table, jobs, states.trial, tiles)
        tried = jax.vmap(with_prior)(jobs, states.trial, moments)
        moved = jax.vmap(lm.advance)(states, tried, jobs.tolerance)
        return jax.tree.map(partial(jax.vmap(jnp.where), going), moved, states)

    first = jax.vmap(lm.begin)(jobs.start)
    return end_of(jax.lax.while_loop(lambda states: running(states).any(), step, first))


def _moments(
    residual: Residual,
    tile: int,
    lanes: int,
    table: jax.Array,
    jobs: Job,
    points: jax.Array,
    tiles: jax.Array,
) -> jax.Array:
    """Each job's [J r]ᵀ[J r] at its point, over this many of its tiles."""
    ends = jnp.cumsum(tiles, dtype=tiles.dtype)

    def of_lane(number: jax.Array) -> tuple[jax.Array, jax.Array]:
        """A lane past the last tile has an owner past the last job, whose sums are dropped."""
        owner = jnp.searchsorted(ends, number, side="right", method="scan_unrolled")
        job, point, before = jax.tree.map(lambda x: x[owner], (jobs, points, ends - tiles))
        first = (number - before) * tile
        rows = fetch(table, tile, job, first)
        return owner, tile_moments(residual, job, point, rows, first)

    def deal(trip: jax.Array, totals: jax.Array) -> jax.Array:
        owners, moments = jax.vmap(of_lane)(trip * lanes + jnp.arange(lanes, dtype=trip.dtype))
        return totals.at[owners].add(moments, mode="drop", indices_are_sorted=True)

    size = residual.unknowns + 1
    none = jnp.zeros((len(tiles), size, size), table.dtype)
    return jax.lax.fori_loop(jnp.zeros_like(ends[-1]), -(-ends[-1] // lanes), deal, none)
