"""The program that runs a block of least-squares jobs on an accelerator.

All jobs take their steps together. In each step, the tiles of rows of the jobs that are still
running are dealt to a fixed number of lanes. So one long job fills the lanes as well as many short
ones do, and a job that has ended costs no rows.
"""

from functools import partial

import jax
import jax.numpy as jnp

from mfjax.fitting.lsq import kernel, lm
from mfjax.fitting.lsq.kernel import End, Job, Residual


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
        tried = jax.vmap(kernel.with_prior)(jobs, states.trial, moments)
        moved = jax.vmap(lm.advance)(states, tried, jobs.tolerance)
        return jax.tree.map(partial(jax.vmap(jnp.where), going), moved, states)

    first = jax.vmap(lm.begin)(jobs.start)
    return kernel.end_of(jax.lax.while_loop(lambda states: running(states).any(), step, first))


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
        rows = kernel.fetch(table, tile, job, first)
        return owner, kernel.tile_moments(residual, job, point, rows, first)

    def deal(trip: jax.Array, totals: jax.Array) -> jax.Array:
        owners, moments = jax.vmap(of_lane)(trip * lanes + jnp.arange(lanes, dtype=trip.dtype))
        return totals.at[owners].add(moments, mode="drop", indices_are_sorted=True)

    size = residual.unknowns + 1
    none = jnp.zeros((len(tiles), size, size), table.dtype)
    return jax.lax.fori_loop(jnp.zeros_like(ends[-1]), -(-ends[-1] // lanes), deal, none)
