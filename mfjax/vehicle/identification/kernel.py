"""Levenberg-Marquardt on the rollouts of driving logs. Each fit runs whole on the device."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.fitting.lsq import devices, lm
from mfjax.models.backend import lockstep
from mfjax.models.backend.compiler import WIDE_VECTORS, product
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle.identification import rollouts, unknowns
from mfjax.vehicle.identification.rollouts import MARKS, TILE, Windows
from mfjax.vehicle.identification.unknowns import OF_MODEL, acting

TILES = 8
"""Every problem has room for this many tiles, so that logs of any length share one program."""
WILD = 8.0
"""A window counts less once its RMS error is this many times the typical one."""
_LANES = (16, 128, 1024)
"""An accelerator takes one of these numbers of fits at a time."""


class Job(NamedTuple):
    """One fit. Its cost is χ² with a prior."""

    tiles: Windows
    step: Value
    car: Value
    scales: Value
    """One over the spread of each state."""
    weights: Value
    """The independent errors that each window counts as, of the shape (`TILES`, `TILE`)."""
    misfit: Value
    doubt: Value
    start: Value
    free: Value
    least: Value
    """The lower bound of each unknown."""
    steps: Value
    tolerance: Value
    """It ends when χ² falls by less than this."""


class Fit(NamedTuple):
    """The last three have the windows on their last axis, and belong to the last trial."""

    point: Value
    cost: Value
    gram: Value
    squares: Value
    """The parts of a window's mean square error, by state."""
    gradients: Value
    """Half of the derivative of a window's cost by each unknown."""
    vy: Value
    """The predicted vy at each mark but the last."""


T = TypeVar("T")


def linearised(values: Value, car: Value, pieces: Windows, step: Value) -> tuple[Value, Value]:
    """The errors' derivative by each acting value and then the errors, and the predicted states.

    The first has the shape (acting + 1, marks, states, windows).
    """

    def predicted(values: jax.Array) -> jax.Array:
        p = unknowns.coefficients(values, spins=pieces.treads is not None)
        return rollouts.predict(unknowns.body(values, car), unknowns.grip, p, pieces, step)

    directions = np.eye(len(values), dtype=values.dtype)[:OF_MODEL][acting(pieces)[:OF_MODEL]]
    states, slopes = jax.vmap(lambda x: jax.jvp(predicted, (values,), (x,)), 0, (None, 0))(
        directions
    )
    columns = jnp.concatenate([slopes, states[None]])
    columns = columns[:, 1:] - pieces.is_integral[:, None] * columns[:, :1]
    errors = columns[-1] - pieces.states[1:]
    errors += jnp.sum(values[OF_MODEL:, None, None, None] * pieces.faults, axis=0)
    return jnp.concatenate([columns[:-1], pieces.faults, errors[None]]), states


def _fit(job: Job) -> Fit:
    acts = np.append(acting(job.tiles), True)
    size = acts.sum()

    def of_all(rows: jax.Array) -> jax.Array:
        """The rows of the acting unknowns, with zeros for the others between them."""
        return jnp.where(acts[:, None], rows[np.cumsum(acts) - 1], 0)

    count = jnp.max(jnp.any(job.weights > 0, axis=1) * np.arange(1, TILES + 1))
    scales = job.scales[:, None] / (2 * MARKS) ** 0.5

    def quadratic(point: jax.Array, by_window: Any) -> tuple[lm.Quadratic, Any]:
        values = unknowns.values_at(point, jnp).astype(np.float32)

        def add(tile: Value, sums: Any) -> Any:
            pieces = jax.tree.map(lambda x: x[tile], job.tiles)
            columns, states = linearised(values, job.car, pieces, job.step)
            columns = (columns * scales).astype(float)
            squares = jnp.sum(columns[-1] ** 2, axis=0)
            # A spin or a crash must not outweigh the rest of the log, so the loss is Cauchy's.
            wildness, weights = squares.sum(axis=0) / (WILD**2 * job.misfit), job.weights[tile]
            columns *= jnp.sqrt(weights / (job.misfit * (1 + wildness)))
            rows = columns.reshape(size, -1)
            own = squares, jnp.sum(columns * columns[-1], axis=(1, 2)), states[:-1, 0]
            return (
                sums[0] + WILD**2 * jnp.sum(weights * jnp.log1p(wildness)),
                sums[1] + product(rows, rows.T),
                tuple(x.at[:, tile].set(new) for x, new in zip(sums[2], own, strict=True)),
            )

        first = 0.0, jnp.zeros((size, size)), by_window
        cost, own, by_window = jax.lax.fori_loop(0, count, add, first)
        moments = of_all(of_all(own).T)
        data = lm.Quadratic.of(moments, job.free * unknowns.slopes_at(point, jnp))
        prior = (point - unknowns.USUAL) / job.doubt
        return lm.Quadratic(
            cost + jnp.sum(prior**2),
            data.gradient + job.free * prior / job.doubt,
            data.gram + jnp.diag(job.free / job.doubt**2),
        ), by_window

    def advance(carried: tuple[lm.State, Any]) -> tuple[lm.State, Any]:
        tried, by_window = quadratic(carried[0].trial, carried[1])
        tolerance = job.tolerance / (tried.cost + 1e-9)
        return lm.advance(carried[0], tried, tolerance, (job.least, 1)), by_window

    kinds = (len(scales), float), (size, float), (MARKS, np.float32)
    first = (
        lm.begin(job.start)._replace(damping=jnp.float64(0.01)),
        tuple(jnp.zeros((rows, TILES, TILE), dtype) for rows, dtype in kinds),
    )
    end, by_window = jax.lax.while_loop(lambda x: lm.is_running(x[0], job.steps), advance, first)
    squares, own, vy = (x.reshape(len(x), -1) for x in by_window)
    gradients = of_all(own)[:-1] * unknowns.slopes_at(job.start, jnp)[:, None]
    return Fit(end.point, end.there.cost, end.there.gram, squares, gradients, vy)


@program(**WIDE_VECTORS)
def _alone(job: Job) -> Fit:
    return in_kernels(lambda: _fit(job))


@program()
def _side_by_side(jobs: Job) -> Fit:
    return jax.vmap(_fit)(jobs)


def _solved(jobs: list[Job]) -> list[Fit]:
    """A CPU is fastest with one fit on each core, and an accelerator with all of them at once."""
    with jax.enable_x64(True):
        if devices.on_cpu():
            return [Fit(*map(np.asarray, fit)) for fit in list(map(_alone, jobs))]
        if len(jobs) > _LANES[-1]:
            return _solved(jobs[: _LANES[-1]]) + _solved(jobs[_LANES[-1] :])
        lanes = min(count for count in _LANES if count >= len(jobs))
        padded = jobs + [jobs[0]._replace(steps=0 * jobs[0].steps)] * (lanes - len(jobs))
        fits = jax.device_get(_side_by_side(jax.tree.map(_stacked, *padded)))
        return [Fit(*own) for own in zip(*fits, strict=True)][: len(jobs)]


def _stacked(*arrays: Value) -> Value:
    return (jnp if isinstance(arrays[0], jax.Array) else np).stack(arrays)


def solve(jobs: list[Job]) -> list[Fit]:
    """The results of these jobs, for a work that runs `together` with others."""
    return lockstep.ask(jobs)


def together(works: Sequence[Callable[[], T]]) -> list[T]:
    """What each of the works returns. Their fits of one kind share each call of the device."""

    def kind(jobs: list[Job]) -> Any:
        tiles = jobs[0].tiles
        return tiles.vx.shape, tiles.steer.shape, tiles.treads is None, tiles.air is None

    def answer(requests: list[list[Job]]) -> list[list[Fit]]:
        fits = iter(_solved([job for jobs in requests for job in jobs]))
        return [[next(fits) for _ in jobs] for jobs in requests]

    return lockstep.run(works, kind, answer)
